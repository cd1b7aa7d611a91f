"""The work on one game. A job is a plain function of plain values, so it can run anywhere."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, assert_never

from relic_engine import episodes
from relic_engine.episodes import Episode
from relic_engine.games.engines import start_game
from relic_engine.games.gamefile import GameFile
from relic_engine.games.interface import EngineName, Game
from relic_engine.observers.scout import Score, blindfold, scout
from relic_engine.playing import arms
from relic_engine.playing.usercode import UserCode, UserCodeFailed
from relic_engine.policy import BUILT_IN, STOPS, Agent, Dqn, MissingStage, RandomPolicy, Searcher
from relic_engine.policy.named import as_command
from relic_engine.policy.policies import Policy
from relic_engine.policy.programs import Program, programs
from relic_engine.policy.view import View


@dataclass(frozen=True)
class Conditions:
    """All that an episode depends on, besides its game and its policy."""

    engine: EngineName
    horizon: int
    stumble: str
    code: UserCode


@dataclass(frozen=True)
class Grammar:
    fragments: tuple[str, ...]
    length: int
    stop: str

    @property
    def programs(self) -> tuple[Program, ...]:
        return _programs(self.fragments, self.length)


Behaviours = list[tuple[Episode, list[int]]]
"""Each distinct episode on a game, with the positions of the programs that play it."""


def scout_game(conditions: Conditions, file: GameFile, grammar: Grammar) -> Score:
    fragments = _parts(BUILT_IN, grammar.fragments, conditions.code)
    game = blindfold(_game(file, conditions.engine))
    return scout(game, grammar.programs, conditions.horizon, fragments)


def play_grammar(conditions: Conditions, file: GameFile, grammar: Grammar) -> Behaviours:
    played = episodes.play_programs(
        _game(file, conditions.engine),
        grammar.programs,
        conditions.horizon,
        _parts(BUILT_IN, grammar.fragments, conditions.code),
        _parts(STOPS, [grammar.stop], conditions.code),
        conditions.stumble,
        grammar.stop,
    )
    behaviours: dict[int, tuple[Episode, list[int]]] = {}
    for position, episode in enumerate(played):
        behaviours.setdefault(id(episode), (episode, []))[1].append(position)
    return list(behaviours.values())


def play_arms(
    conditions: Conditions, file: GameFile, frozen: Sequence[arms.FrozenArm]
) -> list[Episode]:
    return [_play_arm(conditions, file, arm) for arm in frozen]


def attempt(conditions: Conditions, file: GameFile, arm: arms.AgentArm) -> tuple[Episode, str]:
    """An agent's episode, and "error" or "timeout" if that is what ended it."""
    act = conditions.code.function(arm.function)
    deadline = None if arm.timeout_seconds is None else time.monotonic() + arm.timeout_seconds
    failure = ""

    def guarded(view: View) -> str | None:
        nonlocal failure
        try:
            return as_command(_before(deadline, lambda: act(view, **arm.asserted)), arm.function)
        except TimeoutError:
            failure = "timeout"
            if arm.on_error is None:
                raise UserCodeFailed(
                    f"{arm.function} took more than {arm.timeout_seconds} s on {file.label}."
                ) from None
        except UserCodeFailed:
            failure = "error"
            if arm.on_error is None:
                raise
        return None

    episode = episodes.play(_game(file, conditions.engine), Agent(guarded), conditions.horizon)
    return episode, failure


def play_recorded(conditions: Conditions, file: GameFile, commands: Sequence[str]) -> Episode:
    return episodes.replay_commands(_game(file, conditions.engine), commands[: conditions.horizon])


def _play_arm(conditions: Conditions, file: GameFile, arm: arms.FrozenArm) -> Episode:
    policy: Policy
    fragments, stops = {}, {}
    match arm:
        case arms.ProgramArm():
            policy = Searcher(arm.fragments, arm.stop)
            fragments = _parts(BUILT_IN, arm.fragments, conditions.code)
            stops = _parts(STOPS, [arm.stop], conditions.code)
        case arms.MissingStageArm():
            policy = MissingStage()
        case arms.DqnArm():
            policy = Dqn()
        case arms.RandomArm():
            policy = RandomPolicy(arm.seed)
        case arms.ExpertArm() | arms.PlannerArm():
            from relic_engine.games.reference import privileged_commands

            kind: Any = arm.__struct_config__.tag
            commands = privileged_commands(file, kind, conditions.horizon)
            return play_recorded(conditions, file, commands)
        case arms.AgentArm():
            raise AssertionError("an agent plays by recorded attempts")
        case _:
            assert_never(arm)
    game = _game(file, conditions.engine)
    return episodes.play(game, policy, conditions.horizon, fragments, stops, conditions.stumble)


def _parts(built_in: Any, names: Sequence[str], code: UserCode) -> dict[str, Any]:
    return {name: built_in.get(name) or code.function(name) for name in names}


def _before(deadline: float | None, call: Callable[[], object]) -> object:
    if deadline is None:
        return call()
    answer: Future[object] = Future()

    def work() -> None:
        try:
            answer.set_result(call())
        except BaseException as error:
            answer.set_exception(error)

    # A thread cannot be stopped, so a late one is left behind, and must not hold up the exit.
    threading.Thread(target=work, daemon=True).start()
    return answer.result(max(0.0, deadline - time.monotonic()))


def _game(file: GameFile, engine: EngineName) -> Game:
    return _loaded(file, engine).copy()


@lru_cache(maxsize=32)
def _loaded(file: GameFile, engine: EngineName) -> Game:
    """A pool is scouted and then played, and loading a game costs more than an episode."""
    return start_game(file, engine)


_programs = lru_cache(maxsize=8)(programs)
