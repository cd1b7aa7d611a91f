"""Renders blocks through a Jinja template. Every value is escaped for the template's format."""

import re
from collections.abc import Callable, Iterable

import jinja2
from markupsafe import Markup, escape

from ledger.views import Gauge
from tui.report.blocks import Block
from tui.text import plain, plain_lines, tone

MARK = "relic-ledger report"
"""In a comment at the top of every report, so that a report replaces only another report."""

_CODE_SPAN = re.compile(r"(?<!`)`([\w-][^`|]*)`(?!`)")
# An underscore inside a word starts nothing, and names are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|#&~$@]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\w):(?=//)")
_NUMBERED = re.compile(r"^(\d+|.*\bwww)([.)])(?=\s|[a-zA-Z])")
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        # Braces stop ligatures, and stop a row's first character from being an argument of \\.
        **{character: f"{{{character}}}" for character in "[]*-"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)
_OPENING_QUOTE = re.compile(r"""(?<![^\s(])["'](?=\S)""")


def _opening(quote: re.Match[str]) -> str:
    """LaTeX prints a straight quotation mark as a closing one."""
    return "``" if quote[0] == '"' else "`"


_ESCAPES: dict[str, Callable[[str], str]] = {
    "html": escape,
    "md": lambda text: _NUMBERED.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", text)),
    "tex": lambda text: _OPENING_QUOTE.sub(_opening, text.translate(_LATEX)).replace('"', "''"),
}
FORMATS = tuple(_ESCAPES)


def render(page: Iterable[Block], form: str) -> str:
    def escaped(value: object) -> Markup:
        return value if isinstance(value, Markup) else Markup(_ESCAPES[form](plain(value)))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tui.report"),
        autoescape=True,
        finalize=escaped,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        plain=plain,
        tone=tone,
        code_spans=_CODE_SPAN.split,
        lines=lambda text: plain_lines(text).split("\n"),
        track=_track,
        fence=lambda text: "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))]),
    )
    blocks = [(type(block).__name__, block) for block in page]
    return environment.get_template(f"report.{form}.j2").render(blocks=blocks, mark=MARK)


def _track(gauge: Gauge) -> str:
    """Returns the gauge drawn in characters."""
    low, high = (round(24 * end) for end in gauge.interval or (-1, -1))
    track = ["─" if low <= at <= high else "·" for at in range(25)]
    for threshold in gauge.thresholds:
        track[round(24 * threshold)] = "┃"
    if gauge.figure is not None:
        track[round(24 * gauge.figure)] = "●"
    return "".join(track)
