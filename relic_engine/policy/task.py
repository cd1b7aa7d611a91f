"""What the task sentence asks for."""

import re

import msgspec

from ledger.errors import BadInput
from relic_engine.games.worlds import TASK_TYPES

SIMPLE, LOOK, CLEAN, HEAT, COOL, TWO = TASK_TYPES

_SENTENCES = {
    SIMPLE: ("put a {} in {}", "put some {} on {}"),
    LOOK: ("look at {} under the {}", "examine the {} with the {}"),
    CLEAN: ("put a clean {} in {}", "clean some {} and put it in {}"),
    HEAT: ("put a hot {} in {}", "heat some {} and put it in {}"),
    COOL: ("put a cool {} in {}", "cool some {} and put it in {}"),
    TWO: ("put two {} in {}", "find two {} and put them in {}"),
}
_PATTERNS = [
    (task_type, re.compile(sentence.format(r"(\w+)", r"(\w+)") + r"\.?"))
    for task_type, sentences in _SENTENCES.items()
    for sentence in sentences
]
_TREATMENTS = {CLEAN: "clean", HEAT: "heat", COOL: "cool"}


class Task(msgspec.Struct, frozen=True):
    sentence: str
    type: str
    """One of `TASK_TYPES`."""
    target: str
    """The type of object to fetch, as commands spell it: "mug"."""
    destination: str
    """The type of receptacle that it goes to, or of the lamp that it is looked at under."""
    treatment: str | None
    """The verb that it needs on the way: "clean", "heat" or "cool"."""


def read_task(first_observation: str) -> Task:
    sentence = first_observation.partition("Your task is to: ")[2].strip()
    for task_type, pattern in _PATTERNS:
        if match := pattern.fullmatch(sentence):
            return Task(sentence, task_type, match[1], match[2], _TREATMENTS.get(task_type))
    raise BadInput(f"The game's task, {sentence!r}, is none of ALFWorld's twelve task sentences.")
