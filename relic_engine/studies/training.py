"""Training the learner as a selection step, and reading its models back from the record."""

import re
from collections.abc import Callable, Sequence
from typing import Any, overload

import msgspec

from ledger.format import bodies, canonical
from ledger.format.events import Draft, citing
from ledger.rules.state import Study
from relic_engine.games.engines import start_game
from relic_engine.games.gamefile import GameFile
from relic_engine.games.interface import Game
from relic_engine.playing.arms import LearnerArm
from relic_engine.playing.context import RunContext
from relic_engine.studies.plan import MODEL, Plan, Training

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


def recorded_models(study: Study) -> dict[str, bytes]:
    """The trained model under MODEL, and each control's under its name."""
    trained = study.proposals.get(MODEL)
    table = trained.tables.get("models", {}) if trained else {}
    pairs = zip(table.get("name", ()), table.get("model", ()), strict=False)
    return {str(name): canonical.encode(model) for name, model in pairs}


def frozen_learner(study: Study, arm: LearnerArm) -> LearnerArm:
    model = recorded_models(study)[arm.control or MODEL]
    return msgspec.structs.replace(arm, model=canonical.digest(model))


def train(study: Study, plan: Plan, context: RunContext) -> list[Draft]:
    """The models, then one event for each variable, the primitive and the contract."""
    from relic_engine.learner.describe import describe
    from relic_engine.learner.model import Model

    settings = plan.settings.training
    assert settings is not None
    learners = (arm for arm in plan.arms.values() if isinstance(arm, LearnerArm))
    names = [MODEL, *sorted({arm.control for arm in learners if arm.control})]
    models = _models(study, settings, names, context)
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


def _models(study: Study, settings: Training, names: list[str], context: RunContext) -> list[bytes]:
    from relic_engine.learner import training
    from relic_engine.learner.controls import CONTROLS

    # Sorted, so that a partition of all its games gives one model however it is drawn.
    items = sorted(study.draws[settings.partition].items)
    wording = context.world(study, items[0])["rules"], context.practice_release
    key = canonical.digest_of([items, wording, settings.budget, settings.seed])
    if key not in context.trained:

        def load(number: int) -> Game:
            context.progress(run.model.steps, settings.budget)
            return start_game(context.game_file(study, items[number]))

        templates = command_templates(context.game_file(study, items[0]))
        run = training.Training(
            LazyGames(len(items), load), templates, settings.budget, settings.seed
        )
        model = run.run()
        context.trained.clear()
        context.trained[key] = model, run.experience, {MODEL: model.to_bytes()}
    model, experience, made = context.trained[key]
    for name in names:
        if name not in made:
            made[name] = CONTROLS[name](model, experience).to_bytes()
    return [made[name] for name in names]
