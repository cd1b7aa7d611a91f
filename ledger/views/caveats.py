"""The doubts that belong beside a verdict: retraction, deviations, the freeze, items seen."""

from collections.abc import Iterator
from itertools import combinations

import msgspec

from ledger.format.bodies import Deviated
from ledger.format.events import SeenElsewhere
from ledger.rules.amendments import ITEMS, frozen_files, twin_arms
from ledger.rules.state import Study
from ledger.wording import counted, quoted


class DeviationView(msgspec.Struct, frozen=True):
    seq: int
    what: str
    why: str


class CorrectionView(msgspec.Struct, frozen=True):
    corrects: str
    first_outcome: str
    why: str


def deviations(study: Study) -> list[DeviationView]:
    return [DeviationView(e.seq, deviation_words(e.body), e.body.why) for e in study.deviations]


def deviation_words(body: Deviated) -> str:
    if body.same:
        return f"{' and '.join(body.same)} may be one and the same"
    if body.part is None:
        return "in the author's words"
    if body.found is None:
        return f"{body.part} was not there to be compared with its freeze"
    without = body.found.get("without")
    left_out = f", leaving out {_listed(without)}" if without else ""
    now = str(body.found.get("sha256", "empty"))[:12]
    return f"{body.part} differs from its freeze, and is now {now}{left_out}"


def correction(study: Study) -> CorrectionView | None:
    if study.corrects is None:
        return None
    first = study.studies[study.corrects]
    ending = first.retracted or first.abandoned
    assert ending is not None
    return CorrectionView(first.name, first.decided_outcome, ending.body.why)


def later_notes(study: Study) -> list[int]:
    """The notes after its first decision, or after it was given up."""
    first = next(iter(study.decisions.values()), study.abandoned)
    return [seq for seq in study.notes if first and seq > first.seq]


def leading(study: Study) -> Iterator[str]:
    """Returns the caveats that are shown first."""
    if study.retracted:
        yield f"Retracted by its author at event {study.retracted.seq}: {study.retracted.body.why}"
    if study.corrected_by:
        now = study.studies.summaries[study.corrected_by].outcome
        yield f"Corrected by {quoted(study.corrected_by)} ({now}), on the same draw and freeze."
    if corrected := correction(study):
        yield (
            f"A correction of {quoted(corrected.corrects)}, on the same draw and freeze, with the"
            f" results entered again after they were known. First: {corrected.first_outcome}. Now:"
            f" {study.outcome}. The reason: {corrected.why}"
        )
    for each in deviations(study):
        yield f"Deviation at event {each.seq} ({each.what}): {each.why}"


def trailing(study: Study) -> Iterator[str]:
    if study.seen_elsewhere:
        yield from seen_words(study.seen_elsewhere)
    yield from _freeze(study)
    envelope = study.registered.envelope
    for warning in envelope.warnings if envelope else ():
        yield f"Warning at registration: {warning}"
    times = [e.envelope.time for e in study.decisions.values() if e.envelope]
    if envelope and times and min(times) < envelope.time:
        yield (
            f"Its decision is dated {min(times)}, before its registration at {envelope.time}, so"
            " the author's clock cannot be relied on."
        )
    if notes := later_notes(study):
        yield (
            f"It has {counted(len(notes), 'note')} from after its outcome, the last at event"
            f" {notes[-1]}."
        )


def seen_words(seen: SeenElsewhere) -> Iterator[str]:
    for count, how in ((seen.opened, "opened in another ledger"), (seen.rehearsed, "rehearsed")):
        if count:
            yield (
                f"Of the items that this ledger treats as unseen, {count:,} had already been {how}"
                " on the author's machine."
            )


def no_earlier_study(study: Study) -> str:
    """Says that no earlier study had these items, and no more than was compared."""
    start, parts = "No earlier study in this ledger could draw", study.registered.body.parts
    if "items" not in parts:
        return f"{start} the same items."
    if study.format == 1:
        return f"{start} items with exactly the same columns and cells."
    if "columns" not in parts:
        return f"{start} items with the same digests, which are all that was compared."
    source, seq = study.registered.body.source, study.registered.seq
    earlier = (s for s in study.studies.summaries.values() if s.seq < seq and s.source == source)
    sentence = f"{start} the same items, going by their cells; reworded ones would pass for new."
    if exact := sum(not other.fingerprinted for other in earlier):
        sentence += (
            f" The items of {counted(exact, 'earlier study', 'earlier studies')} have only exact"
            " digests, so few changes to those would be recognised."
        )
    return sentence


def _freeze(study: Study) -> Iterator[str]:
    files = frozen_files(study)
    for part, bound in files.items():
        if without := bound.get("without"):
            yield f"Left out of the freeze of {part}: {_listed(without)}."
    if unchecked := sorted(study.uncompared & files.keys()):
        yield f"Not shown to match the freeze at every opening and record: {', '.join(unchecked)}."
    elif files and study.freeze and max(study.asked.values(), default=0) > study.freeze.seq:
        but = ", but for its deviations" if any(e.body.part for e in study.deviations) else ""
        yield f"The frozen files matched at every opening and record{but}, on the author's word."
    if ITEMS in study.uncompared:
        yield "The items file was not there to be compared at every opening and record."
    if study.freeze is None or "items" not in study.registered.body.parts:
        return
    for arms in twin_arms(study.freeze.body.arms):
        yield f"The arms {' and '.join(arms)} were frozen as the same thing."
    for partition in study.decisions:
        for (arm, ours), (other, theirs) in combinations(study.sheets[partition].items(), 2):
            if ours.columns == theirs.columns:
                yield f"The arms {arm} and {other} have equal results on every {partition} item."


def _listed(patterns: object) -> str:
    return ", ".join(map(str, patterns)) if isinstance(patterns, list) else str(patterns)
