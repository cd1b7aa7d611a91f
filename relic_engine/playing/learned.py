"""A trained model as an arm: alone, or as the search stage of the registered controller."""

from collections import defaultdict
from collections.abc import Iterable
from copy import replace
from functools import lru_cache

from relic_engine import episodes
from relic_engine.episodes import UNSTAGED, Episode, GameRun
from relic_engine.games.generated.chance import Chance
from relic_engine.games.interface import Game
from relic_engine.learner.belief import Belief, Trust
from relic_engine.learner.model import Model
from relic_engine.learner.player import Player, search
from relic_engine.learner.text import Command, command_events, parse_command, things_in, type_of
from relic_engine.playing.arms import LearnerArm
from relic_engine.policy.controller import Controller
from relic_engine.policy.fragments import STOPS, Fragment, open_unvisited
from relic_engine.policy.policies import Searcher
from relic_engine.policy.view import View

MAX_REPEATS = 3
MAX_RECORDED = 50

model_of = lru_cache(maxsize=16)(Model.from_bytes)


def play_learner(
    game: Game,
    model: Model,
    arm: LearnerArm,
    horizon: int,
    stumble: str,
    controller: type[Controller],
) -> Episode:
    if arm.plays in ("game", "game_with_list"):
        return _play_alone(game, model, horizon, arm)
    fragments: dict[str, Fragment] = {
        **({"byState": _SearchByState(model)} if arm.plays == "search_with_state" else {}),
        "openUnvisited": open_unvisited,
        "goLikeliest": lambda view: go_likeliest(model, view),
    }
    stop = STOPS[arm.stop] if arm.stop else lambda view: contract_met(model, view)
    searcher = Searcher(tuple(fragments), "stop")
    return episodes.play(game, searcher, horizon, fragments, {"stop": stop}, stumble, controller)


def _play_alone(game: Game, model: Model, horizon: int, arm: LearnerArm) -> Episode:
    run = GameRun(game, horizon)
    player, predicted = model.start(run.view.observation), []
    while not run.over:
        if arm.plays == "game_with_list":
            player.belief.told = frozenset(map(parse_command, run.view.admissible))
        if (command := player.act()) is None:
            break
        if arm.plays == "game" and not arm.control:
            right, wrong, missed = compare_commands(player, run.view.admissible)
            predicted.append((len(right), wrong[:MAX_RECORDED], missed[:MAX_RECORDED]))
        run.step(UNSTAGED, command)
        player.observe(command, run.view.observation)
    return replace(run.record(), predicted=tuple(predicted))


def compare_commands(player: Player, admissible: Iterable[str]) -> list[list[str]]:
    """The commands predicted rightly, wrongly and not at all, among things that the text named."""
    named = player.belief.named_at
    true = {each for each in admissible if all(x in named for x in things_in(each))}
    expected = set(player.admissible())
    return [sorted(each) for each in (true & expected, expected - true, true - expected)]


def prediction_f1(model: Model, games: Iterable[Game], steps: int = 40) -> dict[str, float]:
    """By template, the F1 of the predicted commands along one random walk in each game.

    The walk draws a template and then a command, so that it also reaches the rare ones.
    """
    chance, counts = Chance("walks"), defaultdict[str, list[int]](lambda: [0, 0, 0])
    for game in games:
        state = game.reset()
        player = model.start(state.observation)
        for _ in range(steps):
            right, wrong, missed = compare_commands(player, state.admissible)
            true = defaultdict[str, list[str]](list)
            for kind, commands in enumerate((right, wrong, missed)):
                for command in commands:
                    template = parse_command(command).template
                    counts[template][kind] += 1
                    true[template] += [command] * (commands is not wrong)
            command = chance.pick(chance.pick([each for each in true.values() if each]))
            state = game.step(command)
            player.observe(command, state.observation)
    return {t: 2 * hits / (2 * hits + sum(errors)) for t, (hits, *errors) in sorted(counts.items())}


def go_likeliest(model: Model, view: View) -> str | None:
    """The learned primitive: the unvisited place with the best odds of the target per step."""

    def odds(command: Command) -> int:
        source = model.sources.get(command.template, {}).get(command.types[0])
        return source.odds.get(view.task.target, source.other) if source else 0

    def odds_per_two_steps(text: str) -> int:
        going = parse_command(text)
        in_all = sum(odds(Command(template, going.things)) for template in model.sources)
        return max(2 * odds(going), in_all)

    ways = (go.text for go in view.options("go to") if go.receptacle not in view.memory.visited)
    return max(ways, key=odds_per_two_steps, default=None)


def contract_met(model: Model, view: View) -> bool:
    """The learned contract: the command that followed a search in wins is admissible."""
    return any(
        kind == model.contract and type_of(x) == view.task.target and x not in view.memory.delivered
        for text in view.admissible
        if view.task.target in text
        for kind, (x, *_) in command_events(parse_command(text))
    )


class _SearchByState:
    """A primitive that reads the learned variables, for one episode.

    It returns to a target that it has seen, and may pass a shut door and come back to it.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._belief: Belief | None = None
        self._seen = 0

    def __call__(self, view: View) -> str | None:
        belief = self._catch_up(view)
        plan = self._return(belief, view) or search(belief, [view.task.target], Trust.EXPECTED)
        for command in reversed(plan or ()):
            if (
                command.template in self._model.sources
                and command.text in view.admissible
                and belief.worked[command] < MAX_REPEATS
            ):
                return command.text
        return None

    def _catch_up(self, view: View) -> Belief:
        first, *replies = *view.memory.observations, view.observation
        belief = self._belief = self._belief or Belief(self._model, first)
        for command, reply in list(zip(view.memory.commands, replies, strict=True))[self._seen :]:
            belief.observe(parse_command(command), reply)
        self._seen = len(replies)
        # The list shows what stands at the same spot, so there is no need to go there.
        for place in sorted(view.memory.here):
            belief.worked[parse_command(f"go to {place}")] |= 1
        return belief

    def _return(self, belief: Belief, view: View) -> list[Command] | None:
        targets = belief.by_type.get(view.task.target, ())
        for target in (x for x in targets if x not in view.memory.delivered):
            for place in belief.linked([target]):
                for template in self._model.rules:
                    for things in ((target, place), (place, target)):
                        command = Command(template, things)
                        if template.count("{}") == 2 and self._ends_search(command, target):
                            return belief.plan_command(command)
        return None

    def _ends_search(self, command: Command, target: str) -> bool:
        return (self._model.contract, (target,)) in command_events(command)
