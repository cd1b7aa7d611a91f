"""A whole ledger: its studies a page at a time, and what a person can do next."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from relic_engine.views import StudyView

STUDIES_PER_PAGE = 8


def common_context(studies: Sequence[StudyView]) -> tuple[str, ...]:
    """The sentences that go with every verdict, where there are several to say them once for."""
    contexts = [study.recorded.verdict.context for study in studies if study.recorded]
    if len(contexts) < 2:
        return ()
    return tuple(said for said in contexts[0] if all(said in each for each in contexts))


class LadderView(msgspec.Struct, frozen=True):
    path: Path
    size: int
    names: tuple[str, ...]
    """Of every study, with the shipped ones that are still to be registered."""
    page: tuple[StudyView, ...]
    """The only ones that are loaded, besides `first_unfinished`."""
    first_unfinished: StudyView | None
    seed: int | None
    """That of the next registration."""
    fault: str | None = None
    read_only: str | None = None
    """Why nothing can be written."""
    remarks: tuple[str, ...] = ()
    at: int | None = None
    """The event after which the studies are shown, if that is not the newest."""

    @property
    def is_new(self) -> bool:
        """Whether it offers the shipped studies, and none is registered."""
        return bool(self.page) and not self.size

    def study(self, name: str | None) -> StudyView | None:
        return next((study for study in self.page if study.name == name), None)

    def due(self, selected: str | None) -> StudyView | None:
        """The selected study if it has steps left, or else the first that has."""
        study = self.study(selected)
        return study if study and study.unfinished else self.first_unfinished
