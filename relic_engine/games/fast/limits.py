"""The fast engine's limits on the size of a game, and the error that it raises."""

from collections.abc import Sized

PROBLEM_CHARACTERS = 2_000_000
RULES_CHARACTERS = 500_000
EXPRESSION_CHARACTERS = 500
OBJECTS = 10_000
TYPES = 100
SIGNATURES = 5_000
NESTING = 40
"""Parentheses in PDDL, and symbols within symbols in a grammar."""
VARIABLES = 16
"""In one precondition, effect, goal or grammar condition."""
LITERALS = 64
ALTERNATIVES = 256
"""Of one condition, once every `or` is multiplied out."""
OPERATORS = 1_000
"""Alternatives of all preconditions together."""
PIECES = 10_000
"""Literals of all conditions and pieces of all texts, once every symbol is expanded."""
BINDINGS = 200_000
"""Assignments of objects to variables that one step may try."""
REACHABILITY_BINDINGS = 500_000


class Unplayable(Exception):
    """The fast engine cannot play a game. The caller adds the game's name."""


def enforce(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise Unplayable(f"it is past the limit of {limit:,} {what}")


class Meter:
    """Counts bindings, so that a huge grounding is refused before it is carried out."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._spent = 0

    def restart(self) -> None:
        self._spent = 0

    def charge(self, bindings: int) -> None:
        self._spent += bindings
        enforce(self._spent, self._limit, "variable bindings in grounding")

    def counted[Counted: Sized](self, rows: Counted) -> Counted:
        self.charge(len(rows))
        return rows
