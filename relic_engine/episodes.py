"""Plays policies on games. Only this module sees both, and it hands a policy nothing but views."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from hashlib import sha256
from typing import Self

import msgspec
import orjson

from ledger.errors import BadInput
from relic_engine.games.interface import Game, State
from relic_engine.policy.controller import SEARCH, Controller
from relic_engine.policy.fragments import BUILT_IN, STOPS, Fragment, Stop
from relic_engine.policy.named import as_command, named
from relic_engine.policy.policies import MissingStage, Policy, Searcher
from relic_engine.policy.programs import Program, ProgramSet, members, propose
from relic_engine.policy.stumbling import DEFAULT_STUMBLE, STUMBLES
from relic_engine.policy.view import View, first_view, next_view

UNSTAGED = "Unstaged"
"""The stage recorded for a policy that has none: it keeps no contract and violates nothing."""


class Episode(msgspec.Struct, frozen=True):
    success: bool
    contract: bool
    """The constructed stage ran, and ended on its witness each time."""
    violations: int
    """Steps that AcquireTarget took with no target to take."""
    invalid: int
    """Commands that were not admissible."""
    search_steps: int
    """Steps inside the constructed stage."""
    steps: int
    steps_to_win: int
    """The steps of a won game, and the horizon for a lost one."""
    commands: tuple[str, ...]
    stages: tuple[str, ...]
    """The stage that gave each command."""
    transcript: str
    """SHA-256, in hex, of a JSON line `[observation, admissible, won]` for each state."""
    predicted: tuple[tuple[int, list[str], list[str]], ...] = ()
    """For a learner, before each command: how many commands it rightly expected to be admissible,
    those that it expected wrongly, and those that it missed."""


def play(
    game: Game,
    policy: Policy,
    horizon: int,
    fragments: Mapping[str, Fragment] = BUILT_IN,
    stops: Mapping[str, Stop] = STOPS,
    stumble: str = DEFAULT_STUMBLE,
    controller: type[Controller] = Controller,
) -> Episode:
    """Resets the game and plays until it is won, the policy ends, or `horizon` steps are taken."""
    if isinstance(policy, Searcher):
        chosen = {name: named(fragments, name, "fragment") for name in policy.program}
        stop = named(stops, policy.stop, "stop predicate")
        run = _StagedRun(game, horizon, stop, stumble, controller)
        while run.reach_choice():
            run.search(propose(policy.program, chosen, run.view))
        return run.episode()
    if isinstance(policy, MissingStage):
        run = _StagedRun(game, horizon, None, stumble, controller)
        run.reach_choice()
        return run.episode()
    return _play_unstaged(game, policy.act, horizon)


def play_programs(
    game: Game,
    programs: Sequence[Program],
    horizon: int,
    fragments: Mapping[str, Fragment] = BUILT_IN,
    stops: Mapping[str, Stop] = STOPS,
    stumble: str = DEFAULT_STUMBLE,
    stop: str = "witness",
    controller: type[Controller] = Controller,
) -> list[Episode]:
    """Returns `play`'s episode for each program, sharing steps until programs disagree.

    Programs share one game until they disagree. Those that never do share one `Episode`.
    """
    program_set = ProgramSet(programs, fragments)
    episodes: dict[int, Episode] = {}
    first = _StagedRun(game, horizon, named(stops, stop, "stop predicate"), stumble, controller)
    pending = [(first, program_set.everyone)] if programs else []
    while pending:
        run, group = pending.pop()
        while run.reach_choice():
            parties = program_set.group_by_command(group, run.view)
            command, group = parties.popitem()
            for other_command, party in parties.items():
                branch = run.fork()
                branch.search(other_command)
                pending.append((branch, party))
            run.search(command)
        episodes.update(dict.fromkeys(members(group), run.episode()))
    return [episodes[position] for position in range(len(programs))]


def replay_commands(game: Game, commands: Sequence[str], horizon: int) -> Episode:
    """The episode of an agent that gave these commands. Any after the win are left unplayed."""
    remaining = iter(commands)
    return _play_unstaged(game, lambda view: next(remaining, None), horizon)


def transcript(game: Game, commands: Iterable[str]) -> list[State]:
    """The first state, and the one after each command."""
    return [game.reset(), *map(game.step, commands)]


def _play_unstaged(game: Game, act: Callable[[View], str | None], horizon: int) -> Episode:
    run = GameRun(game, horizon)
    while not run.over and (command := as_command(act(run.view), "The agent")) is not None:
        run.step(UNSTAGED, command)
    return run.record()


class GameRun:
    """A game in progress, and its record so far."""

    def __init__(self, game: Game, horizon: int) -> None:
        if horizon < 1:
            raise BadInput(f"The horizon must be at least 1 step, not {horizon}.")
        self.game = game
        self.horizon = horizon
        self.stages: tuple[str, ...] = ()
        self.invalid = 0
        self.digest = sha256()
        state = game.reset()
        self.view = first_view(state.observation, state.admissible)
        self._note(state)

    def step(self, stage: str, command: str) -> None:
        self.invalid += command not in self.view.admissible
        self.stages += (stage,)
        state = self.game.step(command)
        self.view = next_view(self.view, command, state.observation, state.admissible)
        self._note(state)

    @property
    def observations(self) -> tuple[str, ...]:
        return (*self.view.memory.observations, self.view.observation)

    def record(self, contract: bool = False, violations: int = 0) -> Episode:
        return Episode(
            success=self.won,
            contract=contract,
            violations=violations,
            invalid=self.invalid,
            search_steps=self.stages.count(SEARCH),
            steps=len(self.stages),
            steps_to_win=len(self.stages) if self.won else self.horizon,
            commands=self.view.memory.commands,
            stages=self.stages,
            transcript=self.digest.hexdigest(),
        )

    def _note(self, state: State) -> None:
        self.digest.update(orjson.dumps(tuple(state), option=orjson.OPT_APPEND_NEWLINE))
        self.won = state.won
        self.over = state.won or len(self.stages) >= self.horizon


class _StagedRun(GameRun):
    """A run that the controller drives, except for the choices inside the search stage."""

    def __init__(
        self,
        game: Game,
        horizon: int,
        stop: Stop | None,
        stumble: str,
        controller: type[Controller],
    ) -> None:
        rule = named(STUMBLES, stumble, "stumbling rule")
        super().__init__(game, horizon)
        self.controller = controller.start(self.view.task, stop, rule)

    def reach_choice(self) -> bool:
        """Plays on until a program has to choose (True) or the episode ends (False)."""
        while not self.over and (move := self.controller.move(self.view)):
            if move.command is None:
                return True
            self.step(move.stage, move.command)
        self.controller.end_search(self.view)
        return False

    def search(self, command: str | None) -> None:
        if command is None:
            self.controller.end_search(self.view)
        else:
            self.step(SEARCH, command)

    def fork(self) -> Self:
        branch = copy(self)
        branch.game = self.game.copy()
        branch.digest = self.digest.copy()
        branch.controller = self.controller.copy()
        return branch

    def episode(self) -> Episode:
        return self.record(self.controller.contract, self.controller.violations)
