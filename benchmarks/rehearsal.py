"""A thousand rehearsed ladders against twenty demos, each a command in a process of its own."""

from statistics import median

from measuring import GAMES, afresh, print_rows, row

DRAWS, DEMOS, DEMOS_TIMED = 1000, 20, 5
MEMORY_MB = 1000


def measure():
    data = ("--data", GAMES) if GAMES else ()
    demos = DEMOS * median(afresh("demo", "--seed", n, *data).seconds for n in range(DEMOS_TIMED))
    ours, what = afresh("rehearse", "ladder", "--draws", DRAWS, *data), f"{DRAWS:,} ladders"
    return [
        row(f"{what}, against {DEMOS} times the median `demo`", ours.seconds, demos, "s", 1),
        row(f"{what}: peak memory, against its cap", ours.megabytes, MEMORY_MB, "MB", 1),
    ]


if __name__ == "__main__":
    print_rows(measure())
