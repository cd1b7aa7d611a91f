"""Why each of the stronger studies needs what it learns: a check by exhaustion, with a witness."""

from collections.abc import Iterator
from typing import Any, Self

from ledger.format import bodies
from ledger.format.events import Draft
from ledger.rules.state import Study
from relic_engine import episodes
from relic_engine.games.interface import Game, State
from relic_engine.playing import jobs
from relic_engine.playing.arms import LearnerArm
from relic_engine.playing.context import RunContext
from relic_engine.policy import MissingStage
from relic_engine.policy.controller import SEARCH
from relic_engine.policy.fragments import BUILT_IN, witness
from relic_engine.policy.programs import programs
from relic_engine.policy.view import View, first_view, next_view
from relic_engine.studies.plan import OBSTRUCTION, Plan
from relic_engine.studies.training import frozen_learner

GAMES_CHECKED = 24
GAMES_SEARCHED = 200

Finding = tuple[bool, dict[str, Any]]


def check_obstruction(
    study: Study, plan: Plan, context: RunContext, conditions: jobs.Conditions
) -> Draft:
    training = plan.settings.training
    assert training is not None
    items = sorted(study.draws[training.partition].items)

    def games(count: int) -> Iterator[tuple[str, Game]]:
        for item in items[:count]:
            yield item, jobs.loaded_game(context.game_file(study, item), context.engine)

    if training.obstruction == "fragments":
        holds, detail = _fragments_fall_short(study, plan, context, conditions)
    elif training.obstruction == "state":
        holds, detail = _state_falls_short(games(GAMES_SEARCHED))
    else:
        holds, detail = _controller_needs_list(games(GAMES_CHECKED), conditions.horizon)
    return Draft(bodies.Fact(OBSTRUCTION, holds, detail, study=study.name))


def _fragments_fall_short(
    study: Study, plan: Plan, context: RunContext, conditions: jobs.Conditions
) -> Finding:
    """On the ranking games, the primitive beats every program, with a move that none has."""
    proposal = plan.settings.proposals[0]
    sample = study.acquisitions.get(proposal.on)
    items = sample.body.items if sample else study.draws[proposal.on].items
    ranking = study.proposals[proposal.name].tables["ranking"]
    arm = frozen_learner(study, LearnerArm("search"))
    (played,) = context.each_arm(study, items, conditions, [arm])
    detail: dict[str, Any] = {
        "games": len(items),
        "programs": sum(map(len, ranking["programs"])),
        "primitive_steps": sum(each.steps_to_win for each in played),
        "best_program_steps": min(ranking["steps_to_win"]),
    }
    for item, episode in zip(items, played, strict=True):
        game = jobs.loaded_game(context.game_file(study, item), context.engine)
        view = _start(game)
        for stage, command in zip(episode.stages, episode.commands, strict=True):
            proposed = {name: fragment(view) for name, fragment in BUILT_IN.items()}
            if stage == SEARCH and command not in proposed.values():
                history = list(view.memory.commands)
                detail |= {"item": item, "history": history, "command": command}
                detail |= {"task": view.task.sentence, "fragments": proposed}
                return detail["primitive_steps"] < detail["best_program_steps"], detail
            view = _step(game, view, command)
    return False, detail


def _state_falls_short(games: Iterator[tuple[str, Game]]) -> Finding:
    """Two histories with one registered state, from which different commands reach the target.

    One history leaves the target where it lies, and the other carries it to the next place. Every
    admissible command is then tried after each.
    """
    tried = 0
    for item, game in games:
        tried += 1
        for left, carried in _history_pairs(game):
            ends = [_play(game, left), _play(game, carried)]
            if _registered(ends[0][1]) != _registered(ends[1][1]):
                continue
            best, other = (_reaching_target(*end) for end in ends)
            if len(best) == 1 and other and best[0] not in other:
                view = ends[0][1]
                detail = {"item": item, "task": view.task.sentence, "command": best[0]}
                detail |= {"must": left, "must_not": carried, "instead": other}  # type: ignore[dict-item]
                return True, {**detail, "games": tried, "commands_tried": 2 * len(view.admissible)}
    return False, {"games": tried}


def _history_pairs(game: Game) -> Iterator[tuple[list[str], list[str]]]:
    ways = [go.text for go in _start(game).options("go to")]
    for first in ways:
        for take in _play(game, [first])[1].takeable_targets()[:1]:
            for second in ways:
                for put in _play(game, [first, take.text, second])[1].options("put")[:1]:
                    for last in [way for way in ways if way not in (first, second)][:3]:
                        yield [first, second, last], [first, take.text, second, put.text, last]


def _registered(view: View) -> object:
    """All that the controller and its fragments read."""
    memory = view.memory._replace(commands=(), observations=())
    return view.task, view.observation, view.admissible, memory


def _reaching_target(game: Game, view: View) -> list[str]:
    return [each for each in view.admissible if witness(_step(game.copy(), view, each))]


def _controller_needs_list(games: Iterator[tuple[str, Game]], horizon: int) -> Finding:
    """Plays every program, and the chain without a search, on games that list no command."""
    every, moves, items = programs(), 0, []
    for item, game in games:
        items.append(item)
        played = episodes.play_programs(_Unlisted(game), every, horizon)
        played.append(episodes.play(_Unlisted(game), MissingStage(), horizon))
        moves += sum(each.steps for each in played)
    return not moves, {
        "games": len(items),
        "programs": len(every),
        "moves": moves,
        "item": items[0],
    }


class _Unlisted:
    def __init__(self, game: Game) -> None:
        self._game = game

    def reset(self) -> State:
        return self._game.reset()._replace(admissible=())

    def step(self, command: str) -> State:
        return self._game.step(command)._replace(admissible=())

    def copy(self) -> Self:
        return type(self)(self._game.copy())


def _start(game: Game) -> View:
    return first_view(*game.reset()[:2])


def _step(game: Game, view: View, command: str) -> View:
    return next_view(view, command, *game.step(command)[:2])


def _play(game: Game, commands: list[str]) -> tuple[Game, View]:
    game = game.copy()
    view = _start(game)
    for command in commands:
        view = _step(game, view, command)
    return game, view
