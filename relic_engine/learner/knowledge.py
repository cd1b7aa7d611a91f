"""What the learner learns, as plain data."""

from typing import Annotated

from msgspec import Meta

from ledger.format.canonical import Count, Shape
from relic_engine.learner.state import (
    Clause,
    Kinds,
    Slot,
    Text,
    Value,
    Variable,
    variables_of,
)
from relic_engine.learner.text import Things, type_of

MAX_TEMPLATES = 64
MAX_TASKS = 256
MAX_COUNT = 3
ODDS_SCALE = 10_000

Odds = Annotated[int, Meta(ge=0, le=ODDS_SCALE)]


class SlotTypes(Shape):
    accepted: list[Text] = []
    refused: list[Text] = []

    def admits(self, type_name: str) -> bool:
        """A type that was never tried is expected to behave like most of those that were."""
        if type_name in self.accepted:
            return True
        return len(self.accepted) > len(self.refused) and type_name not in self.refused


class Rule(Shape):
    """When a template's commands work. With no clause, none ever did."""

    clauses: Annotated[tuple[Clause, ...], Meta(max_length=8)] = ()
    slots: list[SlotTypes] = []
    exceptions: dict[Text, list[Text]] = {}
    """By first type, the remaining types with which it fails although each slot accepts its own."""
    first_replies: dict[Text, Kinds] = {}
    """By type, the events that the reply usually holds the first time."""

    def fits(self, things: Things) -> bool:
        admitted = all(map(SlotTypes.admits, self.slots, map(type_of, things)))
        return admitted and not self.excepts(things)

    def excepts(self, things: Things) -> bool:
        if not self.exceptions or not things:
            return False
        first, *rest = map(type_of, things)
        return " ".join(rest) in self.exceptions.get(first, ())


class Goal(Value, frozen=True):
    """A task is won when things of the types in its sentence satisfy the clause."""

    clause: Clause
    count: Annotated[int, Meta(ge=1, le=MAX_COUNT)] = 1
    counted: Slot = 0
    """The slot that `count` different things must fill."""


class RevealOdds(Shape):
    """The chance that a command on a type of thing reveals each type, out of ODDS_SCALE."""

    other: Odds
    odds: dict[Text, Odds] = {}


class History(Shape):
    commands: list[Text]
    """The commands that had worked since the start of the game."""
    attempt: Text


class Witness(Shape):
    """Two attempts that their rule cannot tell apart without the variable."""

    variable: Variable
    worked: History
    refused: History


class Progress(Shape):
    """First attempts at training games, from the previous point up to `steps` of training."""

    steps: Count
    games: Count
    wins: Count


class Knowledge(Shape):
    refusals: list[Text]
    rules: Annotated[dict[Text, Rule], Meta(max_length=MAX_TEMPLATES)]
    goals: Annotated[dict[Text, Goal], Meta(max_length=MAX_TASKS)] = {}
    sources: dict[Text, dict[Text, RevealOdds]] = {}
    """By template, then by the type in its slot."""
    contract: Text = ""
    """The kind of event that most often ended a search in won games, where x is the thing found."""
    unsolved: list[Text] = []
    """Forms of task that training met and found no goal for."""
    witnesses: list[Witness] = []
    curve: list[Progress] = []
    steps: Count = 0

    def variables(self) -> list[Variable]:
        """The variables that the preconditions read."""
        return variables_of(clause for rule in self.rules.values() for clause in rule.clauses)
