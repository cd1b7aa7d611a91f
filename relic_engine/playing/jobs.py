"""The work on one game. A job is a plain function of plain values, so it can run anywhere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, assert_never

import msgspec

from relic_engine import episodes
from relic_engine.episodes import Episode
from relic_engine.games.engines import start_game
from relic_engine.games.gamefile import GameFile
from relic_engine.games.interface import EngineName, Game
from relic_engine.playing import arms
from relic_engine.playing.usercode import UserCode
from relic_engine.policy import Dqn, MissingStage, RandomPolicy, Searcher
from relic_engine.policy.observers.scout import Score, blindfold
from relic_engine.policy.policies import Policy
from relic_engine.policy.programs import Program, programs
from relic_engine.policy.revisions import Revisions


@dataclass(frozen=True)
class Conditions:
    """All that an episode depends on, besides its game and its policy."""

    engine: EngineName
    horizon: int
    stumble: str
    code: UserCode
    revisions: Revisions = field(default_factory=Revisions)
    models: tuple[tuple[str, bytes], ...] = ()
    """What the study has trained, by digest."""


class Grammar(msgspec.Struct, frozen=True):
    fragments: tuple[str, ...]
    length: int
    stop: str

    @property
    def programs(self) -> tuple[Program, ...]:
        return _programs(self.fragments, self.length)


Behaviours = list[tuple[Episode, list[int]]]
"""Each distinct episode on a game, with the positions of the programs that play it."""


def scout_game(conditions: Conditions, file: GameFile, grammar: Grammar) -> Score:
    fragments = _fragments(conditions, grammar.fragments)
    game = blindfold(loaded_game(file, conditions.engine))
    return conditions.revisions.scout(game, grammar.programs, conditions.horizon, fragments)


def play_grammar(conditions: Conditions, file: GameFile, grammar: Grammar) -> Behaviours:
    played = episodes.play_programs(
        loaded_game(file, conditions.engine),
        grammar.programs,
        conditions.horizon,
        _fragments(conditions, grammar.fragments),
        _parts(conditions.revisions.fragments.stops, [grammar.stop], conditions.code.stop),
        conditions.stumble,
        grammar.stop,
        conditions.revisions.controller,
    )
    behaviours: dict[int, tuple[Episode, list[int]]] = {}
    for position, episode in enumerate(played):
        behaviours.setdefault(id(episode), (episode, []))[1].append(position)
    return list(behaviours.values())


def play_arms(
    conditions: Conditions, file: GameFile, frozen: Sequence[arms.FrozenArm]
) -> list[Episode]:
    return [_play_arm(conditions, file, arm) for arm in frozen]


def _play_arm(conditions: Conditions, file: GameFile, arm: arms.FrozenArm) -> Episode:
    policy: Policy
    fragments, stops = {}, {}
    match arm:
        case arms.ProgramArm():
            policy = Searcher(arm.fragments, arm.stop)
            fragments = _fragments(conditions, arm.fragments)
            stops = _parts(conditions.revisions.fragments.stops, [arm.stop], conditions.code.stop)
        case arms.MissingStageArm():
            policy = MissingStage()
        case arms.DqnArm():
            policy = Dqn(arm.weights)
        case arms.RandomArm():
            policy = RandomPolicy(arm.seed)
        case arms.LearnerArm():
            from relic_engine.playing.learned import model_of, play_learner

            return play_learner(
                loaded_game(file, conditions.engine),
                model_of(dict(conditions.models)[arm.model or ""]),
                arm,
                conditions.horizon,
                conditions.stumble,
                conditions.revisions.controller,
            )
        case arms.AttemptedArm():
            raise AssertionError("such an arm plays by recorded attempts")
        case _:
            assert_never(arm)
    game = loaded_game(file, conditions.engine)
    return episodes.play(
        game,
        policy,
        conditions.horizon,
        fragments,
        stops,
        conditions.stumble,
        conditions.revisions.controller,
    )


def _fragments(conditions: Conditions, names: Sequence[str]) -> dict[str, Any]:
    return _parts(conditions.revisions.fragments.fragments, names, conditions.code.fragment)


def _parts(built_in: Any, names: Sequence[str], own: Callable[[str], Any]) -> dict[str, Any]:
    return {name: built_in.get(name) or own(name) for name in names}


def loaded_game(file: GameFile, engine: EngineName) -> Game:
    return _LOADED[engine](file, engine).copy()


# Loading a game costs more than an episode, and a rehearsal comes back to hundreds of them. A fast
# game takes 0.2 MB; a reference game keeps every state that it has seen.
_LOADED = {"fast": lru_cache(700)(start_game), "alfworld": lru_cache(32)(start_game)}
_programs = lru_cache(maxsize=8)(programs)
