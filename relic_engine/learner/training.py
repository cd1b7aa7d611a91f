"""The training loop: try the task, explore, and refit the model as experience grows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol

from ledger.errors import BadInput
from relic_engine.games.generated.chance import Chance
from relic_engine.learner.belief import Belief, Trust
from relic_engine.learner.experience import Experience
from relic_engine.learner.exploring import Explorer
from relic_engine.learner.goals import guesses, learn_contract, learn_goal
from relic_engine.learner.knowledge import MAX_TEMPLATES, Goal, Progress, Rule
from relic_engine.learner.model import Model
from relic_engine.learner.player import Pursuit
from relic_engine.learner.preconditions import find_witness, learn_preconditions
from relic_engine.learner.state import MAX_SLOTS, Variable, variables_of
from relic_engine.learner.tables import Episode, Step
from relic_engine.learner.text import SLOT, Command, Things, command_kinds, without_echo
from relic_engine.learner.type_statistics import Findings, learn_rule

MAX_BUDGET = 1_000_000
EPISODE_STEPS = 60
NONSENSE = ("qzx", "vvk jjq", "xq zzv qj")
FIRST_FIT = 150
GUESSES = 12
"""How many guessed goals one episode may try."""


class Reply(Protocol):
    @property
    def observation(self) -> str: ...

    @property
    def won(self) -> bool: ...


class TextGame(Protocol):
    def reset(self) -> Reply: ...

    def step(self, command: str) -> Reply: ...


def learn(
    games: Iterable[TextGame], templates: Iterable[str], budget: int = 100_000, seed: int = 0
) -> Model:
    """Learns to play from at most `budget` steps in the games, refused ones included.

    A template is a command with {} for each thing. A sequence of games is read only where it is
    played, so it may load them on demand.
    """
    return Training(games, templates, budget, seed).run()


class Training:
    def __init__(
        self, games: Iterable[TextGame], templates: Iterable[str], budget: int, seed: int
    ) -> None:
        self._games = games if isinstance(games, Sequence) else list(games)
        names = _checked_templates(templates)
        if not self._games:
            raise BadInput("The learner needs at least one game.")
        if not isinstance(budget, int) or not 0 <= budget <= MAX_BUDGET:
            raise BadInput(f"The budget is a whole number of steps from 0 to {MAX_BUDGET:,}.")
        self._budget = budget
        self._chance = Chance(f"learner {seed}")
        self._explorer = Explorer(self._chance)
        self._findings = Findings()
        self._guessed: Counter[tuple[str, Goal]] = Counter()
        self._streaks: Counter[str] = Counter()
        self._first_attempts: list[bool] = []
        self.experience = Experience(names)
        self.model = Model([], {template: Rule() for template in names})

    def run(self) -> Model:
        model = self.model
        self._learn_refusals()
        fit_at, order = FIRST_FIT, self._shuffled()
        while model.steps < self._budget:
            number, game = self._choose_game(order)
            self._attempt_task(number, game)
            self._play(number, game, self._explorer.commands)
            tables = self.experience.attempts
            discovered = any(tables[t].worked and not r.clauses for t, r in model.rules.items())
            if model.steps < self._budget and (model.steps >= fit_at or discovered):
                self._fit()
                if model.steps >= fit_at:
                    fit_at = model.steps * (5 if model.steps < 10_000 else 6) // 4
                    self._record_progress()
        self._fit()
        self._record_progress()
        found = {template: rule.clauses for template, rule in model.rules.items()}
        witnesses = (find_witness(each, self.experience, found) for each in model.variables())
        model.witnesses = [each for each in witnesses if each]
        model.contract = learn_contract(self.experience)
        model.unsolved = sorted(set(self.experience.outcomes) - set(model.goals))
        # Reading it back checks the limits, and orders it as a loaded copy is ordered.
        return Model.from_bytes(model.to_bytes())

    def _learn_refusals(self) -> None:
        game = self._games[0]
        game.reset()
        sent = NONSENSE[: self._budget]
        self.model.refusals = sorted({without_echo(game.step(x).observation, x) for x in sent})
        self.model.steps += len(sent)

    def _shuffled(self) -> Iterator[int]:
        while True:
            left = list(range(len(self._games)))
            while left:
                yield left.pop(self._chance.pick(range(len(left))))

    def _choose_game(self, order: Iterator[int]) -> tuple[int, TextGame]:
        """The next game, or at times the next whose form of task is not yet won reliably."""
        mastered = all(self._streaks[form] >= 3 for form in self.experience.outcomes)
        for number in islice(order, 1 if mastered else self._chance.pick((1, 1, 12))):
            game = self._games[number]
            if self._streaks[self.experience.task(game.reset().observation)[0]] < 3:
                break
        return number, game

    def _attempt_task(self, number: int, game: TextGame) -> None:
        form, types = self.experience.task(game.reset().observation)
        goal = self.model.goals.get(form)
        won = bool(goal) and self._play(number, game, lambda b: _pursue(b, goal, types), True)
        self._first_attempts.append(won)
        self._streaks[form] = self._streaks[form] + 1 if won else 0
        if not won and self.model.sources and 0 < len(types) <= MAX_SLOTS:
            self._play(number, game, lambda belief: self._guess(belief, form, types), True)

    def _guess(self, belief: Belief, form: str, types: Things) -> Iterator[Command]:
        """Pursues the least refuted goals, one after another."""
        refuted = guesses(self.experience, form, types, self.model)
        known = [set(goal.clause) for goal in self.model.goals.values()]
        ranked = sorted(
            refuted,
            key=lambda goal: (
                min(refuted[goal], 2) + self._guessed[form, goal],
                not any(clause <= set(goal.clause) for clause in known),
                self._chance.pick(range(1000)),
            ),
        )
        for goal in ranked[:GUESSES]:
            if belief.clock > EPISODE_STEPS // 3:
                return
            self._guessed[form, goal] += 1
            yield from iter(Pursuit(belief, goal, types, Trust.DEMANDED).next_command, None)

    def _play(
        self,
        number: int,
        game: TextGame,
        policy: Callable[[Belief], Iterator[Command]],
        for_task: bool = False,
    ) -> bool:
        """Plays and records one episode, and returns whether it was won."""
        model, intro = self.model, game.reset().observation
        belief = Belief(model, intro, self._goal_variables() if for_task else ())
        steps: list[Step] = []
        for command in islice(policy(belief), min(EPISODE_STEPS, self._budget - model.steps)):
            reply = game.step(command.text)
            steps.append(Step(command, belief.observe(command, reply.observation), reply.won))
            if reply.won:
                break
        model.steps += len(steps)
        won = bool(steps) and steps[-1].won
        form, _ = self.experience.task(intro)
        surprising = (for_task and not won) or (won and not self._streaks[form])
        episode = Episode(number, intro, steps)
        self.experience.add(episode, surprising)
        self._findings.add(episode)
        if surprising:
            self._fit_goal(self.experience.task(intro)[0])
        return won

    def _goal_variables(self) -> list[Variable]:
        kinds = (pair for template in self.model.rules for pair in command_kinds(template))
        deeds = [Variable((kind,)) for kind, slots in kinds if len(slots) == 1]
        return deeds + variables_of(goal.clause for goal in self.model.goals.values())

    def _fit(self) -> None:
        model, experience = self.model, self.experience
        # Only tracked variables can be quantified, so new ones need a second pass.
        for _ in range(2):
            found = learn_preconditions(experience)
            model.rules = {t: learn_rule(experience.attempts[t], found[t]) for t in found}
            stable = set(model.variables()) <= set(experience.variables)
            experience.track(model.variables())
            if stable:
                break
        self._findings.add_first_replies(model.rules)
        model.sources = self._findings.sources(model.rules.values())
        model.goals = {}
        for form in experience.outcomes:
            self._fit_goal(form)

    def _fit_goal(self, form: str) -> None:
        if goal := learn_goal(self.experience, form, self.model):
            self.model.goals[form] = goal

    def _record_progress(self) -> None:
        if attempts := self._first_attempts:
            self.model.curve.append(Progress(self.model.steps, len(attempts), sum(attempts)))
            self._first_attempts = []


def _pursue(belief: Belief, goal: Goal | None, types: Things) -> Iterator[Command]:
    return iter(Pursuit(belief, goal, types).next_command, None) if goal else iter(())


def _checked_templates(templates: Iterable[str]) -> list[str]:
    if isinstance(templates, str):
        raise BadInput("The templates are a list of commands, not one string.")
    given = list(templates)
    if odd := [each for each in given if not isinstance(each, str)]:
        raise BadInput(f"{odd[0]!r:.200} is not a template: write each command as a string.")
    names = sorted({" ".join(template.split()) for template in given})
    if not 0 < len(names) <= MAX_TEMPLATES:
        raise BadInput(f"The learner needs between 1 and {MAX_TEMPLATES} templates.")
    for name in names:
        if (
            not 0 < len(name) <= 200
            or name.count(SLOT) > MAX_SLOTS
            or "{" in name.replace(SLOT, "")
        ):
            raise BadInput(
                f"{name[:200]!r} is not a template: write {SLOT} for each thing, "
                f"at most {MAX_SLOTS} times, in at most 200 characters."
            )
    return names
