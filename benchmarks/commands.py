"""Every command and the Python interface, on a study of the usual size and on ten times that.

`python benchmarks/commands.py [ROUNDS]`. Each figure is a process's median processor time. The
usual size is that of `inputs`, or 50 steps of a game.
The floor is a process that only imports what reading a ledger needs, and opens DuckDB.
"""

import json
import shutil
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from inputs import prepare
from measuring import relic, timed

FLOOR = "import click, msgspec, orjson, duckdb, cryptography.hazmat.primitives.asymmetric.ed25519"
PYTHON_START = """
import time, warnings
warnings.simplefilter("ignore")
import relic_engine
from relic_engine import Ledger
arms = "new", "old"
items = [{"id": str(n), "text": f"item {n}"} for n in range(10_000 * TIMES)]
rows = [{"item": item["id"], "arm": arm, "right": arm == "new"} for item in items for arm in arms]
"""
OPEN = "book.freeze('sure', new=b'new', old=b'old'); book.open('sure')"
PYTHON = {
    "register rows": "book = Ledger('rows.duckdb'); book.register('sure.toml', items)",
    "rehearse": "book.rehearse('sure', accuracy=0.7, difference=0.03)",
    "freeze and open": OPEN,
    "record rows, with the verdict": "book.record('sure', rows)",
    "deviate and correct": "book.deviate('sure', 'timed'); name = book.correct('sure', 'timed')",
    "record Parquet": "book.record(name, 'results.parquet')",
    "retract and verify": "book.retract(name, 'timed'); assert book.verify().passed",
    **{
        f"a whole study from {harness} logs": f"book = Ledger('{suffix}.duckdb');"
        f" book.register('sure.toml', 'new.{suffix}'); {OPEN};"
        f" [book.record('sure', arm + '.{suffix}', arm=arm) for arm in arms]"
        for harness, suffix in (("lm-evaluation-harness", "jsonl"), ("Inspect", "eval"))
    },
    **{
        f"register, run and replay {what}": f"book = Ledger('python-{file}.duckdb');"
        f" book.run(book.register('{file}.toml', seed=3), code={code!r}); book.replay()"
        for what, file, code in [
            ("B5.2", "study", ()),
            ("an agent", "agent", "agent.py"),
            ("a learner", "learner", ()),
        ]
    },
    "load_game and step": """game = relic_engine.load_game("game.tw-pddl")
state = game.reset()
for step in range(50 * TIMES):
    state = game.step(state.admissible[step * 7 % len(state.admissible)])""",
}


def in_python(folder, times):
    """Each call's name and seconds, in one process that has imported `Ledger`."""
    calls = (
        f"start = time.process_time()\n{code}\nprint(time.process_time() - start)"
        for code in PYTHON.values()
    )
    printed = timed(folder, "-c", "\n".join([f"TIMES = {times}", PYTHON_START, *calls])).printed
    return zip((f"Python: {name}" for name in PYTHON), map(float, printed.split()), strict=True)


def session(folder, times):
    """Each command's name and seconds, in an order in which each finds what it needs."""
    outside = ("--ledger", "outside.duckdb")
    logs, agent = ("--ledger", "logs.duckdb"), ("--ledger", "agent.duckdb")
    inspect, learner = ("--ledger", "inspect.duckdb"), ("--ledger", "learner.duckdb")
    code = "--code", "agent.py"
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
        ("attach", "attach", "mine", "new", *outside),
        ("extract", "extract", "mine", "extracted", *outside),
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
        ("new --log", "new", "logged.toml", "--log", "new.jsonl"),
        ("register, Inspect", "register", "sure.toml", "--items", "new.eval", *inspect),
        ("freeze, Inspect", "freeze", "sure", "new=study.toml", "old=mine.toml", *inspect),
        ("open, Inspect", "open", "sure", "admission", *inspect),
        ("record, two Inspect logs", "record", "sure", "new=new.eval", "old=old.eval", *inspect),
        ("rehearse, an agent", "rehearse", "agent.toml", "--draws", 5, "--yes", *code),
        ("register, an agent", "register", "agent.toml", "--seed", 3, *agent),
        ("run, an agent", "run", "agent", *code, *agent),
        ("replay, an agent", "replay", *agent),
        ("report, an agent", "report", "--out", "agent.html", *agent),
        ("register, a learner", "register", "learner.toml", "--seed", 3, *learner),
        ("run, a learner", "run", "learner", *learner),
        ("replay, a learner", "replay", *learner),
        ("report, a learner", "report", "--out", "learner.html", *learner),
    ]:
        yield name, relic(folder, *words).processor
    yield "play", relic(folder, "play", "game.tw-pddl", stdin="look\n" * 50 * times).processor
    yield from with_evaluator(folder)
    yield from in_python(folder, times)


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
