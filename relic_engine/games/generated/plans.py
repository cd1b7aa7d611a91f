"""The commands that win a scene, as ALFWorld's current grammar words them."""

from relic_engine.games.generated.rooms import Receptacle
from relic_engine.games.generated.scenes import LOOK, PAIR, TREATMENTS, Scene


def winning_plan(scene: Scene) -> tuple[str, ...]:
    walk = _Walk(scene)
    copies = scene.objects[scene.target]
    for copy, spot in enumerate(copies[: 2 if scene.task_type == PAIR else 1]):
        thing = f"{scene.target.lower()} {len(copies) - copy}"
        walk.reach_into(spot.receptacle)
        walk.commands.append(f"take {thing} from {walk.name(spot.receptacle)}")
        if scene.task_type == LOOK:
            walk.go_to(scene.room.fixtures[scene.destination])
            walk.commands.append(f"use {scene.destination.lower()} 1")
            break
        if treatment := TREATMENTS.get(scene.task_type):
            appliance = walk.first(treatment.appliance)
            walk.go_to(appliance)
            walk.commands.append(f"{treatment.verb} {thing} with {walk.name(appliance)}")
        destination = walk.first(scene.destination)
        walk.reach_into(destination)
        walk.commands.append(f"move {thing} to {walk.name(destination)}")
    return tuple(walk.commands)


class _Walk:
    def __init__(self, scene: Scene) -> None:
        self.commands: list[str] = []
        self._room = scene.room
        self._location = ""
        self._opened: set[Receptacle] = set()

    def first(self, kind: str) -> Receptacle:
        return self._room.spots[kind][0].receptacle

    def name(self, receptacle: Receptacle) -> str:
        """ALFWorld numbers things of a kind in reverse order of their lower-case ids."""
        noun, own = _noun(receptacle), receptacle.id.lower()
        number = sum(r.id.lower() >= own for r in self._room.receptacles if _noun(r) == noun)
        return f"{noun} {number}"

    def go_to(self, receptacle: Receptacle) -> None:
        if receptacle.location != self._location:
            self._location = receptacle.location
            self.commands.append(f"go to {self.name(receptacle)}")

    def reach_into(self, receptacle: Receptacle) -> None:
        self.go_to(receptacle)
        if receptacle.has_door and receptacle not in self._opened:
            self._opened.add(receptacle)
            self.commands.append(f"open {self.name(receptacle)}")


def _noun(receptacle: Receptacle) -> str:
    """From the id, not the kind: room 420 has a SinkBasin that ALFWorld calls a bathtubbasin."""
    return receptacle.id.partition("_")[0].lower() + "basin" * receptacle.id.endswith("Basin")
