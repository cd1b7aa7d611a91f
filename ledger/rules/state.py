"""What a ledger's events add up to: its studies, its exposed items and its gaps."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cache

from ledger.errors import BadInput
from ledger.format.bodies import (
    Gap,
)
from ledger.format.events import FORMAT, Entry
from ledger.format.evidence import Table
from ledger.rules.declarations import hint
from ledger.rules.deferred import unpack_flags
from ledger.rules.exposure import Exposure
from ledger.rules.studies import Studies, Summary
from ledger.rules.study import Study

__all__ = ["State", "Study"]


@dataclass
class State:
    size: int = 0
    format: int = FORMAT
    studies: Studies[Study] = field(default_factory=Studies)
    exposure: Exposure = field(default_factory=Exposure)
    gaps: list[Entry[Gap]] = field(default_factory=list)

    def upgraded(self) -> State:
        """The state that a new event will follow: any write first raises an older format."""
        if self.format == FORMAT:
            return self
        raised = copy(self)
        raised.format = FORMAT
        return raised

    def namesakes(self, catalogue: Table) -> list[tuple[Summary, list[str]]]:
        """The studies that drew items under this catalogue's names, but with other content."""
        numbers = self.exposure.lookalikes(catalogue).get("name")
        return self.studies.grouped(numbers, catalogue["name"]) if numbers else []

    def sharing(self, ids: Sequence[str], among: Iterable[Summary]) -> dict[str, int]:
        """Those studies that could draw any of these items, and how many of them."""
        if not (among := list(among)):
            return {}
        listed = self.exposure.items_listed
        if not (wanted := set(filter(None, listed.find(ids)))):
            return {}

        @cache
        def in_catalogue(digest: str) -> int:
            return int.from_bytes(bytes(map(wanted.__contains__, listed.column(digest))))

        @cache
        def count(digest: str, usable: bytes) -> int:
            flags = in_catalogue(digest)
            return flags and (flags & int.from_bytes(unpack_flags(usable))).bit_count()

        return {s.name: shared for s in among if (shared := count(s.listed, s.usable))}

    def study(self, name: str) -> Study:
        if name not in self.studies:
            advice = hint(name, self.studies) or "It holds no study yet."
            raise BadInput(f"This ledger has no study called {name!r}. {advice}")
        return self.studies[name]
