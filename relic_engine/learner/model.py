"""What the learner learns: plain data with one canonical spelling, checked when it is read."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.format.canonical import Count, Shape
from relic_engine.learner.state import (
    MAX_SLOTS,
    Clause,
    Kinds,
    Slot,
    Text,
    Variable,
    variables_of,
)
from relic_engine.learner.text import SLOT, Things, type_of

if TYPE_CHECKING:
    from relic_engine.learner.player import Player

MAX_MODEL_BYTES = 1_000_000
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


class Goal(Shape, frozen=True):
    """A task is won when things of the types in its sentence satisfy the clause."""

    clause: Clause
    count: Annotated[int, Meta(ge=1, le=MAX_COUNT)] = 1
    counted: Slot = 0
    """The slot that `count` different things must fill."""


class Source(Shape):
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


class Model(Shape):
    refusals: list[Text]
    rules: Annotated[dict[Text, Rule], Meta(max_length=MAX_TEMPLATES)]
    goals: Annotated[dict[Text, Goal], Meta(max_length=MAX_TASKS)] = {}
    sources: dict[Text, dict[Text, Source]] = {}
    """By template, then by the type in its slot."""
    contract: Text = ""
    """The kind of event that most often ended a search in won games, where x is the thing found."""
    unsolved: list[Text] = []
    """Forms of task that training met and found no goal for."""
    witnesses: list[Witness] = []
    curve: list[Progress] = []
    steps: Count = 0

    def start(self, observation: str) -> "Player":
        """A player for the game that begins with this observation."""
        from relic_engine.learner.player import Player

        return Player(self, observation)

    def variables(self) -> list[Variable]:
        """The variables that the preconditions read."""
        return variables_of(clause for rule in self.rules.values() for clause in rule.clauses)

    def to_bytes(self) -> bytes:
        return canonical.encode(self)

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(self.to_bytes())

    @staticmethod
    def from_bytes(data: bytes) -> "Model":
        try:
            if len(data) > MAX_MODEL_BYTES:
                raise BadInput(f"it is larger than the limit of {MAX_MODEL_BYTES:,} bytes")
            model = canonical.decode_with(_DECODER, data.strip())
            _check_slots(model)
        except BadInput as error:
            raise BadInput(f"This is not a learner's model: {error}.") from None
        return model

    @staticmethod
    def load(path: str | Path) -> "Model":
        try:
            with Path(path).open("rb") as file:
                return Model.from_bytes(file.read(MAX_MODEL_BYTES + 1))
        except OSError as error:
            raise BadInput(f"Cannot read the model {path}: {error.strerror}.") from None


_DECODER = canonical.decoder(Model)


def _check_slots(model: Model) -> None:
    for template, rule in model.rules.items():
        if rule.clauses and len(rule.slots) != template.count(SLOT):
            raise BadInput(f"{template!r} does not list the types of each slot")
        _check_clauses(template, rule.clauses)
    for form, goal in model.goals.items():
        if goal.counted >= form.count(SLOT):
            raise BadInput(f"the goal of {form!r} counts a slot that it lacks")
        _check_clauses(form, (goal.clause,))
    for template in model.sources:
        if template not in model.rules or template.count(SLOT) != 1:
            raise BadInput(f"the source {template!r} is not a template with one slot")


def _check_clauses(pattern: str, clauses: tuple[Clause, ...]) -> None:
    size = pattern.count(SLOT)
    if size > MAX_SLOTS:
        raise BadInput(f"{pattern!r} has more than the limit of {MAX_SLOTS} slots")
    for literal in (literal for clause in clauses for literal in clause):
        places = len(literal.slots) + (literal.among is not None)
        if any(slot >= size for slot in literal.slots) or places > literal.variable.arity:
            raise BadInput(f"a condition of {pattern!r} reads a slot that it lacks")
