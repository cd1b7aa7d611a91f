"""Which items of a catalogue each partition may draw."""

from collections.abc import Container
from itertools import filterfalse

from ledger.format.declaration import Declaration, Partition
from ledger.format.evidence import CORRECTED_SPLIT, Table
from ledger.rules.exposure import Exposure


def in_splits(partition: Partition, catalogue: Table) -> list[str]:
    if not partition.splits:
        return catalogue["id"]
    column = catalogue.get(CORRECTED_SPLIT) or catalogue.get("split", [])
    splits = zip(catalogue["id"], column, strict=False)
    return [item for item, split in splits if split in partition.splits]


def eligible_items(
    declaration: Declaration, catalogue: Table, exposed: Container[str]
) -> dict[str, list[str]]:
    eligible = {}
    for name, partition in declaration.partitions.items():
        items = in_splits(partition, catalogue)
        if partition.exposed == "never":
            if isinstance(exposed, Exposure):
                exposed = exposed.among(catalogue["id"])
            items = list(filterfalse(exposed.__contains__, items))
        eligible[name] = items
    return eligible
