import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import click

from ledger.errors import BadInput
from ledger.outside import Power
from ledger.views import Estimate, percent
from relic_engine.playing import RunContext
from tui.cli.options import PATH, json_option, ledger_option, open_ledger
from tui.cli.output import print_json, progress_bar, say, table
from tui.cli.playing import play_options


@click.command()
@click.argument("study", metavar="STUDY|ladder|FILE.toml")
@click.option(
    "--draws",
    type=click.IntRange(1),
    metavar="N",
    help="How many studies to simulate: by default 1,000, or 200 on games.",
)
@click.option(
    "--pilot",
    "pilots",
    metavar="[ARM=]FILE",
    multiple=True,
    help="Results of a pilot run, to resample.",
)
@click.option("--accuracy", type=float, help="The baseline's assumed accuracy, such as 0.7.")
@click.option("--difference", type=float, help="The candidate's assumed gain, such as 0.05.")
@click.option(
    "--correlation", type=float, help="Correlation of two results on one item.  [default: 0.5]"
)
@click.option(
    "--group-correlation", type=float, help="Correlation of items in one group.  [default: 0.2]"
)
@click.option("--items", type=PATH, help="The items, for their number, groups and columns.")
@click.option("--generated", is_flag=True, help="Use the generated worlds that studies draw.")
@click.option("--record", is_flag=True, help="Make the ledger if need be, to record the exposure.")
@click.option(
    "--wording", type=click.Choice(["put", "move"]), help="Practice worlds' verb for placing."
)
@click.option(
    "--yes", "-y", is_flag=True, help="Do not ask before exposing games or calling agents."
)
@ledger_option
@json_option
@play_options
def rehearse(
    study: str,
    draws: int | None,
    pilots: tuple[str, ...],
    generated: bool,
    record: bool,
    wording: str | None,
    yes: bool,
    path: Path,
    as_json: bool,
    context: RunContext,
    **assumed: Any,
) -> None:
    """Estimate a study's chances: many unsigned draws through the real gates.

    STUDY is a registered study or a shipped one. One whose results come from outside needs a
    --pilot, or an assumed --accuracy. One on games plays practice worlds, which no study draws.
    With --data or --generated it exposes those games, so it asks first, and the ledger records it.

    \b
    Examples:
      relic-ledger rehearse mine.toml --accuracy 0.7 --difference 0.05
      relic-ledger rehearse b5.2 --draws 50
      relic-ledger rehearse ladder --draws 20 --json
    """

    def consent(warning: str) -> bool:
        return yes or (sys.stdin.isatty() and click.confirm(f"{warning} Go on?", err=True))

    book = open_ledger(path, context, new=True)
    with ExitStack() as shown:
        # The bar starts with the first draw, after any question has been answered.
        bar = cache(lambda: shown.enter_context(progress_bar("draws")))
        if context.code.paths:
            context.progress = lambda done, total: bar()(done, total, "episodes of this draw")
        found = book.rehearse(
            study,
            draws,
            generated=generated,
            record=record,
            wording=wording,
            consent=consent,
            progress=lambda done, total: bar()(
                done, total, "trying other sizes" if done == total else "draws"
            ),
            data=context.data,
            **{"pilot": _pilot(pilots), **assumed},
        )
    if as_json:
        print_json(found)
        return
    if isinstance(found, Power):
        _print(found.sentences, "items", [(s.items, s.admitted, s.failing) for s in found.sizes])
        return
    for each in found.studies:
        _print(each.sentences, "games", [(s.games, s.admitted, s.failing) for s in each.sizes])
    for remark in found.remarks:
        say(remark)


def _pilot(words: tuple[str, ...]) -> str | dict[str, str] | None:
    if len(words) == 1 and ("=" not in words[0] or Path(words[0]).exists()):
        return words[0]
    if not all("=" in word for word in words):
        raise BadInput("Give one --pilot with a column `arm`, or --pilot ARM=FILE for each arm.")
    return dict(word.split("=", 1) for word in words) or None


def _print(
    sentences: list[str], unit: str, sizes: list[tuple[int, Estimate, dict[str, float]]]
) -> None:
    headline, *rest = sentences
    say(headline, bold=True)
    for sentence in rest:
        say(sentence, indent=2)
    if any(admitted.mean for _, admitted, _ in sizes):
        say()
        rows = [
            (
                size,
                admitted.words(True),
                next((f"{name} ({percent(share)})" for name, share in failing.items()), ""),
            )
            for size, admitted, failing in sizes
        ]
        table([f"Admission {unit}", "Admitted", "Fails most"], rows)
    say()
