"""The pages: a whole ledger for a reviewer, and two studies side by side."""

import shlex
from collections.abc import Iterator, Sequence

from ledger.format.bodies import Note
from ledger.rules.state import Study
from ledger.store.reader import Reader
from ledger.views.audit import Audit
from ledger.views.timeline import read_events
from ledger.views.verdict import Verdict
from relic_engine.playing.arms import describe_arm
from tui.report.blocks import Block, Code, Heading, Paragraph, TableBlock
from tui.report.settings import settings
from tui.report.study import outcome_block, study_blocks

_ABSENT = "(none)"


def ledger_page(record: Reader, audit: Audit, only: str | None = None) -> Iterator[Block]:
    """Whichever study it is about, the lineage lists them all."""
    verdicts = {verdict.name: verdict for verdict in audit.studies}
    shown = [record.state.study(only)] if only else list(record.state.studies.values())
    yield Heading(1, f"Study report: {', '.join(study.name for study in shown) or 'no study yet'}")
    yield Paragraph(
        f"Made from the {audit.events:,} verified events of a signed ledger. This page is not"
        " signed itself: the commands at its end check what it says."
    )
    yield TableBlock(
        ["Question", "Answer", "Grounds"],
        [(answer.question.capitalize(), answer.word, answer.detail) for answer in audit.answers],
    )
    yield from map(Paragraph, audit.remarks)
    yield Heading(2, "Every study in this ledger")
    yield TableBlock(
        ["Study", "Outcome", "Parent", "Failed gates", "Context"],
        [_lineage_row(verdict) for verdict in audit.studies],
    )
    for study in shown:
        yield from study_blocks(study, verdicts[study.name])
    yield from _notes(record, shown)
    yield from _how_to_check(record)


def comparison_page(record: Reader, audit: Audit, names: Sequence[str]) -> Iterator[Block]:
    studies = [record.state.study(name) for name in names]
    verdicts = [next(each for each in audit.studies if each.name == name) for name in names]
    yield Heading(1, f"How {names[1]} differs from {names[0]}")
    yield from map(Paragraph, audit.remarks)
    for verdict in verdicts:
        yield Heading(3, verdict.name)
        yield outcome_block(verdict)
    aspects = {
        "Declarations": [settings(study.declaration) for study in studies],
        "Items and parts": [_circumstances(study) for study in studies],
        "Frozen": [{n: describe_arm(bound) for n, bound in v.frozen.items()} for v in verdicts],
        "Gates": [
            {g.name: f"{g.word} at {g.figure}" for g in (*v.gates, *v.confirmation_gates)}
            for v in verdicts
        ],
    }
    for title, (first, second) in aspects.items():
        yield Heading(2, title)
        rows = [
            (key, first.get(key, _ABSENT), second.get(key, _ABSENT))
            for key in sorted({*first, *second})
            if first.get(key) != second.get(key)
        ]
        yield TableBlock(["What", *names], rows) if rows else Paragraph("No difference.")
    yield from _how_to_check(record)


def _lineage_row(verdict: Verdict) -> list[str]:
    failed = [
        gate.name for gate in (*verdict.gates, *verdict.confirmation_gates) if not gate.passed
    ]
    parent = verdict.parent.study if verdict.parent else ""
    return [verdict.name, verdict.outcome, parent, ", ".join(failed), " ".join(verdict.context)]


def _notes(record: Reader, studies: Sequence[Study]) -> Iterator[Block]:
    rows: dict[bool, list[list[str]]] = {False: [], True: []}
    for event in read_events(record, sorted(seq for study in studies for seq in study.notes)):
        assert isinstance(event.body, Note)
        rows[event.body.exploratory].append(
            [str(event.envelope.seq), event.body.study, event.body.text]
        )
    sections = {
        False: ("Notes", "The author's remarks. They change no verdict."),
        True: ("Exploratory", "Analyses that were not registered. They are not results."),
    }
    for exploratory, (title, caution) in sections.items():
        if rows[exploratory]:
            yield Heading(2, title)
            yield Paragraph(caution)
            yield TableBlock(["Event", "Study", "Note"], rows[exploratory])


def _how_to_check(record: Reader) -> Iterator[Block]:
    assert record.chain.checkpoint is not None
    file = shlex.quote(f"./{record.path.name}" if record.path.name[0] == "-" else record.path.name)
    official = any(s.registered.body.source == "official" for s in record.state.studies.values())
    yield Heading(2, "Check it yourself")
    yield Paragraph("This checkpoint commits to every event above. Save it as checkpoint.txt.")
    yield Code(record.chain.checkpoint.note)
    yield Paragraph(
        "With the ledger or its archive, the first command audits it, and the second derives its"
        " results afresh, apart from any that came from outside or from an agent."
        + " GAMES is the release of ALFWorld's games that it used."
        * official
    )
    yield Code(
        f"relic-ledger verify {file} --checkpoint checkpoint.txt\n"
        f"relic-ledger replay {file}{' --data GAMES' * official}"
    )


def _circumstances(study: Study) -> dict[str, str]:
    body = study.registered.body
    count = len(study.registered.tables["catalogue"]["id"])
    items = f"{count} {body.source} items, {body.evidence['catalogue'][0][:12]}"
    return {"items": items, "seed": _ABSENT if body.seed is None else str(body.seed), **body.parts}
