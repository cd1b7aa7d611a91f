"""Freezes an outside study's files, and records its results."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ledger.errors import BadInput, Violation
from ledger.format import bodies, canonical
from ledger.format.declaration import FactGate
from ledger.format.events import Draft
from ledger.outside.files import Files, compare
from ledger.outside.items import read_items
from ledger.outside.results import Batch, result_drafts
from ledger.rules import steps
from ledger.rules.check import check_unfrozen
from ledger.rules.declarations import require_known
from ledger.rules.state import Study
from ledger.store.home import Home
from ledger.store.writer import Writer
from ledger.studies.provenance import provenance
from ledger.toml import signable
from ledger.trust import authority
from ledger.wording import counted

Binding = str | os.PathLike[str] | bytes | Mapping[str, Any]
"""A file or folder, bytes, or settings that are only asserted."""


def freeze(
    writer: Writer, name: str, given: Mapping[str, Binding], facts: Mapping[str, bool]
) -> None:
    study = writer.state.study(name)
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
        setting_name(study, canonical.digest_of(frozen.body)),
        {part: {"marks": files[part].marks, "folders": files[part].folders} for part in due},
    )
    stated = [Draft(bodies.Fact(fact, bool(holds), study=name)) for fact, holds in facts.items()]
    writer.append([*stated, frozen.carrying(provenance=provenance(writer.path))])
    authority.stamp(writer, name)


def record(writer: Writer, name: str, batches: Sequence[Batch]) -> list[str]:
    """Records all of the results or none, and returns warnings. The same again changes nothing."""
    study = writer.state.study(name)
    drafts, warnings = result_drafts(study, batches)
    if drafts:
        warnings += require_unchanged(writer.path, writer.home, study)
        writer.append(drafts)
    return warnings


def require_unchanged(ledger: Path, home: Home, study: Study) -> list[str]:
    """Compares the files that this machine remembers. Warns of those that it cannot find."""
    warnings = list(_check_items(ledger, home, study))
    if study.freeze is None:
        return warnings
    remembered = home.setting(setting_name(study, study.freeze.digest))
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
        if added := Files(ledger, home).added(kept["folders"], marks):
            warnings.append(
                f"The folder that was frozen as {part!r} has gained {counted(len(added), 'file')},"
                f" such as {added[0]}. The freeze does not cover them."
            )
    return warnings


def _check_items(ledger: Path, home: Home, study: Study) -> Iterator[str]:
    remembered = home.setting(setting_name(study, "items"))
    changed, gone = compare(remembered.get("marks", {}))
    if gone:
        yield f"{gone[0]} is gone, so the items were not compared with their registration."
    elif changed:
        # Saving it again, or adding items, changes the file and none of the registered items.
        path, since = remembered["path"], study.registered.seq
        advice = "Put it back as it was, or abandon the study and register a successor."
        try:
            now = read_items(path, Files(ledger, home), remembered.get("columns")).catalogue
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


def setting_name(study: Study, what: str) -> str:
    return f"{study.registered.hash[:32]}-{what[:32]}"
