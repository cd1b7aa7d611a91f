"""What may be added to a study's record: deviations, attached files, a retraction, a correction."""

import base64
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from ledger.errors import BadInput, Violation
from ledger.format import bodies, canonical
from ledger.format.declaration import ADMISSION, HELD_OUT, Declaration
from ledger.format.events import Entry, SeenElsewhere
from ledger.format.evidence import CORRECTED_SPLIT, Table
from ledger.rules import draws
from ledger.rules.declarations import require_known
from ledger.rules.state import State, Study

ITEMS = "(items)"
"""Stands for the items file in an envelope's `compared`."""
CODE_PREFIX = "code:"
"""Of the instruments that a runner's freeze binds without their being declared."""
MAX_ATTACHED_BYTES = 1 << 20


def frozen_files(study: Study) -> dict[str, dict[str, Any]]:
    """The arms and instruments that were frozen as a file or folder."""
    if study.freeze is None:
        return {}
    parts = {**study.freeze.body.arms, **study.freeze.body.instruments}
    return {
        name: bound
        for name, bound in parts.items()
        if bound and bound.get("kind") in ("file", "folder") and "sha256" in bound
    }


def note_findings(study: Study, entry: Entry[bodies.Body]) -> None:
    """Adds to the study what an event reports of compared files and items seen elsewhere."""
    body, envelope, registered = entry.body, entry.envelope, study.registered.envelope
    if envelope is None or registered is None:
        return
    if isinstance(body, bodies.Results) or (isinstance(body, bodies.Requested) and body.partition):
        due = {*frozen_files(study), *registered.compared}
        study.uncompared |= due.difference(envelope.compared)
    if seen := envelope.seen:
        before = study.seen_elsewhere or seen
        study.seen_elsewhere = SeenElsewhere(
            max(seen.opened, before.opened), max(seen.rehearsed, before.rehearsed)
        )


def twin_arms(arms: Mapping[str, Mapping[str, Any] | None]) -> list[list[str]]:
    """Each set of arms that are bound to the same content or settings."""
    groups: dict[bytes, list[str]] = {}
    for name, bound in sorted(arms.items()):
        if bound:
            groups.setdefault(canonical.encode(bound.get("sha256", bound)), []).append(name)
    return [names for names in groups.values() if len(names) > 1]


def allows_same(study: Study, arms: Collection[str]) -> bool:
    return any(set(arms) <= set(each.body.same) for each in study.deviations)


def check_deviation(study: Study, body: bodies.Deviated) -> None:
    if body.part is not None:
        require_known(body.part, frozen_files(study), "The deviation", "frozen file or folder")
    for arm in body.same:
        require_known(arm, study.declaration.arms, "The deviation", "arm")
    if len(body.same) == 1 or list(body.same) != sorted(set(body.same)):
        raise BadInput("A deviation names two or more arms as the same, each once and in order.")
    if (body.part is None and body.found is not None) or (body.part and body.same):
        raise BadInput("A deviation is about one frozen part, or about arms that are the same.")


def attached_files(table: Table) -> dict[str, bytes]:
    """By relative name, which is empty where the part is one file."""
    try:
        pairs = zip(table["name"], table["base64"], strict=True)
        files = {name + "": base64.b64decode(text, validate=True) for name, text in pairs}
    except KeyError, TypeError, ValueError:
        raise BadInput("Attached files are a table of text, with `name` and `base64`.") from None
    if sum(map(len, files.values())) > MAX_ATTACHED_BYTES:
        raise BadInput(f"A part's files may be attached up to {MAX_ATTACHED_BYTES >> 20} MiB.")
    return files


def check_attachment(study: Study, body: bodies.Attached, table: Table) -> None:
    frozen = frozen_files(study)
    require_known(body.part, frozen, "The attachment", "frozen file or folder")
    assert study.freeze is not None
    if body.part in study.attachments:
        raise BadInput(f"The files of {body.part!r} are attached already.")
    digests = {name: canonical.digest(data) for name, data in attached_files(table).items()}
    if frozen[body.part]["kind"] == "file":
        found = digests.get("") if len(digests) == 1 else None
    else:
        found = canonical.digest_of(sorted(digests.items()))
    if found != frozen[body.part]["sha256"]:
        reason = f"These are not the files that were frozen as {body.part!r}"
        raise Violation(4, reason, study.freeze.seq, "Put them back as they were.")


def check_retraction(study: Study) -> None:
    if study.retracted:
        reason = f"{study.name!r} is already retracted"
        raise Violation(5, reason, study.retracted.seq, "Add a note.")
    if ADMISSION not in study.decisions:
        reason = f"{study.name!r} has no decision to retract"
        raise Violation(8, reason, study.registered.seq, "Abandon it, or add a note.")
    check_no_decision_due(study)


def check_no_decision_due(study: Study) -> None:
    """Once every result is in, a study cannot be ended in any way but by its gates."""
    if study.undecided and not study.missing(study.undecided):
        reason = f"Every {study.undecided} result of {study.name!r} is in"
        raise Violation(8, reason, study.moved_at, "Let the gates decide: run the study.")


def correction_of(study: Study, name: str) -> tuple[Declaration, Table]:
    """The declaration and catalogue under which a successor has exactly this study's draws."""
    declared, catalogue = study.declaration, study.catalogue
    partitions, splits = {}, dict[str, str]()
    for held_out in (each for each in HELD_OUT if each in declared.partitions):
        partition = msgspec.structs.replace(declared.partitions[held_out], splits=(held_out,))
        if draw := study.draws.get(held_out):
            partition = msgspec.structs.replace(partition, size="all", exposed="allowed")
        elif partition.exposed == "never":
            # Its items were fresh for the parent. The verdict counts any that were seen since.
            partition = msgspec.structs.replace(partition, exposed="allowed")
        partitions[held_out] = partition
        splits |= dict.fromkeys(draw.items if draw else draws.undrawn(study, held_out), held_out)
    declaration = msgspec.structs.replace(declared, name=name, partitions=partitions)
    column = [splits.get(item, "") for item in catalogue["id"]]
    return declaration, {**catalogue, CORRECTED_SPLIT: column}


def check_correction(state: State, body: bodies.Registered, catalogue: Table) -> None:
    if not body.corrects:
        if CORRECTED_SPLIT in catalogue:
            raise BadInput(f"Only a correction's catalogue has a column {CORRECTED_SPLIT!r}.")
        return
    if body.parent is None:
        raise BadInput("A correction has the study that it corrects as its parent.")
    parent = state.study(body.parent.study)
    check_correctable(parent)
    if not (parent.retracted or parent.decision == "abandoned"):
        reason = f"The decision of {parent.name!r} stands"
        raise Violation(5, reason, parent.moved_at, "Retract it first.")
    due = (*correction_of(parent, body.study), parent.seed, parent.registered.body.source)
    if (body.declaration, catalogue, body.seed, body.source) != due:
        reason = f"This is not the declaration and the draw of {parent.name!r}"
        raise Violation(1, reason, parent.registered.seq, "Register it as an ordinary successor.")


def check_correctable(study: Study) -> None:
    if study.declaration.runner:
        raise BadInput(f"The runner played {study.name!r}, so it has no results to enter again.")
    if study.declaration.sequestered_arms():
        raise BadInput(
            f"{study.name!r} has a sequestered arm, which cannot be sealed alike again. Retract it,"
            " and register a successor."
        )
    if ADMISSION not in study.draws:
        raise BadInput(f"{study.name!r} has drawn no admission items, so it has no results yet.")
    if study.corrected_by:
        reason = f"{study.name!r} is already corrected by {study.corrected_by!r}"
        raise Violation(5, reason, None, "Correct that study instead.")


def check_corrected_step(state: State, study: Study, body: bodies.Fact | bodies.Frozen) -> None:
    """A correction states the facts and freezes the parts of the study that it corrects."""
    if (name := study.corrects) is None:
        return
    parent = state.study(name)
    earlier = parent.facts.get(body.name) if isinstance(body, bodies.Fact) else parent.freeze
    if earlier is None or canonical.digest_of(msgspec.structs.replace(body, study=name)) != (
        earlier.digest
    ):
        reason = f"{study.name!r} corrects {name!r}, so it has the same facts and the same freeze"
        raise Violation(4, reason, study.registered.seq, "Run `relic-ledger correct` again.")


def check_inherited_deviations(state: State, study: Study) -> None:
    """A correction opens nothing until it carries the deviations of the study that it corrects."""
    if (name := study.corrects) is None:
        return
    carried = [msgspec.structs.replace(each.body, study=name) for each in study.deviations]
    for each in state.study(name).deviations:
        if each.seq < study.registered.seq and each.body not in carried:
            reason = f"{study.name!r} corrects {name!r}, and omits one of its deviations"
            raise Violation(4, reason, each.seq, "Sign that deviation for this study too.")
