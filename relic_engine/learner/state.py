"""State variables over a history of events, and conditions on them."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from relic_engine.learner.text import Event, Things

MAX_SLOTS = 3

Text = Annotated[str, Meta(max_length=2000)]
Slot = Annotated[int, Meta(ge=0, lt=MAX_SLOTS)]
Kinds = Annotated[tuple[Text, ...], Meta(max_length=16)]


class Value(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Data of a model that can also be a dictionary's key."""


class Variable(Value, frozen=True, cache_hash=True):
    """True of a thing, or a pair, if the latest of these events to name it is one of `on`."""

    on: Annotated[tuple[Text, ...], Meta(min_length=1, max_length=16)]
    off: Kinds = ()
    exclusive: bool = False
    """Whether becoming true of one thing makes it false of all others."""

    @property
    def arity(self) -> int:
        return 2 if "{y}" in self.on[0] else 1


class Literal(Value, frozen=True, cache_hash=True):
    """A variable applied to slots. With one slot too few, its last place is "some thing"."""

    variable: Variable
    slots: Annotated[tuple[Slot, ...], Meta(max_length=2)] = ()
    among: Variable | None = None
    """Restricts "some thing" to those of which this variable is true."""
    negated: bool = False

    @property
    def quantified(self) -> bool:
        return len(self.slots) < self.variable.arity

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (self.variable, self.among) if self.among else (self.variable,)


Clause = Annotated[tuple[Literal, ...], Meta(max_length=16)]
"""A conjunction."""


def variables_of(clauses: Iterable[Clause]) -> list[Variable]:
    found = (each for clause in clauses for literal in clause for each in literal.variables)
    return list(dict.fromkeys(found))


class State:
    """The things of which each variable is true. Dictionaries stand in for ordered sets."""

    def __init__(self, variables: Iterable[Variable]) -> None:
        self.facts: dict[Variable, dict[Things, None]] = {each: {} for each in variables}
        self.changes: dict[str, list[tuple[Variable, bool]]] = {}
        for variable in self.facts:
            for kind in (*variable.on, *variable.off):
                self.changes.setdefault(kind, []).append((variable, kind in variable.on))

    def apply(self, events: Iterable[Event]) -> None:
        for kind, things in events:
            for variable, value in self.changes.get(kind, ()):
                facts = self.facts[variable]
                if not value:
                    facts.pop(things, None)
                    continue
                if variable.exclusive:
                    facts.clear()
                facts[things] = None

    def holds(self, literal: Literal, things: Sequence[str]) -> bool:
        facts = self.facts[literal.variable]
        slots = literal.slots
        bound = (things[slots[0]],) if len(slots) == 1 else tuple(map(things.__getitem__, slots))
        if literal.among:
            found = not facts.keys().isdisjoint(map(bound.__add__, self.facts[literal.among]))
        elif bound:
            found = bound in facts
        else:
            found = bool(facts)
        return found != literal.negated

    def satisfies(self, clauses: Iterable[Clause], things: Sequence[str]) -> bool:
        return any(all(self.holds(each, things) for each in clause) for clause in clauses)
