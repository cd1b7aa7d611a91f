"""Results go to stdout, and progress to stderr. All text passes through `plain`."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING

import click
import msgspec

from tui.text import plain, prose, tone

if TYPE_CHECKING:
    from rich.console import Console

_COLOURS = {"good": "green", "bad": "red", "wary": "yellow"}
_JSON_SINK = "relic-ledger.json"
_UNWRAPPED = 10_000
_PROGRESS_SECONDS = 2
_CONTINUATION = "    "


def print_json(value: object) -> None:
    text = msgspec.json.format(msgspec.json.encode(value, enc_hook=str))
    click.get_current_context().meta.get(_JSON_SINK, click.echo)(text)


@contextmanager
def json_alone() -> Iterator[None]:
    """Sends whatever users' code, its libraries and its subprocesses print to stderr."""
    import ctypes

    held: list[bytes] = []
    click.get_current_context().meta[_JSON_SINK] = held.append
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
        os.dup2(stdout, 1)
        os.close(stdout)
        for text in held:
            click.echo(text)


def say(text: object = "", *, bold: bool = False, indent: int = 0, wrap: bool = True) -> None:
    """Prints a sentence, or with `wrap=False` a command or digest that must be copied exactly.

    A wrapped line continues further in, so text inside it can never start a line of its own.
    Pass a name that starts the sentence through `ledger.wording.quoted`.
    """
    line, margin = prose(text) if wrap else plain(text), " " * indent
    if wrap and line and sys.stdout.isatty():
        line = click.wrap_text(line, _console().width - 1, margin, margin + _CONTINUATION)
    elif line:
        line = margin + line
    click.echo(click.style(line, bold=True) if bold and _console().color_system else line)


def tell(text: object) -> None:
    """Progress and asides, which a pipe should not see."""
    click.echo(prose(text), err=True)


def table(
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    numbers_from: int | None = None,
    indent: int = 2,
) -> None:
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, show_header=any(headers), pad_edge=False, header_style="bold")
    for position, header in enumerate(headers):
        numeric = numbers_from is not None and position >= numbers_from
        grid.add_column(
            Text(plain(header)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in rows:
        grid.add_row(*(Text(prose(cell), _COLOURS.get(tone(cell), "")) for cell in row))
    console = _console()
    with console.capture() as drawn:
        console.print(Padding(grid, (0, 0, 0, indent), expand=False))
    click.echo("\n".join(line.rstrip() for line in drawn.get().splitlines()))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[..., None]]:
    """Gives `update(done, total=None, label=None)`. A pipe gets a line now and then."""
    if not sys.stderr.isatty():
        yield _progress_lines(label)
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(plain(label), total=None)

        def update(done: int, total: int | None = None, label: str | None = None) -> None:
            bar.update(task, completed=done, total=total, description=label and plain(label))

        yield update


def _progress_lines(label: str) -> Callable[..., None]:
    start = told = time.monotonic()
    current = label

    def update(done: int, total: int | None = None, label: str | None = None) -> None:
        nonlocal told, current
        current, now = label or current, time.monotonic()
        # Ever less often, so that the log of a long run stays short.
        if done and now - told >= min(60, max(_PROGRESS_SECONDS, (now - start) / 10)):
            told = now
            tell(
                f"{current}: {done:,}{f' of {total:,}' if total else ''} after {now - start:.0f} s"
            )

    return update


def _console() -> Console:
    from rich.console import Console

    return Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
