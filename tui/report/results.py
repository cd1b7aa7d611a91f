"""The results in a report: the plot of the gates, the tables of figures, and sample episodes."""

from collections.abc import Iterator
from fractions import Fraction

from ledger.format.declaration import HELD_OUT
from ledger.rules.state import Study
from ledger.views.breakdown import breakdowns
from ledger.views.gates import GateView
from ledger.views.verdict import Verdict
from tui.report.blocks import Block, Grid, Heading, Paragraph, Plot, Point
from tui.tables import arm_rows

_LARGEST_PLOTTED = Fraction(10**300)
_SAMPLE_GAMES = 3
_SAMPLE_ARMS = 2


def gates_of(verdict: Verdict) -> list[GateView]:
    return [*verdict.gates, *verdict.confirmation_gates, *verdict.pending_gates]


def plots(verdict: Verdict) -> Iterator[Block]:
    for partition in HELD_OUT:
        gates = [gate for gate in gates_of(verdict) if gate.partition == partition]
        if points := [_point(gate) for gate in gates if gate.exact is not None]:
            bars = ", a bar its interval" * any(point.interval for point in points)
            yield Plot(
                f"The {partition} gates",
                f"Each has its own scale. A dot is the figure{bars}, and the shaded range passes.",
                points,
            )
        if failed := [gate.name for gate in gates if gate.exact is None and gate.passed is False]:
            yield Paragraph(", ".join(failed), "Failed, with no figure to plot")


def tables(study: Study, verdict: Verdict) -> Iterator[Block]:
    for partition in verdict.partitions:
        if partition.name not in HELD_OUT or not partition.drawn:
            continue
        yield Heading(2, f"Results on the {partition.name} items")
        where = f"{verdict.name}, {partition.name}"
        if rows := arm_rows(verdict, partition):
            caption = f"{where}: {partition.words}."
            yield Grid(["Arm", *verdict.metrics], rows, caption, numbers_from=1, for_paper=True)
        for arm in partition.arms:
            if arm.missing:
                yield Paragraph(f"The arm {arm.name} lacks {arm.missing:,} results.")
        if judged := [
            (gate.name, gate.word, _figure(gate), gate.threshold, gate.comparison)
            for gate in gates_of(verdict)
            if gate.partition == partition.name and gate.passed is not None
        ]:
            headers = ["Gate", "Outcome", "Figure", "Needs", "Item by item"]
            yield Grid(headers, judged, f"{where}: the registered gates.", for_paper=True)
        metric, kind = next(iter(verdict.metrics.items()))
        for found in breakdowns(study):
            if found.partition == partition.name:
                caption = f"{where}: {metric} by {found.by}. {found.method}"
                yield Grid(*found.table(metric, kind == "truth"), caption, 1, for_paper=True)


def episodes(study: Study, verdict: Verdict) -> Iterator[Block]:
    """Shows the first games drawn, so that nobody chose the examples."""
    partition = next((name for name in HELD_OUT if name in study.draws), "")
    played = {
        arm: sheet
        for arm, sheet in study.sheets.get(partition, {}).items()
        if "commands" in sheet.columns and not sheet.missing
    }
    if not played:
        return
    yield Heading(2, "Sample episodes")
    yield Paragraph(
        f"The first {partition} games drawn, each as played by the first arm, and by the next arm"
        " that played it differently."
    )
    tasks = dict(zip(study.catalogue["id"], study.catalogue.get("task_type", ()), strict=False))
    truths = [metric for metric, kind in verdict.metrics.items() if kind == "truth"]
    for item in study.draws[partition].items[:_SAMPLE_GAMES]:
        by_commands: dict[str, list[str]] = {}
        for arm, sheet in played.items():
            if (row := sheet.row(item)) and isinstance(row["commands"], list):
                commands = " → ".join(map(str, row["commands"]))
                scores = [str(row[metric]).lower() for metric in truths]
                by_commands.setdefault(commands, [arm, *scores, commands])
        rows = list(by_commands.values())[:_SAMPLE_ARMS]
        caption = f"Game {study.item_names[item]}: {tasks.get(item, '')}".removesuffix(": ")
        yield Grid(["Arm", *truths, "Commands"], rows, caption)


def _figure(gate: GateView) -> str:
    return gate.figure


def _point(gate: GateView) -> Point:
    at_least, at_most = (_plotted(at) if at else None for at in (gate.at_least, gate.at_most))
    return Point(
        label=gate.name,
        about=gate.measure,
        shown=_figure(gate),
        needs=gate.threshold,
        word=gate.word,
        value=_plotted(gate.exact or "0"),
        interval=None,
        at_least=at_least,
        at_most=at_most,
    )


def _plotted(exact: str) -> float:
    return float(max(-_LARGEST_PLOTTED, min(_LARGEST_PLOTTED, Fraction(exact))))
