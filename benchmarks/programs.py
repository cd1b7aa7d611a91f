"""What a large grammar costs: 11,880 programs against the ladder's 24, and against one by one."""

import time
from collections.abc import Callable

from measuring import print_rows, row

from relic_engine.episodes import play, play_programs
from relic_engine.games.catalogue import practice_catalogue
from relic_engine.games.engines import start_game
from relic_engine.policy import BUILT_IN, Fragment, Searcher, View
from relic_engine.policy.observers.scout import blindfold, scout
from relic_engine.policy.programs import programs

TASK_TYPE = "pick_and_place_simple"
WORLDS = 8
HORIZON = 30
ALONE_EVERY = 41
"""Playing every program alone is slow, so a sample is timed, and scaled up."""


def go_to(kind: str) -> Fragment:
    def fragment(view: View) -> str | None:
        for go in view.options("go to"):
            if go.receptacle_type == kind and go.receptacle not in view.memory.visited:
                return go.text
        return None

    return fragment


KINDS = ("cabinet", "countertop", "desk", "diningtable", "drawer", "shelf", "sidetable", "sofa")
FRAGMENTS = {**BUILT_IN, **{f"go to {kind}": go_to(kind) for kind in KINDS}}


def cpu_ms(work: Callable[[], object]) -> float:
    """The best of three."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def measure():
    catalogue = practice_catalogue()
    worlds = catalogue.worlds([TASK_TYPE])[:WORLDS]
    games = [start_game(catalogue.game_file(world.id, TASK_TYPE), "fast") for world in worlds]
    few, many = programs(), programs(FRAGMENTS, 4)
    sample = many[::ALONE_EVERY]

    def together(listed):
        return [play_programs(game, listed, HORIZON, FRAGMENTS) for game in games]

    def scouted(listed):
        return [scout(blindfold(game), listed, HORIZON, FRAGMENTS) for game in games]

    def alone():
        return [play(game, Searcher(p), HORIZON, FRAGMENTS) for game in games for p in sample]

    behaviours_few, behaviours_many = (
        sum(len(set(episodes)) for episodes in together(listed)) for listed in (few, many)
    )
    ms_few, ms_many = cpu_ms(lambda: together(few)), cpu_ms(lambda: together(many))
    ms_alone = cpu_ms(alone) * len(many) / len(sample)
    large, unit = f"{len(many):,} programs", "CPU ms"
    each = ms_many / behaviours_many, ms_few / behaviours_few
    scouting = cpu_ms(lambda: scouted(many)), cpu_ms(lambda: scouted(few))
    return [
        row(f"Playing {large} on {WORLDS} worlds, against 24", ms_many, ms_few, unit),
        row(f"Each distinct episode: {behaviours_many}, against {behaviours_few}", *each, unit),
        row(f"{large}, against each alone (scaled from {len(sample)})", ms_many, ms_alone, unit),
        row(f"Scouting for {large}, against 24", *scouting, unit),
    ]


if __name__ == "__main__":
    print_rows(measure())
