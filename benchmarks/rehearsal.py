"""A thousand rehearsed ladders against one demo, each a command in a process of its own."""

from statistics import median

from measuring import GAMES, afresh, print_rows, row

DRAWS, DEMOS_TIMED = 1000, 5


def measure():
    data = ("--data", GAMES) if GAMES else ()
    demo = median(afresh("demo", "--seed", n, *data).seconds for n in range(DEMOS_TIMED))
    ours, what = afresh("rehearse", "ladder", "--draws", DRAWS, *data), f"{DRAWS:,} ladders"
    return [
        row(f"{what}, against the median `demo`", ours.seconds, demo, "s"),
        row(f"{what}: peak memory", ours.megabytes, None, "MB"),
    ]


if __name__ == "__main__":
    print_rows(measure())
