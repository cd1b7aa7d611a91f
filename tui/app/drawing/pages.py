"""The page of each phase of a study: its picture, and then what the step is for."""

from collections.abc import Callable, Mapping
from functools import partial

from ledger.format.declaration import ADMISSION, CONFIRMATION, HELD_OUT, Declaration
from tui.app.drawing import judgement, selection, styled_text
from tui.app.drawing.styled_text import (
    BAD,
    GOOD,
    MAIN,
    NOTICE,
    SOFT,
    STRONG,
    Lines,
    line,
    spaced,
    wrapped,
)
from tui.app.views.ladder import Rung
from tui.app.views.signing import Facts, thresholds
from tui.app.views.study import StudyView
from tui.app.views.wording import explain_phase

NOTES = "notes"


def above_grid(rung: Rung, phase: str, width: int) -> Lines:
    if rung.study:
        return _PAGES[phase](rung.study, width)
    if phase == "register":
        return spaced(
            _question(rung.declaration, width), sections(thresholds(rung.declaration), width)
        )
    return wrapped(width, (f"{rung.name} is not registered yet.", NOTICE))


def below_grid(rung: Rung, phase: str, width: int) -> Lines:
    if phase == NOTES:
        return []
    about = explain_phase(phase, outside=not rung.declaration.runner)
    gates = (
        _gates_of(rung.study, CONFIRMATION, width) if rung.study and phase == CONFIRMATION else []
    )
    return spaced(
        gates, [styled_text.heading("What this step does"), *wrapped(width, (about, SOFT))]
    )


def sections(found: Mapping[str, Facts], width: int) -> Lines:
    return spaced(
        *(
            [styled_text.heading(name), *styled_text.listing(width, facts)]
            for name, facts in found.items()
        )
    )


def _question(declaration: Declaration, width: int) -> Lines:
    return wrapped(width, (declaration.question, "italic")) if declaration.question else []


def _locked(what: str, seq: int, width: int) -> Lines:
    return wrapped(width, (f"■ {what} at event {seq:,}", f"bold {NOTICE}"))


def _register(view: StudyView, width: int) -> Lines:
    digest = styled_text.digest(width, "digest", view.verdict.declaration_digest)
    return spaced(
        [*_locked("Sizes and thresholds locked", view.registered_at, width), *digest],
        judgement.seals(view.verdict, width, view.ended),
        _question(view.declaration, width),
        sections(thresholds(view.declaration), width),
    )


def _obstruction(view: StudyView, width: int) -> Lines:
    if view.chains:
        return spaced(*(selection.chain(chain, width) for chain in view.chains))
    facts = [(n, ("holds", GOOD) if ok else ("does not hold", BAD)) for n, ok in view.facts.items()]
    return styled_text.listing(width, facts) or _nothing("No fact is on record.", width)


def _acquire(view: StudyView, width: int) -> Lines:
    pools = {pool.partition: pool for pool in view.pools}
    blocks = []
    for partition in view.verdict.partitions:
        if partition.name not in HELD_OUT:
            blocks.append(judgement.seal(partition, width, view.ended))
            if partition.name in pools:
                blocks.append(selection.pool(pools[partition.name], width))
    return spaced(*blocks) or _nothing("This study declares no items for selection.", width)


def _propose(view: StudyView, width: int) -> Lines:
    if view.rankings:
        return spaced(*(selection.ranking(ranking, width) for ranking in view.rankings[::-1]))
    listed = [each for name in view.proposals for each in wrapped(width, f"Proposed: {name}")]
    return listed or _nothing("Nothing has been proposed.", width)


def _freeze(view: StudyView, width: int) -> Lines:
    arms = view.declaration.arms
    drawn = _nothing("Nothing is frozen.", width)
    if view.frozen_at:
        drawn = _locked("Frozen", view.frozen_at, width)
    for name in view.frozen or arms:
        about = arms[name].about if name in arms else ""
        drawn += [styled_text.BLANK, *wrapped(width, (name, STRONG))]
        for words, style in ((view.frozen.get(name), MAIN), (about, SOFT)):
            drawn += styled_text.hanging(width, "  ", (words, style)) if words else []
    return drawn


def _held_out(name: str, view: StudyView, width: int) -> Lines:
    partition = view.partition(name)
    if partition is None:
        return _nothing(f"This study declares no {name}.", width)
    seal = judgement.seal(partition, width, view.ended)
    if name == CONFIRMATION and view.ended:
        return spaced(judgement.verdict(view.verdict, width, brief=True), seal)
    return seal


def _gates_of(view: StudyView, partition: str, width: int) -> Lines:
    found = view.verdict
    if partition == CONFIRMATION and found.decision == "abstained":
        return []
    every = (*found.gates, *found.confirmation_gates, *found.pending_gates)
    return judgement.gates([gate for gate in every if gate.partition == partition], width)


def _decision(view: StudyView, width: int) -> Lines:
    boundary = view.declaration.claims.boundary
    return spaced(
        judgement.verdict(view.verdict, width),
        wrapped(width, (boundary, SOFT)) if boundary else [],
        styled_text.digest(width, "result digest", view.verdict.result_digest),
    )


def _notes(view: StudyView, width: int) -> Lines:
    blocks = [_nothing("Notes and explorations are signed, and change no verdict.", width)]
    for note in view.notes[::-1]:
        kind = ("EXPLORATORY, not a result", f"bold {NOTICE}") if note.exploratory else "Note"
        text = [each for said in note.text.split("\n") for each in wrapped(width, said)]
        blocks.append([line(kind, (f"  event {note.seq:,}", SOFT)), *text])
    if hidden := view.verdict.notes - len(view.notes):
        blocks.append(_nothing(f"The ledger tab has {hidden:,} earlier ones.", width))
    return spaced(*blocks)


def _nothing(words: str, width: int) -> Lines:
    return wrapped(width, (words, SOFT))


_PAGES: dict[str, Callable[[StudyView, int], Lines]] = {
    "register": _register,
    "obstruction": _obstruction,
    "acquire": _acquire,
    "propose": _propose,
    "freeze": _freeze,
    "admission": partial(_held_out, ADMISSION),
    "gates": lambda view, width: _gates_of(view, ADMISSION, width),
    "decision": _decision,
    "confirmation": partial(_held_out, CONFIRMATION),
    NOTES: _notes,
}
