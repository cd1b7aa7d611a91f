"""Freezes an outside study's files, and records its results."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ledger.errors import BadInput, Violation
from ledger.format import bodies, canonical
from ledger.format.events import Draft
from ledger.outside.items import own_ids, read_items
from ledger.outside.results import Batch, result_drafts
from ledger.rules import steps
from ledger.rules.amendments import ITEMS, twin_arms
from ledger.rules.check import check_unfrozen
from ledger.rules.declarations import require_known
from ledger.rules.state import Study
from ledger.store.home import Home
from ledger.store.writer import Writer
from ledger.studies.files import Files, mark
from ledger.studies.freezing import FrozenFiles, require_distinct, setting_name
from ledger.studies.provenance import provenance
from ledger.toml import signable
from ledger.trust import authority
from ledger.wording import command_line

_FILES_REMEMBERED = 200

_Place = str | os.PathLike[str]
Binding = _Place | bytes | Mapping[str, Any]
"""A file or folder, bytes, or settings that are only asserted."""


def freeze(
    writer: Writer,
    name: str,
    given: Mapping[str, Binding],
    facts: Mapping[str, bool],
    leave_out: str | Iterable[str] = (),
) -> None:
    """The same call again signs nothing, and only notes where the files are now."""
    study = writer.state.study(name)
    if study.freeze is None:
        check_unfrozen(study)
    declaration = study.declaration
    arms = [arm for arm in declaration.arms if not declaration.arms[arm].sequestered]
    due = [*arms, *declaration.instruments]
    if given.keys() != set(due):
        reason = f"This would freeze {', '.join(given) or 'nothing'}"
        raise Violation(4, reason, study.registered.seq, f"Freeze exactly: {', '.join(due)}.")
    for fact, holds in facts.items():
        known = list(declaration.facts_needed().values())
        require_known(fact, known, "The freeze", "gate on the fact")
        if holds not in (True, False):
            raise BadInput(f"The fact {fact!r} must be true or false.")
    places = {part: path for part, path in given.items() if isinstance(path, str | os.PathLike)}
    bound = {part: _bind_in_memory(part, given[part]) for part in given.keys() - places.keys()}
    bound |= FrozenFiles(writer.path, writer.home, study).bind(places, leave_out)
    frozen = steps.freeze(
        study, {arm: bound[arm] for arm in arms}, {n: bound[n] for n in declaration.instruments}
    )
    on_record = {fact: entry.body.holds for fact, entry in study.facts.items()}
    if not study.freeze or (
        study.freeze.digest != canonical.digest_of(frozen.body) or facts.items() - on_record.items()
    ):
        check_unfrozen(study)
        for twins in twin_arms({arm: bound[arm] for arm in arms}):
            require_distinct(study, twins, f"{' and '.join(twins)} would be frozen as the same")
        stated = [Draft(bodies.Fact(f, bool(holds), study=name)) for f, holds in facts.items()]
        envelope = {"provenance": provenance(writer.path), "compared": tuple(sorted(places))}
        writer.append([*stated, frozen.carrying(**envelope)])
    authority.stamp(writer, name)


def record(writer: Writer, name: str, batches: Sequence[Batch]) -> list[str]:
    """Records all of the results or none, and returns warnings. The same again changes nothing."""
    study = writer.state.study(name)
    drafts, warnings = result_drafts(study, batches)
    if drafts:
        compared = require_unchanged(writer.path, writer.home, study, warnings.append)
        files = [(b[1], b[0]) for b in batches if b[1] and isinstance(b[0], str | os.PathLike)]
        sources = {}
        if files:
            _refuse_swapped(FrozenFiles(writer.path, writer.home, study), files)
            sources = _require_own_files(writer.home, study, dict(files), drafts)
        writer.append([_comparing(draft, compared) for draft in drafts])
        if sources:
            writer.home.save_setting(setting_name(study, "results"), sources)
    return warnings


def require_unchanged(
    ledger: Path, home: Home, study: Study, warn: Callable[[str], None]
) -> tuple[str, ...]:
    """Refuses if the items or a frozen part differ. Returns what it compared."""
    compared = FrozenFiles(ledger, home, study).compare()
    if compare_items(ledger, home, study):
        return tuple(sorted([ITEMS, *compared]))
    envelope = study.registered.envelope
    if envelope and ITEMS in envelope.compared and ITEMS not in study.uncompared:
        locate = command_line(ledger, "locate", study.name, "--items", "FILE")
        warn(
            "The items file is not where it was, and the verdict will say that it was not compared."
            f" Name its place with `{locate}`."
        )
    return compared


def compare_items(ledger: Path, home: Home, study: Study, place: Path | None = None) -> bool:
    """Whether the items file is here. Refuses one that no longer holds every registered item."""
    kept = home.setting(setting := setting_name(study, "items"))
    known, files = kept.get("marks", {}), None
    if place is None:
        try:
            marks = {file: mark(file, before) for file, before in known.items()}
        except FileNotFoundError:
            return False
        if not marks:
            return False
    if place or any(marks[file][0] != known[file][0] for file in known):
        # Saving it again, or adding items, changes the file and none of the registered items.
        kept = {**kept, "path": str(place.absolute())} if place else kept
        _require_items(study, kept, files := Files(ledger, home, known))
    if files or marks != known:
        home.save_setting(setting, {**kept, "marks": files.marks if files else marks})
    return True


def _require_items(study: Study, kept: Mapping[str, Any], files: Files) -> None:
    path, since = kept["path"], study.registered.seq
    advice = "Put it back as it was, or abandon the study and register a successor."
    try:
        listed = set(read_items(path, files, kept.get("columns")).catalogue["id"])
    except BadInput as error:
        reason = f"{path} has changed since its items were registered"
        raise Violation(1, reason, since, f"{error} {advice}") from None
    registered = zip(own_ids(study.catalogue), study.item_names.values(), strict=True)
    if lost := sorted(name for item, name in registered if item not in listed):
        reason = f"{path} no longer holds the item {lost[0]!r} as it was registered"
        raise Violation(1, reason, since, advice)


def _refuse_swapped(frozen: FrozenFiles, files: Iterable[tuple[str, _Place]]) -> None:
    """Refuses one arm's results from the file or folder that was frozen as another arm."""
    freeze = frozen.study.freeze
    assert freeze is not None
    for arm, source in files:
        owners = [part for part in frozen.parts_at(Path(source)) if part in freeze.body.arms]
        if owners and arm not in owners:
            reason = f"{source} was frozen as {owners[0]!r} and not as {arm!r}"
            raise Violation(4, reason, freeze.seq, "Give each arm its own results.")


def _require_own_files(
    home: Home, study: Study, paths: Mapping[str, _Place], drafts: Sequence[Draft]
) -> dict[str, str]:
    """Refuses one file that gives two arms the same results. Returns the arm of each file so far.

    Two tables with equal bytes may be an honest tie, which the verdict shows. So may the logs of
    two models.
    """
    arms: dict[str, str] = home.setting(setting_name(study, "results"))
    for body in (draft.body for draft in drafts if isinstance(draft.body, bodies.Results)):
        if body.arm in paths and body.origin and body.origin.sha256:
            found = Path(paths[body.arm]).stat()
            stamp = f"{found.st_ino} {found.st_ctime_ns}"
            file = body.origin.model if body.origin.harness else stamp
            key = canonical.digest_of([file, body.origin.sha256, body.evidence])
            if (first := arms.setdefault(key, body.arm)) != body.arm:
                reason = f"{paths[body.arm]} would give the results of {first} and of {body.arm}"
                require_distinct(study, [first, body.arm], reason)
    return dict(list(arms.items())[-_FILES_REMEMBERED:])


def _comparing(draft: Draft, compared: tuple[str, ...]) -> Draft:
    return draft.carrying(compared=compared) if isinstance(draft.body, bodies.Results) else draft


def _bind_in_memory(part: str, given: Binding) -> dict[str, Any]:
    if isinstance(given, bytes):
        return {"kind": "file", "sha256": canonical.digest(given)}
    if isinstance(given, Mapping) and given:
        return {"asserted": signable(given)}
    raise BadInput(
        f"Freeze {part!r} as a file's or folder's path, as bytes, or as a dictionary of settings."
    )
