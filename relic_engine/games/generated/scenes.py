"""Samples a scene: a task, and where every object lies."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from relic_engine.games.generated import placement_priors
from relic_engine.games.generated.chance import Chance
from relic_engine.games.generated.package import Package
from relic_engine.games.generated.rooms import Room, Spot, place_urn

LOOK = "look_at_obj_in_light"
PAIR = "pick_two_obj_and_place"
LAMP = "DeskLamp"


class Treatment(NamedTuple):
    verb: str
    appliance: str


TREATMENTS = {
    "pick_clean_then_place_in_recep": Treatment("clean", "SinkBasin"),
    "pick_heat_then_place_in_recep": Treatment("heat", "Microwave"),
    "pick_cool_then_place_in_recep": Treatment("cool", "Fridge"),
}


class Offer(NamedTuple):
    """The tasks of one type that can be won in a room."""

    room: Room
    task_type: str
    targets: Sequence[tuple[str, Sequence[str]]]
    """Each destination, with the kinds of object that can be asked for."""


class Scene(msgspec.Struct, frozen=True):
    name: str
    room: Room
    task_type: str
    target: str
    destination: str
    """A kind of receptacle, or the lamp."""
    sentence: str
    objects: Mapping[str, Sequence[Spot]]
    """Where each copy of each kind of portable object lies."""

    @property
    def task(self) -> str:
        return f"{self.task_type}-{self.target}-None-{self.destination}-{self.room.number}"

    @property
    def terms(self) -> dict[str, str]:
        return _terms(self.target, self.destination)


def offer(room: Room, task_type: str, package: Package) -> Offer:
    kinds = {kind for kind in room.places if kind not in placement_priors.SINGLE_KINDS}
    if task_type == LOOK:
        return Offer(room, task_type, [(LAMP, sorted(kinds))] if LAMP in room.fixtures else [])
    barred = placement_priors.SMALL_RECEPTACLES if task_type == PAIR else frozenset()
    if treatment := TREATMENTS.get(task_type):
        if treatment.appliance not in room.spots:
            return Offer(room, task_type, [])
        kinds &= package.abilities[f"{treatment.verb}able"]
        barred = frozenset({treatment.appliance})
    targets = []
    for destination, taken in room.takes.items():
        asked = [k for k in taken if k in kinds and room.places[k] != (destination,)]
        if asked and destination not in barred:
            targets.append((destination, asked))
    return Offer(room, task_type, targets)


def draw_scene(name: str, offers: Sequence[Offer], package: Package) -> Scene:
    """The scene follows from its name alone, given the same offers."""
    chance = Chance(name)
    pick = chance.pick
    room, task_type, targets = pick(offers)
    destination, kinds = pick(targets)
    target = pick(kinds)
    words = {key: kind.lower() for key, kind in _terms(target, destination).items()}
    sentence = pick(package.goals[task_type]["templates"]).format_map(words)
    objects = {}
    for kind, places in room.places.items():
        if kind == target:
            objects[kind] = _place_targets(room, task_type, places, destination, chance)
        else:
            tickets = place_urn(places)
            copies = 1 if kind in placement_priors.SINGLE_KINDS else pick(placement_priors.COPIES)
            objects[kind] = [pick(room.spots[pick(tickets)]) for _ in range(copies)]
    return Scene(name, room, task_type, target, destination, sentence, objects)


def _terms(target: str, destination: str) -> dict[str, str]:
    """The placeholders of alfworld's goal and sentence templates."""
    return {"obj": target, "recep": destination, "toggle": destination}


def _place_targets(
    room: Room, task_type: str, places: tuple[str, ...], destination: str, chance: Chance
) -> list[Spot]:
    # A target that must first be treated may start at the destination, as in official games.
    if task_type not in TREATMENTS:
        places = tuple(kind for kind in places if kind != destination)

    def place() -> Spot:
        spot = chance.pick(room.spots[chance.pick(place_urn(places))])
        # Taking an object from one of two receptacles leaves it in the other, which must not win.
        if spot.overlap and destination in (spot.receptacle.kind, spot.overlap.kind):
            return Spot(spot.receptacle)
        return spot

    copies = chance.pick(
        placement_priors.PAIR_COPIES if task_type == PAIR else placement_priors.TARGET_COPIES
    )
    spots = [place() for _ in range(copies)]
    # Official targets lie in the open more often than other objects do: one gets a second try.
    if spots[0].receptacle.has_door:
        spots[0] = place()
    return spots
