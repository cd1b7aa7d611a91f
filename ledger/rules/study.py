"""The state of a ledger and its studies, as computed from its events.

Fields are small, and are saved in snapshots. Whatever has an element for each item or result is a
cached property, which is read from the evidence when needed and dropped when memory is short.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Literal

from ledger.format import canonical
from ledger.format.bodies import (
    Abandoned,
    Acquired,
    Attached,
    Body,
    Decided,
    Deviated,
    Fact,
    Frozen,
    Gap,
    GateOutcome,
    Opened,
    Origin,
    Parent,
    Proposed,
    Registered,
    Retracted,
    Revealed,
    Sealed,
    Seen,
)
from ledger.format.citations import Cited, Parts
from ledger.format.declaration import ADMISSION, CONFIRMATION, HELD_OUT, Declaration
from ledger.format.events import Entry, SeenElsewhere
from ledger.format.evidence import FINGERPRINT_PREFIX, Table, only_columns
from ledger.rules.deferred import Cached, unpack_flags, unpack_numbers
from ledger.rules.design import group_of
from ledger.rules.eligibility import eligible_items
from ledger.rules.gates import Scores
from ledger.rules.results import Sheet
from ledger.rules.studies import Studies, Summary

_MUTABLE = {dict, list, set}

Decision = Literal["pending", "abstained", "admitted", "abandoned"]
Confirmation = Literal["sealed", "open", "confirmed", "not confirmed"]


@dataclass
class Request:
    """A question to the evaluator, on record and not fully answered."""

    entry: Entry[Body]
    purposes: list[str]
    """Still due, in the order in which their answers must be embedded."""


@dataclass
class Draw(Cached):
    opened: Entry[Opened]
    eligible: int
    reused: int = 0
    """How many of its items had been exposed before."""
    most_reuses: int = 0
    related: int = 0
    """How many of its items share a group with another item that had been exposed."""

    @property
    def seq(self) -> int:
        return self.opened.seq

    @property
    def secret(self) -> str:
        return self.opened.body.secret

    @cached_property
    def items(self) -> list[str]:
        return self.opened.tables["items"]["id"]

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.items, range(len(self.items)), strict=True))


class _Positions(Mapping[str, int]):
    """A draw's `positions`, made only on a lookup. Large results name items by place instead."""

    def __init__(self, draw: Draw) -> None:
        self._draw, self._items = draw, draw.items

    def __getitem__(self, item: str) -> int:
        return self._draw.positions[item]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)


@dataclass
class Study(Cached):
    registered: Entry[Registered]
    format: int
    """That of the ledger at its registration, whose rules judge it for ever."""
    studies: Studies[Study] = field(compare=False, repr=False)
    number: int
    """Its place among the ledger's studies, from 1."""
    listed: str
    """The digest under which `Exposure` knows the ids of its catalogue."""
    exposed_flags: bytes
    gaps_before: tuple[int, ...]
    usable_flags: bytes = b""
    earlier_flags: bytes = b""
    lookalike_numbers: dict[str, bytes] = field(default_factory=dict)
    """What `Exposure.lookalikes` found, up to its last opening."""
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
    results: dict[tuple[str, str], Parts] = field(default_factory=dict, compare=False)
    """By partition and arm, as are the attempts. `sheets` holds both as tables."""
    attempts: dict[tuple[str, str], Counter[int]] = field(default_factory=dict)
    origins: dict[tuple[str, str], list[Origin]] = field(default_factory=dict)
    seen: list[Entry[Seen]] = field(default_factory=list)
    gates: dict[str, Entry[GateOutcome]] = field(default_factory=dict)
    decisions: dict[str, Entry[Decided]] = field(default_factory=dict)
    abandoned: Entry[Abandoned | Gap] | None = None
    retracted: Entry[Retracted] | None = None
    corrected_by: str | None = None
    deviations: list[Entry[Deviated]] = field(default_factory=list)
    attachments: dict[str, Entry[Attached]] = field(default_factory=dict)
    uncompared: set[str] = field(default_factory=set)
    """The frozen parts that some opening or record did not compare."""
    seen_elsewhere: SeenElsewhere | None = None
    notes: list[int] = field(default_factory=list)
    statements: list[Entry[Body]] = field(default_factory=list)
    """For each answered request, the first event that embeds the answer."""
    timestamps: list[Entry[Body]] = field(default_factory=list)
    moved_at: int = 0
    """The last event that a next step could depend on."""
    step_digests: list[str] = field(default_factory=list)
    result_digests: list[str] = field(default_factory=list)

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

    @property
    def corrects(self) -> str | None:
        body = self.registered.body
        return body.parent.study if body.corrects and body.parent else None

    @property
    def original(self) -> Study:
        """The study that made this one's draws: itself, unless it is a correction."""
        return self.studies[self.corrects].original if self.corrects else self

    @cached_property
    def catalogue(self) -> Table:
        self.studies.make_room(self)
        return self.registered.tables["catalogue"]

    @cached_property
    def labels(self) -> Table:
        """The catalogue without its fingerprints, which are large and which no rule reads."""
        self.studies.make_room(self)
        tables, declared = self.registered.tables, self.declaration.item_columns()

        def wanted(name: str) -> bool:
            return not name.startswith(FINGERPRINT_PREFIX) or name in declared

        if isinstance(tables, Cited) and "catalogue" not in vars(self):
            return tables.store.catalogue_columns(tables.batches["catalogue"], wanted)
        return only_columns(self.catalogue, wanted)

    @cached_property
    def groups(self) -> dict[str, str]:
        """Each item's group, if it has one. Draws and gates of format 1 know none."""
        return group_of(self.declaration, self.labels) if self.format > 1 else {}

    @cached_property
    def unscored(self) -> dict[str, Scores]:
        """By partition, what gates need to know of its items; `judging.scores_of` fills it."""
        return {}

    @cached_property
    def exposed_before(self) -> frozenset[str]:
        """The items that were exposed at registration; none if every partition allows them."""
        return frozenset(compress(self.labels["id"], unpack_flags(self.exposed_flags)))

    @cached_property
    def eligible(self) -> dict[str, list[str]]:
        return eligible_items(self.declaration, self.labels, self.exposed_before)

    @cached_property
    def usable(self) -> frozenset[str]:
        """The items that are eligible for any of its partitions."""
        return frozenset().union(*self.eligible.values())

    @cached_property
    def sheets(self) -> dict[str, dict[str, Sheet]]:
        """Results by partition, then by arm."""
        self.studies.make_room(self)
        sheets: dict[str, dict[str, Sheet]] = {}
        for partition in self.draws:
            self.add_sheets(sheets, partition)
        return sheets

    def add_sheets(self, sheets: dict[str, dict[str, Sheet]], partition: str) -> None:
        if partition not in HELD_OUT or self.freeze is None:
            return
        sheets[partition], declaration = {}, self.declaration
        positions = _Positions(self.draws[partition])
        for arm in declaration.partitions[partition].arms:
            if self.freeze.body.arms[arm] is not None:
                repeats = declaration.arms[arm].repeats
                sheet = sheets[partition][arm] = Sheet(positions, repeats, declaration.metrics)
                sheet.attempts = self.attempts.setdefault((partition, arm), Counter())
                for table in self.results.get((partition, arm), ()):
                    sheet.fill(table)

    @property
    def earlier(self) -> list[Summary]:
        """The studies before it that could draw any of the same items."""
        return list(compress(self.studies.summaries.values(), unpack_flags(self.earlier_flags)))

    def lookalikes(self, column: str) -> list[tuple[Summary, list[str]]]:
        """The studies that drew items with this catalogue's values there, but other content."""
        if column not in self.lookalike_numbers:
            return []
        numbers = unpack_numbers(self.lookalike_numbers[column])
        return self.studies.grouped(numbers, self.labels["id"])

    @property
    def namesakes(self) -> list[tuple[Summary, list[str]]]:
        """As of its last opening; see `State.namesakes`."""
        found = self.lookalikes("name")
        return [(other, [self.item_names[item] for item in items]) for other, items in found]

    @cached_property
    def _catalogue_digest(self) -> str:
        return canonical.digest_of(self.registered.body.evidence)

    @cached_property
    def _by_name(self) -> dict[str, dict[str, int | None]]:
        return {}

    @cached_property
    def item_names(self) -> dict[str, str]:
        """The user's own name for each item of the catalogue."""
        catalogue = self.labels
        names = catalogue.get("name") or [item[:12] for item in catalogue["id"]]
        return dict(zip(catalogue["id"], names, strict=True))

    def positions_by_name(self, partition: str) -> dict[str, int | None]:
        """Each item's place in that draw, if it has one. Kept, as results come in many batches."""
        if partition not in self._by_name:
            catalogue, items = self.labels, self.draws[partition].items
            places = map(dict(zip(items, range(len(items)), strict=True)).get, catalogue["id"])
            names = catalogue.get("name", catalogue["id"])
            self._by_name[partition] = dict(zip(names, places, strict=True))
        return self._by_name[partition]

    def forget_positions_by_name(self) -> None:
        self._by_name.clear()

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
        return self.decisions.get(CONFIRMATION) or self.abandoned or self.retracted

    @property
    def outcome(self) -> str:
        """The decision, the confirmation and any retraction in a few words."""
        return f"retracted (was {self.decided_outcome})" if self.retracted else self.decided_outcome

    @property
    def decided_outcome(self) -> str:
        if self.decision == "abandoned":
            if self.abandoned and isinstance(self.abandoned.body, Gap):
                return "abandoned in a gap"
            return "abandoned" if self.asked else "withdrawn unseen"
        if self.decision != "admitted" or CONFIRMATION not in self.declaration.partitions:
            return self.decision
        if CONFIRMATION in self.decisions:
            return f"admitted, {self.confirmation}"
        if self.ending is self.retracted is not None and CONFIRMATION not in self.asked:
            return "admitted"
        return f"admitted, confirmation {'abandoned' if self.abandoned else 'unfinished'}"

    @property
    def takes_positions(self) -> bool:
        """Whether its results may name an item by its place in the draw."""
        return self.format > 1 and not self.declaration.runner

    @property
    def shares_items(self) -> bool:
        return shares_items(self.declaration, self.format)

    @property
    def reserves_items(self) -> bool:
        # An unanswered opening may have been seen, and nobody knows yet which items it drew.
        return self.ending is None or self.asked.keys() != self.draws.keys()

    @property
    def undecided(self) -> str | None:
        """The held-out partition that is drawn and has no decision yet."""
        for name in HELD_OUT:
            if name in self.draws and name not in self.decisions:
                return name
        return None

    def seen_items(self) -> list[str]:
        """The items that its results scored before, or without, their being drawn."""
        return [item for entry in self.seen for item in entry.tables["items"]["id"]]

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

    def summary(self) -> Summary:
        return Summary(
            name=self.name,
            seq=self.registered.seq,
            source=self.registered.body.source,
            format=self.format,
            catalogue=self._catalogue_digest,
            outcome=self.outcome,
            moved_at=self.moved_at,
            evaluator=self.evaluator,
            sealed=bool(self.seals),
            waiting=self.waiting is not None,
            ended=self.ending is not None,
            reserving=self.reserves_items,
            shares_items=self.shares_items,
            listed=self.listed,
            usable=self.usable_flags,
            fingerprinted=self.format > 1 and "columns" in self.registered.body.parts,
        )

    def as_it_is(self) -> Study:
        """A copy that later events leave unchanged. It holds no tables, so it is quick to make."""
        same = object.__new__(Study)
        same.__dict__ = {
            name: value.copy() if type(value) in _MUTABLE else value
            for name, value in self.__getstate__().items()
        }
        same.results = {key: parts.so_far() for key, parts in self.results.items()}
        same.origins = {key: origins.copy() for key, origins in self.origins.items()}
        return same

    def cells_loaded(self) -> int:
        loaded = vars(self)
        cells = 1000 + len(loaded.get("labels", loaded.get("catalogue", {})).get("id", ()))
        for arms in loaded.get("sheets", {}).values():
            cells += sum(len(sheet.filled) for sheet in arms.values())
        # Studies that take results in turns would otherwise be read again for each one.
        return cells // 20 if self.undecided and not self.abandoned else cells

    def release(self) -> None:
        super().release()
        for draw in self.draws.values():
            draw.release()


def shares_items(declaration: Declaration, format: int) -> bool:
    """Whether it takes every item, exposed or not, so that no other study can steer its draws."""
    partitions = declaration.partitions.values()
    return format > 1 and all(p.size == "all" and p.exposed != "never" for p in partitions)
