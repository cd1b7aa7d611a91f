"""A verdict as a short table, in text and in HTML, for notebooks and the Python prompt."""

from collections.abc import Sequence

from ledger.views.gates import GateView

_HEADERS = ("Gate", "Figure", "Needs", "Outcome", "Rests on")
_HTML = """\
<div><p><strong>{{ headline }}</strong> {{ claim }}</p><table>
<tr>{% for header in headers %}<th style="text-align: left">{{ header }}</th>{% endfor %}</tr>
{% for row in rows -%}
<tr>{% for cell in row %}<td style="text-align: left">{{ cell }}</td>{% endfor %}</tr>
{% endfor -%}
</table><ul>{% for sentence in context %}<li>{{ sentence }}</li>{% endfor %}</ul></div>"""


def as_text(headline: str, claim: str, gates: Sequence[GateView], context: Sequence[str]) -> str:
    rows = [list(map(_one_line, row)) for row in (_HEADERS, *_rows(gates))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    remarks = [f"- {_one_line(sentence)}" for sentence in context]
    return "\n  ".join([_one_line(f"{headline} {claim}".strip()), *table, *remarks])


def as_html(headline: str, claim: str, gates: Sequence[GateView], context: Sequence[str]) -> str:
    from jinja2 import Template

    template: Template = Template(_HTML, autoescape=True)
    return template.render(
        headline=headline, claim=claim, headers=_HEADERS, rows=_rows(gates), context=context
    )


def _rows(gates: Sequence[GateView]) -> list[tuple[str, ...]]:
    return [(g.name, g.figure, g.threshold, g.word, g.comparison) for g in gates]


def _one_line(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]
