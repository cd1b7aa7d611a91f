"""The work on one game. A job is a plain function of plain values, so it can run anywhere."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, assert_never

from ledger.errors import BadInput
from ledger.toml import with_floats
from relic_engine import episodes
from relic_engine.episodes import Episode
from relic_engine.games.engines import start_game
from relic_engine.games.gamefile import GameFile
from relic_engine.games.interface import EngineName, Game
from relic_engine.playing import arms
from relic_engine.playing.usercode import UserCode, UserCodeFailed
from relic_engine.policy import BUILT_IN, STOPS, Agent, Dqn, MissingStage, RandomPolicy, Searcher
from relic_engine.policy.observers.scout import Score, blindfold, scout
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
    fragments = _parts(BUILT_IN, grammar.fragments, conditions.code.fragment)
    game = blindfold(_game(file, conditions.engine))
    return scout(game, grammar.programs, conditions.horizon, fragments)


def play_grammar(conditions: Conditions, file: GameFile, grammar: Grammar) -> Behaviours:
    played = episodes.play_programs(
        _game(file, conditions.engine),
        grammar.programs,
        conditions.horizon,
        _parts(BUILT_IN, grammar.fragments, conditions.code.fragment),
        _parts(STOPS, [grammar.stop], conditions.code.stop),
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


def attempt(conditions: Conditions, file: GameFile, arm: arms.AttemptedArm) -> tuple[Episode, str]:
    """An episode, and "error" or "timeout" if that is what ended it."""
    if isinstance(arm, arms.AgentArm):
        return _agents_attempt(conditions, file, arm)
    from relic_engine.games.reference import privileged_commands
    from relic_engine.games.reference_pool import ReferenceFailed

    kind: Any = arm.__struct_config__.tag
    commands, failure = [], ""
    try:
        commands = privileged_commands(file, kind, conditions.horizon, arm.timeout_seconds)
    except ReferenceFailed as error:
        _require_scorable(arm, str(error))
        failure = "timeout" if error.out_of_time else "error"
    return play_recorded(conditions, file, commands), failure


def _agents_attempt(
    conditions: Conditions, file: GameFile, arm: arms.AgentArm
) -> tuple[Episode, str]:
    act = conditions.code.fragment(arm.function, with_floats(arm.asserted))
    game = _game(file, conditions.engine)
    deadline = None if arm.timeout_seconds is None else time.monotonic() + arm.timeout_seconds
    failure = ""

    def guarded(view: View) -> str | None:
        nonlocal failure
        try:
            return _before(deadline, lambda: act(view))
        except TimeoutError:
            failure, cause = "timeout", f"{arm.function} took more than {arm.timeout_seconds} s"
        except UserCodeFailed as error:
            failure, cause = "error", str(error)
        _require_scorable(arm, f"{cause} (on {file.label}).")
        return None

    return episodes.play(game, Agent(guarded), conditions.horizon), failure


def _require_scorable(arm: arms.AttemptedArm, cause: str) -> None:
    if arm.on_error is None:
        raise BadInput(
            f"{cause} The arm declares no on_error, so the attempt stays unfinished. Run the study"
            " again to go on or, since frozen code cannot change, abandon it for a successor."
        )
    # The cause is not recorded, since an error's text may hold a key or a path.
    logging.getLogger(__name__).warning("Scored as on_error declares: %r", cause)


def play_recorded(conditions: Conditions, file: GameFile, commands: Sequence[str]) -> Episode:
    return episodes.replay_commands(_game(file, conditions.engine), commands[: conditions.horizon])


def _play_arm(conditions: Conditions, file: GameFile, arm: arms.FrozenArm) -> Episode:
    policy: Policy
    fragments, stops = {}, {}
    match arm:
        case arms.ProgramArm():
            policy = Searcher(arm.fragments, arm.stop)
            fragments = _parts(BUILT_IN, arm.fragments, conditions.code.fragment)
            stops = _parts(STOPS, [arm.stop], conditions.code.stop)
        case arms.MissingStageArm():
            policy = MissingStage()
        case arms.DqnArm():
            policy = Dqn()
        case arms.RandomArm():
            policy = RandomPolicy(arm.seed)
        case arms.AttemptedArm():
            raise AssertionError("such an arm plays by recorded attempts")
        case _:
            assert_never(arm)
    game = _game(file, conditions.engine)
    return episodes.play(game, policy, conditions.horizon, fragments, stops, conditions.stumble)


def _parts(built_in: Any, names: Sequence[str], own: Callable[[str], Any]) -> dict[str, Any]:
    return {name: built_in.get(name) or own(name) for name in names}


def _before(deadline: float | None, call: Callable[[], str | None]) -> str | None:
    if deadline is None:
        return call()
    if time.monotonic() >= deadline:
        raise TimeoutError
    answer: Future[str | None] = Future()

    def work() -> None:
        try:
            answer.set_result(call())
        except BaseException as error:
            answer.set_exception(error)

    # A thread cannot be stopped, so a late one is left behind, and must not hold up the exit.
    threading.Thread(target=work, daemon=True).start()
    return answer.result(max(0.0, deadline - time.monotonic()))


def _game(file: GameFile, engine: EngineName) -> Game:
    return _LOADED[engine](file, engine).copy()


# Loading a game costs more than an episode, and a rehearsal comes back to hundreds of them. A fast
# game takes 0.2 MB; a reference game keeps every state that it has seen.
_LOADED = {"fast": lru_cache(700)(start_game), "alfworld": lru_cache(32)(start_game)}
_programs = lru_cache(maxsize=8)(programs)
