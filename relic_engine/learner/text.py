"""Turns text into things and events. A thing is a word and a number; its type is the word."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

SLOT = "{}"
NAMED = "{y} -> {x}"
"""The kind of event in which the reply to a command about y names x."""
MAX_TASK_WORDS = 60
MAX_SENTENCE = 1000

Things = tuple[str, ...]
Event = tuple[str, Things]
"""A kind of event, written as a pattern with {x} and {y}, and the things in those places."""

_WORD = r"[^\W\d][\w'-]*"
_THING = re.compile(rf"(?<![\w'-]){_WORD} \d+\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


class Command(NamedTuple):
    template: str
    things: Things

    @property
    def text(self) -> str:
        return fill(self.template, self.things)

    @property
    def types(self) -> Things:
        return tuple(map(type_of, self.things))


def fill(template: str, values: Sequence[str]) -> str:
    first, *rest = template.split(SLOT)
    return first + "".join(value + part for value, part in zip(values, rest, strict=True))


def type_of(thing: str) -> str:
    return thing.partition(" ")[0]


def things_in(text: str) -> list[str]:
    return _THING.findall(text)


def parse_command(text: str) -> Command:
    text = " ".join(text.split())
    return Command(_THING.sub(SLOT, text), tuple(things_in(text)))


def without_echo(reply: str, command: str) -> str:
    """The reply with any quotation of the command blanked, so that refusals compare equal."""
    return re.sub(rf"(?<!\w){re.escape(command)}(?!\w)", SLOT, reply) if command in reply else reply


def task_words(intro: str) -> Things:
    """The words of a game's first observation, without the part that lists things."""
    parts = _THING.split(intro)
    return tuple(re.findall(_WORD, " ".join(parts[:1] + parts[1:][-1:]))[-MAX_TASK_WORDS:])


def match_task(forms: Iterable[str], words: Things) -> tuple[str, Things] | None:
    """The form with most slots that the words fit, and the words in its slots."""
    for form in sorted(forms, key=lambda form: -form.count(SLOT)):
        parts = form.split()
        pairs = list(zip(parts, words, strict=False))
        if len(parts) == len(words) and all(part in (SLOT, word) for part, word in pairs):
            return form, tuple(word for part, word in pairs if part == SLOT)
    return None


@lru_cache(maxsize=1024)
def command_kinds(template: str) -> tuple[tuple[str, tuple[int, ...]], ...]:
    """The kinds of event that a working command is, each with the slots that it is about."""
    slots = range(template.count(SLOT))
    kinds = []
    for chosen in (*permutations(slots, 1), *permutations(slots, 2)):
        marks = dict(zip(chosen, ("{x}", "{y}"), strict=False))
        kinds.append((fill(template, [marks.get(slot, SLOT) for slot in slots]), chosen))
    return tuple(kinds)


def command_events(command: Command) -> list[Event]:
    return [
        (kind, tuple([command.things[slot] for slot in slots]))
        for kind, slots in command_kinds(command.template)
    ]


def reply_events(command: Command, reply: str) -> list[Event]:
    """What the reply to a command about one thing says of it, and which others it names."""
    if len(command.things) != 1:
        return []
    (subject,) = command.things
    cause = fill(command.template, ["{x}"])
    events: list[Event] = []
    for sentence in _SENTENCE_END.split(reply):
        named = things_in(sentence)
        if subject in named:
            pattern = _THING.sub(lambda found: "{x}" if found[0] == subject else SLOT, sentence)
            # A list of any length becomes one slot.
            pattern = re.sub(r"\{\}(?:[^{]*\{\})+", SLOT, pattern)
            events.append((f"{cause} -> {pattern[:MAX_SENTENCE]}", command.things))
        events += [(NAMED, (thing, subject)) for thing in named if thing != subject]
    return events
