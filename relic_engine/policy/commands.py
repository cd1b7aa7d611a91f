"""Commands taken apart, the same way under both of ALFWorld's grammars."""

import re
from functools import lru_cache
from typing import NamedTuple

_SHAPE = re.compile(r"(go to|\S+) ?(.*?)(?: (?:from|in/on|to|with) (.+))?")
_ON_RECEPTACLES = frozenset({"go to", "open", "close", "examine"})


class Command(NamedTuple):
    """A part that the command lacks is the empty string."""

    text: str
    """As the game takes it: "take mug 1 from shelf 2"."""
    verb: str
    """Its first word, or "go to". Both `put X in/on Y` and `move X to Y` have the verb "put"."""
    item: str
    """"mug 1"."""
    item_type: str
    """"mug"."""
    receptacle: str
    """"shelf 2"."""
    receptacle_type: str
    """"shelf"."""


def type_of(name: str) -> str:
    return name.partition(" ")[0]


@lru_cache(maxsize=1 << 15)
def parse(text: str) -> Command:
    """Takes an admissible command apart."""
    match = _SHAPE.fullmatch(text)
    verb, item, receptacle = match.groups("") if match else (text, "", "")
    if verb in _ON_RECEPTACLES:
        item, receptacle = "", item
    elif verb == "slice":  # Its second name is the knife.
        receptacle = ""
    elif verb == "move":
        verb = "put"
    return Command(text, verb, item, type_of(item), receptacle, type_of(receptacle))
