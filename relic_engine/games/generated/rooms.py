"""A floor plan made into a room: its receptacles, and where each kind of object may lie."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import msgspec

from relic_engine.games.generated import placement_priors
from relic_engine.games.generated.chance import Chance, urn
from relic_engine.games.generated.package import FloorPlan, Package


class Receptacle(msgspec.Struct, frozen=True):
    id: str
    kind: str
    location: str
    has_door: bool


class Spot(NamedTuple):
    """Where one object can lie."""

    receptacle: Receptacle
    overlap: Receptacle | None = None
    """A second receptacle that the object then lies in as well."""


class Room(msgspec.Struct, frozen=True):
    number: int
    receptacles: tuple[Receptacle, ...]
    spots: Mapping[str, Sequence[Spot]]
    """By kind of receptacle."""
    places: Mapping[str, tuple[str, ...]]
    """For each kind of portable object, the kinds of receptacle where it may start."""
    takes: Mapping[str, Sequence[str]]
    """For each kind of receptacle, the kinds of object that can be put there."""
    fixtures: Mapping[str, Receptacle]
    on_floor: tuple[str, ...]


def furnish(plan: FloorPlan, package: Package) -> Room:
    chance = Chance(f"room {plan.number}")
    by_kind: dict[str, list[Receptacle]] = {}
    for name, pose in sorted(plan.poses.items()):
        posed = _posed(name, pose, package)
        by_kind.setdefault(posed.kind, []).append(posed)
    names = sorted(plan.poses)
    for kind in sorted(plan.kinds & package.holds.keys()):
        counts = placement_priors.PARTLY_POSED if kind in by_kind else placement_priors.UNPOSED
        count = chance.pick(counts.get(kind, [int(kind not in by_kind)]))
        added = list(_unposed(kind, count, names, by_kind, chance))
        by_kind.setdefault(kind, []).extend(added)
    by_kind = dict(sorted(by_kind.items()))

    takes = {kind: sorted(package.holds[kind] & plan.kinds) for kind in by_kind}
    places = _places(plan, takes)
    return Room(
        plan.number,
        tuple(receptacle for group in by_kind.values() for receptacle in group),
        {kind: [_spot(r, by_kind, chance) for r in group] for kind, group in by_kind.items()},
        places,
        takes,
        dict(_fixtures(plan, by_kind, chance)),
        tuple(sorted(plan.kinds & placement_priors.FLOOR_KINDS)),
    )


@cache
def place_urn(kinds: tuple[str, ...]) -> list[str]:
    return urn({kind: placement_priors.PLACE_ODDS[kind] for kind in kinds})


def _identifier(name: str) -> str:
    """A simulator id such as Shelf|+01.20|-00.35, spelled as ALFWorld spells it in PDDL."""
    name = name.replace("|", "_bar_").replace(".", "_dot_")
    return name.replace("+", "_plus_").replace("-", "_minus_")


def _posed(name: str, pose: tuple[float, float, int, int], package: Package) -> Receptacle:
    parts = name.split("|")
    kind = parts[-1] if name.endswith("Basin") else parts[0]
    x, z, rotation, horizon = pose
    # The agent moves on a quarter-metre grid and turns by right angles.
    location = f"loc|{round(x * 4)}|{round(z * 4)}|{rotation // 90}|{horizon}"
    return Receptacle(_identifier(name), kind, _identifier(location), kind in package.openable)


def _unposed(
    kind: str,
    count: int,
    posed_names: Sequence[str],
    by_kind: Mapping[str, Sequence[Receptacle]],
    chance: Chance,
) -> Iterator[Receptacle]:
    previous_location = ""
    for index in range(count):
        # Receptacles are numbered along the x axis, so borrowing an x mixes these in.
        x = chance.pick(posed_names).split("|")[1]
        name = f"{kind}|{x}|{index}"
        if kind.endswith("Basin"):
            name = f"{kind.removesuffix('Basin')}|{x}|{index}|{kind}"
        location = f"loc_bar_{kind.removesuffix('Basin')}_bar_{index}"
        if kind == "StoveBurner" and index % 2 and chance.percent(placement_priors.PAIRED_BURNERS):
            location = previous_location
        elif neighbour := _related(kind, placement_priors.BESIDE, by_kind, chance):
            location = neighbour.location
        previous_location = location
        yield Receptacle(_identifier(name), kind, location, has_door=False)


def _related(
    kind: str,
    relation: Mapping[str, tuple[str, int]],
    by_kind: Mapping[str, Sequence[Receptacle]],
    chance: Chance,
) -> Receptacle | None:
    other, share = relation.get(kind, ("", 0))
    return chance.pick(by_kind[other]) if other in by_kind and chance.percent(share) else None


def _spot(
    receptacle: Receptacle, by_kind: Mapping[str, Sequence[Receptacle]], chance: Chance
) -> Spot:
    if receptacle.kind == "StoveBurner":
        for other in by_kind["StoveBurner"]:
            if other is not receptacle and other.location == receptacle.location:
                return Spot(receptacle, other)
    return Spot(receptacle, _related(receptacle.kind, placement_priors.OVERLAPS, by_kind, chance))


def _places(plan: FloorPlan, takes: Mapping[str, Sequence[str]]) -> dict[str, tuple[str, ...]]:
    places: dict[str, tuple[str, ...]] = {}
    for receptacle, kinds in takes.items():
        if placement_priors.PLACE_ODDS[receptacle]:
            for kind in kinds:
                places[kind] = (*places.get(kind, ()), receptacle)
    for kind in plan.kinds & placement_priors.UNLISTED_PLACES.keys():
        places[kind] = tuple(sorted(placement_priors.UNLISTED_PLACES[kind] & takes.keys()))
    return {k: v for k, v in sorted(places.items()) if v and k not in placement_priors.FLOOR_KINDS}


def _fixtures(
    plan: FloorPlan, by_kind: Mapping[str, Sequence[Receptacle]], chance: Chance
) -> Iterator[tuple[str, Receptacle]]:
    for fixture, kinds in placement_priors.FIXTURE_PLACES.items():
        stands = [receptacle for kind in kinds for receptacle in by_kind.get(kind, ())]
        if fixture in plan.kinds and stands:
            yield fixture, chance.pick(stands)
