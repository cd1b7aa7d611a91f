"""The views: their columns, and their rows, derived from what has passed the check."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import orjson

from ledger.format import canonical
from ledger.format.bodies import Body, Opened, study_of
from ledger.format.chain import Chain
from ledger.format.declaration import HELD_OUT
from ledger.format.events import Entry
from ledger.format.evidence import rows_of
from ledger.rules.history import always_vouched
from ledger.rules.results import Sheet
from ledger.rules.state import State
from ledger.store.reader import Reader
from ledger.views.gates import recorded_view
from ledger.views.verdict import verdict

ViewRows = Iterator[Sequence[Any]]

_EVENTS_AT_ONCE = 16_384
_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]*")
_SQL_TYPES = {"truth": "BOOLEAN", "whole": "BIGINT", "decimal": "DOUBLE"}
RESULT_KEY = {
    "study": "TEXT",
    "partition": "TEXT",
    "arm": "TEXT",
    "item": "TEXT",
    "name": "TEXT",
    "repeat": "INTEGER",
}


class View(NamedTuple):
    about: str
    columns: Callable[[State], Mapping[str, str]]
    rows: Callable[[Reader], ViewRows]
    shown: str = "*"
    """What is selected from the stored columns, where that saves work for most queries."""


def fixed_columns(**columns: str) -> Callable[[State], Mapping[str, str]]:
    return lambda state: columns


def _json(value: object) -> str:
    return canonical.encode(value).decode()


def _studies(record: Reader) -> ViewRows:
    for study in record.state.studies.values():
        seen, ending = verdict(study, intervals=False), study.ending
        yield (
            *(seen.name, seen.title, seen.decision, seen.confirmation, seen.outcome, seen.claim),
            *(" ".join(seen.context), seen.rehearsal, seen.seed, seen.source),
            *(seen.parent and seen.parent.study, study.registered.seq, ending and ending.seq),
            *(seen.result_digest, seen.declaration_digest, _json(study.declaration)),
            *(seen.retracted, study.corrects, seen.corrected_by, len(seen.deviations)),
            seen.later_notes,
        )


def _gates(record: Reader) -> ViewRows:
    for study in record.state.studies.values():
        for gate in study.declaration.gates:
            entry = study.gates.get(gate.name)
            seen = recorded_view(study, gate)
            yield (
                *(study.name, seen.partition, seen.name, seen.passed, seen.measure, seen.threshold),
                *(_nearest_float(seen.exact), seen.exact, *(seen.paired or (None,) * 3)),
                *(seen.sign_test, entry and entry.seq),
            )


def _nearest_float(fraction: str | None) -> float | None:
    try:
        return None if fraction is None else float(Fraction(fraction))
    except OverflowError:
        return None


def _metric_columns(state: State) -> dict[str, str]:
    """A column for each metric with a plain, free name. One of several types is a DOUBLE."""
    columns: dict[str, str] = {}
    for study in state.studies.values():
        for name, kind in study.declaration.metrics.items():
            if _PLAIN_NAME.fullmatch(name) and name not in (*RESULT_KEY, "result"):
                agrees = columns.get(name, _SQL_TYPES[kind]) == _SQL_TYPES[kind]
                columns[name] = _SQL_TYPES[kind] if agrees else "DOUBLE"
    return columns


def recorded_results(state: State) -> Iterator[tuple[Sheet, int, tuple[Any, ...]]]:
    """Each result: its sheet and cell, and the columns that say which it is."""
    for study in state.studies.values():
        names = study.item_names if study.sheets else {}
        for partition, sheets in study.sheets.items():
            items = study.draws[partition].items
            for arm, sheet in sheets.items():
                for cell, filled in enumerate(sheet.filled):
                    if filled:
                        item, repeat = items[cell // sheet.repeats], cell % sheet.repeats
                        which = study.name, partition, arm, item, names[item], repeat
                        yield sheet, cell, which


def _episodes(record: Reader) -> ViewRows:
    metrics = _metric_columns(record.state)
    for sheet, cell, which in recorded_results(record.state):
        row = {name: column[cell] for name, column in sheet.columns.items()}
        figures = (
            (float(row[name]) if kind == "DOUBLE" else row[name]) if name in sheet.metrics else None
            for name, kind in metrics.items()
        )
        yield (*which, *figures, orjson.dumps(row, option=orjson.OPT_SORT_KEYS).decode())


def _exposure(record: Reader) -> ViewRows:
    seen: set[str] = set()
    for entry in _entries(record):
        body = entry.body
        if isinstance(body, Opened):
            names = record.state.study(body.study).item_names
            for item in entry.tables["items"]["id"]:
                held_out = body.partition in HELD_OUT and item not in seen
                yield item, names[item], entry.seq, body.study, body.partition, held_out
        elif body.kind in ("exposed", "seen"):
            for item in entry.tables["items"]["id"]:
                yield item, None, entry.seq, study_of(body), None, False
        else:
            continue
        seen.update(entry.tables["items"]["id"])


def _events(record: Reader) -> ViewRows:
    topics, tree = record.history.topics, record.chain.tree
    for first in range(1, record.state.size + 1, _EVENTS_AT_ONCE):
        for seq, line in enumerate(record.event_lines(first, first + _EVENTS_AT_ONCE - 1), first):
            yield seq, *topics[seq - 1], tree.leaf(seq).hex(), line.decode()


def _entries(record: Reader) -> Iterator[Entry[Body]]:
    chain = Chain()
    return filter(None, (chain.read(line, always_vouched) for line in record.lines()))


def _evidence(record: Reader) -> ViewRows:
    for entry in _entries(record):
        for name, table in entry.tables.items():
            for number, row in enumerate(rows_of(table), 1):
                yield entry.seq, study_of(entry.body), name, number, orjson.dumps(row).decode()


_OWN_VIEWS = {
    "studies": View(
        "one row for each study, with the context that belongs beside its outcome",
        fixed_columns(
            **dict.fromkeys(("name", "title", "decision", "confirmation", "outcome"), "TEXT"),
            claim="TEXT",
            context="TEXT",
            rehearsal="BOOLEAN",
            seed="BIGINT",
            source="TEXT",
            parent="TEXT",
            registered="BIGINT",
            ended="BIGINT",
            result_digest="TEXT",
            declaration_digest="TEXT",
            declaration="JSON",
            **dict.fromkeys(("retracted", "corrects", "corrected_by"), "TEXT"),
            deviations="BIGINT",
            later_notes="BIGINT",
        ),
        _studies,
    ),
    "gates": View(
        "each declared gate, with its figure once it has one",
        fixed_columns(
            **dict.fromkeys(("study", "partition", "name"), "TEXT"),
            passed="BOOLEAN",
            measure="TEXT",
            threshold="TEXT",
            figure="DOUBLE",
            exact="TEXT",
            **dict.fromkeys(("wins", "losses", "ties"), "BIGINT"),
            sign_test="DOUBLE",
            seq="BIGINT",
        ),
        _gates,
    ),
    "episodes": View(
        "each result of an arm on a held-out item, with a column for each metric",
        lambda state: {**RESULT_KEY, **_metric_columns(state), "result": "JSON"},
        _episodes,
    ),
    "exposure": View(
        "each time that an item was drawn, or declared seen",
        fixed_columns(
            item="TEXT",
            name="TEXT",
            seq="BIGINT",
            study="TEXT",
            partition="TEXT",
            held_out="BOOLEAN",
        ),
        _exposure,
    ),
    "events": View(
        "each event",
        fixed_columns(seq="BIGINT", kind="TEXT", study="TEXT", hash="TEXT", line="TEXT"),
        _events,
        "seq, kind, study, try_cast(line ->> '$.envelope.time' AS TIMESTAMP) AS time,"
        " line ->> '$.envelope.key' AS key, hash, line -> '$.body' AS body,"
        " line -> '$.envelope' AS envelope, line",
    ),
    "evidence": View(
        "each row of evidence: catalogues, draws, scores, rankings and all episodes",
        fixed_columns(seq="BIGINT", study="TEXT", name="TEXT", number="BIGINT", cells="JSON"),
        _evidence,
    ),
}


@cache
def all_views() -> dict[str, View]:
    # Only the engine knows what the columns of its results mean. It builds on this package, so it
    # is loaded by name, and only for a query.
    of_episodes: dict[str, View] = import_module("relic_engine.sql").VIEWS
    return _OWN_VIEWS | of_episodes
