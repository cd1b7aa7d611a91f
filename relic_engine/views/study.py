"""One study of either kind, phase by phase."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

import msgspec

from ledger.errors import BadInput
from ledger.format.bodies import Note
from ledger.format.declaration import ADMISSION, CONFIRMATION, HELD_OUT, Declaration
from ledger.rules.state import Study
from ledger.store.reader import Reader
from ledger.studies.kind import Kind, Step
from ledger.views import caveats
from ledger.views.declaration import Difference
from ledger.views.gates import GateView, gate_view
from ledger.views.grid import GridView, grid_view
from ledger.views.timeline import read_events
from ledger.views.verdict import PartitionView, Verdict, verdict
from relic_engine.declarations import STRONGER
from relic_engine.views import selection
from relic_engine.views.arms import describe_arm

if TYPE_CHECKING:
    from relic_engine.views.learning import Learned

NOTES_SHOWN = 50

Mark = Literal["done", "next", "later", "skipped"]

_ANY_STUDYS_PHASES = ("register", "freeze", ADMISSION, "gates", "decision", CONFIRMATION)


class NoteView(msgspec.Struct, frozen=True):
    seq: int
    text: str
    exploratory: bool


@dataclass(frozen=True, eq=False)
class Recorded:
    """What the ledger holds of a study."""

    verdict: Verdict
    warnings: int
    """How many of the verdict's first sentences tell of a retraction, correction or deviation."""
    registered_at: int
    frozen_at: int | None
    freeze_digest: str
    moved_at: int
    step: Step | None
    ended: bool
    latest: str
    """The last phase that has anything on record."""
    facts: dict[str, bool]
    frozen: dict[str, str]
    changed_gates: list[Difference]
    """Those that have the name of a gate of its parent, and measure something else."""
    chains: tuple[selection.ChainView, ...]
    pools: tuple[selection.PoolView, ...]
    rankings: tuple[selection.RankingView, ...]
    learned: Learned | None
    obstruction: Sequence[str]
    """With its witness, for a study that trains a learner."""
    grids: dict[str, GridView]
    notes: tuple[NoteView, ...]

    def partition(self, name: str) -> PartitionView | None:
        return next((view for view in self.verdict.partitions if view.name == name), None)

    @property
    def has_results(self) -> bool:
        return any(arm.results for view in self.verdict.partitions for arm in view.arms)


@dataclass(frozen=True, eq=False)
class StudyView:
    declaration: Declaration
    item_noun: str
    run_by_user: bool
    phases: dict[str, Mark]
    recorded: Recorded | None = None
    """None for a study that is not registered yet."""

    @property
    def name(self) -> str:
        return self.declaration.name

    @property
    def is_our_addition(self) -> bool:
        """Whether it is one of the shipped studies that go beyond RELIC's."""
        return self.name in STRONGER and not self.run_by_user

    @property
    def step(self) -> Step | None:
        return self.recorded.step if self.recorded else None

    @property
    def unfinished(self) -> bool:
        return self.recorded is None or self.step is not None

    @property
    def gates(self) -> list[GateView]:
        """Those that have been judged, and those that still may be."""
        if self.recorded is None:
            return list(map(gate_view, self.declaration.gates))
        found = self.recorded.verdict
        return found.judged_gates if self.recorded.ended else found.all_gates


def unregistered_view(declaration: Declaration, kind: Kind) -> StudyView:
    marks: dict[str, Mark] = dict.fromkeys(kind.phases(declaration), "later")
    return StudyView(declaration, kind.item_noun, kind.run_by_user, marks | {"register": "next"})


def study_view(study: Study, kind: Kind, reader: Reader) -> StudyView:
    """The caller holds the reader's lock."""
    declaration, found = study.declaration, verdict(study)
    step = _or_else(None, lambda: kind.next_step(study))
    phases = _or_else(list(_ANY_STUDYS_PHASES), lambda: kind.phases(declaration))
    begun = _begun_phases(study, kind)
    name_of = partial(selection.item_name, study.catalogue if study.sheets else {})
    learned, obstruction = _learning(study) if "train" in phases else (None, [])
    recorded = Recorded(
        verdict=found,
        warnings=len(list(caveats.leading(study))),
        registered_at=study.registered.seq,
        frozen_at=study.freeze.seq if study.freeze else None,
        freeze_digest=study.freeze.digest if study.freeze else "",
        moved_at=study.moved_at,
        step=step,
        ended=study.ending is not None,
        latest=[phase for phase in phases if phase in begun][-1],
        facts={name: entry.body.holds for name, entry in study.facts.items()},
        frozen={name: describe_arm(bound) for name, bound in found.frozen.items()},
        changed_gates=_changed_gates(study),
        chains=_or_else((), lambda: selection.chain_views(study)),
        pools=_or_else((), lambda: selection.pool_views(study)),
        rankings=_or_else((), lambda: selection.ranking_views(study)),
        learned=learned,
        obstruction=obstruction,
        grids={
            name: grid_view(study, found, name, name_of, episodes=not kind.run_by_user)
            for name in HELD_OUT
            if study.sheets.get(name)
        },
        notes=tuple(
            NoteView(event.envelope.seq, event.body.text, event.body.exploratory)
            for event in read_events(reader, study.notes[-NOTES_SHOWN:])
            if isinstance(event.body, Note)
        ),
    )
    to_come = phases[phases.index(step.phase) :] if step and step.phase in phases else []
    marks: dict[str, Mark] = {
        phase: "done" if phase in begun else "later" if phase in to_come else "skipped"
        for phase in phases
    }
    if to_come:
        marks[to_come[0]] = "next"
    return StudyView(declaration, kind.item_noun, kind.run_by_user, marks, recorded)


def _or_else[Found](fallback: Found, read: Callable[[], Found]) -> Found:
    # The ledger signs a runner's plan and evidence without reading them, so those of another
    # runner, or of none, can have any shape. Such a study is listed without the picture.
    try:
        return read()
    except BadInput, LookupError, TypeError, ValueError:
        return fallback


def _learning(study: Study) -> tuple[Learned | None, list[str]]:
    # Imported here, so that other studies never pay for the learner.
    from relic_engine.views.learning import learned, obstruction_sentences

    witness = _or_else(list[str](), lambda: obstruction_sentences(study))
    return _or_else(None, lambda: learned(study)), witness


def _begun_phases(study: Study, kind: Kind) -> set[str]:
    steps = _or_else(None, lambda: kind.selection(study.declaration)) or ()
    later = {"freeze": study.freeze, "gates": study.gates, "decision": study.decision != "pending"}
    return {
        "register",
        *(each.step.phase for each in steps if each.done(study)),
        *(phase for phase, recorded in later.items() if recorded),
        *(study.asked.keys() & HELD_OUT),
    }


def _changed_gates(study: Study) -> list[Difference]:
    if (parent := study.registered.body.parent) is None:
        return []
    before = {gate.name: gate for gate in study.studies[parent.study].declaration.gates}
    pairs = (
        (gate_view(before[gate.name]), gate_view(gate))
        for gate in study.declaration.gates
        if gate.name in before and type(gate) is not type(before[gate.name])
    )
    return [Difference(new.name, old.measure, new.measure) for old, new in pairs]
