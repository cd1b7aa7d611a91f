"""The kind of study whose results come from outside: the user runs the experiment."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ledger.errors import BadInput
from ledger.format.declaration import Declaration
from ledger.format.events import Draft
from ledger.format.evidence import CORRECTED_SPLIT, OWN_ID
from ledger.outside.items import DOUBTS, read_items
from ledger.outside.tables import Renamed, Source, fold
from ledger.outside.workflow import require_unchanged
from ledger.rules.amendments import ITEMS
from ledger.rules.declarations import RESERVED_COLUMNS, require_known
from ledger.rules.design import Eligible
from ledger.rules.state import State, Study
from ledger.store.home import Home
from ledger.store.writer import Writer
from ledger.studies.files import Files
from ledger.studies.freezing import setting_name
from ledger.studies.kind import Kind, Registration, SelectionStep, Step
from ledger.views.gate_lint import gate_warnings
from ledger.wording import counted

SOURCE = "outside"

_FREEZE = Step("freeze", "", "freeze the arms", "freeze", by_user=True)


class NoItems(BadInput):
    """An outside study was given no items, and has no parent whose items it could take."""


@dataclass(frozen=True, kw_only=True)
class OutsideRegistration(Registration):
    doubts: Sequence[str]
    place: Mapping[str, Any]
    """Where the items are on this machine; empty if they came from memory."""
    epochs: int
    """Of the log that gave the items, or else 1."""

    def warnings(self, state: State) -> list[str]:
        return [*self.doubts, *self._odd_splits()]

    def notices(self, state: State) -> Iterator[str]:
        if known := sum(map(bool, self.catalogue.get(OWN_ID, ()))):
            yield (
                f"{known:,} of these items are in this ledger already, with other columns or"
                " spelling. They count as the same items."
            )
        yield from self._altered_items(state)
        if fewer := [n for n, arm in self.declaration.arms.items() if arm.repeats < self.epochs]:
            yield (
                f"The items' log has {self.epochs} epochs, more than the repeats of"
                f" {', '.join(fewer)}. `record` will refuse such a log, after the items are spent."
                f" Declare repeats = {self.epochs}, or run fewer epochs."
            )

    def remember(self, writer: Writer, study: Study) -> None:
        from ledger.outside.recognition import index_catalogue

        if self.place:
            writer.home.save_setting(setting_name(study, "items"), dict(self.place))
        index_catalogue(writer.home, study.summary().catalogue, self.catalogue)

    def _odd_splits(self) -> Iterator[str]:
        found = sorted(set(self.catalogue.get("split", ())))
        partitions = self.declaration.partitions
        named = {split for partition in partitions.values() for split in partition.splits}
        for name, partition in partitions.items():
            if len(found) > 1 and not partition.splits:
                listed = ", ".join(found[:10])
                yield f"Partition {name!r} names no splits, so it draws from all of: {listed}."
        for split in found[:100]:
            close = get_close_matches(normalize("NFKC", split).lower(), named, n=1, cutoff=0.8)
            if split not in named and close:
                yield f"No partition draws from the split {split!r}. Is it meant as {close[0]!r}?"

    def _altered_items(self, state: State) -> Iterator[str]:
        for study, altered in state.namesakes(self.catalogue):
            yield (
                f"{study.name!r} exposed {counted(len(altered), 'id')}, such as {altered[0]!r},"
                " with other content. They count as fresh here, and the verdict will say so: if"
                " they are the same items with other labels or columns, they are not."
            )


@dataclass(frozen=True)
class OutsideKind(Kind):
    ledger: Path
    home: Home
    warn: Callable[[str], None]

    item_noun = "item"
    run_by_user = True

    def registration(
        self,
        declaration: Declaration,
        items: Source | Renamed | None,
        state: State,
        *,
        parent: str | None,
        seed: int | None,
    ) -> Registration:
        from ledger.outside.recognition import recognised

        _require_finishable(declaration)
        earlier = state.studies.get(parent or declaration.follows or "")
        if items is not None:
            given = items if isinstance(items, Renamed) else Renamed(items, {})
            keep = declaration.item_columns()
            if (key := (self.ledger, state.size, *keep)) not in given.catalogued:
                files = Files(self.ledger, self.home)
                found = read_items(given.source, files, given.columns, keep)
                catalogue = recognised(found, state, SOURCE, self.ledger, self.home)
                given.catalogued.clear()
                given.catalogued[key] = files, replace(found, content={}, as_hashed=None), catalogue
            files, found, catalogue = given.catalogued[key]
            doubts, epochs = found.warnings, found.epochs
            parts, place = found.parts, dict[str, Any]()
            if found.path:
                path, columns = str(found.path.absolute()), dict(given.columns)
                place = {"path": path, "marks": files.marks, "columns": columns}
        elif earlier and earlier.registered.body.source == SOURCE:
            catalogue = {n: c for n, c in earlier.catalogue.items() if n != CORRECTED_SPLIT}
            signed = earlier.registered.envelope.warnings if earlier.registered.envelope else ()
            doubts = [warning for warning in signed if warning.startswith(DOUBTS)]
            parts, epochs = earlier.registered.body.parts, 1
            place = self.home.setting(setting_name(earlier, "items"))
        else:
            raise NoItems(
                f"{declaration.name!r} has no [runner] table, so name its items with --items."
            )
        splits = set(catalogue.get("split", ()))
        for name, partition in declaration.partitions.items():
            if partition.splits and not splits:
                raise BadInput(
                    f"Partition {name!r} names splits, but the items have no such column."
                )
            for split in partition.splits:
                require_known(split, splits, f"Partition {name!r}", "split")
        return OutsideRegistration(
            declaration=declaration,
            catalogue=catalogue,
            source=SOURCE,
            parts=parts,
            parent=parent,
            seed=seed,
            doubts=doubts,
            place=place,
            epochs=epochs,
            compared=(ITEMS,) if place else (),
        )

    def lint(self, declaration: Declaration, eligible: Eligible) -> Iterable[str]:
        _require_finishable(declaration)
        return gate_warnings(declaration, eligible)

    def selection(self, declaration: Declaration) -> Sequence[SelectionStep]:
        return [SelectionStep(_FREEZE, lambda study: study.freeze is not None, lambda study: [])]

    def collection(self, study: Study, partition: str) -> Step:
        return Step("record", partition, f"record the {partition} results", partition, by_user=True)

    def collect(self, writer: Writer, study: Study, step: Step) -> list[Draft]:
        raise AssertionError("only the user has the results")

    def before_opening(self, study: Study, partition: str) -> Sequence[str]:
        return require_unchanged(self.ledger, self.home, study, self.warn)

    def command(self, study: Study, step: Step) -> list[str]:
        declaration = study.declaration
        arms = [name for name, arm in declaration.arms.items() if not arm.sequestered]
        arguments = {
            "freeze": [f"{name}=PATH" for name in (*arms, *declaration.instruments)],
            "open": [step.subject],
            "record": ["RESULTS.csv"],
        }
        if step.action not in arguments:
            return ["run", study.name]
        return [step.action, study.name, *arguments[step.action]]


def _require_finishable(declaration: Declaration) -> None:
    if played := [name for name, arm in declaration.arms.items() if arm.policy]:
        raise BadInput(f"The arm {played[0]!r} has a policy, but there is no [runner] to play it.")
    taken = set(RESERVED_COLUMNS) | {"id"}
    for metric in declaration.metrics:
        if fold(metric) in taken:
            raise BadInput(f"The metric {metric!r} would share its column with {fold(metric)!r}.")
        taken.add(fold(metric))
