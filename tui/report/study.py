"""One study's part of a report."""

from collections.abc import Iterator
from fractions import Fraction

from ledger.format.declaration import HELD_OUT
from ledger.rules.state import Study
from ledger.views.breakdown import breakdowns
from ledger.views.gates import GateView
from ledger.views.verdict import PartitionView, Verdict
from relic_engine.playing.arms import describe_arm
from tui.report.blocks import Bar, Bars, Block, Code, Grid, Heading, Outcome, Paragraph, TableBlock
from tui.report.settings import settings
from tui.tables import arm_rows
from tui.text import plain

_GRID_ITEMS = 40
_PLOTTED_METRICS = 2
_LARGEST_PLOTTED = Fraction(10**300)


def outcome_block(verdict: Verdict) -> Outcome:
    return Outcome(verdict.outcome, verdict.claim, verdict.context)


def study_blocks(study: Study, verdict: Verdict) -> Iterator[Block]:
    declaration = study.declaration
    yield Heading(2, ": ".join(filter(None, [verdict.name, verdict.title])))
    if declaration.question:
        yield Paragraph(declaration.question)
    yield outcome_block(verdict)
    if declaration.claims.boundary:
        yield Paragraph(f"Boundary. {declaration.claims.boundary}")
    if verdict.parent and declaration.lesson:
        yield Paragraph(f"After {verdict.parent.study}. {declaration.lesson}")
    if study.freeze:
        yield Heading(3, f"Frozen, at event {study.freeze.seq}")
        about = {name: arm.about for name, arm in declaration.arms.items()}
        rows = [(n, describe_arm(bound), about.get(n, "")) for n, bound in verdict.frozen.items()]
        yield TableBlock(["Name", "Bound as", "Role"], rows)
    for partition in verdict.partitions:
        if partition.name in HELD_OUT:
            yield from _held_out(study, verdict, partition)
    yield Code(
        "\n".join(plain(f"{key}: {value}") for key, value in settings(declaration).items()),
        f"The declaration, as signed at event {study.registered.seq}",
    )
    yield Code(f"declaration {verdict.declaration_digest}\nresult      {verdict.result_digest}")


def _held_out(study: Study, verdict: Verdict, partition: PartitionView) -> Iterator[Block]:
    yield Heading(3, partition.name.capitalize())
    yield Paragraph(f"{partition.words.capitalize()}.")
    judged = [*verdict.gates, *verdict.confirmation_gates, *verdict.pending_gates]
    gates = [gate for gate in judged if gate.partition == partition.name]
    if rows := arm_rows(verdict, partition):
        yield TableBlock(["Arm", *verdict.metrics], rows, numbers_from=1)
        for metric, kind in list(verdict.metrics.items())[:_PLOTTED_METRICS]:
            yield _plot(study, partition, metric, kind)
            yield from _by_kind(study, partition, metric, kind)
    if all(gate.passed is None for gate in gates):
        yield TableBlock(
            ["Gate", "Measures", "Needs"], [(g.name, g.measure, g.threshold) for g in gates]
        )
        return
    rows = [[g.name, g.word, g.figure, g.threshold, g.measure, g.comparison] for g in gates]
    yield TableBlock(["Gate", "Outcome", "Figure", "Needs", "Measures", "Item by item"], rows)
    if bars := [_gate_bar(gate) for gate in gates if gate.exact is not None]:
        yield Bars("Each figure against its threshold, the upright mark.", bars, shared_scale=False)


def _by_kind(study: Study, partition: PartitionView, metric: str, kind: str) -> Iterator[Block]:
    for found in breakdowns(study):
        if found.partition == partition.name:
            yield Paragraph(f"{metric}, by {found.by}. {found.method}")
            yield TableBlock(*found.table(metric, kind == "truth"))


def _gate_bar(gate: GateView) -> Bar:
    thresholds = [_plotted(limit) for limit in (gate.at_least, gate.at_most) if limit is not None]
    return Bar(gate.name, _plotted(gate.exact or "0"), gate.figure, thresholds, gate.word)


def _plotted(exact: str) -> float:
    return float(max(-_LARGEST_PLOTTED, min(_LARGEST_PLOTTED, Fraction(exact))))


def _plot(study: Study, partition: PartitionView, metric: str, kind: str) -> Block:
    sheets = {n: sheet for n, sheet in study.sheets[partition.name].items() if not sheet.missing}
    if (
        kind == "truth"
        and partition.drawn <= _GRID_ITEMS
        and all(s.repeats == 1 for s in sheets.values())
    ):
        names = study.item_names
        items = [names[item] for item in study.draws[partition.name].items]
        rows = [(arm, sheet.columns[metric]) for arm, sheet in sheets.items()]
        return Grid(f"{metric}, on each item in the order drawn.", items, rows)
    means = [(arm.name, arm.means[metric]) for arm in partition.arms if not arm.missing]
    return Bars(f"Mean of {metric}.", [Bar(arm, _plotted(mean), mean) for arm, mean in means])
