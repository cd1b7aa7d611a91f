"""What a rehearsal of an outside study starts from: a pilot's results, or assumed accuracies."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypedDict

from ledger.errors import BadInput
from ledger.format.declaration import ADMISSION, HELD_OUT, Declaration
from ledger.format.evidence import Table
from ledger.outside.cells import content_text
from ledger.outside.rehearsal import Assumed, Model, Pilot, Power, power
from ledger.outside.tables import Source, fold, read_rows
from ledger.outside.values import metric_values
from ledger.rules.declarations import require_known
from ledger.rules.design import check_columns_and_splits, drawn_at_least
from ledger.rules.eligibility import eligible_items
from ledger.rules.gates import Columns, Scores, rule_of
from ledger.rules.gates.scores import columns_of, exact_sum
from ledger.rules.results import MAX_RESULTS
from ledger.rules.state import State
from ledger.wording import counted

Tables = Sequence[tuple[Source, str | None]]
"""Each with its arm, or None where a column names the arms."""


class Assumptions(TypedDict, total=False):
    items: Source | None
    """For their number, groups and columns. A registered study has its own."""
    pilot: Source | Mapping[str, Source] | None
    """Results with a column `arm`, or a table for each arm."""
    accuracy: float | None
    """The baseline's."""
    difference: float | None
    correlation: float | None
    group_correlation: float | None


def rehearse(
    state: State,
    declaration: Declaration,
    catalogue: Table | None,
    given: Assumptions,
    draws: int | None,
    progress: Callable[[int, int], None],
) -> Power:
    """Signs nothing, and reads no result of any held-out item."""
    stated = {key for key, value in given.items() if value is not None} - {"items"}
    if unknown := stated - Assumptions.__annotations__.keys():
        raise BadInput(f"A study whose results come from outside takes no {min(unknown)!r}.")
    if stated != {"pilot"} and ("pilot" in stated or "accuracy" not in stated):
        raise BadInput(
            f"The results of {declaration.name!r} come from outside, so give either a pilot's"
            " results (--pilot FILE) or what you assume (--accuracy 0.7 --difference 0.05)."
        )
    size, names = declaration.partitions[ADMISSION].size, declaration.item_columns()
    items, fresh = Scores(declaration, 1), set[str]()
    if catalogue is not None:
        check_columns_and_splits(declaration, catalogue)
        study = state.studies.get(declaration.name)
        exposed = state.exposure.among(catalogue["id"])
        own = study and study.declaration == declaration and study.catalogue == catalogue
        eligible = (
            study.eligible if study and own else eligible_items(declaration, catalogue, exposed)
        )
        if not (pool := eligible[ADMISSION]):
            raise BadInput(f"No item is eligible for the admission of {declaration.name!r}.")
        columns = columns_of(catalogue, [declaration.group_column, *names], pool)
        items, size = (
            Scores(declaration, len(pool), columns=columns),
            drawn_at_least(declaration, ADMISSION, eligible),
        )
        held = (
            n for n in HELD_OUT if n in eligible and declaration.partitions[n].exposed == "never"
        )
        fresh = {item for name in held for item in eligible[name] if item not in exposed}
    if isinstance(size, str):
        raise BadInput('Its admission takes "all" items, so name them with --items.')
    if catalogue is None and not names:
        items = Scores(declaration, size)
    # Power is no use for a design that registration refuses.
    for gate in declaration.gates_of(ADMISSION) if catalogue is not None or not names else ():
        rule_of(gate).check_design(items, Fraction(size, items.size))
    model: Model
    if (pilot := given.get("pilot")) is not None:
        items = _read_pilot(
            declaration, _tables(declaration, pilot), catalogue or {"id": []}, fresh
        )
        model = Pilot(items)
    else:
        related = given.get("group_correlation")
        if related and not items.groups:
            raise BadInput(
                "A correlation within groups needs items with a `group` column: --items."
            )
        accuracy, difference = given.get("accuracy") or 0, given.get("difference") or 0
        related = 0.2 if related is None else related
        model = Assumed(items, accuracy, difference, given.get("correlation"), related)
    for name in names:
        require_known(name, items.columns, "The rehearsal", "item column")
    return power(model, declaration, size, draws, progress)


def _tables(declaration: Declaration, pilot: Any) -> Tables:
    if isinstance(pilot, Mapping) and "arm" not in pilot:
        for arm in pilot:
            require_known(arm, declaration.arms, "The pilot", "arm")
        return [(source, arm) for arm, source in pilot.items()]
    return [(pilot, None)]


def _read_pilot(
    declaration: Declaration, tables: Tables, catalogue: Table, fresh: set[str]
) -> Scores:
    """An item's columns come from the pilot's own table, or else from the items by its name."""
    metrics, wanted = declaration.metrics, [declaration.group_column, *declaration.item_columns()]
    names = catalogue.get("name", ())
    about = {n: dict(zip(names, catalogue[n], strict=True)) for n in wanted if n in catalogue}
    results: dict[tuple[str, str], list[tuple[Any, ...]]] = defaultdict(list)
    for source, arm in tables:
        rows = read_rows(source, ("item", "id"), MAX_RESULTS)
        items = rows.filled(rows.key)
        arms = [fold(arm)] * len(items) if arm else list(map(fold, rows.filled("arm")))
        values = metric_values(rows, declaration).values()
        for key, row in zip(zip(arms, items, strict=True), zip(*values, strict=True), strict=True):
            results[key].append(row)
        for name in filter(rows.columns.__contains__, wanted):
            cells = map(content_text, rows.columns[name])
            about.setdefault(name, {}).update(zip(items, cells, strict=True))
    items = list(dict.fromkeys(item for _, item in results))
    held_out = {name for item, name in zip(catalogue["id"], names, strict=False) if item in fresh}
    if seen := [item for item in items if item in held_out]:
        raise BadInput(
            f"The pilot has results on {counted(len(seen), 'item')} that the study would hold out,"
            f" such as {seen[0]!r}. Put the pilot's items in a split of their own."
        )
    scores = {}
    for arm in declaration.partitions[ADMISSION].arms:
        repeats, own = declaration.arms[arm].repeats, [results[fold(arm), item] for item in items]
        for item, found in zip(items, own, strict=True):
            if len(found) != repeats:
                raise BadInput(
                    f"The pilot has {counted(len(found), 'result')} of {arm!r} on the item"
                    f" {item!r}, and the declaration asks for {repeats}."
                )
        scores[arm] = Columns(
            {
                name: [_mean([row[at] for row in found]) for found in own]
                for at, name in enumerate(metrics)
            }
        )
    columns = {name: [cells.get(item, "") for item in items] for name, cells in about.items()}
    if wanted[0] in columns and not any(columns[wanted[0]]):
        raise BadInput(f"The items have groups, so the pilot needs a column {wanted[0]!r} too.")
    return Scores(declaration, len(items), scores, columns)


def _mean(cells: list[Any]) -> Any:
    values = [Decimal(cell) if isinstance(cell, str) else cell for cell in cells]
    return values[0] if len(values) == 1 else exact_sum(values) / len(values)
