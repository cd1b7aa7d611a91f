"""A recorded episode as plain values, for every front end. Its text is untrusted."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from typing import Any

import msgspec

from ledger.rules.state import Study
from relic_engine.agents.transcripts import BadTurn, MetricValue, RecordedTurn, recorded_turns
from relic_engine.episodes import replay_commands, transcript
from relic_engine.games.interface import Game


@dataclass(frozen=True)
class Move:
    step: int | None
    """The command's number, from 1. A turn without a command has none."""
    command: str | None
    stage: str = ""
    observation: str | None = None
    """The game's answer, if it is on record or the game was at hand."""
    thought: str = ""
    messages: tuple[Mapping[str, str], ...] = ()
    """Each with a `role` and `content`, after the `repeated` first ones of the last exchange."""
    repeated: int = 0
    metrics: Mapping[str, MetricValue] = field(default_factory=dict)


class Transcript(msgspec.Struct, frozen=True):
    arm: str
    opening: str | None
    """The game's first observation, if it is on record or the game was at hand."""
    moves: tuple[Move, ...]
    metrics: dict[str, Any]
    failure: str
    """"error" or "timeout", if that is what ended it."""
    as_recorded: bool | None
    """Whether the game at hand says what is on record; None without a game."""

    @property
    def commands(self) -> list[str]:
        return [move.command for move in self.moves if move.command is not None]


def transcript_of(
    study: Study, partition: str, arm: str, item: str, repeat: int = 0, game: Game | None = None
) -> Transcript | None:
    """None if no episode is on record. Only agents' episodes hold the game's text themselves."""
    row = study.sheets[partition][arm].row(item, repeat)
    if row is None or not isinstance(row.get("commands"), list | tuple):
        return None
    as_recorded = None
    if game is not None:
        commands = _texts(row, "commands")
        said = [state.observation for state in transcript(game, commands)]
        same = replay_commands(game, commands, len(commands) + 1).transcript == row.get(
            "transcript"
        )
        as_recorded = same and _texts(row, "observations") in ([], said)
        row = row | {"observations": row.get("observations") or said}
    return Transcript(
        arm,
        next(iter(_texts(row, "observations")), None),
        tuple(moves_of(row)),
        {name: row[name] for name in study.declaration.metrics},
        str(row.get("failure") or ""),
        as_recorded,
    )


def moves_of(row: Mapping[str, Any]) -> Iterator[Move]:
    """A result's commands, with the turns that gave none in their places."""
    commands, stages, seen = (_texts(row, name) for name in ("commands", "stages", "observations"))
    turns = defaultdict[int, list[RecordedTurn]](list)
    # Only replay judges a stranger's turns. Here, ones that make no sense are not shown.
    with suppress(BadTurn):
        for turn in recorded_turns(row["turns"], len(commands)) if row.get("turns") else ():
            turns[turn.step].append(turn)
    for at in range(len(commands) + 1):
        move = Move(None, None)
        if at < len(commands):
            stage = stages[at] if at < len(stages) else ""
            move = Move(at + 1, commands[at], stage, seen[at + 1] if at + 1 < len(seen) else None)
        for turn in turns.get(at, ()):
            said = {n: getattr(turn, n) for n in ("thought", "messages", "repeated", "metrics")}
            if turn.acted:
                move = replace(move, **said)
            else:
                yield Move(None, None, **said)
        if move.step:
            yield move


def _texts(row: Mapping[str, Any], column: str) -> list[str]:
    found = row.get(column)
    return list(map(str, found)) if isinstance(found, list | tuple) else []
