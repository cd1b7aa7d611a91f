"""What a study's learner learned, as plain values for the terminal UI and the report."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from ledger.errors import BadInput
from ledger.format.declaration import ADMISSION
from ledger.rules.state import Study
from relic_engine.learner.describe import Separation, Statement, describe
from relic_engine.learner.knowledge import Progress
from relic_engine.learner.model import Model
from relic_engine.playing.learned import model_of
from relic_engine.studies.plan import MODEL, OBSTRUCTION
from relic_engine.studies.training import model_name, recorded_models


class Learned(NamedTuple):
    steps: int
    sections: list[tuple[str, list[Statement]]]
    separations: list[Separation]
    curve: list[Progress]
    not_learned: list[str]
    obstruction: list[str]


def learned(study: Study) -> Learned | None:
    """None until the study has trained a learner."""
    if (model := _model(study, MODEL)) is None:
        return None
    words = describe(model)
    sections = [
        ("State variables", words.variables),
        ("When commands work", words.commands),
        ("What tasks ask", words.tasks),
        ("Search", words.primitives),
        ("Where things are found", words.odds),
    ]
    obstruction = obstruction_sentences(study)
    return Learned(
        model.steps, sections, words.separations, model.curve, words.not_learned, obstruction
    )


def predictions(
    study: Study, arm: str, commands: Sequence[str], observations: Sequence[str]
) -> list[list[str]] | None:
    """The commands that the arm's model expected to work at each state, the first included.

    None for an arm that is not a learner which plays without the admissible list.
    """
    bound = (study.freeze.body.arms.get(arm) if study.freeze else None) or {}
    if bound.get("kind") != "learner" or bound.get("plays", "game") != "game":
        return None
    name = model_name(bound.get("control"), bound.get("budget"))
    if (model := _model(study, name)) is None or not observations:
        return None
    player = model.start(observations[0])
    expected = [player.admissible()]
    for command, reply in zip(commands, observations[1:], strict=False):
        player.observe(command, reply)
        expected.append(player.admissible())
    return expected


class Prediction(NamedTuple):
    """A learner's expected commands against the true ones, before it gave this command."""

    command: str
    right: int
    wrong: list[str]
    missed: list[str]


def recorded_predictions(study: Study) -> tuple[str, list[Prediction]]:
    """The first arm that recorded predictions, and those of the first admission game drawn."""
    for arm, sheet in study.sheets.get(ADMISSION, {}).items():
        if "predicted" in sheet.columns and not sheet.missing:
            with suppress(TypeError, ValueError):
                steps = zip(
                    sheet.columns["commands"][0], sheet.columns["predicted"][0], strict=True
                )
                return arm, msgspec.convert([[c, *each] for c, each in steps], list[Prediction])
    return "", []


def obstruction_sentences(study: Study) -> list[str]:
    """The recorded obstruction and its witness; empty if there is none of the stronger studies'."""
    if (fact := study.facts.get(OBSTRUCTION)) is None:
        return []
    match fact.body.detail:
        case {"command": command, "fragments": dict(fragments), "history": history, **rest}:
            offers = ", ".join(f"{name}: {text or 'nothing'}" for name, text in fragments.items())
            return [
                f'For the task "{rest.get("task")}", {_after(history)}, the learned primitive'
                f' chooses "{command}". No fragment does ({offers}).',
                f"On {rest.get('games')} training games it takes {rest.get('primitive_steps')}"
                f" steps, and the best of {rest.get('programs')} programs takes"
                f" {rest.get('best_program_steps')}. A loss counts as the horizon.",
            ]
        case {"command": command, "must": must, "must_not": must_not, **rest}:
            return [
                f'For the task "{rest.get("task")}", two histories end in one registered state: the'
                " same text, admissible commands and controller's memory.",
                f'Of all admissible commands, {_after(must)}, only "{command}" reaches the target.',
                f"It does not {_after(must_not)}; another command does.",
            ]
        case {"moves": moves, "programs": programs, "games": games}:
            return [
                f"With the admissible list withheld, {programs} programs and the chain without a"
                f" search make {moves} moves in {games} training games."
            ]
    return [] if fact.body.holds else ["No witness of the obstruction was found."]


def _after(history: Any) -> str:
    commands = history if isinstance(history, list) else []
    return f"after {', '.join(map(str, commands))}" if commands else "at the start"


def _model(study: Study, name: str) -> Model | None:
    try:
        return model_of(recorded_models(study).get(name, b""))
    except BadInput:
        return None  # Any study may record a proposal of this name, with something else in it.
