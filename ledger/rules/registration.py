"""Whether a study may be registered: rules 1, 6 and 7."""

import re
from collections.abc import Mapping, Sequence
from operator import ge

from ledger.errors import BadInput, TooFewItems, Violation
from ledger.format.bodies import Registered
from ledger.format.declaration import Declaration, phase
from ledger.format.evidence import Table
from ledger.rules import design
from ledger.rules.declarations import check_declaration
from ledger.rules.eligibility import eligible_items
from ledger.rules.results import MAX_RESULTS
from ledger.rules.state import State
from ledger.rules.study import shares_items

MAX_ITEMS = 2_000_000

_IDS = re.compile(r"[0-9a-f]*")
_MORE_ITEMS = "Bring more items, or declare smaller partitions."


def check_registration(state: State, body: Registered, catalogue: Table) -> None:
    declaration = body.declaration
    if taken := state.studies.get(body.study):
        raise Violation(
            1,
            f"A study called {body.study!r} is already registered",
            taken.registered.seq,
            "Register this one under a new name, with that one as its parent.",
        )
    if declaration.name != body.study:
        raise BadInput(f"The study {body.study!r} has the declaration of {declaration.name!r}.")
    check_declaration(declaration)
    check_ids(catalogue)
    groups = {}
    if state.format > 1:
        design.check_columns_and_splits(declaration, catalogue)
        groups = design.group_of(declaration, catalogue)
    elif any(getattr(gate, "of", "sum") not in ("sum", "mean") for gate in declaration.gates):
        raise BadInput("Format 1 has no figure but the sum and the mean.")
    exposed = state.exposure.among(catalogue["id"])
    eligible = eligible_items(declaration, catalogue, exposed)
    for items in eligible.values():
        check_unreserved(state, items, shared=shares_items(declaration, state.format))
    if body.parent and state.study(body.parent.study).as_parent() != body.parent:
        raise BadInput(f"The study misquotes how its parent {body.parent.study!r} ended.")
    if shortage := _shortage(declaration, eligible, exposed, groups):
        if _shortage(declaration, eligible_items(declaration, catalogue, {}), {}, groups):
            raise TooFewItems(f"{shortage}. {_MORE_ITEMS}")
        raise Violation(
            6,
            f"Every item that {spent[0]!r} could draw is exposed"
            if (spent := [name for name, items in eligible.items() if not items])
            else f"{shortage}, because the others are exposed",
            state.exposure.latest(catalogue["id"]),
            f'{_MORE_ITEMS} With exposed = "allowed" a partition reuses items, and says so.',
        )
    for name, partition in declaration.partitions.items():
        size = len(eligible[name]) if partition.size == "all" else partition.size
        if size * sum(declaration.arms[arm].repeats for arm in partition.arms) > MAX_RESULTS:
            raise BadInput(f"Partition {name!r} would pass the limit of {MAX_RESULTS:,} results.")
    if state.format > 1:
        design.check_gates(declaration, catalogue, eligible)


def check_ids(table: Table) -> None:
    ids = table.get("id")
    if not ids:
        raise BadInput("There are no items.")
    if len(ids) > MAX_ITEMS:
        raise BadInput(f"There are {len(ids):,} items, and the limit is {MAX_ITEMS:,}.")
    if (
        set(map(type, ids)) != {str}
        or set(map(len, ids)) != {64}
        or not all(_IDS.fullmatch("".join(ids[at : at + 4096])) for at in range(0, len(ids), 4096))
    ):
        raise BadInput("An item's id is not a SHA-256 digest in lower-case hex.")
    if any(map(ge, ids, ids[1:])):
        raise BadInput("Items must be listed once each, in the order of their ids.")
    if any(set(map(type, column)) != {str} for column in table.values()):
        raise BadInput("What is recorded about an item must be text.")


def check_unreserved(state: State, items: Sequence[str], *, shared: bool = False) -> None:
    """`shared` is for a study that takes every item, which may run beside others that do."""
    summaries = state.studies.summaries
    reserving = (s for s in summaries.values() if s.reserving and not (shared and s.shares_items))
    for name, count in state.sharing(items, reserving).items():
        raise Violation(
            7,
            f"The unfinished study {name!r} may still draw {count} of these items",
            summaries[name].seq,
            f"Record the evaluator's answer to {name!r} first."
            if summaries[name].ended
            else f"Finish or abandon {name!r} first.",
        )


def _shortage(
    declaration: Declaration,
    eligible: Mapping[str, list[str]],
    exposure: Mapping[str, object],
    groups: Mapping[str, str],
) -> str | None:
    """The worst case in which a partition finds too few items left by those that open before it."""
    worst = None
    for name in declaration.partition_order():
        size = declaration.partitions[name].size
        needed = 1 if size == "all" else size
        own, stranded = eligible[name], 0
        for other in declaration.partitions:
            if other != name and phase(other) <= phase(name):
                theirs, ours, most = eligible[other], set(own), declaration.partitions[other].size
                # Groups are drawn whole, so exposed items spare no fresh ones for certain.
                needed += _most_taken(declaration, other, theirs, ours, {} if groups else exposure)
                stranded += design.most_stranded(groups, most, theirs, ours) if groups else 0
        needed += stranded
        if needed > len(own) and (worst is None or needed - len(own) > worst[0]):
            splits = declaration.partitions[name].splits
            where = f" in {', '.join(splits)}" if splits else ""
            worst = (
                needed - len(own),
                f"Too few eligible items{where}: {name!r} and the partitions before it"
                f" need {'at least ' * (size == 'all')}{needed}, and {len(own)} were found"
                + f" (up to {stranded} stay behind in groups that others take)"
                * bool(stranded),
            )
    return worst[1] if worst else None


def _most_taken(
    declaration: Declaration,
    partition: str,
    eligible: list[str],
    wanted: set[str],
    exposure: Mapping[str, object],
) -> int:
    declared = declaration.partitions[partition]
    shared = len(wanted.intersection(eligible))
    if declared.size == "all":
        return shared
    spared = 0
    if declared.exposed == "first":
        # It takes exposed items before any that are wanted, unless another partition got there.
        reusing = [p for p in declaration.partitions.values() if p.exposed != "never"]
        if len(reusing) == 1:
            spared = sum(item in exposure for item in eligible)
    taken = max(0, declared.size - spared)
    # Where it has no other items to take, all that it needs counts, so that the message is whole.
    return taken if shared == len(eligible) else min(shared, taken)
