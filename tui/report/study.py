"""The report on one study, in the order in which a reviewer asks."""

import re
from collections.abc import Iterator
from typing import get_args

from ledger.format import Body
from ledger.rules import Study
from ledger.store import Reader
from ledger.toml import as_written, with_floats
from ledger.trust import Trust, witness_of
from ledger.views import Verdict, changed, matching, read_events, settings, summary
from ledger.views.verdict import verdict
from tui.report import learning, results
from tui.report.blocks import Block, Grid, Heading, Outcome, Paragraph

# Notes, and every kind of event in which the author gives a reason.
_EXPLAINED_KINDS = {"note"} | {
    kind.__struct_config__.tag for kind in get_args(Body) if "why" in kind.__struct_fields__
}
_SHOWN_ELSEWHERE = re.compile(
    r"name|title|question|lesson|claims\..*|metrics\..*|arms\..*\.about"
    r"|partitions\..*\.(size|splits|arms)"
    r"|gates\..*\.(name|about|kind|partition|arm|over|metric|of|utility|fact|at_least|at_most)"
    r"|gates\..*\.confidence"
)

_FILES_SHOWN = 100
_PARTS = {
    "columns": "Columns of the items",
    "copies": "Items with the same content as another",
    "harness": "Items from a log of",
    "items": "Revision of the item digests",
}


def outcome_block(found: Verdict) -> Outcome:
    return Outcome(found.name, found.outcome, found.claim, found.context)


def study_blocks(reader: Reader, study: Study, trust: Trust) -> Iterator[Block]:
    found, declaration = verdict(study), study.declaration
    yield Heading(1, ": ".join(filter(None, [found.name, found.title])))
    yield from learning.whose(study)
    yield Paragraph(declaration.question or "None was registered.", "Question")
    yield outcome_block(found)
    yield from (Paragraph(remark, "About this ledger") for remark in reader.remarks)
    if declaration.claims.boundary:
        yield Paragraph(declaration.claims.boundary, "Limits of the claim")
    yield from results.plots(found)
    yield from _dates(reader, study, trust)
    yield from _after_registration(reader, study, found)
    yield from results.tables(study, found)
    yield from learning.blocks(study)
    yield from _declaration(study, found)
    yield from _digests(study, found)
    yield from _software(study)
    yield from results.episodes(study, found)


def _dates(reader: Reader, study: Study, trust: Trust) -> Iterator[Block]:
    witness, doubts = witness_of(reader, study, trust)
    yield Heading(2, "Dates, and who vouches for them")
    rows = [
        (
            f"{each.what} (event {each.event})",
            _readable(each.author_clock),
            _readable(each.existed_by or "-"),
            each.according_to or "only the author",
        )
        for each in witness.milestones
    ]
    yield Grid(["Step", "Author's clock", "Existed by", "According to"], rows)
    if witness.sealed_by:
        sealed = "The outside evaluator with this key sealed the draws; get the key from its holder"
    else:
        sealed = "No outside party is known here to hold the key that sealed the draws"
    yield Paragraph(" ".join([f"{sealed}: `{study.evaluator}`.", *doubts]), small=True)


def _readable(time: str) -> str:
    return re.sub(r"T([0-9:]{8}).*", r" \1 UTC", time)


def _after_registration(reader: Reader, study: Study, found: Verdict) -> Iterator[Block]:
    yield Heading(2, "Deviations, retractions and notes")
    rows = [
        (_readable(event.envelope.time), event.body.kind.capitalize(), summary(event.body))
        for event in read_events(reader, matching(reader, study.name, _EXPLAINED_KINDS))
    ]
    if found.correction and study.registered.envelope:
        text = f"Of {found.correction.corrects}: {found.correction.why}"
        rows.insert(0, (_readable(study.registered.envelope.time), "Correction", text))
    yield Grid(["When", "What", "Text"], rows) if rows else Paragraph("None is on record.")


def _declaration(study: Study, found: Verdict) -> Iterator[Block]:
    declaration = study.declaration
    yield Heading(2, f"The declaration, as signed at event {study.registered.seq}")
    if declaration.lesson:
        yield Paragraph(declaration.lesson, "Why this study")
    yield Paragraph(", ".join(f"{n} ({kind})" for n, kind in found.metrics.items()), "Metrics")
    partitions = ((name, declaration.partitions[name]) for name in declaration.partition_order())
    yield Grid(
        ["Partition", "Items", "From the splits", "Arms"],
        [(n, str(p.size), ", ".join(p.splits) or "any", ", ".join(p.arms)) for n, p in partitions],
    )
    if arms := [(name, arm.about) for name, arm in declaration.arms.items() if arm.about]:
        yield Grid(["Arm", "What it is"], arms)
    yield Grid(
        ["Gate", "Partition", "Measures", "Needs", "Why"],
        [(g.name, g.partition, g.measure, g.threshold, g.about) for g in found.all_gates],
    ).without_blank_columns()
    claims = settings(declaration.claims).items()
    if wording := [(k.replace("_", " "), text) for k, text in claims if k not in ("boundary", "")]:
        yield Grid(["If the study is", "Its claim is"], wording)
    others = [
        (path, value)
        for path, value in _as_written(declaration).items()
        if value != "{}" and not _SHOWN_ELSEWHERE.fullmatch(path)
    ]
    if others:
        yield Grid(["Other setting", "Value"], others)


def _as_written(declared: object) -> dict[str, str]:
    return settings(with_floats(as_written(declared)))


def _digests(study: Study, found: Verdict) -> Iterator[Block]:
    body = study.registered.body
    yield Heading(2, "Digests and frozen parts")
    values = {
        "Declaration": found.declaration_digest,
        "Registration event": study.registered.hash,
        **({"Results": found.result_digest} if study.decisions else {}),
        **{f"Items, batch {n}": each for n, each in enumerate(body.evidence["catalogue"], 1)},
        **{f"Frozen: {path}": value for path, value in _as_written(found.frozen).items() if path},
        **{
            f"After the deviation at event {each.seq}: {each.body.part}": digest
            for each in study.deviations
            if (digest := (each.body.found or {}).get("sha256"))
        },
        **{
            f"Results of {arm} on {partition}, file {n}": origin.sha256
            for (partition, arm), origins in study.origins.items()
            for n, origin in enumerate(origins[:_FILES_SHOWN], 1)
            if origin.sha256
        },
        **{_PARTS.get(name, f"Part: {name}"): part for name, part in body.parts.items()},
    }
    rows = [(what, re.sub(r"^[0-9a-f]{64}$", r"`\g<0>`", value)) for what, value in values.items()]
    yield Grid(["Of", "SHA-256, or value"], rows)


def _software(study: Study) -> Iterator[Block]:
    registered, frozen = (
        settings(entry.envelope.provenance) if entry and entry.envelope else {}
        for entry in (study.registered, study.freeze)
    )
    yield Heading(2, "Software")
    packages = {k.removeprefix("packages."): v for k, v in registered.items() if "packages." in k}
    rest = (f"{key} {value}" for key, value in registered.items() if "packages." not in key)
    yield Paragraph("; ".join(rest), "At registration")
    yield Paragraph(", ".join(map(" ".join, packages.items())), "Installed", small=True)
    if changes := [each for each in changed(registered, frozen) if each.what and each.after]:
        rows = [(each.what, each.before or "-", each.after or "-") for each in changes]
        yield Grid(["Changed", "At registration", "At the freeze"], rows)
