"""A scene written as a PDDL problem for ALFWorld's domain."""

from typing import NamedTuple

from relic_engine.games.generated.package import Package
from relic_engine.games.generated.rooms import Room
from relic_engine.games.generated.scenes import Scene

# The domain's actions name these types, so every problem declares them.
_DOMAIN_OBJECT_KINDS = {"ButterKnife", "Knife"}
_DOMAIN_RECEPTACLE_KINDS = {"Fridge", "Microwave", "SinkBasin"}


class _Text(NamedTuple):
    declarations: str
    facts: str


class ProblemWriter:
    """Keeps the text that scenes have in common, since listing worlds writes hundreds."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._rooms: dict[int, _Text] = {}
        self._objects: dict[tuple[str, int], _Text] = {}
        self._goals: dict[str, str] = {}

    def write(self, scene: Scene) -> str:
        parts = [self._room(scene.room)]
        positions = []
        for kind, spots in scene.objects.items():
            parts.append(self._portable(kind, len(spots)))
            for copy, (receptacle, overlap) in enumerate(spots):
                thing = f"{kind}_bar_{copy}"
                positions.append(_lies(thing, receptacle.id, receptacle.location))
                if overlap:
                    positions.append(f"(inReceptacle {thing} {overlap.id})\n")
        declarations, facts = zip(*parts, strict=True)
        return (
            f"(define (problem {scene.name})\n(:domain alfred)\n"
            f"(:objects\n{''.join(declarations)})\n"
            f"(:init\n{''.join(facts)}{''.join(positions)})\n"
            f"{self._goal(scene.task_type).format_map(scene.terms)}\n"
        )

    def _goal(self, task_type: str) -> str:
        """The template also closes the problem, and writes # for PDDL's dash."""
        if task_type not in self._goals:
            template = self._package.goals[task_type]["pddl"]
            self._goals[task_type] = " ".join(template.replace("#", "-").split())
        return self._goals[task_type]

    def _portable(self, kind: str, copies: int) -> _Text:
        if (kind, copies) not in self._objects:
            things = [f"{kind}_bar_{copy}" for copy in range(copies)]
            self._objects[kind, copies] = _Text(
                "".join(f"{thing} - object\n" for thing in things),
                "".join(f"(pickupable {thing})\n{self._traits(thing, kind)}" for thing in things),
            )
        return self._objects[kind, copies]

    def _traits(self, thing: str, kind: str) -> str:
        abilities = [name for name, kinds in self._package.abilities.items() if kind in kinds]
        return f"(objectType {thing} {kind}Type)\n" + "".join(f"({a} {thing})\n" for a in abilities)

    def _room(self, room: Room) -> _Text:
        if room.number not in self._rooms:
            floor = [self._portable(kind, 1) for kind in room.on_floor]
            self._rooms[room.number] = _Text(
                _room_declarations(room) + "".join(text.declarations for text in floor),
                self._room_facts(room) + "".join(text.facts for text in floor),
            )
        return self._rooms[room.number]

    def _room_facts(self, room: Room) -> str:
        facts = ["(atLocation agent1 loc_bar_start)\n"]
        for receptacle in room.receptacles:
            facts.append(f"(receptacleType {receptacle.id} {receptacle.kind}Type)\n")
            facts.append(f"(receptacleAtLocation {receptacle.id} {receptacle.location})\n")
            if receptacle.has_door:
                facts.append(f"(openable {receptacle.id})\n")
        for holder, kinds in room.takes.items():
            facts += [f"(canContain {holder}Type {kind}Type)\n" for kind in kinds]
        for kind, stand in room.fixtures.items():
            thing = f"{kind}_bar_0"
            facts.append(self._traits(thing, kind) + _lies(thing, stand.id, stand.location))
        facts += [f"(objectAtLocation {kind}_bar_0 loc_bar_floor)\n" for kind in room.on_floor]
        return "".join(facts)


def _lies(thing: str, receptacle: str, location: str) -> str:
    return f"(inReceptacle {thing} {receptacle})\n(objectAtLocation {thing} {location})\n"


def _room_declarations(room: Room) -> str:
    object_kinds = _DOMAIN_OBJECT_KINDS.union(room.fixtures, room.places, *room.takes.values())
    locations = {"loc_bar_start", "loc_bar_floor", *(r.location for r in room.receptacles)}
    names = {
        "agent": ["agent1"],
        "otype": [f"{kind}Type" for kind in sorted(object_kinds.union(room.on_floor))],
        "rtype": [f"{kind}Type" for kind in sorted(_DOMAIN_RECEPTACLE_KINDS.union(room.spots))],
        "location": sorted(locations),
        "receptacle": [receptacle.id for receptacle in room.receptacles],
        "object": [f"{kind}_bar_0" for kind in room.fixtures],
    }
    return "".join([f"{name} - {sort}\n" for sort, group in names.items() for name in group])
