import shlex
from contextlib import closing
from pathlib import Path

import click

from ledger.store import connecting_ahead
from ledger.wording import command_line
from relic_engine.declarations import LADDER, STRONGER
from relic_engine.demo import DEMO_SEED, Demo
from relic_engine.playing import RunContext
from tui.cli.commands.steps import showing_steps
from tui.cli.options import PATH, json_option
from tui.cli.output import print_json, progress_bar, say, table, tell
from tui.cli.playing import play_options, point_out_official_games, seed_option
from tui.cli.verdicts import print_in_full


@click.command()
@seed_option
@click.option(
    "--ledger",
    "named",
    type=PATH,
    metavar="FILE",
    envvar="RELIC_LEDGER",
    help="By default RELIC_LEDGER, or relic-demo.duckdb; other options get a numbered file.",
)
@click.option(
    "--stronger",
    is_flag=True,
    help="Go on with our three studies that train a learner. It takes a few minutes.",
)
@json_option
@play_options
def demo(
    seed: int | None, named: Path | None, stronger: bool, as_json: bool, context: RunContext
) -> None:
    """Rehearse B5, B5.1 and B5.2, then verify and replay what was written.

    Run again, it goes on where it stopped, or reports.

    \b
    Examples:
      relic-ledger demo
      relic-ledger demo --seed 7
      relic-ledger demo --stronger
    """
    click.get_current_context().with_resource(connecting_ahead())
    point_out_official_games(context)
    chosen = DEMO_SEED if seed is None else seed
    ladder = Demo(context, chosen, named)
    book, path = ladder.book, ladder.path
    tell(f"Rehearsing the ladder on {context.source} games with seed {chosen}, in {path}.")
    if chosen == DEMO_SEED and context.data is None:
        tell(
            "This seed was picked as the first that gives the original studies' outcomes:"
            " abstain, abstain, admit. Other seeds can give others."
        )
    names = (*LADDER, *STRONGER) if stronger else LADDER
    with closing(ladder):
        for name in names:
            with showing_steps(context, name) as starting:
                taken = ladder.run(name, starting)
            tell(f"{name}: {len(taken)} steps taken, on record up to event {book.state().size}")
        with progress_bar("replaying events") as update:
            context.progress = lambda done, total: None
            replayed = book.replay(progress=update)
    found = book.verify()
    verdicts = [book.status(name) for name in names]
    if as_json:
        checks = {"verified": found.passed, "reproduced": True}
        print_json({"file": path, "seed": chosen, **checks, "studies": verdicts})
    else:
        for each in verdicts:
            print_in_full(each)
        say()
        rows = [(a.question.capitalize(), a.word, a.detail) for a in found.answers[:-1]]
        table(["", "", ""], [*rows, ("Reproduced", "yes", replayed.sentences[0])], indent=0)
        _print_suggestions(path, context, chosen)
    click.get_current_context().exit(0 if found.passed else 1)


def _print_suggestions(path: Path, context: RunContext, seed: int) -> None:
    data = ("--data", str(context.data)) if context.data else ()
    suggestions = {
        "browse it": shlex.join(["relic-ledger", "tui", str(path)]),
        "list its events": command_line(path, "log"),
        "audit it": shlex.join(["relic-ledger", "verify", str(path)]),
        "write a page for a reviewer": command_line(path, "report", "--out", "report.html"),
        "see how other draws fall": shlex.join(
            ["relic-ledger", "demo", "--seed", str(seed + 1), *data]
        ),
    }
    say()
    say("Try next", bold=True)
    for purpose, command in suggestions.items():
        say(f"{command}  # {purpose}", indent=2, wrap=False)
