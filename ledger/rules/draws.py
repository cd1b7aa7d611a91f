"""Seals and draws: who is eligible, what a secret commits to, and which items it picks."""

from collections.abc import Iterable
from hashlib import sha256

from ledger.format import canonical
from ledger.format.declaration import CONFIRMATION, Declaration
from ledger.rules.eligibility import eligible_items as eligible_items
from ledger.rules.eligibility import in_splits as in_splits
from ledger.rules.gates.scores import by_group
from ledger.rules.state import Study

WITNESS = "witness"


def partition_purpose(partition: str) -> str:
    return f"partition:{partition}"


def arm_purpose(arm: str) -> str:
    return f"arm:{arm}"


def sealed_purposes(declaration: Declaration) -> list[str]:
    return [
        *map(partition_purpose, declaration.partition_order()),
        *map(arm_purpose, declaration.sequestered_arms()),
    ]


def requested_purposes(declaration: Declaration, partition: str | None) -> list[str]:
    if partition is None:
        return [WITNESS]
    arms = declaration.sequestered_arms() if partition == CONFIRMATION else []
    return [partition_purpose(partition), *map(arm_purpose, arms)]


def rehearsal_secret(seed: int, study: str, purpose: str) -> str:
    return canonical.digest_of(["relic-ledger rehearsal", seed, study, purpose])


def commitment(secret: str, value: object = None) -> str:
    """Binds a secret and, for a sequestered arm, the value that it salts."""
    return canonical.digest_of(["relic-ledger seal", secret, value])


def ranked(secret: str, items: Iterable[str]) -> list[str]:
    # Both halves have a fixed length, so plain SHA-256 is a sound keyed hash here.
    return sorted(items, key=lambda item: sha256((secret + item).encode()).digest())


def undrawn(study: Study, partition: str) -> list[str]:
    """Returns the eligible items that this study has not drawn, nor drawn a group-mate of."""
    items, groups = study.eligible[partition], study.groups
    for earlier in study.draws.values():
        items = [item for item in items if item not in earlier.positions]
        if groups and (taken := set(map(groups.get, earlier.items)) - {None}):
            items = [item for item in items if groups.get(item) not in taken]
    return items


def draw(study: Study, partition: str, secret: str) -> list[str]:
    declared, items = study.declaration.partitions[partition], undrawn(study, partition)
    first = study.exposed_before if declared.exposed == "first" else frozenset()
    if groups := study.groups:
        # A group is ranked as its lowest id, so that its size has no bearing on its place.
        units = by_group(items, [groups.get(item) or (item,) for item in items])
        members = {unit[0]: unit for unit in units}
        order = sorted(ranked(secret, members), key=lambda at: first.isdisjoint(members[at]))
        items = [item for lowest in order for item in ranked(secret, members[lowest])]
    else:
        items = ranked(secret, items)
        if first:
            items.sort(key=lambda item: item not in first)
    return items if declared.size == "all" else items[: declared.size]
