"""The files that `commands` and `ui` are timed on, at some multiple of the usual size.

The usual size is B5.2 as shipped, 10,000 outside items, 20 games for an agent, or 3,000 steps of
training and 30 games for a learner. Texts and results are random.
"""

import json
import re
import string
from random import Random
from zipfile import ZIP_DEFLATED, ZipFile

import duckdb
from measuring import timed

from relic_engine.declarations import find_declaration
from relic_engine.games.catalogue import open_catalogue
from relic_engine.games.gamefile import write_game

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
INSPECT_RUN = """
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import solver

@solver
def answer():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("mock", "Let us think. " * 30)
        return state
    return solve

@scorer([accuracy()])
def right():
    async def score(state, target):
        return Score(value="GRADE")
    return score

task = Task([Sample("QUESTION", id="SAMPLE_ID", target="yes")], solver=answer(), scorer=right())
eval(task, "mockllm/model", display="none", log_dir="inspect")
"""


def scaled(times):
    """B5.2 with every size multiplied. The thresholds stay as they are."""
    text = find_declaration("b5.2").read_text(encoding="utf-8")
    return re.sub(r"(?m)^size = (\d+)", lambda size: f"size = {int(size[1]) * times}", text)


def learner(times):
    """The shipped new-state, resized and with no parent."""
    text = find_declaration("new-state").read_text(encoding="utf-8")
    text = re.sub(r"(?m)^(follows|lesson) = .*\n", "", text).replace("30_000", str(3000 * times))
    text = text.replace('name = "new-state"', 'name = "learner"')
    text = re.sub(r"(?m)^size = 120", f"size = {30 * times}", text)
    return re.sub(r"(?m)^size = 40$", f"size = {20 * times}", text)


def harness_log(path, questions, scores):
    """Samples as lm-evaluation-harness writes them."""
    with path.open("w", encoding="utf-8") as file:
        for n, (question, right) in enumerate(zip(questions, scores, strict=True)):
            sample = {"doc_id": n, "doc": {"question": question}, "resps": [["A step. " * 30]]}
            sample |= {"filter": "none", "metrics": ["right"], "right": float(right)}
            file.write(json.dumps(sample) + "\n")


def inspect_log(path, run, questions, scores):
    """A real run's one sample, copied: Inspect's own writer takes 9 ms for each."""
    with ZipFile(run) as real, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as log:
        log.writestr("header.json", real.read("header.json"))
        whole = real.read("samples/SAMPLE_ID_epoch_1.json").decode()
        summary, summaries = json.dumps(json.loads(real.read("summaries.json"))[0]), []
        for n, (question, right) in enumerate(zip(questions, scores, strict=True)):
            sample, brief = (
                text.replace("SAMPLE_ID", str(n))
                .replace("QUESTION", question)
                .replace("GRADE", "IC"[right])
                for text in (whole, summary)
            )
            log.writestr(f"samples/{n}_epoch_1.json", sample)
            summaries.append(brief)
        log.writestr("summaries.json", f"[{','.join(summaries)}]")


def prepare(folder, times):
    catalogue, chance = open_catalogue(None), Random(times)
    world = catalogue.worlds(["pick_two_obj_and_place"])[0]
    (folder / "game.tw-pddl").write_bytes(
        write_game(catalogue.game_file(world.id, world.task_type))
    )
    letters = string.ascii_letters + "éß0123"
    words = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(5000)]
    questions = [
        " ".join(chance.choices(words, k=chance.randint(5, 40))) for _ in range(10_000 * times)
    ]
    shares = {"new": 0.74, "old": 0.7}
    scores = {arm: [chance.random() < share for _ in questions] for arm, share in shares.items()}
    results = [f"{n},{arm},{scores[arm][n]}\n" for n in range(len(questions)) for arm in scores]
    for name, text in {
        "study.toml": scaled(times),
        "learner.toml": learner(times),
        "mine.toml": OUTSIDE,
        "sure.toml": CONFIDENT,
        "agent.toml": AGENT_STUDY % (20 * times),
        "agent.py": AGENT,
        "pilot.csv": "item,arm,right\n" + "".join(f"p{line}" for line in results[: 400 * times]),
        "items.csv": "id,text\n" + "".join(f"{n},{text}\n" for n, text in enumerate(questions)),
        "results.csv": "item,arm,right\n" + "".join(results),
    }.items():
        (folder / name).write_text(text, encoding="utf-8")
    for name in ("items", "results"):
        duckdb.read_csv(str(folder / f"{name}.csv")).write_parquet(str(folder / f"{name}.parquet"))
    timed(folder, "-c", INSPECT_RUN)
    for arm, right in scores.items():
        harness_log(folder / f"{arm}.jsonl", questions, right)
        inspect_log(folder / f"{arm}.eval", next(folder.glob("inspect/*.eval")), questions, right)
