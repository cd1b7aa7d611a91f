"""The interface of a catalogue of games: it lists worlds, and loads the game file of each."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from operator import attrgetter
from pathlib import Path

import msgspec

from ledger.errors import BadInput
from relic_engine.games.gamefile import GameFile

SEEN_SPLITS = ("train", "valid_train", "valid_seen")
UNSEEN_SPLIT = "valid_unseen"
SPLITS = (*SEEN_SPLITS, UNSEEN_SPLIT)
TASK_TYPES = (
    "pick_and_place_simple",
    "look_at_obj_in_light",
    "pick_clean_then_place_in_recep",
    "pick_heat_then_place_in_recep",
    "pick_cool_then_place_in_recep",
    "pick_two_obj_and_place",
)


class World(msgspec.Struct, frozen=True):
    """A game as a ledger records it: no path and none of its text."""

    id: str
    """SHA-256 of the PDDL problem."""
    split: str
    task_type: str
    task: str
    """ALFRED's name for it, such as pick_and_place_simple-Book-None-SideTable-329."""
    room: str
    """The floor plan, such as FloorPlan329."""
    rules: str
    """Digest of the domain and the grammar, less the task sentence."""
    sentence: str
    """Digest of the task sentence."""


class Catalogue(ABC):
    """Worlds are indexed one task type at a time, on first use."""

    source: str
    path: Path | None = None

    def __init__(self) -> None:
        self._indexed: dict[str, dict[str, World]] = {}

    def worlds(self, task_types: Collection[str] | None = None) -> tuple[World, ...]:
        """Each world of these task types once, sorted by id."""
        wanted = TASK_TYPES if task_types is None else task_types
        found = {key: world for kind in wanted for key, world in self._index(kind).items()}
        return tuple(sorted(found.values(), key=attrgetter("id")))

    def game_file(self, world_id: str, task_type: str | None = None) -> GameFile:
        """Loads a world's game. With `task_type`, the other types are not indexed."""
        for kind in TASK_TYPES if task_type is None else (task_type,):
            if world := self._index(kind).get(world_id):
                return self._load(world)
        where = f"the {self.source} worlds" if self.path is None else f"the games in {self.path}"
        raise BadInput(f"World {world_id} is not among {where}. Name its games with --data.")

    def world(self, world_id: str, task_type: str) -> World | None:
        return self._index(task_type).get(world_id)

    def skipped(self) -> Mapping[str, int]:
        """How many game files are left out, by reason."""
        return {}

    def _index(self, task_type: str) -> dict[str, World]:
        if task_type not in TASK_TYPES:
            raise BadInput(f"Unknown task type {task_type!r}. Choose from {', '.join(TASK_TYPES)}.")
        if task_type not in self._indexed:
            self._indexed[task_type] = {world.id: world for world in self._find(task_type)}
        return self._indexed[task_type]

    @abstractmethod
    def _find(self, task_type: str) -> Collection[World]: ...

    @abstractmethod
    def _load(self, world: World) -> GameFile: ...
