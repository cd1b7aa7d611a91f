"""A game in play, and the few helpers that compiled rules call."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple, NoReturn, Self

from ledger.errors import BadInput
from relic_engine.games.fast.indexes import with_entry, without_entry
from relic_engine.games.fast.limits import Unplayable
from relic_engine.games.interface import State

Call = tuple[Any, ...]
"""A compiled operator, followed by its arguments."""

_NOT_ADMISSIBLE = "Nothing happens."


class Opening(NamedTuple):
    label: str
    slots: tuple[object, ...]
    offers: dict[str, Call]
    state: State


class FastGame:
    """Compiled operators replace these attributes; what is in a slot is never changed in place."""

    __slots__ = ("_opening", "admissible", "offers", "slots", "won")

    def __init__(self, opening: Opening) -> None:
        self._opening = opening
        self.reset()

    def reset(self) -> State:
        _, slots, self.offers, state = self._opening
        self.slots = list(slots)
        _, self.admissible, self.won = state
        return state

    def step(self, command: str) -> State:
        call = self.offers.get(command.strip())
        if call is None:
            return State(_NOT_ADMISSIBLE, self.admissible, self.won)
        try:
            state: State = call[0](self, call)
        except Unplayable as cause:
            raise refusal(self._opening.label, f"at the command {command!r}, {cause}") from None
        return state

    def copy(self) -> Self:
        other = object.__new__(type(self))
        other._opening = self._opening
        other.slots = self.slots.copy()
        other.offers = self.offers
        other.admissible = self.admissible
        other.won = self.won
        return other


def refusal(label: str, cause: object) -> BadInput:
    return BadInput(f"The fast engine cannot play {label}: {cause}.")


def tie(game: FastGame, call: Call) -> State:
    """Carries out a command that several operators share, if they all end alike."""
    outcomes = []
    waiting = [call]
    while waiting:
        call = waiting.pop()
        if call[0] is tie:
            waiting += call[1:]
            continue
        trial = game.copy()
        outcomes.append((call[0](trial, call), trial.slots))
        if outcomes[-1] != outcomes[0]:
            raise Unplayable("two operators with one command have different outcomes")
    state: State = call[0](game, call)
    return state


def merged(offers: Iterable[tuple[str, Call]]) -> dict[str, Call]:
    calls: dict[str, Call] = {}
    for command, call in offers:
        calls[command] = (tie, calls[command], call) if command in calls else call
    return calls


def refuse(cause: str) -> NoReturn:
    raise Unplayable(cause)


GLOBALS: dict[str, object] = {
    "__builtins__": {each.__name__: each for each in (any, dict, len, sorted, tuple)},
    "new": tuple.__new__,
    "State": State,
    "merged": merged,
    "partial": partial,
    "refuse": refuse,
    "tie": tie,
    "with_entry": with_entry,
    "without_entry": without_entry,
}
"""All that compiled rules can name."""
