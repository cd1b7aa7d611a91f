"""Games with renamed words or changed rules, to test that an agent has no built-in knowledge."""

import re
from copy import replace
from hashlib import sha256

from ledger.errors import BadInput
from relic_engine.games.gamefile import GameFile
from relic_engine.games.interface import Game, State

_WORD = re.compile(r"[A-Za-z]+")
_SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]

_HELD, _AND = "(holds ?a ?o)", "(and"
CHANGES = {
    "appliances-open": [(x, _AND, "(and (opened ?r)") for x in ("HeatObject", "CoolObject")],
    "inside-to-heat": [("HeatObject", _HELD, "(inReceptacle ?o ?r)")],
    "hand-to-open": [("OpenObject", _AND, "(and (not (holdsAny ?a))")],
    "hand-to-switch": [("ToggleObject", _AND, "(and (not (holdsAny ?a))")],
    "examine-to-take": [("PickupObject", _AND, "(and (checked ?r)")],
    "examine-to-put": [("PutObject", _AND, "(and (checked ?o)")],
    "examine-to-open": [("OpenObject", _AND, "(and (checked ?r)")],
    "examine-to-clean": [("CleanObject", _AND, "(and (checked ?o)")],
    "clean-to-cool": [("CoolObject", _AND, "(and (or (isClean ?o) (not (cleanable ?o)))")],
    "look-to-take": [("PickupObject", _AND, "(and (checked ?l)")],
}
"""Changes to ALFWorld's preconditions: an action, a text in it, and its replacement."""


def with_change(file: GameFile, name: str) -> GameFile:
    """The game under one of CHANGES."""
    domain = file.domain
    for action, old, new in CHANGES[name]:
        start = rf"\(:action {action}\s.*?:precondition.*?(?={re.escape(old)})"
        found = re.search(start, domain, re.DOTALL)
        if found is None:
            raise BadInput(f"{file.label} has no precondition of {action} to change.")
        domain = domain[: found.end()] + new + domain[found.end() + len(old) :]
    return replace(file, domain=domain, walkthrough=())


class Disguise:
    """Replaces every word by nonsense that the key determines. Numbers and punctuation stay."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._hidden: dict[str, str] = {}
        self._plain: dict[str, str] = {}

    def hide(self, text: str) -> str:
        return _WORD.sub(lambda found: self._hidden.get(found[0]) or self._coin(found[0]), text)

    def reveal(self, text: str) -> str:
        return _WORD.sub(lambda found: self._plain.get(found[0], "?"), text)

    def _coin(self, word: str) -> str:
        digest = sha256(f"{self._key} {word}".encode()).digest()
        nonsense = "".join(_SYLLABLES[byte % len(_SYLLABLES)] for byte in digest[:5])
        self._hidden[word], self._plain[nonsense] = nonsense, word
        return nonsense


class DisguisedGame:
    def __init__(self, game: Game, disguise: Disguise) -> None:
        self._game, self._disguise = game, disguise

    def reset(self) -> State:
        return self._hide(self._game.reset())

    def step(self, command: str) -> State:
        return self._hide(self._game.step(self._disguise.reveal(command)))

    def copy(self) -> DisguisedGame:
        return DisguisedGame(self._game.copy(), self._disguise)

    def _hide(self, state: State) -> State:
        hide = self._disguise.hide
        commands = hide("\n".join(state.admissible)).splitlines()
        return State(hide(state.observation), tuple(commands), state.won)
