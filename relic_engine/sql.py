"""The SQL views of episodes, which `ledger.sql` loads by this module's name."""

from collections.abc import Iterator
from typing import Any

import orjson

from ledger.sql.views import RESULT_KEY, View, ViewRows, fixed_columns, recorded_results
from ledger.store.reader import Reader


def _moves(record: Reader) -> Iterator[tuple[tuple[Any, ...], int, Any]]:
    from relic_engine.studies.transcripts import moves_of

    for sheet, cell, which in recorded_results(record.state):
        if "commands" in sheet.columns:
            row = {name: column[cell] for name, column in sheet.columns.items()}
            yield from ((which, turn, move) for turn, move in enumerate(moves_of(row), 1))


def _steps(record: Reader) -> ViewRows:
    for which, _, move in _moves(record):
        if move.step:
            yield (*which, move.step, move.stage or None, move.command)


def _turns(record: Reader) -> ViewRows:
    for which, turn, move in _moves(record):
        messages, metrics = (orjson.dumps(each).decode() for each in (move.messages, move.metrics))
        said = move.thought or None, move.command, move.observation
        yield (*which, turn, move.step, *said, move.repeated, messages, metrics)


VIEWS = {
    "steps": View(
        "each command of an episode",
        fixed_columns(**RESULT_KEY, step="INTEGER", stage="TEXT", command="TEXT"),
        _steps,
    ),
    "turns": View(
        "each answer of a player, with an agent's thought and messages",
        fixed_columns(
            **RESULT_KEY,
            turn="INTEGER",
            step="INTEGER",
            thought="TEXT",
            command="TEXT",
            observation="TEXT",
            repeated="INTEGER",
            messages="JSON",
            metrics="JSON",
        ),
        _turns,
    ),
}
