"""Blocks as one self-contained HTML page, with no script and nothing to fetch."""

import html
from collections.abc import Sequence
from pathlib import Path
from typing import assert_never

from tui.report import blocks
from tui.report.blocks import MARK, Block
from tui.text import plain, plain_lines, tone

_SHORT_CELL = 24
_STYLE = Path(__file__).with_name("report.css")


def render(page: Sequence[Block]) -> str:
    title = next(block.text for block in page if isinstance(block, blocks.Heading))
    return "\n".join(
        [
            f'<!doctype html>\n{MARK}\n<html lang="en">\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            '<meta http-equiv="Content-Security-Policy"'
            " content=\"default-src 'none'; style-src 'unsafe-inline'\">",
            f"<title>{_text(title)}</title>",
            f"<style>\n{_STYLE.read_text(encoding='utf-8')}</style>\n<main>",
            *map(_block, page),
            "</main>\n</html>\n",
        ]
    )


def _text(text: str) -> str:
    return html.escape(plain(text))


def _block(block: Block) -> str:
    match block:
        case blocks.Heading():
            return f"<h{block.level}>{_text(block.text)}</h{block.level}>"
        case blocks.Paragraph():
            return f"<p>{_text(block.text)}</p>"
        case blocks.Outcome():
            context = "".join(f"<li>{_text(sentence)}</li>" for sentence in block.context)
            return (
                f'<section class="outcome {tone(block.words)}">'
                f"<strong>{_text(block.words)}</strong>"
                f"<p>{_text(block.claim)}</p><ul>{context}</ul></section>"
            )
        case blocks.TableBlock():
            return _table(block)
        case blocks.Code():
            code = f"<pre>{html.escape(plain_lines(block.text))}</pre>"
            summary = f"<summary>{_text(block.folded_under)}</summary>"
            return f"<details>{summary}{code}</details>" if block.folded_under else code
        case blocks.Bars():
            bars = "\n".join(_bar(bar, *block.scale(bar)) for bar in block.bars)
            return _figure(block.caption, f'<div class="bars">{bars}</div>')
        case blocks.Grid():
            return _grid(block)
        case _:
            assert_never(block)


def _table(table: blocks.TableBlock) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        drawn = ""
        for at, cell in enumerate(cells):
            numeric = table.numbers_from is not None and at >= table.numbers_from
            kind = "number" if numeric else "long" if len(cell) > _SHORT_CELL else "short"
            label = _text(table.headers[at]) if at else ""
            drawn += (
                f'<{tag} class="{kind} {tone(cell)}" data-label="{label}">{_text(cell)}</{tag}>'
            )
        return f"<tr>{drawn}</tr>"

    rows = [row("th", table.headers), *(row("td", cells) for cells in table.rows)]
    return '<div class="scroll"><table>\n{}\n</table></div>'.format("\n".join(rows))


def _bar(bar: blocks.Bar, low: float, width: float) -> str:
    def place(value: float) -> float:
        return 1 + 98 * (value - low) / width

    start, end = sorted((place(0), place(bar.value)))
    marks = "".join(f'<b style="left:{place(at):.1f}%"></b>' for at in bar.thresholds)
    return (
        f'<span>{_text(bar.label)}</span><span class="track {tone(bar.word)}">'
        f'<i style="left:{start:.1f}%;width:{end - start:.1f}%"></i>{marks}</span>'
        f'<span class="{tone(bar.word)}">{_text(f"{bar.shown} {bar.word}")}</span>'
    )


def _grid(grid: blocks.Grid) -> str:
    rows = (
        f"<tr><th>{_text(arm)}</th>"
        + "".join(
            f'<td class="{"good" if held else "bad"}" title="{_text(item)}">{"✗✓"[held]}</td>'
            for item, held in zip(grid.items, cells, strict=True)
        )
        + "</tr>"
        for arm, cells in grid.rows
    )
    table = '<div class="scroll"><table class="grid">{}</table></div>'.format("\n".join(rows))
    return _figure(grid.caption, table)


def _figure(caption: str, drawn: str) -> str:
    return f"<figure><figcaption>{_text(caption)}</figcaption>{drawn}</figure>"
