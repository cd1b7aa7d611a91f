"""The typed chain with its hole, disagreement by world, and programs collapsing into classes."""

from collections.abc import Sequence
from string import ascii_uppercase

from ledger.wording import counted
from relic_engine.views import ChainView, PoolView, RankingView, StageView
from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import (
    BAD,
    FAINT,
    GOOD,
    MAIN,
    NOTICE,
    SOFT,
    STRONG,
    Lines,
    fit,
    line,
)
from tui.app.views import wording


def chain(view: ChainView, width: int) -> Lines:
    inner = styled_text.widest((stage.name for stage in view.stages), 24) + 2
    drawn: Lines = []
    for at, stage in enumerate(view.stages):
        hole = stage.name in view.withheld
        beside_hole = hole or (at > 0 and view.stages[at - 1].name in view.withheld)
        rule = ("╌" if beside_hole else "─") * inner
        edge = f"├{rule}┤" if at else f"╭{rule}╮"
        side = ("╎", NOTICE) if hole else ("│", SOFT)
        name = fit((f" {stage.name}", f"italic {NOTICE}" if hole else STRONG), inner)
        drawn.append(line((edge, NOTICE if beside_hole else SOFT)))
        typing = _typing(view, stage, width - inner - 3)
        for row, words in enumerate(typing):
            drawn.append(line(side, " " * inner if row else name, side, " ", words))
    drawn.append(line((f"╰{'─' * inner}╯", SOFT)))
    return [*_proof(view, width), line((f"The stages of {view.task_type}:", SOFT)), *drawn]


def _typing(view: ChainView, stage: StageView, width: int) -> Lines:
    needs, gives = f"needs {', '.join(stage.needs)}", f"gives {stage.gives}"
    if stage.name in view.withheld:
        hole = line(("withheld", f"bold {NOTICE}"), (": this is the hole", NOTICE))
        return [hole, *styled_text.wrapped(width, (f"would give {stage.gives}", NOTICE))]
    if stage.name == view.blocked:
        first = styled_text.wrapped(
            width, ("✗ blocked", f"bold {BAD}"), (f": needs {view.unmet}", BAD)
        )
    else:
        first = styled_text.wrapped(width, (needs, SOFT)) if stage.needs else []
    return [*first, *styled_text.wrapped(width, (gives, SOFT))]


def _proof(view: ChainView, width: int) -> Lines:
    if view.tried is None:
        return []
    tried = (
        f"The agent knows {view.others} other stages, counting those for other tasks. Taking any of"
        f" them in any order makes {view.tried:,} orderings. All were checked"
    )
    if view.working_order:
        works = f" {tried}, and this one works: {' > '.join(view.working_order)}."
        return styled_text.wrapped(width, ("✗ No obstruction.", f"bold {BAD}"), works)
    return styled_text.wrapped(
        width, ("✓ Proved.", f"bold {GOOD}"), f" {tried}, and none gives {view.unmet}."
    )


def pool(view: PoolView, width: int) -> Lines:
    top = max((world.disagreement or 0 for world in view.worlds), default=0)
    column = styled_text.widest((world.name for world in view.worlds), width // 2)
    listed = [
        fit(
            line(
                fit(world.name, column),
                (f"{world.disagreement:>8,}" if world.disagreement is not None else "", SOFT),
                (f"  {', '.join(world.samples)}", MAIN),
            ),
            width,
        )
        for world in view.worlds
    ]
    if hidden := view.size - len(view.worlds):
        listed.append(line((f"… and {hidden:,} more", SOFT)))
    return styled_text.spaced(_disagreement(view, top, width) if top else [], listed)


def _disagreement(view: PoolView, top: int, width: int) -> Lines:
    label = max(len(f"{top:,}"), styled_text.widest(view.samples, 12))
    room = width - label - 1
    step = max(1, min(3, room // len(view.worlds)))
    worlds = view.worlds[: room // step]
    acquired = next(iter(view.samples))
    chart = styled_text.wrapped(width, ("Disagreements between programs in each world", STRONG))
    columns = [
        ((world.disagreement or 0) / top, MAIN if acquired in world.samples else FAINT)
        for world in worlds
    ]
    chart += styled_text.column_chart(columns, f"{top:,}", label, step)
    for sample in view.samples:
        style = MAIN if sample == acquired else NOTICE
        marks = (
            ("●".ljust(step), style) if sample in world.samples else ("·".ljust(step), FAINT)
            for world in worlds
        )
        chart.append(line(fit((sample, style), label), " ", *marks))
    about = (
        "A scout walks each world, and at every step counts the pairs of programs that would give"
        f" different commands. {top:,} is the largest total. ● marks the worlds that a sample took."
    )
    return [*chart, *styled_text.wrapped(width, (about, SOFT))]


def grammar(fragments: Sequence[str], width: int) -> Lines:
    facts = [
        (name, (wording.FRAGMENTS.get(name, "from your own code"), SOFT)) for name in fragments
    ]
    return [
        styled_text.heading("The fragments that a search is built from"),
        *styled_text.listing(width, facts, STRONG),
        *styled_text.wrapped(width, wording.PRIORITY),
    ]


def ranking(view: RankingView, width: int) -> Lines:
    programs = counted(view.programs, "program")
    if view.classes:
        title = f"{programs} collapse into {counted(view.group_count, 'class')} of behaviour"
    else:
        title = f"{programs} on the {view.on} games: {counted(view.group_count, 'distinct score')}"
    rows: Lines = []
    most = max((len(group.members) for group in view.groups), default=1)
    dots = min(most, 12)
    for at, group in enumerate(view.groups):
        style, size = _group_style(at), len(group.members)
        totals = ", ".join(
            f"{term.removeprefix('-')} {group.totals[term.removeprefix('-')]}"
            for term in view.utility
        )
        bar = "●" * max(1, size * dots // most)
        role = "  selected" if at == 0 else ""
        letter = line((f"{ascii_uppercase[at]} ", f"bold {style}"))
        count = f" {counted(size, 'program')}"
        rows.append(line(letter, (bar, style), (count, SOFT), (role, f"bold {style}")))
        rows += styled_text.hanging(width, "  ", (group.first, STRONG if at == 0 else ""))
        rows += styled_text.hanging(width, "  ", (totals, SOFT))
    if hidden := view.group_count - len(view.groups):
        rows.append(line((f"… and {hidden:,} more", SOFT)))
    alike = "A class is the programs that searched alike on every game. " * view.classes
    legend = f"{alike}Best first, by {wording.utility_words(view.utility)}."
    return [
        *styled_text.wrapped(width, (title, f"bold {MAIN}")),
        *styled_text.wrapped(width, (legend, SOFT)),
        *rows,
    ]


def _group_style(at: int) -> str:
    return (GOOD, NOTICE)[at] if at < 2 else MAIN
