"""The part of a report that shows what a study's learner learned."""

from collections.abc import Iterator

from ledger.rules import Study
from ledger.views import Gauge
from relic_engine import views
from relic_engine.declarations import STRONGER
from tui.report.blocks import Block, Grid, Heading, Paragraph, Plot, Point


def whose(study: Study) -> Iterator[Block]:
    kinds = (arm.policy.get("kind") for arm in study.declaration.arms.values())
    if study.name in STRONGER and "learner" in kinds:
        yield Paragraph("This study is ours, not RELIC's.")


def blocks(study: Study) -> Iterator[Block]:
    if not study.proposals or (found := views.learned(study)) is None:
        return
    yield Heading(2, "What was learned")
    yield Paragraph(
        f"The learner trained for {found.steps:,} steps on text, wins and command templates."
    )
    if found.obstruction:
        yield Paragraph(" ".join(found.obstruction), "Obstruction")
    if found.not_learned:
        yield Paragraph(" ".join(found.not_learned), "Not learned")
    for heading, how_to_read, statements in found.sections:
        if statements:
            yield Grid([heading, "In words"], statements, how_to_read)
    if found.separations:
        rows = [
            (each.variable, outcome, " → ".join(history.commands) or "(none)", history.attempt)
            for each in found.separations
            for outcome, history in (("worked", each.worked), ("refused", each.refused))
        ]
        yield Grid(["Variable", "Outcome", "History", "Attempt"], rows, found.about_separations)
    points = [
        Point(
            f"{each.steps:,} steps",
            "games won",
            f"{each.wins} of {each.games}",
            Gauge(zero=0, figure=each.wins / each.games, interval=None, thresholds=()),
            (),
        )
        for each in found.curve
        if each.games
    ]
    if points:
        caption = "First attempts at training games, since the previous point."
        yield Plot("Learning curve", caption, points)
    arm, predictions = views.recorded_predictions(study)
    if predictions:
        yield Grid(
            [
                "Before the command",
                "Predicted and true",
                "Predicted, not true",
                "True, not predicted",
            ],
            [
                (x.command, str(x.right), ", ".join(x.wrong), ", ".join(x.missed))
                for x in predictions
            ],
            f"The commands that {arm} expected to work, on the first admission game drawn, among"
            " things that the text had named",
        )
