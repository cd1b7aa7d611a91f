"""The results in a report: the plot of the gates, the tables of figures, and sample episodes."""

from collections.abc import Iterator

from ledger.format import HELD_OUT
from ledger.rules import Study
from ledger.views import GateView, Gauge, Interval, Verdict
from ledger.wording import counted
from relic_engine.studies import transcript_of
from relic_engine.views import Transcript, breakdowns
from tui.report.blocks import Block, Grid, Heading, Paragraph, Plot, Point
from tui.tables import arm_rows, interval_rows

_SAMPLE_TURNS = 12
_SAMPLE_TEXT = 600
_SAMPLE_GAMES = 3
_SAMPLE_ARMS = 2


def plots(verdict: Verdict) -> Iterator[Block]:
    """Yields, for each held-out partition, the differences between arms and then the gates."""
    headline = next(iter(verdict.metrics))
    for partition in verdict.partitions:
        if shown := [d for d in partition.differences if d.thresholds or d.metric == headline]:
            caption = f"{partition.method} A dark line is a gate's threshold."
            title = f"Differences on the {partition.name} items"
            yield Plot(title, caption, list(map(_difference_point, shown)))
        gates = [gate for gate in verdict.all_gates if gate.partition == partition.name]
        if points := [_gate_point(g, g.gauge) for g in gates if g.gauge and g.exact is not None]:
            bars = ", a bar its confidence bounds" * any(each.gauge.interval for each in points)
            caption = f"A dot is the figure{bars}, on its own scale. The shaded range passes."
            yield Plot(f"The {partition.name} gates", caption, points)
        if failed := [gate.name for gate in gates if gate.exact is None and gate.passed is False]:
            yield Paragraph(", ".join(failed), "Failed, with no figure to plot")


def tables(study: Study, verdict: Verdict) -> Iterator[Block]:
    for partition in verdict.partitions:
        if partition.name not in HELD_OUT or not partition.drawn:
            continue
        yield Heading(2, f"Results on the {partition.name} items")
        # A table is copied on its own, so its caption must carry a retraction.
        where = f"{verdict.name}{' (retracted)' * bool(study.retracted)}, {partition.name}"
        if rows := arm_rows(verdict, partition):
            caption = f"{where}: {partition.words}."
            yield Grid(["Arm", *verdict.metrics], rows, caption, numbers_from=1, for_paper=True)
        if rows := interval_rows(partition):
            headers = ["Metric", "Arm or difference", "Mean (95% interval)"]
            yield Grid(headers, rows, f"{where}. {partition.method}", for_paper=True)
        for arm in partition.arms:
            if arm.missing:
                yield Paragraph(f"The arm {arm.name} lacks {counted(arm.missing, 'result')}.")
        if judged := [
            (gate.name, gate.word, gate.figure, gate.threshold, gate.comparison)
            for gate in verdict.all_gates
            if gate.partition == partition.name and gate.passed is not None
        ]:
            headers = ["Gate", "Outcome", "Figure", "Needs", "Rests on"]
            caption = f"{where}: the registered gates."
            yield Grid(headers, judged, caption, for_paper=True).without_blank_columns()
        metric, kind = next(iter(verdict.metrics.items()))
        for found in breakdowns(study):
            if found.partition == partition.name:
                caption = f"{where}: {metric} by {found.by}. {found.method}"
                yield Grid(*found.table(metric, kind == "truth"), caption, 1, for_paper=True)


def episodes(study: Study, verdict: Verdict) -> Iterator[Block]:
    """Shows the first games drawn, so that nobody chose the examples."""
    partition = next((name for name in HELD_OUT if name in study.draws), "")
    arms = [arm for arm, sheet in study.sheets.get(partition, {}).items() if not sheet.missing]
    played = {
        item: [each for arm in arms if (each := transcript_of(study, partition, arm, item))]
        for item in (study.draws[partition].items[:_SAMPLE_GAMES] if arms else ())
    }
    if not any(played.values()):
        return
    yield Heading(2, "Sample episodes")
    yield Paragraph(
        f"The first {partition} games drawn, each as played by the first arm, and by the next arm"
        " that played it differently."
    )
    tasks = dict(zip(study.catalogue["id"], study.catalogue.get("task_type", ()), strict=False))
    truths = [metric for metric, kind in verdict.metrics.items() if kind == "truth"]
    for item, transcripts in played.items():
        by_commands: dict[str, list[str]] = {}
        for each in transcripts:
            commands = " → ".join(each.commands)
            scores = [str(each.metrics[metric]).lower() for metric in truths]
            by_commands.setdefault(commands, [each.arm, *scores, commands])
        rows = list(by_commands.values())[:_SAMPLE_ARMS]
        caption = f"Game {study.item_names[item]}: {tasks.get(item, '')}".removesuffix(": ")
        yield Grid(["Arm", *truths, "Commands"], rows, caption)
    agents = [each for each in next(iter(played.values())) if each.opening is not None]
    yield from map(_transcript_grid, agents[:_SAMPLE_ARMS])


def _transcript_grid(transcript: Transcript) -> Grid:
    def clipped(text: str | None) -> str:
        text = " ".join((text or "").split())
        return f"{text[:_SAMPLE_TEXT]} [...]" if len(text) > _SAMPLE_TEXT else text

    moves = transcript.moves[:_SAMPLE_TURNS]
    rows = [["", "", "", clipped(transcript.opening)]] + [
        [str(move.step or ""), *map(clipped, (move.thought, move.command, move.observation))]
        for move in moves
    ]
    ending = f", which ended in: {transcript.failure}" if transcript.failure else ""
    caption = (
        f"{transcript.arm} on the first game{ending}: {len(moves)} of {len(transcript.moves)}"
        " turns. The SQL view turns has them all, with the messages."
    )
    return Grid(
        ["Step", "Thought", "Command", "The game's answer"], rows, caption
    ).without_blank_columns()


def _difference_point(found: Interval) -> Point:
    ticks = [f"{100 * at:+.4g} points" if found.share else f"{at:+.4g}" for at in found.thresholds]
    ticks = [tick if at else "0" for tick, at in zip(ticks, found.thresholds, strict=True)]
    return Point(found.label, found.metric, found.words, found.gauge, ticks)


def _gate_point(gate: GateView, gauge: Gauge) -> Point:
    ticks = [limit for limit in (gate.at_least, gate.at_most) if limit]
    passing = (
        gauge.thresholds[0] if gate.at_least else None,
        gauge.thresholds[-1] if gate.at_most else None,
    )
    shown = f"{gate.figure} ({gate.comparison})" if gate.comparison else gate.figure
    note = f"needs {gate.threshold}"
    return Point(gate.name, gate.measure, shown, gauge, ticks, note, gate.word, passing)
