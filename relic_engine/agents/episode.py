"""An agent's episode in progress, and what is recorded of it."""

import threading
import time
from collections.abc import Mapping, Sequence

import msgspec

from ledger.format.declaration import MetricType
from relic_engine.agents.interface import AFTER_THOUGHT, THINK, AgentView, Turn
from relic_engine.agents.transcripts import BadTurn, RecordedTurn, TranscriptRecorder
from relic_engine.episodes import UNSTAGED, Episode, GameRun
from relic_engine.games.gamefile import GameFile
from relic_engine.playing.arms import AgentArm
from relic_engine.playing.jobs import Conditions, loaded_game
from relic_engine.playing.usercode import MAX_COMMAND_CHARACTERS

TURNS_PER_STEP = 3
"""An arm's `max_turns` is by default this many times the horizon."""

# Copies of a game share caches that fill as they are played.
_ENGINE = threading.Lock()


class Played(msgspec.Struct, frozen=True):
    episode: Episode
    observations: Sequence[str]
    """The game's opening, and its answer to each command."""
    turns: Sequence[RecordedTurn] = ()
    failure: str = ""
    """"error" or "timeout", if that is what ended it."""
    cause: str = ""
    """Shown and never recorded, since an error's text may hold a key or a path."""
    when: float = 0
    """The time of the failure, or else of the agent's last call. Never recorded."""


def replayed(file: GameFile, conditions: Conditions, commands: Sequence[str]) -> Played:
    """The episode of an agent that gave these commands. Any after its end are left unplayed."""
    with _ENGINE:
        run = GameRun(loaded_game(file, conditions.engine), conditions.horizon)
        for command in commands:
            if not run.over:
                run.step(UNSTAGED, command)
    return Played(run.record(), run.observations)


class AgentEpisode:
    def __init__(
        self,
        file: GameFile,
        conditions: Conditions,
        arm: AgentArm,
        metrics: Mapping[str, MetricType],
        format: int,
    ) -> None:
        with _ENGINE:
            self._run = GameRun(loaded_game(file, conditions.engine), conditions.horizon)
        self._withheld, self._format = arm.withhold, format
        self._max_turns = arm.max_turns or TURNS_PER_STEP * conditions.horizon
        self._transcript = TranscriptRecorder(metrics)
        self._observation = self._run.view.observation
        self._history: list[tuple[str, str]] = []
        self._turns: list[Turn] = []
        self._ended, self._last_asked = False, 0.0
        # After a timeout, the late answer may arrive while the episode is being recorded.
        self._changing = threading.Lock()

    @property
    def over(self) -> bool:
        return self._ended or self._run.over or len(self._turns) >= self._max_turns

    def view(self) -> AgentView:
        self._last_asked = time.time()
        seen = self._observation, self._withheld, self._history, self._turns
        return AgentView.of(self._run.view, *seen)

    def take(self, answer: object) -> None:
        turn = self._turn_of(answer)
        with self._changing:
            if self._ended:
                return
            self._transcript.add(len(self._run.stages), turn)
            self._turns.append(turn)
            if turn.command is not None:
                self._history.append((self._observation, turn.command))
                self._step(turn.command)
            elif turn.thought:
                said = answer if isinstance(answer, str) else f"{THINK} {turn.thought}"
                self._history.append((self._observation, said))
                self._observation = AFTER_THOUGHT
            else:
                self._ended = True

    def end(self, failure: str = "", cause: str = "") -> Played:
        with self._changing:
            self._ended = True
        run, transcript = self._run, self._transcript
        cause = transcript.redact(cause)
        when = time.time() if failure else self._last_asked
        return Played(run.record(), run.observations, transcript.turns, failure, cause, when)

    def _step(self, command: str) -> None:
        if command not in self._run.view.admissible:
            command = self._transcript.command(command)
        with _ENGINE:
            self._run.step(UNSTAGED, command)
        self._observation = self._run.view.observation

    def _turn_of(self, answer: object) -> Turn:
        if self._format == 1:
            # Such a study registered rules under which any text is a command.
            if not isinstance(answer, str | None):
                raise BadTurn("in a study of format 1, it must be a command's text, or None")
            return Turn(answer and answer[:MAX_COMMAND_CHARACTERS])
        turn = Turn(answer) if isinstance(answer, str | None) else answer
        if not isinstance(turn, Turn):
            raise BadTurn(f"it is of type {type(answer).__name__}, and not text, a Turn or None")
        if not (isinstance(turn.command, str | None) and isinstance(turn.thought, str)):
            raise BadTurn("a turn's command and thought must be text")
        if not (isinstance(turn.messages, list | tuple) and isinstance(turn.metrics, Mapping)):
            raise BadTurn("a turn's messages must be a list, and its metrics a dictionary")
        if turn.command and (said := turn.command.lstrip())[: len(THINK)].lower() == THINK:
            thought = "\n".join(filter(None, [turn.thought, said[len(THINK) :].strip()]))
            return Turn(None, thought or THINK, turn.messages, turn.metrics)
        return turn
