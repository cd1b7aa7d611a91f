"""What a study's learner learned, as plain values for the terminal UI and the report."""

from collections.abc import Mapping, Sequence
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


class Section(NamedTuple):
    title: str
    how_to_read: str
    statements: list[Statement]


class Learned(NamedTuple):
    steps: int
    sections: list[Section]
    separations: list[Separation]
    curve: list[Progress]
    not_learned: list[str]
    obstruction: list[str]
    about_separations: str = (
        "Without the variable, its rule cannot tell apart two attempts, of which only one worked."
        " They may be from different games. Earlier refusals and the game's replies are left out."
    )


def learned(study: Study) -> Learned | None:
    """None until the study has trained a learner."""
    if (model := _model(study, MODEL)) is None:
        return None
    words = describe(model)
    sections = [
        Section(
            "State variables",
            "What it remembers of a thing x, or of x and y; _ is any thing. Those that only a task"
            " reads come last, and have no two histories.",
            words.variables,
        ),
        Section(
            "When commands work",
            "V1[word](a) says that V1 is true of a. The brackets recall what makes it true: a"
            " command's first word, or a reply. Then come the types that each place accepted.",
            words.commands,
        ),
        Section("What tasks ask", "It is won when this holds of such things.", words.tasks),
        Section("Search", "How it looks for a thing, and when it stops.", words.primitives),
        Section(
            "Where things are found",
            "The estimated chance that a command reveals one, in a game that has one.",
            words.odds,
        ),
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


def predictions_in(row: Mapping[str, Any] | None) -> list[Prediction]:
    """Those that one result recorded, among things that the text had named."""
    with suppress(KeyError, TypeError, ValueError):
        steps = zip(row["commands"], row["predicted"], strict=True) if row else ()
        return msgspec.convert([[command, *each] for command, each in steps], list[Prediction])
    return []


def recorded_predictions(study: Study) -> tuple[str, list[Prediction]]:
    """The first arm that recorded predictions, and those of the first admission game drawn."""
    for arm, sheet in study.sheets.get(ADMISSION, {}).items():
        if found := predictions_in(sheet.row(next(iter(sheet.positions)), 0)):
            return arm, found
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
                f" steps in all, and the best of {rest.get('programs')} programs takes"
                f" {rest.get('best_program_steps')}. A loss counts as the horizon.",
            ]
        case {"command": command, "must": must, "must_not": must_not, **rest}:
            return [
                f'For the task "{rest.get("task")}", two histories end in one registered state: the'
                " same text, admissible commands and controller's memory.",
                f'In the first, {_after(must)}, only "{command}" reaches the target.',
                f'In the second, {_after(must_not)}, "{command}" does not, and another command'
                " does. Every admissible command was tried after each.",
            ]
        case {"moves": moves, "programs": programs, "games": games}:
            return [
                f"With the admissible list withheld, {programs} programs and the chain without a"
                f" search make {moves} moves in {games} training games."
            ]
    return [] if fact.body.holds else ["No witness of the obstruction was found."]


def _after(history: Any) -> str:
    commands = history if isinstance(history, list) else []
    return f'after "{" → ".join(map(str, commands))}"' if commands else "at the start"


def _model(study: Study, name: str) -> Model | None:
    try:
        return model_of(recorded_models(study).get(name, b""))
    except BadInput:
        return None  # Any study may record a proposal of this name, with something else in it.
