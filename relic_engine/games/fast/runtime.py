"""A game in play, and the few helpers that compiled rules call."""

from bisect import insort
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple, NoReturn, Self

from ledger.errors import BadInput
from relic_engine.games.fast.indexes import Index, with_entry, without_entry
from relic_engine.games.fast.limits import Unplayable
from relic_engine.games.gamefile import GameFile
from relic_engine.games.interface import State

Call = tuple[Any, ...]
"""A compiled operator, followed by its arguments."""
Calls = dict[str, Call]
Slots = tuple[object, ...]

_NOT_ADMISSIBLE = "Nothing happens."


Offer = Callable[["FastGame", list[object]], None]
"""Sets a game's admissible commands from its slots."""


class Origin(NamedTuple):
    """What another process needs to load a game again."""

    load: Callable[[GameFile], FastGame]
    file: GameFile
    indexes: Iterable[Index]
    """The index that each slot holds."""


class FastGame:
    """Compiled operators replace these attributes; what is in a slot is never changed in place."""

    __slots__ = (
        "_opening", "_origin", "added", "admissible", "known", "listed", "offer", "slots", "won",
    )  # fmt: skip

    listed: Calls
    added: Calls
    admissible: tuple[str, ...]

    def __init__(
        self,
        origin: Origin,
        slots: Slots,
        offer: Offer,
        observation: str,
        won: bool,
    ) -> None:
        self._origin, self.offer = origin, offer
        self.known: dict[object, object] = {}
        self.slots, self.won = list(slots), won
        offer(self, self.slots)
        state = State(observation, self.admissible, won)
        self._opening = slots, self.listed, self.added, self.known, state

    def reset(self) -> State:
        slots, self.listed, self.added, self.known, state = self._opening
        self.slots = list(slots)
        _, self.admissible, self.won = state
        return state

    def step(self, command: str) -> State:
        command = command.strip()
        call = self.added.get(command) or self.listed.get(command)
        if call is None:
            return State(_NOT_ADMISSIBLE, self.admissible, self.won)
        try:
            state: State = call[0](self, call)
        except Unplayable as cause:
            raise refusal(self._origin.file.label, f"at the command {command!r}, {cause}") from None
        return state

    def copy(self) -> Self:
        other = object.__new__(type(self))
        other._origin = self._origin
        other.offer = self.offer
        other._opening = self._opening
        other.slots = self.slots.copy()
        other.listed = self.listed
        other.added = self.added
        other.admissible = self.admissible
        other.known = self.known
        other.won = self.won
        return other

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[object, ...]:
        """Compiled code cannot be pickled, so the game is loaded again and given its facts."""
        load, file, indexes = self._origin
        return load, (file,), (dict(zip(indexes, self.slots, strict=True)), self.won)

    def __setstate__(self, state: tuple[dict[Index, object], bool]) -> None:
        facts, self.won = state
        self.slots, self.known = [facts[index] for index in self._origin.indexes], {}
        self.offer(self, self.slots)


def refusal(label: str, cause: object) -> BadInput:
    return BadInput(f"The fast engine cannot play {label}: {cause}.")


def tie(game: FastGame, call: Call) -> State:
    """Applies a command that several operators share, if all give the same state."""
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


def refuse(cause: str) -> NoReturn:
    raise Unplayable(cause)


GLOBALS: dict[str, object] = {
    "__builtins__": {each.__name__: each for each in (any, frozenset, len, list, sorted, tuple)},
    "new": tuple.__new__,
    "State": State,
    "insort": insort,
    "partial": partial,
    "refuse": refuse,
    "tie": tie,
    "with_entry": with_entry,
    "without_entry": without_entry,
}
"""All that compiled rules can name."""
