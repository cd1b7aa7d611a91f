"""How much generated worlds resemble official games, as Markdown tables.

python benchmarks/resemblance.py GAMES [--odds]
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from relic_engine.episodes import play_programs
from relic_engine.games.catalogue import Catalogue, World, open_catalogue
from relic_engine.games.engines import start_game
from relic_engine.games.gamefile import split_sentence
from relic_engine.games.generated.package import installed_package
from relic_engine.games.generated.placement_priors import PLACE_ODDS
from relic_engine.policy.programs import programs

SIMPLE = "pick_and_place_simple"
HORIZON = 30


@dataclass
class Survey:
    """One game's starting facts, read from its problem in the same way for either source."""

    world: World
    target: str
    destination: str
    wording: str
    kinds: dict[str, str]
    locations: dict[str, str]
    doors: set[str]
    portable: dict[str, list[str]]
    """Each portable object, with the receptacles that it lies in."""

    @property
    def targets(self) -> list[list[str]]:
        return [held for thing, held in self.portable.items() if self.kinds[thing] == self.target]


def survey(catalogue: Catalogue, world: World) -> Survey:
    game = catalogue.game_file(world.id, world.task_type)
    facts = defaultdict(list)
    for fact in re.findall(r"\(([^()]+)\)", game.problem.split("(:init")[1].split("(:goal")[0]):
        predicate, *arguments = fact.split()
        facts[predicate].append(arguments)
    _, target, _, destination, _ = world.task.split("-")
    holders = defaultdict(list)
    for thing, receptacle in facts["inReceptacle"]:
        holders[thing].append(receptacle)
    typed = facts["objectType"] + facts["receptacleType"]
    named = rf"\b({target}|{destination})\b"
    return Survey(
        world,
        target,
        destination,
        re.sub(named, "X", split_sentence(game.grammar)[1], flags=re.IGNORECASE),
        {thing: kind.removesuffix("Type") for thing, kind in typed},
        dict(facts["receptacleAtLocation"]),
        {receptacle for (receptacle,) in facts["openable"]},
        {thing: holders[thing] for (thing,) in facts["pickupable"]},
    )


def share(flags: Iterable[bool]) -> str:
    return f"{mean(flags):.0%}"


def describe(games: Sequence[Survey]) -> dict[str, object]:
    simple = [game for game in games if game.world.task_type == SIMPLE]
    unseen = [game.world for game in simple if game.world.split == "valid_unseen"]
    by_room = {game.world.room: game for game in games}.values()
    return {
        "Games": len(games),
        "Rooms": len(by_room),
        "Task sentences": len({game.wording for game in games}),
        "Games where receptacles share a location": share(map(shares_location, games)),
        "Rooms where they do": share(map(shares_location, by_room)),
        "Games with a portable object in two receptacles": share(
            any(len(held) > 1 for held in game.portable.values()) for game in games
        ),
        "Simple: seen games": len(simple) - len(unseen),
        "Simple: unseen games": len(unseen),
        "Simple: unseen tasks": len({world.task for world in unseen}),
        "Simple: unseen rooms": len({world.room for world in unseen}),
        "Simple: median receptacles": f"{median(len(game.locations) for game in simple):g}",
        "Simple: median with a door": f"{median(len(game.doors) for game in simple):g}",
        "Simple: median portable objects": f"{median(len(game.portable) for game in simple):g}",
        "Simple: mean copies of the target": f"{mean(len(game.targets) for game in simple):.2f}",
        "Simple: a target starts at the destination": share(
            any(game.kinds[r] == game.destination for held in game.targets for r in held)
            for game in simple
        ),
        "Simple: a target lies behind no door": share(
            any(r not in game.doors for held in game.targets for r in held) for game in simple
        ),
    }


def shares_location(game: Survey) -> bool:
    return len(set(game.locations.values())) < len(game.locations)


def program_figures(catalogue: Catalogue) -> list[tuple[str, str]]:
    """Each program's success rate and mean search steps over every simple game."""
    by_game = [
        play_programs(start_game(catalogue.game_file(world.id, SIMPLE)), programs(), HORIZON)
        for world in catalogue.worlds([SIMPLE])
    ]
    return [
        (share(e.success for e in episodes), f"{mean(e.search_steps for e in episodes):.1f}")
        for episodes in zip(*by_game, strict=True)
    ]


def fit_odds(games: Sequence[Survey]) -> dict[str, float]:
    """Luce's choice model, by minorization: where objects lie, given where they could."""
    holds = installed_package().holds
    chosen: Counter[str] = Counter()
    menus: Counter[frozenset[str]] = Counter()
    for game in games:
        present = {game.kinds[receptacle] for receptacle in game.locations}
        for thing, held in game.portable.items():
            menu = frozenset(k for k in present if game.kinds[thing] in holds.get(k, ()))
            lies = [game.kinds[r] for r in held if game.kinds.get(r) in menu]
            if lies and len(menu) > 1 and game.kinds[thing] != game.target:
                # Of two overlapping receptacles, the large one is the bystander.
                chosen[min(lies, key=lambda kind: kind in ("CounterTop", "Desk"))] += 1
                menus[menu] += 1
    odds = dict.fromkeys(frozenset().union(*menus), 1.0)
    for _ in range(200):
        exposure = dict.fromkeys(odds, 0.0)
        for menu, count in menus.items():
            rate = count / sum(odds[kind] for kind in menu)
            for kind in menu:
                exposure[kind] += rate
        odds = {kind: chosen[kind] / exposure[kind] for kind in odds}
    return {kind: odds[kind] / odds["CounterTop"] * 20 for kind in sorted(odds)}


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", type=Path, help="the official games, as a zip or folder")
    parser.add_argument("--odds", action="store_true", help="refit the generator's placement odds")
    options = parser.parse_args()
    catalogues = open_catalogue(options.games), open_catalogue(None)
    official, generated = ([survey(c, world) for world in c.worlds()] for c in catalogues)
    if options.odds:
        rows = [(kind, round(odds), PLACE_ODDS[kind]) for kind, odds in fit_odds(official).items()]
        print_table(("Receptacle", "Fitted", "In use"), rows)
        return
    theirs, ours = describe(official), describe(generated)
    print_table(("", "Official", "Generated"), [(key, theirs[key], ours[key]) for key in ours])
    figures = zip(programs(), *map(program_figures, catalogues), strict=True)
    print_table(
        ("Program", "Success, official", "generated", "Search steps, official", "generated"),
        [(", ".join(program), a[0], b[0], a[1], b[1]) for program, a, b in figures],
    )


if __name__ == "__main__":
    main()
