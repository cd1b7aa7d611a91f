"""The RFC 6962 tree over a ledger's events. An event's hash is its leaf hash."""

from collections.abc import Callable
from functools import reduce
from hashlib import sha256

HASH_BYTES = 32


def leaf_hash(line: bytes) -> bytes:
    return sha256(b"\x00" + line).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class Tree:
    def __init__(self) -> None:
        self.leaves = bytearray()
        self.size = 0
        self._peaks: list[bytes] = []

    def append(self, leaf: bytes) -> None:
        self.leaves += leaf
        self.size += 1
        size = self.size
        while size % 2 == 0:
            leaf = node_hash(self._peaks.pop(), leaf)
            size //= 2
        self._peaks.append(leaf)

    def undo_point(self) -> Callable[[], None]:
        """Returns a function that removes any leaves appended after this call."""
        size, peaks = self.size, self._peaks.copy()

        def undo() -> None:
            del self.leaves[size * HASH_BYTES :]
            self.size, self._peaks = size, peaks

        return undo

    def leaf(self, seq: int) -> bytes:
        return bytes(self.leaves[(seq - 1) * HASH_BYTES : seq * HASH_BYTES])

    def root(self) -> bytes:
        return reduce(lambda right, left: node_hash(left, right), reversed(self._peaks))

    def subtree(self, start: int, stop: int) -> bytes:
        """The root over the leaves at zero-based positions `start` up to `stop`."""
        part = Tree()
        for seq in range(start + 1, stop + 1):
            part.append(self.leaf(seq))
        return part.root()
