"""Training the learner as a selection step, and reading its models back from the record."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, overload

import msgspec

from ledger.format import bodies, canonical
from ledger.format.events import Draft, citing
from ledger.rules.state import Study
from relic_engine.games.engines import start_game
from relic_engine.games.gamefile import GameFile
from relic_engine.games.interface import Game
from relic_engine.playing.arms import LearnerArm
from relic_engine.playing.context import RunContext
from relic_engine.studies.plan import MODEL, Plan

if TYPE_CHECKING:
    from relic_engine.learner.training import Training

_TEMPLATE = re.compile(r'action (\w+) \{\s*template :: "([^"]*)"')
_PLACE = re.compile(r"\[\{.*?\}\]|\{\w+\}")


def command_templates(file: GameFile) -> list[str]:
    """The templates of the game's actions, with {} for each thing."""
    actions = set(re.findall(r"\(:action (\w+)", file.domain))
    found = (text for action, text in _TEMPLATE.findall(file.grammar) if action in actions)
    return sorted({_PLACE.sub("{}", text) for text in found})


class LazyGames(Sequence[Game]):
    """Loads a game when it is asked for: the learner plays only a few hundred."""

    def __init__(self, count: int, load: Callable[[int], Game]) -> None:
        self._count, self._load = count, load

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> Game: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Game]: ...
    def __getitem__(self, index: Any) -> Any:
        found = range(self._count)[index]
        return self._load(found) if isinstance(found, int) else list(map(self._load, found))


def training_on(
    items: Iterable[str], file_of: Callable[[str], GameFile], budget: int, seed: int = 0
) -> Training:
    """The training that a study does on these games, ready to `run()`."""
    from relic_engine.learner.training import Training

    # Sorted, so that a partition of all its games gives one model however it is drawn.
    ordered = sorted(items)
    games = LazyGames(len(ordered), lambda number: start_game(file_of(ordered[number])))
    return Training(games, command_templates(file_of(ordered[0])), budget, seed)


def model_name(control: str | None, budget: int | None) -> str:
    return (control or MODEL) + (f" at {budget}" if budget else "")


def recorded_models(study: Study) -> dict[str, bytes]:
    """The trained model under MODEL, and each control's under its name."""
    trained = study.proposals.get(MODEL)
    table = trained.tables.get("models", {}) if trained else {}
    pairs = zip(table.get("name", ()), table.get("model", ()), strict=False)
    return {str(name): canonical.encode(model) for name, model in pairs}


def frozen_learner(study: Study, arm: LearnerArm) -> LearnerArm:
    model = recorded_models(study)[model_name(arm.control, arm.budget)]
    return msgspec.structs.replace(arm, model=canonical.digest(model))


def train(study: Study, plan: Plan, context: RunContext) -> list[Draft]:
    """The models, then one event for each variable, the primitive and the contract."""
    from relic_engine.learner.describe import describe
    from relic_engine.learner.model import Model

    learners = (arm for arm in plan.arms.values() if isinstance(arm, LearnerArm))
    wanted = {(0, ""), *((arm.budget or 0, arm.control or "") for arm in learners)}
    names = [model_name(control, budget) for budget, control in sorted(wanted)]
    models = [_model(study, plan, *each, context) for each in sorted(wanted)]
    model = Model.from_bytes(models[0])
    words = describe(model)

    def proposed(name: str, **detail: object) -> bodies.Proposed:
        return bodies.Proposed(name, msgspec.to_builtins(detail), study=study.name)

    digest = canonical.digest(models[0])
    summary = proposed(MODEL, digest=digest, steps=model.steps, not_learned=words.not_learned)
    table = {"name": names, "model": [canonical.decode(each) for each in models]}
    drafts = [citing(summary, models=table)]
    witnesses = {each.variable: each for each in model.witnesses}
    for variable, statement in zip(model.variables(), words.variables, strict=False):
        detail = {"variable": variable, "words": statement.words}
        if witness := witnesses.get(variable):
            detail |= {"worked": witness.worked, "refused": witness.refused}
        drafts.append(Draft(proposed(f"variable {statement.subject}", **detail)))
    drafts += [Draft(proposed(each.subject, words=each.words)) for each in words.primitives]
    return drafts


def _model(study: Study, plan: Plan, budget: int, control: str, context: RunContext) -> bytes:
    from relic_engine.learner.controls import CONTROLS

    settings = plan.settings.training
    assert settings is not None
    budget, items = budget or settings.budget, sorted(study.draws[settings.partition].items)
    wording = context.world(study, items[0])["rules"], context.practice_release
    key = canonical.digest_of([items, wording, settings.seed])
    if context.trained.get("key") != key:
        context.trained = {"key": key}
    if budget not in context.trained:
        runs: list[Training] = []

        def file_of(item: str) -> GameFile:
            context.progress(runs[0].model.steps if runs else 0, budget)
            return context.game_file(study, item)

        runs.append(training_on(items, file_of, budget, settings.seed))
        model = runs[0].run()
        context.trained[budget] = model, runs[0].experience, {"": model.to_bytes()}
    model, experience, made = context.trained[budget]
    if control not in made:
        made[control] = CONTROLS[control](model, experience).to_bytes()
    return bytes(made[control])
