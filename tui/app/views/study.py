"""One study, as the walk through it shows it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

from ledger.errors import BadInput
from ledger.format.bodies import Note
from ledger.format.declaration import ADMISSION, CONFIRMATION, HELD_OUT, Declaration
from ledger.rules.state import Study
from ledger.store.reader import Reader
from ledger.studies.kind import Kind, Step
from ledger.views.timeline import read_events
from ledger.views.verdict import PartitionView, Verdict, verdict
from relic_engine.playing.arms import describe_arm
from tui.app.views import selection
from tui.app.views.grid import GridView, grid_view
from tui.app.views.wording import PHASES

NOTES_SHOWN = 50

Mark = Literal["done", "next", "later", "skipped"]
Picture = TypeVar("Picture")


@dataclass(frozen=True)
class NoteView:
    seq: int
    text: str
    exploratory: bool


@dataclass(frozen=True, eq=False)
class StudyView:
    verdict: Verdict
    declaration: Declaration
    registered_at: int
    frozen_at: int | None
    moved_at: int
    step: Step | None
    ended: bool
    marks: dict[str, Mark]
    latest: str
    """The last phase that has anything on record."""
    facts: dict[str, bool]
    proposals: tuple[str, ...]
    frozen: dict[str, str]
    chains: tuple[selection.ChainView, ...]
    pools: tuple[selection.PoolView, ...]
    rankings: tuple[selection.RankingView, ...]
    grids: dict[str, GridView]
    notes: tuple[NoteView, ...]

    def partition(self, name: str) -> PartitionView | None:
        return next((view for view in self.verdict.partitions if view.name == name), None)


def study_view(study: Study, kind: Kind, record: Reader) -> StudyView:
    """The caller holds the record's lock."""
    found, recorded = verdict(study), _recorded(study)
    step = next(iter(_if_drawable(lambda study: (kind.next_step(study),), study)), None)
    return StudyView(
        verdict=found,
        declaration=study.declaration,
        registered_at=study.registered.seq,
        frozen_at=study.freeze.seq if study.freeze else None,
        moved_at=study.moved_at,
        step=step,
        ended=study.ending is not None,
        marks={phase: _mark(phase, recorded[phase], step) for phase in PHASES},
        latest=[phase for phase in PHASES if recorded[phase]][-1],
        facts={name: entry.body.holds for name, entry in study.facts.items()},
        proposals=tuple(study.proposals),
        frozen={name: describe_arm(bound) for name, bound in found.frozen.items()},
        chains=_if_drawable(selection.chain_views, study),
        pools=_if_drawable(selection.pool_views, study),
        rankings=_if_drawable(selection.ranking_views, study),
        grids={name: grid_view(study, found, name) for name in HELD_OUT if study.sheets.get(name)},
        notes=tuple(
            NoteView(event.envelope.seq, event.body.text, event.body.exploratory)
            for event in read_events(record, study.notes[-NOTES_SHOWN:])
            if isinstance(event.body, Note)
        ),
    )


def _if_drawable(
    views: Callable[[Study], tuple[Picture, ...]], study: Study
) -> tuple[Picture, ...]:
    # The ledger signs a runner's plan and evidence without reading them, so those of another
    # runner, or of none, can have any shape. Such a study is listed without the picture.
    try:
        return views(study)
    except (BadInput, LookupError, TypeError, ValueError):
        return ()


def _recorded(study: Study) -> dict[str, bool]:
    return {
        "register": True,
        "obstruction": bool(study.facts),
        "acquire": any(name not in HELD_OUT for name in study.asked),
        "propose": bool(study.proposals),
        "freeze": study.freeze is not None,
        "admission": ADMISSION in study.asked,
        "gates": bool(study.gates),
        "decision": study.decision != "pending",
        "confirmation": CONFIRMATION in study.asked,
    }


def _mark(phase: str, recorded: bool, step: Step | None) -> Mark:
    if step and step.phase == phase:
        return "next"
    if recorded:
        return "done"
    return "later" if step and PHASES.index(phase) > PHASES.index(step.phase) else "skipped"
