"""Worlds made from the installed alfworld package, so that a study needs no download."""

from collections.abc import Collection, Iterator
from functools import cache, cached_property, lru_cache

from ledger.errors import BadInput
from relic_engine.games.gamefile import GameFile, rules_digest, split_sentence, text_digest
from relic_engine.games.generated.package import installed_package
from relic_engine.games.generated.plans import winning_plan
from relic_engine.games.generated.problems import ProblemWriter
from relic_engine.games.generated.rooms import Room, furnish
from relic_engine.games.generated.scenes import Scene, draw_scene, offer
from relic_engine.games.worlds import SPLITS, UNSEEN_SPLIT, Catalogue, World

# Four of each kind of room, among them the official unseen ones: 10, 219, 308 and 424.
UNSEEN_ROOMS = frozenset(
    {3, 10, 17, 24, 205, 212, 219, 226, 301, 308, 315, 322, 403, 410, 417, 424}
)

# Worlds in each of SPLITS. The shipped studies draw on one task type, so it has the most.
_SIZES = {"pick_and_place_simple": (448, 56, 56, 96)}
_USUAL_SIZES = (256, 32, 32, 48)
_SENTENCE_PLACEHOLDER = "UNKNOWN GOAL"


class GeneratedCatalogue(Catalogue):
    """The first revision. Archives cite the ids of its worlds, so its output must never change."""

    revision = "1"

    def __init__(self, source: str) -> None:
        super().__init__()
        self.source = source
        self._package = installed_package()
        self._writer = ProblemWriter(self._package)
        self._scenes: dict[str, Scene] = {}

    @cached_property
    def _rooms(self) -> list[Room]:
        return [furnish(plan, self._package) for plan in self._package.plans]

    def _find(self, task_type: str) -> Collection[World]:
        package = self._package
        rules = rules_digest(package.domain, split_sentence(package.grammar)[0])
        worlds = []
        for split, scene in self._draw(task_type):
            key = text_digest(self._writer.write(scene))
            self._scenes[key] = scene
            room, sentence = f"FloorPlan{scene.room.number}", text_digest(f"{scene.sentence}.")
            worlds.append(World(key, split, task_type, scene.task, room, rules, sentence))
        return worlds

    def _draw(self, task_type: str) -> Iterator[tuple[str, Scene]]:
        offers = [offer(room, task_type, self._package) for room in self._rooms]
        for split, size in zip(SPLITS, _SIZES.get(task_type, _USUAL_SIZES), strict=True):
            unseen = split == UNSEEN_SPLIT
            usable = [o for o in offers if o.targets and (o.room.number in UNSEEN_ROOMS) == unseen]
            for index in range(size):
                name = f"{self.source}_r{self.revision}_{task_type}_{split}_{index}"
                yield split, draw_scene(name, usable, self._package)

    # A study comes back to a game in several steps. The catalogue lives as long as the process.
    @lru_cache(128)  # noqa: B019
    def _load(self, world: World) -> GameFile:
        scene = self._scenes[world.id]
        return GameFile(
            f"{self.source} world {world.id[:12]} ({world.task})",
            self._package.domain,
            self._writer.write(scene),
            self._package.grammar.replace(_SENTENCE_PLACEHOLDER, scene.sentence),
            solvable=True,
            walkthrough=winning_plan(scene),
        )


GENERATORS: dict[str, type[GeneratedCatalogue]] = {"1": GeneratedCatalogue}
"""By revision. To change the worlds, add one and keep the old ones: new studies take the last."""


def generated_catalogue(source: str, revision: str | None = None) -> Catalogue:
    """Cached per process. `source` seeds every world, and is part of its PDDL problem."""
    revision = revision or next(reversed(GENERATORS))
    if revision not in GENERATORS:
        raise BadInput(
            f"These games were registered with generator {revision}, and this release has only"
            f" {', '.join(GENERATORS)}. They need a newer release."
        )
    return _catalogue(source, revision)


@cache
def _catalogue(source: str, revision: str) -> Catalogue:
    return GENERATORS[revision](source)
