"""Scores a world by how much the programs disagree in it."""

from collections.abc import Callable, Mapping, Sequence
from math import comb
from typing import NamedTuple

from relic_engine.games.interface import Game, State
from relic_engine.policy.fragments import (
    BUILT_IN,
    Fragment,
    go_unvisited_any,
    open_unvisited,
    witness,
)
from relic_engine.policy.programs import Program, ProgramSet
from relic_engine.policy.view import first_view, next_view


class Sight(NamedTuple):
    observation: str
    admissible: tuple[str, ...]


class BlindGame(NamedTuple):
    """A game that never says whether it is won."""

    reset: Callable[[], Sight]
    step: Callable[[str], Sight]


class Score(NamedTuple):
    """Each count is summed over the states of the walk. Scores compare in this order."""

    disagreeing_pairs: int
    disagreeing_states: int
    distinct_answers: int


def blindfold(game: Game) -> BlindGame:
    def sight(state: State) -> Sight:
        return Sight(state.observation, state.admissible)

    return BlindGame(lambda: sight(game.reset()), lambda command: sight(game.step(command)))


def scout(
    game: BlindGame,
    programs: Sequence[Program],
    horizon: int,
    fragments: Mapping[str, Fragment] = BUILT_IN,
) -> Score:
    """Walks by openUnvisited, else goUnvisitedAny, whatever fragments the programs use.

    Programs are asked wherever a search would have to choose: not once the witness shows, nor at
    the horizon, but also where the scout itself has nothing left. "Nothing" is an answer.
    """
    program_set = ProgramSet(programs, fragments)
    pairs = states = answers = 0
    view = first_view(*game.reset())
    for _ in range(horizon):
        if witness(view):
            break
        sizes = [
            party.bit_count()
            for party in program_set.group_by_command(program_set.everyone, view).values()
        ]
        pairs += comb(len(programs), 2) - sum(comb(size, 2) for size in sizes)
        states += len(sizes) > 1
        answers += len(sizes)
        command = open_unvisited(view) or go_unvisited_any(view)
        if command is None:
            break
        view = next_view(view, command, *game.step(command))
    return Score(pairs, states, answers)
