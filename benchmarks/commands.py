"""Every command and the Python interface, on a study of the usual size and on ten times that.

The floor is a process that only imports what reading a ledger needs, and opens DuckDB.
"""

import json
import re
import shutil
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measuring import relic, timed

from relic_engine.declarations import find_declaration
from relic_engine.games.catalogue import open_catalogue
from relic_engine.games.gamefile import write_game

ROUNDS = 3
FLOOR = "import click, msgspec, orjson, duckdb, cryptography.hazmat.primitives.asymmetric.ed25519"
OUTSIDE = """
name = "mine"
metrics.right = "truth"
arms = { new = {}, old = {} }
partitions.admission = { size = "all", arms = ["new", "old"] }
gates = [{ name = "g", kind = "margin", arm = "new", over = "old", metric = "right", at_least = 1 }]
"""
PYTHON_STUDY = """
from ledger import Ledger
ledger = Ledger("python.duckdb")
ledger.register("mine.toml", [{"id": str(n), "text": f"item {n}"} for n in range(%d)])
ledger.freeze("mine", new=b"new", old=b"old")
items = ledger.open("mine")
for arm in ("new", "old"):
    ledger.record("mine", [{"item": item, "right": arm == "new"} for item in items], arm=arm)
assert ledger.verify().passed
"""
PYTHON_GAME = """
import relic_engine
game = relic_engine.load_game("game.tw-pddl")
state = game.reset()
for step in range(%d):
    state = game.step(state.admissible[step * 7 %% len(state.admissible)])
"""


def scaled(times):
    """B5.2 with every size multiplied. The thresholds stay as they are."""
    text = find_declaration("b5.2").read_text(encoding="utf-8")
    return re.sub(r"(?m)^size = (\d+)", lambda size: f"size = {int(size[1]) * times}", text)


def prepare(folder, times):
    catalogue, items = open_catalogue(None), range(10_000 * times)
    world = catalogue.worlds(["pick_two_obj_and_place"])[0]
    (folder / "game.tw-pddl").write_bytes(
        write_game(catalogue.game_file(world.id, world.task_type))
    )
    results = (f"{n},{arm},{n % 3 > len(arm) % 2}\n" for n in items for arm in ("new", "old"))
    for name, text in {
        "study.toml": scaled(times),
        "mine.toml": OUTSIDE,
        "items.csv": "id,text\n" + "".join(f"{n},item {n}\n" for n in items),
        "results.csv": "item,arm,right\n" + "".join(results),
    }.items():
        (folder / name).write_text(text, encoding="utf-8")


def session(folder, times):
    """Each command's name and seconds, in an order in which each finds what it needs."""
    outside = ("--ledger", "outside.duckdb")
    for name, *words in [
        ("--help", "--help"),
        ("register --check", "register", "study.toml", "--check"),
        ("rehearse, 20 draws", "rehearse", "study.toml", "--draws", 20),
        ("register", "register", "study.toml", "--seed", 3),
        ("step", "step", "b5.2"),
        ("open", "open", "b5.2", "pool"),
        ("run", "run", "b5.2"),
        ("note", "note", "b5.2", "a remark"),
        ("new", "new", "next.toml", "--from", "b5.2"),
        ("status", "status"),
        ("status STUDY", "status", "b5.2"),
        ("log", "log"),
        ("show", "show", 2),
        ("sql", "sql", "SELECT command, count(*) FROM steps GROUP BY ALL"),
        ("verify", "verify"),
        ("replay", "replay"),
        ("report", "report", "--out", "report.html"),
        ("checkpoint", "checkpoint"),
        ("prove", "prove", "b5.2"),
        ("export", "export", "archive.jsonl.gz"),
        ("import", "import", "archive.jsonl.gz", "--ledger", "copy.duckdb"),
        ("data", "data"),
        ("key", "key"),
        ("timestamp", "timestamp"),
        ("register --items", "register", "mine.toml", "--items", "items.csv", *outside),
        ("freeze", "freeze", "mine", "new=study.toml", "old=mine.toml", *outside),
        ("open, outside", "open", "mine", "admission", *outside),
        ("record", "record", "mine", "results.csv", *outside),
        ("verify, outside", "verify", *outside),
    ]:
        yield name, relic(folder, *words).seconds
    yield "play", relic(folder, "play", "game.tw-pddl", stdin="look\n" * 50 * times).seconds
    yield from with_evaluator(folder)
    yield (
        "Python: a whole outside study",
        timed(folder, "-c", PYTHON_STUDY % (10_000 * times)).seconds,
    )
    yield "Python: load_game and step", timed(folder, "-c", PYTHON_GAME % (50 * times)).seconds


def with_evaluator(folder):
    operator, ledger = folder / "operator", ("--ledger", "witnessed.duckdb")
    operator.mkdir()
    key = relic(operator, "evaluator", "key").printed.strip()
    added = relic(folder, "evaluator", "add", "lab", "--key", key, "--json", *ledger)
    relic(operator, "evaluator", "enrol", json.loads(added.printed)["ledger"], "author")
    relic(folder, "register", "mine.toml", "--items", "items.csv", "--evaluator", "lab", *ledger)
    answered = relic(operator, "evaluate", next(folder.glob("witnessed.request*")))
    (folder / "answer.json").write_text(answered.printed, encoding="utf-8")
    yield "evaluate", answered.seconds
    yield "evaluator receive", relic(folder, "evaluator", "receive", "answer.json", *ledger).seconds
    yield "abandon", relic(folder, "abandon", "mine", "--why", "timed", *ledger).seconds
    shutil.copy(folder / "witnessed.duckdb", folder / "backup.duckdb")
    relic(folder, "note", "mine", "soon lost", *ledger)
    shutil.copy(folder / "backup.duckdb", folder / "witnessed.duckdb")
    yield "admit-gap", relic(folder, "admit-gap", "--why", "timed", *ledger).seconds


def main():
    seconds, floors = defaultdict(lambda: defaultdict(list)), []
    for _ in range(ROUNDS):
        for times in (1, 10):
            with TemporaryDirectory() as name:
                prepare(Path(name), times)
                floors.append(timed(name, "-c", f"{FLOOR}; duckdb.connect()").seconds)
                for command, taken in session(Path(name), times):
                    seconds[command][times].append(taken)
    floor = median(floors)
    print(f"The floor is {floor:.2f} s.\n")
    print("| Command | Usual size, s | Times the floor | Ten times the size, s | Growth |")
    print("|---|---:|---:|---:|---:|")
    for command, taken in seconds.items():
        small, large = median(taken[1]), median(taken[10])
        print(
            f"| {command} | {small:.2f} | {small / floor:.1f} | {large:.2f} | {large / small:.1f} |"
        )


if __name__ == "__main__":
    main()
