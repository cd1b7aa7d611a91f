"""Results go to stdout, and progress to stderr. All text passes through `plain`."""

import os
import re
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from itertools import zip_longest

import click
import msgspec

from tui.text import plain, prose, tone

_COLOURS = {"good": "green", "bad": "red", "wary": "yellow"}
_JSON_SINK = "relic-ledger.json"
_GAP = "  "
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
        room = shutil.get_terminal_size().columns - 1
        line = "\n".join(wrapped(margin + line, room, margin + _CONTINUATION))
    elif line:
        line = margin + line
    click.echo(_styled(line, "bold") if bold else line)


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
    """Prints aligned columns. In a terminal the widest are narrowed, and their cells wrapped."""
    lines = [[(plain(header), "bold") for header in headers]] if any(headers) else []
    lines += ([(prose(cell), tone(cell)) for cell in row] for row in rows)
    widths = [max(width_of(text) for text, _ in column) for column in zip(*lines, strict=True)]
    if sys.stdout.isatty():
        room = shutil.get_terminal_size().columns - indent - len(_GAP) * (len(widths) - 1)
        for _ in range(sum(widths) - room):
            widths[widths.index(max(widths))] = max(2, max(widths) - 1)

    def padded(column: int, text: str, style: str) -> str:
        padding = " " * (widths[column] - width_of(text))
        numeric = numbers_from is not None and column >= numbers_from
        return padding + _styled(text, style) if numeric else _styled(text, style) + padding

    printed = []
    for line in lines:
        parts = (wrapped(text, width) for (text, _), width in zip(line, widths, strict=True))
        for texts in zip_longest(*parts, fillvalue=""):
            cells = (padded(column, text, line[column][1]) for column, text in enumerate(texts))
            printed.append((" " * indent + _GAP.join(cells)).rstrip())
    click.echo("\n".join(printed))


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


def width_of(text: str) -> int:
    """The columns that it takes in a terminal, where a Chinese character takes two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def wrapped(text: str, width: int, margin: str = "") -> list[str]:
    """Lines of at most `width` columns. All but the first start with `margin`."""
    width = max(width, len(margin) + 2)
    if width_of(text) <= width:
        return [text]
    if text.isascii():
        return textwrap.wrap(text, width, subsequent_indent=margin, break_on_hyphens=False)
    from rich.cells import chop_cells

    lines = [""]
    for gap, word in re.findall("( *)([^ ]+)", text):
        for at, part in enumerate(chop_cells(word, width - len(margin))):
            if not at and width_of(longer := lines[-1] + gap + part) <= width:
                lines[-1] = longer
            else:
                lines.append(margin + part)
    return lines


def _styled(text: str, style: str) -> str:
    """`style` is "bold" or a tone. Click removes the escapes on their way to a pipe."""
    if not text or os.environ.get("TERM") == "dumb":
        return text
    if style in _COLOURS and not os.environ.get("NO_COLOR"):
        return click.style(text, fg=_COLOURS[style])
    return click.style(text, bold=True) if style == "bold" else text
