"""The page of each phase of a study: its picture, what the step is for, and its terms."""

from collections.abc import Callable, Mapping
from functools import partial

from ledger.format import ADMISSION, CONFIRMATION, HELD_OUT, Declaration
from ledger.views import PartitionView, Verdict
from relic_engine.views import Facts, Recorded, StudyView, gate_sections
from tui.app.drawing import figures, judgement, learning, selection, styled_text
from tui.app.drawing.styled_text import (
    BAD,
    GOOD,
    MAIN,
    NOTICE,
    SOFT,
    STRONG,
    Lines,
    heading,
    line,
    spaced,
    wrapped,
)
from tui.app.views import wording

NOTES = "notes"


def above_grid(study: StudyView, page: str, width: int) -> Lines:
    if study.recorded:
        return _PAGES[page](study, study.recorded, width) if page in _PAGES else []
    if page == "register":
        return _declared(study.declaration, width)
    return wrapped(width, (f"{study.name} is not registered yet.", NOTICE))


def below_grid(study: StudyView, page: str, width: int) -> Lines:
    if page == NOTES:
        return []
    results: Lines = []
    if study.recorded and page in HELD_OUT and (partition := study.recorded.partition(page)):
        gates = _gates(CONFIRMATION, study, study.recorded, width) if page == CONFIRMATION else []
        metrics = [*dict.fromkeys(each.metric for each in partition.estimates)]
        results = spaced(gates, figures.intervals(partition, metrics, width))
    about = [heading("What this step does"), *_soft(wording.explain_phase(study, page), width)]
    shown = " ".join(each.plain for each in (*above_grid(study, page, width), *results))
    terms = {} if study.run_by_user else wording.terms_in(shown)
    glossary = [heading("Words on this page"), *styled_text.definitions(width, terms)]
    if page in HELD_OUT:
        # The grid above raises the questions, and the intervals are long.
        return spaced(glossary if terms else [], results, about)
    return spaced(about, glossary if terms else [])


def sections(found: Mapping[str, Facts], width: int) -> Lines:
    return spaced(
        *([heading(name), *styled_text.listing(width, facts)] for name, facts in found.items())
    )


def _declared(declaration: Declaration, width: int) -> Lines:
    question = wrapped(width, (declaration.question, "italic")) if declaration.question else []
    return spaced(question, sections(gate_sections(declaration), width))


def _locked(what: str, seq: int, width: int) -> Lines:
    return wrapped(width, (f"■ {what} at event {seq:,}", f"bold {NOTICE}"))


def _register(study: StudyView, recorded: Recorded, width: int) -> Lines:
    digest = styled_text.digest(width, "declaration digest", recorded.verdict.declaration_digest)
    return spaced(
        [*_locked("Sizes and thresholds locked", recorded.registered_at, width), *digest],
        judgement.seals(recorded, width),
        _declared(study.declaration, width),
    )


def _obstruction(study: StudyView, recorded: Recorded, width: int) -> Lines:
    chains = spaced(*(selection.chain(chain, width) for chain in recorded.chains))
    witness = (wrapped(width, said) for said in recorded.obstruction)
    return chains or spaced(_facts(recorded, width), *witness) or _soft("Not checked yet.", width)


def _train(study: StudyView, recorded: Recorded, width: int) -> Lines:
    if recorded.learned is None:
        return _soft("Nothing has been learned yet.", width)
    return learning.learned(recorded.learned, width)


def _facts(recorded: Recorded, width: int) -> Lines:
    words = {True: ("holds", GOOD), False: ("does not hold", BAD)}
    return styled_text.listing(width, [(name, words[ok]) for name, ok in recorded.facts.items()])


def _acquire(study: StudyView, recorded: Recorded, width: int) -> Lines:
    pools = {pool.partition: pool for pool in recorded.pools}
    blocks = []
    for partition in recorded.verdict.partitions:
        if partition.name not in HELD_OUT:
            blocks.append(judgement.seal(partition, width, recorded.ended))
            if partition.name in pools:
                blocks.append(selection.pool(pools[partition.name], width))
    return spaced(*blocks)


def _propose(study: StudyView, recorded: Recorded, width: int) -> Lines:
    if recorded.rankings:
        rankings = (selection.ranking(ranking, width) for ranking in recorded.rankings[::-1])
        return spaced(selection.grammar(recorded.rankings[0].fragments, width), *rankings)
    return _soft("No ranking of programs is on record.", width)


def _freeze(study: StudyView, recorded: Recorded, width: int) -> Lines:
    arms = study.declaration.arms
    drawn = _soft("Nothing is frozen.", width)
    if recorded.frozen_at:
        digest = styled_text.digest(width, "freeze digest", recorded.freeze_digest)
        drawn = [*_locked("Frozen", recorded.frozen_at, width), *digest]
    for name in recorded.frozen or arms:
        about = arms[name].about if name in arms else ""
        drawn += [styled_text.BLANK, *wrapped(width, (name, STRONG))]
        for words, style in ((recorded.frozen.get(name), MAIN), (about, SOFT)):
            drawn += styled_text.hanging(width, "  ", (words, style)) if words else []
    if study.run_by_user:
        return spaced(drawn, _facts(recorded, width))
    programs = any(" > " in words for words in recorded.frozen.values())
    return spaced(drawn, _soft(wording.PRIORITY, width) if programs else [])


def _held_out(name: str, study: StudyView, recorded: Recorded, width: int) -> Lines:
    partition = recorded.partition(name)
    if partition is None:
        return _soft(f"This study declares no {name}.", width)
    seal = judgement.seal(partition, width, recorded.ended)
    if name == CONFIRMATION and recorded.ended:
        return spaced(judgement.brief_verdict(recorded, width), seal)
    return seal


def _gates(partition: str, study: StudyView, recorded: Recorded, width: int) -> Lines:
    found = recorded.verdict
    if partition == CONFIRMATION and found.decision == "abstained":
        return []
    every = found.all_gates
    gates = [gate for gate in every if gate.partition == partition]
    drawn = figures.gates(gates, width)
    for name, terms in study.declaration.utilities.items():
        if any(gate.measure.endswith(f" by {name}") for gate in gates):
            order = f"{name} compares two arms on one {study.item_noun} by"
            drawn += [styled_text.BLANK, *_soft(f"{order} {wording.utility_words(terms)}.", width)]
    return drawn


def _decision(study: StudyView, recorded: Recorded, width: int) -> Lines:
    verdict, boundary = recorded.verdict, study.declaration.claims.boundary
    admission, digest = recorded.partition(ADMISSION), verdict.result_digest
    return spaced(
        judgement.full_verdict(recorded, width),
        _changed_gates(study, recorded, width),
        _soft(boundary, width) if boundary else [],
        figures.intervals(admission, _headline(admission, verdict), width) if admission else [],
        styled_text.digest(width, "result digest", digest) if recorded.has_results else [],
    )


def _headline(partition: PartitionView, verdict: Verdict) -> list[str]:
    """The first two figures that gates judge: means, and others such as a median."""
    found = (*partition.differences, *partition.estimates)
    gated = [each.metric for each in found if each.thresholds or each.metric not in verdict.metrics]
    return [*dict.fromkeys(gated or verdict.metrics)][:2]


def _changed_gates(study: StudyView, recorded: Recorded, width: int) -> Lines:
    if not recorded.changed_gates or (parent := recorded.verdict.parent) is None:
        return []
    drawn = [heading(f"Judged otherwise than {parent.study}")]
    for change in recorded.changed_gates:
        drawn += wrapped(width, (change.what, STRONG))
        measures = [("was", change.before or ""), ("is", change.after or "")]
        drawn += [each.pad_left(2) for each in styled_text.listing(width - 2, measures)]
    words = wording.CHANGED_GATES.format(item=study.item_noun)
    if not study.run_by_user and any("coherence" in str(c.after) for c in recorded.changed_gates):
        words = f"{wording.WHY_CONTRACTS} {words}"
    return [*drawn, *wrapped(width, words)]


def _notes(study: StudyView, recorded: Recorded, width: int) -> Lines:
    blocks = [_soft("Notes and explorations are signed, and change no verdict.", width)]
    for note in recorded.notes[::-1]:
        kind = ("EXPLORATORY, not a result", f"bold {NOTICE}") if note.exploratory else "Note"
        text = styled_text.paragraphs(width, note.text)
        blocks.append([line(kind, (f"  event {note.seq:,}", SOFT)), *text])
    if hidden := recorded.verdict.notes - len(recorded.notes):
        blocks.append(_soft(f"The ledger tab has {hidden:,} earlier ones.", width))
    return spaced(*blocks)


def _soft(words: str, width: int) -> Lines:
    return wrapped(width, (words, SOFT))


_PAGES: dict[str, Callable[[StudyView, Recorded, int], Lines]] = {
    "register": _register,
    "obstruction": _obstruction,
    "acquire": _acquire,
    "train": _train,
    "propose": _propose,
    "freeze": _freeze,
    "admission": partial(_held_out, ADMISSION),
    "gates": partial(_gates, ADMISSION),
    "decision": _decision,
    "confirmation": partial(_held_out, CONFIRMATION),
    NOTES: _notes,
}
