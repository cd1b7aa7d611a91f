"""The built-in parts that a study registers, by name and revision.

To change what a part does, add a revision to its table and keep the old ones: new studies take the
last, and a registered study goes on, and replays, with the one that it names.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import msgspec

from relic_engine.policy.controller import Controller
from relic_engine.policy.fragments import BUILT_IN, STOPS, Fragment, Stop
from relic_engine.policy.observers.scout import Score, scout


class FragmentSet(NamedTuple):
    fragments: Mapping[str, Fragment]
    stops: Mapping[str, Stop]


PARTS: dict[str, dict[str, Any]] = {
    "controller": {"1": Controller},
    "fragments": {"1": FragmentSet(BUILT_IN, STOPS)},
    "scout": {"1": scout},
}


class Revisions(msgspec.Struct, frozen=True):
    """One study's choice among `PARTS`. It holds only names, so it can be sent to a worker."""

    chosen: tuple[tuple[str, str], ...] = ()

    @classmethod
    def registered(cls, parts: Mapping[str, str]) -> Self:
        return cls(tuple((name, parts[name]) for name in PARTS if name in parts))

    @property
    def controller(self) -> type[Controller]:
        found: type[Controller] = self._part("controller")
        return found

    @property
    def fragments(self) -> FragmentSet:
        found: FragmentSet = self._part("fragments")
        return found

    @property
    def scout(self) -> Callable[..., Score]:
        found: Callable[..., Score] = self._part("scout")
        return found

    def _part(self, name: str) -> Any:
        return PARTS[name][dict(self.chosen).get(name) or next(reversed(PARTS[name]))]
