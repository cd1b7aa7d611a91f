"""Every command and the Python interface, on a study of the usual size and on ten times that.

`python benchmarks/commands.py [ROUNDS]`. Each figure is a process's median processor time. The
usual size is B5.2 as shipped, 10,000 outside items, 20 games for an agent, or 50 steps of a game.
The floor is a process that only imports what reading a ledger needs, and opens DuckDB.
"""

import json
import re
import shutil
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb
from measuring import relic, timed

from relic_engine.declarations import find_declaration
from relic_engine.games.catalogue import open_catalogue
from relic_engine.games.gamefile import write_game

FLOOR = "import click, msgspec, orjson, duckdb, cryptography.hazmat.primitives.asymmetric.ed25519"
OUTSIDE = """
name = "mine"
metrics.right = "truth"
arms = { new = {}, old = {} }
partitions.admission = { size = "all", arms = ["new", "old"] }
gates = [{ name = "g", kind = "margin", arm = "new", over = "old", metric = "right", at_least = 1 }]
"""
CONFIDENT = OUTSIDE.replace('"mine"', '"sure"').replace(
    "at_least = 1", 'of = "mean", at_least = 0.02, confidence = 0.95'
)
AGENT_STUDY = """
name = "agent"
metrics.success = "truth"
runner = { task_types = ["pick_and_place_simple"], horizon = 30 }
partitions.admission = { size = %d, arms = ["walker"] }
arms.walker.policy = { kind = "agent", function = "walk" }
gates = [{ name = "g", kind = "bound", arm = "walker", metric = "success", at_least = 1 }]
"""
AGENT = """
def walk(view):
    return view.admissible[len(view.history) * 7 % len(view.admissible)]
"""
PYTHON_GAMES = """
from relic_engine import Ledger
ledger = Ledger("games.duckdb")
ledger.register("study.toml", seed=3)
ledger.run("b5.2")
ledger.replay()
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


def harness_log(items, wrong_every):
    """Samples as lm-evaluation-harness writes them."""
    samples = (
        {"doc_id": n, "doc": {"question": f"What follows {n}?"}, "resps": [["A step. " * 30]]}
        | {"filter": "none", "metrics": ["right"], "right": float(n % wrong_every > 0)}
        for n in items
    )
    return "".join(json.dumps(sample) + "\n" for sample in samples)


def prepare(folder, times):
    catalogue, items = open_catalogue(None), range(10_000 * times)
    world = catalogue.worlds(["pick_two_obj_and_place"])[0]
    (folder / "game.tw-pddl").write_bytes(
        write_game(catalogue.game_file(world.id, world.task_type))
    )
    wrong_every = {"new": 3, "old": 2}
    results = [f"{n},{arm},{n % wrong_every[arm] > 0}\n" for n in items for arm in wrong_every]
    for name, text in {
        "study.toml": scaled(times),
        "mine.toml": OUTSIDE,
        "sure.toml": CONFIDENT,
        "agent.toml": AGENT_STUDY % (20 * times),
        "agent.py": AGENT,
        "new.jsonl": harness_log(items, 3),
        "old.jsonl": harness_log(items, 2),
        "pilot.csv": "item,arm,right\n" + "".join(f"p{line}" for line in results[: 400 * times]),
        "items.csv": "id,text\n" + "".join(f"{n},item {n}\n" for n in items),
        "results.csv": "item,arm,right\n" + "".join(results),
    }.items():
        (folder / name).write_text(text, encoding="utf-8")
    duckdb.read_csv(str(folder / "results.csv")).write_parquet(str(folder / "results.parquet"))


def session(folder, times):
    """Each command's name and seconds, in an order in which each finds what it needs."""
    outside = ("--ledger", "outside.duckdb")
    logs, agent = ("--ledger", "logs.duckdb"), ("--ledger", "agent.duckdb")
    power = ("rehearse", "sure.toml", "--items", "items.csv")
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
        ("report, LaTeX", "report", "--out", "report.tex"),
        ("checkpoint", "checkpoint"),
        ("prove", "prove", "b5.2"),
        ("export", "export", "archive.jsonl.gz"),
        ("import", "import", "archive.jsonl.gz", "--ledger", "copy.duckdb"),
        ("data", "data"),
        ("key", "key"),
        ("timestamp", "timestamp"),
        ("register --items", "register", "mine.toml", "--items", "items.csv", *outside),
        ("freeze", "freeze", "mine", "new=study.toml", "old=mine.toml", *outside),
        ("locate", "locate", "mine", "new=study.toml", "--items", "items.csv", *outside),
        ("deviate", "deviate", "mine", "--why", "timed", *outside),
        ("open, outside", "open", "mine", "admission", *outside),
        ("record", "record", "mine", "results.csv", *outside),
        ("verify, outside", "verify", *outside),
        ("correct", "correct", "mine", "--why", "timed", *outside),
        ("record, Parquet", "record", "mine-corrected", "results.parquet", *outside),
        ("retract", "retract", "mine-corrected", "--why", "timed", *outside),
        ("rehearse --accuracy", *power, "--accuracy", 0.7, "--difference", 0.03),
        ("rehearse --pilot", *power, "--pilot", "pilot.csv"),
        ("register, a log", "register", "sure.toml", "--items", "new.jsonl", *logs),
        ("freeze, after a log", "freeze", "sure", "new=study.toml", "old=mine.toml", *logs),
        ("open, after a log", "open", "sure", "admission", *logs),
        ("record, two logs and a bound", "record", "sure", "new=new.jsonl", "old=old.jsonl", *logs),
        ("status --require", "status", "sure", "--require", "admitted", *logs),
        ("report, outside", "report", "--out", "outside.html", *logs),
        ("report, outside, LaTeX", "report", "--out", "outside.tex", *logs),
        ("register, an agent", "register", "agent.toml", "--seed", 3, *agent),
        ("run, an agent", "run", "agent", "--code", "agent.py", *agent),
        ("replay, an agent", "replay", *agent),
    ]:
        yield name, relic(folder, *words).processor
    yield "play", relic(folder, "play", "game.tw-pddl", stdin="look\n" * 50 * times).processor
    yield from with_evaluator(folder)
    yield (
        "Python: a whole outside study",
        timed(folder, "-c", PYTHON_STUDY % (10_000 * times)).processor,
    )
    yield "Python: register, run and replay B5.2", timed(folder, "-c", PYTHON_GAMES).processor
    yield "Python: load_game and step", timed(folder, "-c", PYTHON_GAME % (50 * times)).processor


def with_evaluator(folder):
    operator, ledger = folder / "operator", ("--ledger", "witnessed.duckdb")
    operator.mkdir()
    key = relic(operator, "evaluator", "key").printed.strip()
    added = relic(folder, "evaluator", "add", "lab", "--key", key, "--json", *ledger)
    relic(operator, "evaluator", "enrol", json.loads(added.printed)["ledger"], "author")
    relic(folder, "register", "mine.toml", "--items", "items.csv", "--evaluator", "lab", *ledger)
    answered = relic(operator, "evaluate", next(folder.glob("witnessed.request*")))
    (folder / "answer.json").write_text(answered.printed, encoding="utf-8")
    yield "evaluate", answered.processor
    yield (
        "evaluator receive",
        relic(folder, "evaluator", "receive", "answer.json", *ledger).processor,
    )
    yield "abandon", relic(folder, "abandon", "mine", "--why", "timed", *ledger).processor
    shutil.copy(folder / "witnessed.duckdb", folder / "backup.duckdb")
    relic(folder, "note", "mine", "soon lost", *ledger)
    shutil.copy(folder / "backup.duckdb", folder / "witnessed.duckdb")
    yield "admit-gap", relic(folder, "admit-gap", "--why", "timed", *ledger).processor


def main(rounds=3):
    seconds, floors = defaultdict(lambda: defaultdict(list)), []
    for _ in range(rounds):
        for times in (1, 10):
            with TemporaryDirectory() as name:
                prepare(Path(name), times)
                floors.append(timed(name, "-c", f"{FLOOR}; duckdb.connect()").processor)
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
    main(*map(int, sys.argv[1:]))
