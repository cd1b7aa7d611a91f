"""Blocks as Markdown, with plots drawn in characters."""

import re
from collections.abc import Sequence
from typing import assert_never

from tui.report import blocks
from tui.report.blocks import MARK, Block
from tui.text import plain, plain_lines

_TRACK = 24
# An underscore inside a word starts nothing, and names are full of them.
_SYNTAX = re.compile(r"[\\`*\[\]<>|#&~$@]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\w):(?=//)")
_NUMBERED = re.compile(r"^(\d+|.*\bwww)([.)])(?=\s|[a-zA-Z])")


def render(page: Sequence[Block]) -> str:
    return "\n\n".join([MARK, *map(_block, page)]) + "\n"


def _text(text: str) -> str:
    return _NUMBERED.sub(r"\1\\\2", _SYNTAX.sub(r"\\\g<0>", plain(text).strip()))


def _block(block: Block) -> str:
    match block:
        case blocks.Heading():
            return f"{'#' * block.level} {_text(block.text)}"
        case blocks.Paragraph():
            return _text(block.text)
        case blocks.Outcome():
            context = "".join(f"\n> - {_text(sentence)}" for sentence in block.context)
            return f"> **{_text(block.words)}.** {_text(block.claim)}".rstrip() + f"\n>{context}"
        case blocks.TableBlock():
            return _table(block)
        case blocks.Code():
            return _code(block.folded_under, block.text)
        case blocks.Bars():
            rows = [(bar.label, _bar(bar, *block.scale(bar))) for bar in block.bars]
            return _code(block.caption, _labelled(rows))
        case blocks.Grid():
            rows = [(arm, " ".join("✗✓"[held] for held in cells)) for arm, cells in block.rows]
            return _code(block.caption, _labelled(rows))
        case _:
            assert_never(block)


def _table(table: blocks.TableBlock) -> str:
    first_number = len(table.headers) if table.numbers_from is None else table.numbers_from
    rule = ["---:" if at >= first_number else "---" for at in range(len(table.headers))]
    rows = [map(_text, table.headers), rule, *(map(_text, row) for row in table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _code(caption: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{_text(caption)}\n\n{fence}text\n{plain_lines(text.rstrip())}\n{fence}".lstrip()


def _labelled(rows: Sequence[tuple[str, str]]) -> str:
    width = max(len(plain(label)) for label, _ in rows)
    return "\n".join(f"{plain(label):{width}}  {plain(drawn)}" for label, drawn in rows)


def _bar(bar: blocks.Bar, low: float, width: float) -> str:
    def place(value: float) -> int:
        return round((value - low) / width * _TRACK)

    start, end = sorted((place(0), place(bar.value)))
    track = ["█" if start <= at < end else "·" for at in range(_TRACK + 1)]
    for threshold in bar.thresholds:
        track[place(threshold)] = "|"
    return f"{''.join(track)}  {bar.shown} {bar.word}".rstrip()
