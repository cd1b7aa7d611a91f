"""The options that many commands share, and the ledger that they name."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ledger import store
from ledger.errors import BadInput
from ledger.wording import DEFAULT_LEDGER

if TYPE_CHECKING:
    from relic_engine.api import Ledger
    from relic_engine.playing import RunContext

PATH = click.Path(path_type=Path)

ledger_option = click.option(
    "--ledger",
    "path",
    type=PATH,
    metavar="FILE",
    default=DEFAULT_LEDGER,
    envvar="RELIC_LEDGER",
    help="The ledger; by default RELIC_LEDGER, or relic.duckdb.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone on stdout.")
file_argument = click.argument("file", type=PATH, required=False)


def _pairs(context: click.Context, option: click.Parameter, words: list[str]) -> dict[str, str]:
    pairs = {ours: theirs for ours, _, theirs in (word.partition("=") for word in words)}
    if not all([*pairs, *pairs.values()]) or len(pairs) < len(words):
        raise click.BadParameter("give NAME=COLUMN, once for each name.")
    return pairs


def column_option(example: str) -> Callable[[Any], Any]:
    return click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME=COLUMN",
        callback=_pairs,
        help=f"Read NAME from the file's COLUMN, such as {example}.",
    )


def timeout_option(default: float) -> Callable[[Any], Any]:
    return click.option(
        "--timeout",
        type=click.IntRange(1, 86_400),
        default=int(default),
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for each reply.",
    )


def existing(path: Path) -> Path:
    if not path.exists():
        nearby = sorted(str(found) for found in path.parent.glob("*.duckdb"))
        advice = (
            f"Ledgers in that folder: {', '.join(nearby)}. Name one with --ledger."
            if nearby
            else "Start one with `relic-ledger register`, or try `relic-ledger demo`."
        )
        raise BadInput(f"There is no ledger at {path}. {advice}")
    return path


def named_file(file: Path | None, path: Path) -> Path:
    """The ledger or archive of a command that takes it as FILE or as --ledger."""
    if (
        file
        and click.get_current_context().get_parameter_source("path") is ParameterSource.COMMANDLINE
    ):
        raise click.UsageError("Name one file: FILE or --ledger, not both.")
    return existing(file or path)


def open_ledger(
    path: Path,
    context: RunContext | None = None,
    *,
    new: bool = False,
    reader: store.Reader | None = None,
) -> Ledger:
    """The service, on a ledger that exists or, if `new`, may yet be made."""
    from relic_engine.api import Ledger
    from tui.cli.output import tell

    book = Ledger(path if new else existing(path))
    book.warn = lambda doubt: tell(f"Warning: {doubt}")
    book.use(reader)
    if context:
        book.context = context
    return book


def open_record(path: Path) -> store.Reader:
    """A ledger or an archive, every event of which has passed the check."""
    reader = store.Reader(existing(path))
    reader.require_sound()
    return reader


def open_writer(path: Path) -> store.Writer:
    return open_ledger(path).writer()
