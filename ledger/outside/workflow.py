"""The steps of an outside study, which the command line and `Ledger` share."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ledger.errors import BadInput, Refused, Violation
from ledger.format import bodies, canonical
from ledger.format.declaration import ADMISSION, CONFIRMATION, Declaration, FactGate
from ledger.format.events import Draft
from ledger.outside.files import Files, Marks, compare
from ledger.outside.items import ITEM_REVISION, Items, read_items
from ledger.outside.results import Batch, result_drafts
from ledger.outside.tables import Source, fold
from ledger.rules import steps
from ledger.rules.check import check_unfrozen, open_sheet
from ledger.rules.declarations import RESERVED_COLUMNS, require_known
from ledger.rules.draws import eligible_items
from ledger.rules.state import State, Study
from ledger.store.home import Home
from ledger.store.writer import Writer
from ledger.studies import operations
from ledger.studies.provenance import provenance
from ledger.toml import signable
from ledger.trust import authority
from ledger.trust.evaluator.answers import Kept
from ledger.views.gate_lint import gate_warnings
from ledger.wording import counted

SOURCE = "outside"

Binding = str | os.PathLike[str] | bytes | Mapping[str, Any]
"""A file or folder, bytes, or settings that are only asserted."""


@dataclass(frozen=True)
class Registration:
    """A declaration with its items read, ready to be checked against a ledger or signed."""

    declaration: Declaration
    items: Items
    marks: Marks
    parent: str | None
    seed: int | None

    def __call__(self, state: State) -> Draft:
        return steps.registration(
            state,
            self.declaration,
            self.items.catalogue,
            source=SOURCE,
            parts={"items": str(ITEM_REVISION)},
            parent=self.parent,
            seed=self.seed,
        )

    def warnings(self, state: State) -> list[str]:
        eligible = eligible_items(self.declaration, self.items.catalogue, state.exposure)
        gates = gate_warnings(self.declaration, eligible)
        return [*self.items.warnings, *self._odd_splits(), *self._altered_items(state), *gates]

    def _odd_splits(self) -> Iterator[str]:
        found = sorted(set(self.items.catalogue.get("split", ())))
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
        for study, altered in state.namesakes(self.items.catalogue):
            yield (
                f"{len(altered):,} ids, such as {altered[0]!r}, were exposed in {study.name!r} with"
                " other content. They count as fresh here, and the verdict will say so: if they"
                " are the same items with other labels or columns, they are not."
            )


def registration(
    declaration: Declaration,
    items: Source,
    ledger: Path,
    home: Home,
    *,
    parent: str | None = None,
    seed: int | None = None,
) -> Registration:
    if declaration.runner:
        raise BadInput(
            f"{declaration.name!r} has a [runner] table, so it draws games and takes no items."
            " Register it with `relic-ledger register` and no --items."
        )
    require_outside(declaration)
    files = Files(ledger, home)
    found = read_items(items, files)
    splits = set(found.catalogue.get("split", ()))
    for name, partition in declaration.partitions.items():
        if partition.splits and not splits:
            raise BadInput(f"Partition {name!r} names splits, but the items have no such column.")
        for split in partition.splits:
            require_known(split, splits, f"Partition {name!r}", "split")
    return Registration(declaration, found, files.marks, parent, seed)


def require_outside(declaration: Declaration) -> None:
    """Refuses what would leave a study with no runner unable to finish."""
    if played := [name for name, arm in declaration.arms.items() if arm.policy]:
        raise BadInput(f"The arm {played[0]!r} has a policy, but there is no [runner] to play it.")
    taken = set(RESERVED_COLUMNS) | {"id"}
    for metric in declaration.metrics:
        if fold(metric) in taken:
            raise BadInput(f"The metric {metric!r} would share its column with {fold(metric)!r}.")
        taken.add(fold(metric))


def register(
    writer: Writer, drafted: Registration, kept: Kept, evaluator: str | None = None
) -> str:
    name, before = drafted.declaration.name, writer.state.size
    try:
        return operations.register(writer, drafted, kept, evaluator=evaluator)
    finally:
        # It is registered even if its evaluator has yet to answer.
        study = writer.state.studies.get(name)
        if study and study.registered.seq > before and (path := drafted.items.path):
            place = {"path": str(path.absolute()), "marks": drafted.marks}
            writer.home.save_setting(_setting(study, "items"), place)


def inherit_items(writer: Writer, name: str, parent: str) -> None:
    """Has a successor that took over its parent's items compared with the same file."""
    heir, earlier = (_setting(writer.state.study(each), "items") for each in (name, parent))
    writer.home.save_setting(heir, writer.home.setting(earlier))


def freeze(
    writer: Writer, name: str, given: Mapping[str, Binding], facts: Mapping[str, bool]
) -> None:
    study = _outside_study(writer, name)
    check_unfrozen(study)
    declaration = study.declaration
    arms = [arm for arm in declaration.arms if not declaration.arms[arm].sequestered]
    due = [*arms, *declaration.instruments]
    if given.keys() != set(due):
        reason = f"This would freeze {', '.join(given) or 'nothing'}"
        raise Violation(4, reason, study.registered.seq, f"Freeze exactly: {', '.join(due)}.")
    for fact, holds in facts.items():
        known = [gate.fact for gate in declaration.gates if isinstance(gate, FactGate)]
        require_known(fact, known, "The freeze", "gate on the fact")
        if holds not in (True, False):
            raise BadInput(f"The fact {fact!r} must be true or false.")
    files = {part: Files(writer.path, writer.home) for part in due}
    bound = {part: _bind(part, given[part], files[part]) for part in due}
    frozen = steps.freeze(
        study, {arm: bound[arm] for arm in arms}, {n: bound[n] for n in declaration.instruments}
    )
    # Kept under the freeze's own digest, so that it counts only once that freeze is on record.
    writer.home.save_setting(
        _setting(study, canonical.digest_of(frozen.body)),
        {part: {"marks": files[part].marks, "folders": files[part].folders} for part in due},
    )
    stated = [Draft(bodies.Fact(fact, bool(holds), study=name)) for fact, holds in facts.items()]
    writer.append([*stated, frozen.carrying(provenance=provenance(writer.path))])
    authority.stamp(writer, name)


def open_partition(writer: Writer, name: str, partition: str, kept: Kept) -> list[str]:
    """Opens a partition of any study, unless it is open. Returns warnings."""
    writer.refresh()
    study = writer.state.study(name)
    if partition in study.draws:
        return []
    warnings = []
    if not study.declaration.runner and not study.ending:
        _judge_if_due(writer, study, kept)
        warnings = require_unchanged(writer, writer.state.study(name))
    operations.open_partition(writer, name, partition, kept)
    return warnings


def drawn_names(study: Study, partition: str) -> list[str]:
    """In draw order, by the user's own ids where the items have any."""
    items = study.draws[partition].items
    if "name" not in study.registered.tables["catalogue"]:
        return list(items)
    return list(map(study.item_names.__getitem__, items))


def record(writer: Writer, name: str, batches: Sequence[Batch], kept: Kept) -> list[str]:
    """Records all of the results or none, and lets the gates decide if due. Returns warnings."""
    _judge_if_due(writer, _outside_study(writer, name), kept)
    study = writer.state.study(name)
    partition = study.undecided
    if partition is None:
        confirmable = study.decision == "admitted" and CONFIRMATION in study.declaration.partitions
        partition = CONFIRMATION if confirmable else ADMISSION
    open_sheet(study, partition, study.declaration.partitions[partition].arms[0])
    warnings = require_unchanged(writer, study)
    writer.append(result_drafts(study, partition, batches))
    _judge_if_due(writer, writer.state.study(name), kept)
    return warnings


def require_unchanged(writer: Writer, study: Study) -> list[str]:
    """Compares the files that this machine remembers. Warns of those that it cannot find."""
    warnings = list(_check_items(writer, study))
    if study.freeze is None:
        return warnings
    remembered = writer.home.setting(_setting(study, study.freeze.digest))
    if not remembered:
        warnings.append("The freeze was made elsewhere, so its files were not compared.")
    for part, kept in remembered.items():
        changed, gone = compare(marks := kept["marks"])
        if changed or 0 < len(gone) < len(marks):
            what = f"{changed[0]} has changed" if changed else f"{gone[0]} is gone"
            raise Violation(
                4,
                f"{what} since it was frozen as {part!r}",
                study.freeze.seq,
                "Put it back as it was, or abandon the study and register a successor.",
            )
        if gone:
            warnings.append(f"{gone[0]} is gone, so {part!r} was not compared with its freeze.")
        if added := Files(writer.path, writer.home).added(kept["folders"], marks):
            warnings.append(
                f"The folder that was frozen as {part!r} has gained {counted(len(added), 'file')},"
                f" such as {added[0]}. The freeze does not cover them."
            )
    return warnings


def _check_items(writer: Writer, study: Study) -> Iterator[str]:
    remembered = writer.home.setting(_setting(study, "items"))
    changed, gone = compare(remembered.get("marks", {}))
    if gone:
        yield f"{gone[0]} is gone, so the items were not compared with their registration."
    elif changed:
        # Saving it again, or adding items, changes the file and none of the registered items.
        path, since = remembered["path"], study.registered.seq
        advice = "Put it back as it was, or abandon the study and register a successor."
        try:
            now = read_items(path, Files(writer.path, writer.home)).catalogue
        except BadInput as error:
            reason = f"{changed[0]} has changed since its items were registered"
            raise Violation(1, reason, since, f"{error} {advice}") from None
        listed = set(now["id"])
        if lost := sorted(n for item, n in study.item_names.items() if item not in listed):
            reason = f"{path} no longer holds the item {lost[0]!r} as it was registered"
            raise Violation(1, reason, since, advice)


def _bind(part: str, given: Binding, files: Files) -> dict[str, Any]:
    if isinstance(given, str | os.PathLike) and os.fspath(given):
        return files.bind(Path(given))
    if isinstance(given, bytes):
        return {"kind": "file", "sha256": canonical.digest(given)}
    if isinstance(given, Mapping) and given:
        return {"asserted": signable(given)}
    raise BadInput(
        f"Freeze {part!r} as a file's or folder's path, as bytes, or as a dictionary of settings."
    )


def _outside_study(writer: Writer, name: str) -> Study:
    writer.refresh()
    study = writer.state.study(name)
    if study.declaration.runner:
        raise Refused(
            f"The runner freezes and plays {name!r} itself, so it takes nothing from outside."
            " Go on with `relic-ledger run`."
        )
    return study


def _judge_if_due(writer: Writer, study: Study, kept: Kept) -> None:
    """Also finishes what a process that was killed after its last result left undone."""
    if study.undecided and not study.abandoned and not study.missing(study.undecided):
        operations.judge(writer, study.name, kept)


def _setting(study: Study, what: str) -> str:
    return f"{study.registered.hash[:32]}-{what[:32]}"
