"""A pin: the hashes of a ledger's events, up to the newest that this machine has written.

Keeping every hash, not only the last, tells an older copy from a shorter fork.
"""

import os
from pathlib import Path

from ledger.format.events import Head
from ledger.format.tree import HASH_BYTES, Tree
from ledger.store.files import replacing
from ledger.store.home import Home


class Pin:
    def __init__(self, home: Home, ledger_id: str) -> None:
        self._home = home
        self._hashes_file = home.folder / "pins" / f"{ledger_id}.hashes"
        self._path_file = self._hashes_file.with_suffix(".path")
        self._agreed = 0
        self._hashes = bytearray()
        self.path: Path | None = None

    @property
    def size(self) -> int:
        return len(self._hashes) // HASH_BYTES

    @property
    def head(self) -> Head:
        return Head(self.size, self._hashes[-HASH_BYTES:].hex())

    def load(self) -> None:
        """Reads what lies beyond the events that are known to agree."""
        try:
            with self._hashes_file.open("rb") as file:
                file.seek(self._agreed * HASH_BYTES)
                more = file.read()
            self.path = Path(os.fsdecode(self._path_file.read_bytes()))
        except FileNotFoundError:
            self._agreed, self.path, more = 0, None, b""
        self._hashes[self._agreed * HASH_BYTES :] = more[: len(more) - len(more) % HASH_BYTES]

    def vouches(self, seq: int, leaf: bytes) -> bool:
        return self._hashes[(seq - 1) * HASH_BYTES : seq * HASH_BYTES] == leaf

    def fork(self, tree: Tree) -> int | None:
        """The first event at which the tree parts from the pin."""
        shared = min(self.size, tree.size)
        span = slice(self._agreed * HASH_BYTES, shared * HASH_BYTES)
        if self._hashes[span] == tree.leaves[span]:
            self._agreed = shared
            return None
        return next(seq for seq in range(1, shared + 1) if not self.vouches(seq, tree.leaf(seq)))

    def move(self, tree: Tree, path: Path) -> None:
        """Pins the tree, dropping whatever the pin held that the tree does not."""
        if path != self.path:
            self._home.subfolder("pins")
            with replacing(self._path_file) as made:
                made.write_bytes(os.fsencode(path))
            self._hashes_file.touch()
            self.path = path
        start = self._agreed * HASH_BYTES
        with self._hashes_file.open("r+b") as file:
            if self.size > self._agreed:
                file.truncate(start)
            file.seek(start)
            file.write(tree.leaves[start:])
        self._hashes[start:] = tree.leaves[start:]
        self._agreed = tree.size
