"""RFC 6962 inclusion and consistency proofs. Checking one needs no ledger."""

from collections.abc import Sequence

from ledger.format.tree import Tree, node_hash

Span = tuple[int, int]
"""Leaves from one zero-based position up to another."""


def inclusion(tree: Tree, seq: int, size: int) -> list[bytes]:
    return [tree.subtree(*span) for span in _siblings((seq - 1, seq), size)]


def consistency(tree: Tree, old_size: int, size: int) -> list[bytes]:
    last = _last_subtree(old_size, size)
    # The reader has the old root, so where that is the subtree it is left out.
    spans = [last] * (last[0] > 0) + _siblings(last, size)
    return [tree.subtree(*span) for span in spans]


def includes(root: bytes, size: int, leaf: bytes, seq: int, proof: Sequence[bytes]) -> bool:
    if not 1 <= seq <= size:
        return False
    roots = _climb(leaf, (seq - 1, seq), size, proof)
    return roots is not None and roots[1] == root


def extends(root: bytes, size: int, old_root: bytes, old_size: int, proof: Sequence[bytes]) -> bool:
    if not 1 <= old_size <= size:
        return False
    last = _last_subtree(old_size, size)
    hashes = list(proof) if last[0] > 0 else [old_root, *proof]
    return bool(hashes) and _climb(hashes[0], last, size, hashes[1:]) == (old_root, root)


def _split(start: int, stop: int) -> int:
    return start + (1 << (stop - start - 1).bit_length() - 1)


def _last_subtree(old_size: int, size: int) -> Span:
    """The largest subtree of the new tree that ends where the old one does."""
    start, stop = 0, size
    while stop != old_size:
        middle = _split(start, stop)
        start, stop = (start, middle) if old_size <= middle else (middle, stop)
    return start, stop


def _siblings(subtree: Span, size: int) -> list[Span]:
    """The subtrees beside the path from this one up to the root."""
    start, stop, siblings = 0, size, []
    while (start, stop) != subtree:
        middle = _split(start, stop)
        left, right = (start, middle), (middle, stop)
        (start, stop), sibling = (left, right) if subtree[0] < middle else (right, left)
        siblings.append(sibling)
    return siblings[::-1]


def _climb(
    node: bytes, subtree: Span, size: int, proof: Sequence[bytes]
) -> tuple[bytes, bytes] | None:
    """The roots of the tree that ends with the subtree, and of the whole tree."""
    siblings = _siblings(subtree, size)
    if len(siblings) != len(proof):
        return None
    prefix = whole = node
    for (start, _), sibling in zip(siblings, proof, strict=True):
        if start < subtree[0]:
            prefix, whole = node_hash(sibling, prefix), node_hash(sibling, whole)
        else:
            whole = node_hash(whole, sibling)
    return prefix, whole
