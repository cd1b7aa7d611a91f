"""Whether the gates of a study of format 2 would be sound on the items that it registers."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from math import gcd

from ledger.errors import BadInput
from ledger.format.declaration import HELD_OUT, Declaration, phase
from ledger.format.evidence import Table
from ledger.rules.declarations import require_known
from ledger.rules.gates import Scores, rule_of
from ledger.rules.gates.scores import columns_of

Eligible = Mapping[str, list[str]]
"""Each partition's eligible items; empty where the items are not known yet."""


def group_of(declaration: Declaration, catalogue: Table) -> dict[str, str]:
    """The group of each item that has one."""
    cells = zip(catalogue["id"], catalogue.get(declaration.group_column, ()), strict=False)
    return {item: group for item, group in cells if group}


def check_columns_and_splits(declaration: Declaration, catalogue: Table) -> None:
    for name in declaration.item_columns():
        require_known(name, catalogue.keys() - {"id"}, "The declaration", "item column")
    column = declaration.group_column
    cells = set(zip(catalogue.get(column, ()), catalogue.get("split", ()), strict=False))
    if declaration.cluster:
        # A cluster says which results are related, and an undrawn split has no results.
        drawn = {
            split for partition in declaration.partitions.values() for split in partition.splits
        }
        cells = {cell for cell in cells if cell[1] in drawn}
    for name, partition in declaration.partitions.items():
        inside = {group for group, split in cells if group and split in partition.splits}
        cut = [(g, split) for g, split in cells if g in inside and split not in partition.splits]
        if cut:
            group, split = min(cut)
            raise BadInput(
                f"The splits cut the {column} {group!r}: partition {name!r} draws some of its"
                f" items, and others are in the split {split!r}. Related items on both sides are"
                f" not held out. Put each {column} in one split. Cut in all: {len(dict(cut)):,}."
            )


def check_gates(declaration: Declaration, catalogue: Table, eligible: Eligible) -> None:
    names = [declaration.group_column, *declaration.item_columns()]
    for name in filter(eligible.__contains__, HELD_OUT):
        items = eligible[name]
        scores = Scores(declaration, len(items), columns=columns_of(catalogue, names, items))
        share = Fraction(drawn_at_least(declaration, name, eligible), len(items))
        for gate in declaration.gates_of(name):
            rule_of(gate).check_design(scores, share)


def drawn_at_least(declaration: Declaration, name: str, eligible: Eligible) -> int:
    """A partition's size or, for "all", what the earlier ones are sure to leave it."""
    if isinstance(size := declaration.partitions[name].size, int):
        return size
    taken = 0
    for other, declared in declaration.partitions.items():
        if phase(other) < phase(name):
            shared = len(set(eligible[name]).intersection(eligible[other]))
            taken += shared if declared.size == "all" else min(shared, declared.size)
    return max(1, len(eligible[name]) - taken)


def most_stranded(
    groups: Mapping[str, str], size: int | str, theirs: list[str], ours: set[str]
) -> int:
    """Returns how many items another partition can make undrawable by taking their groups."""
    sizes = Counter(groups.get(item, item) for item in theirs)
    unreachable = sum(groups.get(item) in sizes for item in ours.difference(theirs))
    if isinstance(size, str) or ours.isdisjoint(theirs):
        return unreachable
    common = gcd(*sizes.values())
    return unreachable + max(sizes.values()) - (size % common or common)
