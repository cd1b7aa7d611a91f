"""A study as a reader should see it. A verdict never stands without its context."""

import re
from collections import Counter
from copy import replace
from dataclasses import dataclass
from itertools import compress, islice
from typing import Any

import msgspec

from ledger.format.bodies import Gap, Parent
from ledger.format.canonical import digest_of
from ledger.format.declaration import ADMISSION, CONFIRMATION, HELD_OUT, Declaration
from ledger.rules import draws
from ledger.rules.gates.scores import columns_of
from ledger.rules.judging import scores_of
from ledger.rules.results import Sheet
from ledger.rules.studies import Summary
from ledger.rules.study import Confirmation, Decision, Draw, Study
from ledger.views import caveats, estimates, notebook
from ledger.views.episode_context import episode_context
from ledger.views.estimates import Interval
from ledger.views.gates import GateView, number, recorded_view
from ledger.views.inference import inference_context
from ledger.views.origins import origin_context
from ledger.wording import counted, quoted

_DIGEST = re.compile("[0-9a-f]{64}")
_NOT_GROUPINGS = ("id", "name", "split")
_MISSING_SHOWN = 20
_EARLIER_NAMED = 5


class ArmView(msgspec.Struct, frozen=True):
    name: str
    results: int
    missing: int
    totals: dict[str, str]
    """Empty until every result is in, as are the means."""
    means: dict[str, str]
    first_missing: list[str]
    unfinished_attempts: int
    repeats: int


class PartitionView(msgspec.Struct, frozen=True):
    name: str
    state: str
    """unsealed, sealed, asked or open."""
    size: int | str
    eligible: int
    commitment: str | None
    drawn: int = 0
    distinct: tuple[tuple[str, int], ...] = ()
    reused: int = 0
    most_reuses: int = 0
    arms: tuple[ArmView, ...] = ()
    units: int = 0
    unit: str = "item"
    """What its intervals count as independent."""
    estimates: tuple[Interval, ...] = ()
    differences: tuple[Interval, ...] = ()
    method: str = ""
    """The caption of those intervals."""

    @property
    def words(self) -> str:
        if self.state == "open":
            return self.draw_words
        state = {"asked": "asked for, so it counts as open", "unsealed": "not sealed yet"}
        return f"{state.get(self.state, 'sealed')}; {self.size} of {self.eligible} eligible items"

    @property
    def draw_words(self) -> str:
        distinct = ", ".join(counted(count, name) for name, count in self.distinct)
        words = f"{self.drawn} drawn of {self.eligible} eligible"
        if distinct:
            words += f" ({distinct})"
        if self.reused:
            times = "once" if self.most_reuses == 1 else f"up to {self.most_reuses} times"
            words += f"; {self.reused} had been used before, {times}"
            words += ", so these items were not held out" if self.name in HELD_OUT else ""
        return words


@dataclass(frozen=True)
class Verdict:
    name: str
    title: str
    decision: Decision
    confirmation: Confirmation
    outcome: str
    """The decision and the confirmation in a few words."""
    claim: str
    """The registered wording of that outcome; empty before a decision."""
    context: list[str]
    """Sentences that must be shown wherever the outcome is."""
    result_digest: str
    declaration_digest: str
    rehearsal: bool
    seed: int | None
    source: str
    parent: Parent | None
    earlier: dict[str, str]
    """The outcome of the last few studies that could draw the same items, and of its parent."""
    earlier_outcomes: dict[str, int]
    """How many of all such studies had each outcome."""
    waiting: bool
    metrics: dict[str, str]
    frozen: dict[str, Any]
    partitions: list[PartitionView]
    gates: list[GateView]
    confirmation_gates: list[GateView]
    pending_gates: list[GateView]
    notes: int
    later_notes: int
    """Those from after its first decision, or after it was given up."""
    retracted: str | None
    """The author's reason, if the claim was taken back."""
    deviations: list[caveats.DeviationView]
    correction: caveats.CorrectionView | None
    corrected_by: str | None
    attached: list[str]
    """The frozen parts whose content is in the ledger."""

    @property
    def judged_gates(self) -> list[GateView]:
        return [*self.gates, *self.confirmation_gates]

    @property
    def all_gates(self) -> list[GateView]:
        return [*self.judged_gates, *self.pending_gates]

    def reached(self, outcome: str) -> bool:
        """Whether the study is "admitted", or "confirmed", and not retracted."""
        return not self.retracted and outcome in (self.decision, self.confirmation)

    def __repr__(self) -> str:
        return notebook.as_text(*self._summary())

    def _repr_html_(self) -> str:
        return notebook.as_html(*self._summary())

    def _summary(self) -> tuple[str, str, list[GateView], list[str]]:
        gates = self.judged_gates or self.pending_gates
        return f"{quoted(self.name)}: {self.outcome}.", self.claim, gates, self.context


def verdict(study: Study, *, intervals: bool = True) -> Verdict:
    """Without `intervals` it is quicker, and its partitions have no estimates or differences."""
    declaration, body = study.declaration, study.registered.body
    partitions = [_partition(study, name, intervals) for name in declaration.partition_order()]
    gates = [recorded_view(study, gate) for gate in declaration.gates]
    judged = [gate for gate in gates if gate.passed is not None]
    return Verdict(
        name=study.name,
        title=declaration.title,
        decision=study.decision,
        confirmation=study.confirmation,
        outcome=study.outcome,
        claim=_claim(study),
        context=_context(study, partitions),
        result_digest=study.result_digest,
        declaration_digest=digest_of(declaration),
        rehearsal=study.seed is not None,
        seed=study.seed,
        source=body.source,
        parent=body.parent,
        earlier={other.name: other.outcome for other in _named_earlier(study)},
        earlier_outcomes=dict(Counter(other.outcome for other in study.earlier).most_common()),
        waiting=study.waiting is not None,
        metrics={name: declaration.metrics[name] for name in metric_order(declaration)},
        frozen=_frozen(study),
        partitions=partitions,
        gates=[gate for gate in judged if gate.partition == ADMISSION],
        confirmation_gates=[gate for gate in judged if gate.partition == CONFIRMATION],
        pending_gates=[gate for gate in gates if gate.passed is None],
        notes=len(study.notes),
        later_notes=len(caveats.later_notes(study)),
        retracted=study.retracted.body.why if study.retracted else None,
        deviations=caveats.deviations(study),
        correction=caveats.correction(study),
        corrected_by=study.corrected_by,
        attached=sorted(study.attachments),
    )


def metric_order(declaration: Declaration) -> list[str]:
    """Truth values first, as they are usually the headline, then as the utilities name them."""
    utilities = sorted(declaration.utilities.values(), key=len, reverse=True)
    named = [term.removeprefix("-") for terms in utilities for term in terms]
    metrics = dict.fromkeys([*named, *sorted(declaration.metrics)])
    classes = declaration.predictions()
    return sorted(metrics, key=lambda name: (name in classes, declaration.metrics[name] != "truth"))


def _claim(study: Study) -> str:
    claims = study.declaration.claims
    first = {
        "admitted": claims.admitted or "Every admission gate passed.",
        "abstained": claims.abstained or "The study abstains: no claim is established.",
    }
    second = {
        "confirmed": claims.confirmed or "Every confirmation gate passed.",
        "not confirmed": claims.not_confirmed or "It did not hold on the confirmation items.",
    }
    claim = f"{first.get(study.decision, '')} {second.get(study.confirmation, '')}".strip()
    return f"Retracted, and no longer claimed: {claim}" if study.retracted else claim


def _frozen(study: Study) -> dict[str, Any]:
    if study.freeze is None:
        return {}
    bound = {**study.freeze.body.arms, **study.freeze.body.instruments}
    bound.update({arm: entry.body.value for arm, entry in study.revealed.items()})
    declaration = study.declaration
    listed = (declaration.partitions[name].arms for name in declaration.partition_order())
    order = [*(arm for arms in listed for arm in arms), *declaration.instruments]
    return {name: bound[name] for name in (*order, *bound)}


def _context(study: Study, partitions: list[PartitionView]) -> list[str]:
    context = list(caveats.leading(study))
    if study.seed is not None:
        context.append(f"A rehearsal: anyone can work out its draws from the seed {study.seed}.")
    played = bool(study.declaration.runner)
    if played:
        context.append(f"Its items are {quoted(study.registered.body.source)} games.")
    for view in partitions:
        if view.name in HELD_OUT and view.drawn:
            context.append(f"{view.name.capitalize()}: {view.draw_words}.")
    context += _earlier_studies(study)
    context += inference_context(study)
    if not played:
        context.append("Its results come from outside, on the author's word.")
    context += origin_context(study)
    if study.abandoned and isinstance(study.abandoned.body, Gap):
        context.append(
            f"Event {study.abandoned.seq} admits lost events, in which this study may have opened"
            f" items and been decided: {study.abandoned.body.why}"
        )
    elif study.abandoned:
        why, reached = study.abandoned.body.why, _reached(study)
        context.append(f"Given up at event {study.abandoned.seq}, {reached}: {why}")
    elif study.decision == "admitted" and study.ending is None:
        context.append("Its confirmation is unfinished.")
    if attempts := sum(arm.unfinished_attempts for view in partitions for arm in view.arms):
        context.append(f"Attempts that were started and never finished: {attempts}.")
    context += episode_context(study) if played else ()
    if asserted := [name for name, bound in _frozen(study).items() if _is_asserted(bound)]:
        # An agent's code is frozen by content, and only its settings are asserted.
        what = f"{'the settings of ' if played else ''}{', '.join(asserted)}"
        context.append(f"Frozen on the author's word, not by content: {what}.")
    context += caveats.trailing(study)
    for seq in study.gaps_before:
        context.append(f"The ledger admits lost events at event {seq}; they may have shown items.")
    if study.waiting:
        context.append(f"Waiting for the evaluator to answer event {study.waiting.entry.seq}.")
    return context


def _named_earlier(study: Study) -> list[Summary]:
    earlier, parent = study.earlier, study.registered.body.parent
    older, latest = earlier[:-_EARLIER_NAMED], earlier[-_EARLIER_NAMED:]
    return [*(other for other in older if parent and other.name == parent.study), *latest]


def _earlier_studies(study: Study) -> list[str]:
    context, parent = [], study.registered.body.parent
    earlier, named, namesakes = study.earlier, _named_earlier(study), study.namesakes
    roles = {parent.study: "its parent, "} if parent else {}
    tries = "; ".join(f"{s.name} ({roles.get(s.name, '')}{s.outcome})" for s in named)
    held_out = (p for name, p in study.declaration.partitions.items() if name in HELD_OUT)
    fresh = all(partition.exposed == "never" for partition in held_out)
    where = "on the same pool (it holds out new items)" if fresh else "on the same items"
    if len(earlier) > len(named):
        outcomes = Counter(other.outcome for other in earlier).most_common()
        tally = "; ".join(f"{count:,} {outcome}" for outcome, count in outcomes)
        context.append(f"{len(earlier):,} earlier studies {where}: {tally}. The latest: {tries}.")
    elif earlier:
        context.append(f"Earlier studies {where}: {tries}.")
    elif not namesakes:
        context.append(caveats.no_earlier_study(study))
    if namesakes:
        last, names = namesakes[-1]
        count, more = sum(len(names) for _, names in namesakes), len(namesakes) - 1
        others = f" and {counted(more, 'other study', 'other studies')}" if more else ""
        context.append(
            f"{counted(count, 'id')} of its items, such as {names[0]!r}, had been drawn by"
            f" {last.name} ({last.outcome}){others} with other content. If those are the same"
            " items, they were not held out."
        )
    return context


def _is_asserted(bound: object) -> bool:
    return isinstance(bound, dict) and "asserted" in bound


def _reached(study: Study) -> str:
    if partition := study.undecided:
        recorded = sum(len(s.filled) - s.missing for s in study.sheets[partition].values())
        return f"with {partition} open and {recorded} of its results recorded"
    if opened := [name for name in HELD_OUT if name in study.asked]:
        decided = opened[-1] in study.decisions
        return "after it was admitted" if decided else f"after asking to open {opened[-1]}"
    if study.freeze:
        return "after the freeze"
    return "during selection" if study.asked else "before any item was drawn"


def _partition(study: Study, name: str, intervals: bool) -> PartitionView:
    size, seal = (
        study.declaration.partitions[name].size,
        study.seals.get(draws.partition_purpose(name)),
    )
    commitment = seal.body.commitment if seal else None
    draw = study.draws.get(name)
    if draw is None:
        state = "asked" if name in study.asked else "sealed" if seal else "unsealed"
        return PartitionView(name, state, size, len(draws.undrawn(study, name)), commitment)
    sheets = study.sheets.get(name, {})
    arms = tuple(_arm(arm, sheet, study, draw) for arm, sheet in sheets.items())
    view = PartitionView(
        name,
        "open",
        size,
        draw.eligible,
        commitment,
        len(draw.items),
        _distinct(study, draw),
        draw.reused,
        draw.most_reuses,
        arms,
    )
    if not intervals or all(arm.missing for arm in arms):
        return view
    scores, predictions = scores_of(study, name), study.declaration.predictions()
    # A mean of class numbers means nothing.
    metrics = [metric for metric in metric_order(study.declaration) if metric not in predictions]
    if study.format == 1:
        # Its gates ignored groups, but an interval that is shown today need not.
        scores = replace(scores, columns=columns_of(study.labels, ["group"], draw.items))
    return replace(
        view,
        units=scores.units,
        unit=estimates.unit_name(scores),
        estimates=estimates.estimates(scores, name, metrics),
        differences=estimates.differences(scores, name, metrics),
        method=estimates.method(scores),
    )


def _distinct(study: Study, draw: Draw) -> tuple[tuple[str, int], ...]:
    """The columns in which drawn items differ, and always the groups, with their counts."""
    catalogue, unit = study.labels, study.declaration.group_column
    names = [name for name in catalogue if name not in _NOT_GROUPINGS and name[0] not in "#("]
    # A column of digests identifies content, and is nothing that a reader would count.
    names = [name for name in names if name == unit or not _DIGEST.fullmatch(catalogue[name][0])]
    drawn = bytes(map(draw.positions.__contains__, catalogue["id"])) if names else b""
    counts = Counter({name: len(set(compress(catalogue[name], drawn))) for name in names})
    return tuple(
        (n.replace("_", " "), count) for n, count in counts.most_common() if count > 1 or n == unit
    )


def _arm(name: str, sheet: Sheet, study: Study, draw: Draw) -> ArmView:
    totals = {} if sheet.missing else {metric: sheet.total(metric) for metric in sheet.metrics}
    first_missing = [
        study.item_names[draw.items[at]] + (f" (repeat {repeat})" if sheet.repeats > 1 else "")
        for at, repeat in islice(sheet.missing_cells(), _MISSING_SHOWN)
    ]
    return ArmView(
        name,
        len(sheet.filled) - sheet.missing,
        sheet.missing,
        {metric: number(total) for metric, total in totals.items()},
        {metric: number(total / len(sheet.positions)) for metric, total in totals.items()},
        first_missing,
        sheet.unfinished_attempts,
        sheet.repeats,
    )
