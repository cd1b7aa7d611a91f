"""What a ledger's events add up to."""

from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.format.bodies import (
    Abandoned,
    Acquired,
    Body,
    Decided,
    Fact,
    Frozen,
    Gap,
    GateOutcome,
    Parent,
    Proposed,
    Registered,
    Revealed,
    Sealed,
)
from ledger.format.declaration import ADMISSION, CONFIRMATION, HELD_OUT, Declaration
from ledger.format.events import FORMAT, Entry
from ledger.format.evidence import Table
from ledger.rules.declarations import hint
from ledger.rules.results import Sheet

Decision = Literal["pending", "abstained", "admitted", "abandoned"]
Confirmation = Literal["sealed", "open", "confirmed", "not confirmed"]


@dataclass
class Request:
    """A question to the evaluator, on record and not fully answered."""

    entry: Entry[Body]
    purposes: list[str]
    """Still due, in the order in which their answers must be embedded."""


@dataclass(frozen=True)
class Draw:
    seq: int
    secret: str
    items: list[str]
    eligible: int
    positions: dict[str, int]


@dataclass
class Study:
    registered: Entry[Registered]
    format: int
    """That of the ledger at its registration, whose rules judge it for ever."""
    eligible: dict[str, list[str]]
    exposed_before: dict[str, int]
    """How often each item of the catalogue had been exposed at registration, if at all."""
    usable: frozenset[str]
    """The items that are eligible for any of its partitions."""
    earlier: tuple["Study", ...]
    """The studies before it that could draw any of the same items."""
    namesakes: list[tuple["Study", list[str]]]
    """As of its last opening; see `State.namesakes`."""
    gaps_before: tuple[int, ...]
    waiting: Request | None = None
    seals: dict[str, Entry[Sealed]] = field(default_factory=dict)
    asked: dict[str, int] = field(default_factory=dict)
    """The event that asked to open each partition, from which it counts as open."""
    draws: dict[str, Draw] = field(default_factory=dict)
    facts: dict[str, Entry[Fact]] = field(default_factory=dict)
    acquisitions: dict[str, Entry[Acquired]] = field(default_factory=dict)
    proposals: dict[str, Entry[Proposed]] = field(default_factory=dict)
    freeze: Entry[Frozen] | None = None
    revealed: dict[str, Entry[Revealed]] = field(default_factory=dict)
    sheets: dict[str, dict[str, Sheet]] = field(default_factory=dict)
    """Results by partition, then by arm."""
    gates: dict[str, Entry[GateOutcome]] = field(default_factory=dict)
    decisions: dict[str, Entry[Decided]] = field(default_factory=dict)
    abandoned: Entry[Abandoned | Gap] | None = None
    notes: list[int] = field(default_factory=list)
    statements: list[Entry[Body]] = field(default_factory=list)
    """For each answered request, the first event that embeds the answer."""
    timestamps: list[Entry[Body]] = field(default_factory=list)
    moved_at: int = 0
    """The last event that a next step could depend on."""
    step_digests: list[str] = field(default_factory=list)
    result_digests: list[str] = field(default_factory=list)
    _by_name: dict[str, dict[str, int | None]] = field(default_factory=dict, compare=False)

    @property
    def name(self) -> str:
        return self.registered.body.study

    @property
    def declaration(self) -> Declaration:
        return self.registered.body.declaration

    @property
    def seed(self) -> int | None:
        """Public, so a study that has one is a rehearsal."""
        return self.registered.body.seed

    @property
    def evaluator(self) -> str | None:
        return self.registered.envelope.evaluator if self.registered.envelope else None

    @cached_property
    def item_names(self) -> dict[str, str]:
        """What a person calls each item of the catalogue."""
        catalogue = self.registered.tables["catalogue"]
        names = catalogue.get("name") or [item[:12] for item in catalogue["id"]]
        return dict(zip(catalogue["id"], names, strict=True))

    def positions_by_name(self, partition: str) -> dict[str, int | None]:
        """Each item's place in that draw, if it has one. Kept, as results come in many batches."""
        if partition not in self._by_name:
            catalogue = self.registered.tables["catalogue"]
            places = map(self.draws[partition].positions.get, catalogue["id"])
            names = catalogue.get("name", catalogue["id"])
            self._by_name[partition] = dict(zip(names, places, strict=True))
        return self._by_name[partition]

    @property
    def decision(self) -> Decision:
        if decided := self.decisions.get(ADMISSION):
            return "abstained" if decided.body.failed else "admitted"
        return "abandoned" if self.abandoned else "pending"

    @property
    def confirmation(self) -> Confirmation:
        if decided := self.decisions.get(CONFIRMATION):
            return "not confirmed" if decided.body.failed else "confirmed"
        return "open" if CONFIRMATION in self.asked else "sealed"

    @property
    def ending(self) -> Entry[Body] | None:
        """The event after which the study takes no more steps."""
        if self.decision == "abstained" or CONFIRMATION not in self.declaration.partitions:
            return self.decisions.get(ADMISSION) or self.abandoned
        return self.decisions.get(CONFIRMATION) or self.abandoned

    @property
    def reserves_items(self) -> bool:
        # An unanswered opening may have been seen, and nobody knows yet which items it drew.
        return self.ending is None or self.asked.keys() != self.draws.keys()

    @property
    def undecided(self) -> str | None:
        """The held-out partition that is drawn and has no decision yet."""
        due = (name for name in HELD_OUT if name in self.draws and name not in self.decisions)
        return next(due, None)

    def missing(self, partition: str) -> int:
        return sum(sheet.missing for sheet in self.sheets[partition].values())

    @property
    def result_digest(self) -> str:
        if not self.declaration.runner:
            # Outside results come in any batches, so it is the filled sheets that count.
            sheets = {
                partition: {arm: canonical.digest_of(sheet.columns) for arm, sheet in arms.items()}
                for partition, arms in self.sheets.items()
            }
            return canonical.digest_of([self.step_digests, sheets])
        # Results are sorted, so the order in which workers finish makes no difference.
        return canonical.digest_of([self.step_digests, sorted(self.result_digests)])

    def as_parent(self) -> Parent | None:
        if self.ending is None:
            return None
        failed = tuple(name for name, gate in self.gates.items() if not gate.body.passed)
        outcome = self.confirmation if CONFIRMATION in self.decisions else self.decision
        return Parent(self.name, outcome, self.ending.digest, failed)


@dataclass
class State:
    size: int = 0
    format: int = FORMAT
    studies: dict[str, Study] = field(default_factory=dict)
    exposure: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """The events that exposed each item."""
    gaps: list[Entry[Gap]] = field(default_factory=list)

    def upgraded(self) -> "State":
        """The state that a new event will follow: any write first raises an older format."""
        if self.format == FORMAT:
            return self
        raised = copy(self)
        raised.format = FORMAT
        return raised

    def namesakes(
        self, catalogue: Table, but: Study | None = None
    ) -> list[tuple[Study, list[str]]]:
        """The studies that drew items under this catalogue's names, but with other content."""
        others = [study for study in self.studies.values() if study.draws and study is not but]
        if not others or "name" not in catalogue:
            return []
        names, listed, found = set(catalogue["name"]), set(catalogue["id"]), []
        for study in others:
            drawn = (item for draw in study.draws.values() for item in draw.items)
            unlisted = (study.item_names[item] for item in drawn if item not in listed)
            if shared := [name for name in unlisted if name in names]:
                found.append((study, shared))
        return found

    def study(self, name: str) -> Study:
        if name not in self.studies:
            advice = hint(name, self.studies) or "It holds no study yet."
            raise BadInput(f"This ledger has no study called {name!r}. {advice}")
        return self.studies[name]
