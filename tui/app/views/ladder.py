"""A whole ledger: its studies as rungs, and what a person can do next."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ledger.format.declaration import Declaration
from ledger.views.gates import GateView, gate_view
from tui.app.views.study import StudyView


@dataclass(frozen=True)
class Rung:
    declaration: Declaration
    study: StudyView | None = None
    """None for a study of the shipped ladder that is not registered yet."""

    @property
    def name(self) -> str:
        return self.declaration.name

    @property
    def unfinished(self) -> bool:
        return self.study is None or self.study.step is not None

    @property
    def gates(self) -> list[GateView]:
        """Those that have been judged, and those that still may be."""
        if self.study is None:
            return list(map(gate_view, self.declaration.gates))
        found = self.study.verdict
        pending = [] if self.study.ended else found.pending_gates
        return [*found.gates, *found.confirmation_gates, *pending]


def common_context(rungs: Sequence[Rung]) -> tuple[str, ...]:
    """The sentences that go with every verdict, where there are several to say them once for."""
    contexts = [rung.study.verdict.context for rung in rungs if rung.study]
    if len(contexts) < 2:
        return ()
    return tuple(said for said in contexts[0] if all(said in each for each in contexts))


@dataclass(frozen=True)
class LadderView:
    path: Path
    size: int
    rungs: tuple[Rung, ...]
    seed: int | None
    """That of the next registration."""
    fault: str | None = None
    read_only: str | None = None
    """Why nothing can be written."""
    remarks: tuple[str, ...] = ()
    at: int | None = None
    """The event after which the studies are shown, if that is not the newest."""

    def rung(self, name: str | None) -> Rung | None:
        return next((rung for rung in self.rungs if rung.name == name), None)

    def due(self, selected: str | None) -> Rung | None:
        """The selected study if it has steps left, or else the first that has."""
        candidates = (self.rung(selected), *self.rungs)
        return next((rung for rung in candidates if rung and rung.unfinished), None)
