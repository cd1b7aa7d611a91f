"""A pin: the hashes of a ledger's events, up to the newest that this machine has written.

Keeping every hash, not only the last, tells an older copy from a shorter fork.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import FileIO
from pathlib import Path

from ledger.errors import LedgerError
from ledger.format.events import Head
from ledger.format.tree import HASH_BYTES, Tree
from ledger.store.files import replacing
from ledger.store.home import Home

_RESERVED = bytes(HASH_BYTES)
"""Stands in the file for the hash of an event that is about to be committed."""


class Pin:
    def __init__(self, home: Home, ledger_id: str) -> None:
        self._home = home
        self._hashes_file = home.folder / "pins" / f"{ledger_id}.hashes"
        self._path_file = self._hashes_file.with_suffix(".path")
        self._agreed = 0
        self._hashes = bytearray()
        self.path: Path | None = None
        self.unreadable: OSError | None = None

    @property
    def size(self) -> int:
        return len(self._hashes) // HASH_BYTES

    @property
    def head(self) -> Head:
        return Head(self.size, self._hashes[-HASH_BYTES:].hex())

    def load(self) -> None:
        """Reads what lies beyond the events that are known to agree."""
        self.unreadable = None
        try:
            with self._hashes_file.open("rb") as file:
                if os.fstat(file.fileno()).st_size < self._agreed * HASH_BYTES:
                    self._agreed = 0
                file.seek(self._agreed * HASH_BYTES)
                more = file.read()
            self.path = Path(os.fsdecode(self._path_file.read_bytes()))
        except OSError as error:
            self._agreed, self.path, more = 0, None, b""
            self.unreadable = None if isinstance(error, FileNotFoundError) else error
        end = len(more) - len(more) % HASH_BYTES
        while more.endswith(_RESERVED, 0, end):
            end -= HASH_BYTES
        self._hashes[self._agreed * HASH_BYTES :] = more[:end]

    def vouches(self, seq: int, leaf: bytes) -> bool:
        return self._hashes[(seq - 1) * HASH_BYTES : seq * HASH_BYTES] == leaf

    def fork(self, tree: Tree) -> int | None:
        """Returns the first event at which the tree differs from the pin."""
        shared = min(self.size, tree.size)
        span = slice(self._agreed * HASH_BYTES, shared * HASH_BYTES)
        if self._hashes[span] == tree.leaves[span]:
            self._agreed = shared
            return None
        return next(seq for seq in range(1, shared + 1) if not self.vouches(seq, tree.leaf(seq)))

    @contextmanager
    def moving(self, tree: Tree, path: Path) -> Iterator[None]:
        """Surrounds a commit: makes room for its hashes first, and then pins the tree.

        Whatever the pin held that the tree does not is dropped.
        """
        start, end = self._agreed * HASH_BYTES, tree.size * HASH_BYTES
        with ExitStack() as stack:
            try:
                if path != self.path:
                    self._home.subfolder("pins")
                    self._hashes_file.touch()
                file = stack.enter_context(self._hashes_file.open("r+b", buffering=0))
                _write(file, len(self._hashes), bytes(max(0, end - len(self._hashes))))
                if path != self.path:
                    with replacing(self._path_file) as made:
                        made.write_bytes(os.fsencode(path))
                    self.path = path
            except OSError as error:
                raise self._home.unusable(error) from None
            yield
            try:
                _write(file, start, bytes(tree.leaves[start:]))
                if self.size > tree.size:
                    file.truncate()
            except OSError as error:
                raise LedgerError(
                    f"Event {tree.size} is on record, but its pin in {self._home.folder} could not"
                    f" be written: {error.strerror}. Until it is, a rollback would go unnoticed."
                ) from None
        self._hashes[start:] = tree.leaves[start:]
        self._agreed = tree.size


def _write(file: FileIO, at: int, data: bytes) -> None:
    file.seek(at)
    while data:
        data = data[file.write(data) :]
