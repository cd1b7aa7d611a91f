"""The pages: one study, every study of a ledger, and two studies side by side."""

import shlex
from collections.abc import Iterator, Sequence

from ledger.rules import Study
from ledger.store import Reader
from ledger.trust import Trust
from ledger.views import Verdict, changed, settings
from ledger.views.verdict import verdict
from ledger.wording import counted
from tui.report.blocks import Block, Code, Grid, Heading, Paragraph
from tui.report.study import outcome_block, study_blocks

_ABSENT = "(none)"


def study_page(reader: Reader, name: str, trust: Trust) -> Iterator[Block]:
    study = reader.state.study(name)
    yield from study_blocks(reader, study, trust)
    yield from _how_to_check(reader, [study])


def ledger_page(reader: Reader, trust: Trust) -> Iterator[Block]:
    studies = list(reader.state.studies.values())
    if len(studies) != 1:
        yield Heading(1, f"{counted(len(studies), 'study', 'studies')} in one ledger")
        rows = [_overview(verdict(study, intervals=False)) for study in studies]
        yield Grid(["Study", "Outcome", "Parent", "Failed gates", "Context"], rows)
    for study in studies:
        yield from study_blocks(reader, study, trust)
    yield from _how_to_check(reader, studies)


def comparison_page(reader: Reader, names: Sequence[str]) -> Iterator[Block]:
    studies = [reader.state.study(name) for name in names]
    verdicts = list(map(verdict, studies))
    yield Heading(1, f"How {names[1]} differs from {names[0]}")
    yield from map(Paragraph, reader.remarks)
    for each in verdicts:
        yield Heading(3, each.name)
        yield outcome_block(each)
    aspects = {
        "Declarations": [settings(study.declaration) for study in studies],
        "Items and parts": [_circumstances(study) for study in studies],
        "Frozen": [settings(each.frozen) for each in verdicts],
        "Gates": [
            {g.name: f"{g.word} at {g.figure}" for g in each.all_gates if g.passed is not None}
            for each in verdicts
        ],
    }
    for title, sides in aspects.items():
        yield Heading(2, title)
        rows = [
            (c.what, c.before or _ABSENT, c.after or _ABSENT) for c in changed(*sides) if c.what
        ]
        table = Grid(["What", *names], rows, f"{title} that differ.", for_paper=True)
        yield table if rows else Paragraph("No difference.")
    yield from _how_to_check(reader, studies)


def _overview(found: Verdict) -> list[str]:
    failed = [gate.name for gate in found.all_gates if gate.passed is False]
    parent = found.parent.study if found.parent else ""
    return [found.name, found.outcome, parent, ", ".join(failed), " ".join(found.context)]


def _how_to_check(reader: Reader, studies: Sequence[Study]) -> Iterator[Block]:
    assert reader.chain.checkpoint is not None
    file = shlex.quote(f"./{reader.path.name}" if reader.path.name[0] == "-" else reader.path.name)
    official = any(study.registered.body.source == "official" for study in studies)
    yield Heading(2, "Check it yourself")
    yield Paragraph(
        f"This page was made from a ledger of {counted(reader.state.size, 'verified event')} and"
        f" {counted(len(reader.state.studies), 'study', 'studies')}, and is not signed itself."
        " This checkpoint commits to all of them. Save it as checkpoint.txt."
    )
    yield Code(reader.chain.checkpoint.note)
    yield Paragraph(
        "With the ledger or its archive, the first command audits it, and the second derives its"
        " results afresh, apart from any that came from outside or from an agent."
        + (" GAMES is the release of ALFWorld's games that it used." if official else "")
    )
    yield Code(
        f"relic-ledger verify {file} --checkpoint checkpoint.txt\n"
        f"relic-ledger replay {file}{' --data GAMES' if official else ''}"
    )


def _circumstances(study: Study) -> dict[str, str]:
    body = study.registered.body
    count = len(study.catalogue["id"])
    items = f"{count} {body.source} items, {body.evidence['catalogue'][0]}"
    return {"items": items, "seed": _ABSENT if body.seed is None else str(body.seed), **body.parts}
