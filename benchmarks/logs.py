"""Recording a harness's log against loading it, and a million rows as Parquet against CSV."""

import json
import random
import shutil
import sys
import tempfile
from functools import partial
from operator import attrgetter
from pathlib import Path

import duckdb
from measuring import print_rows, relic, row, timed

SAMPLES = 10_000
ITEMS = 500_000
ARMS = ("candidate", "baseline")
RUNS = 5
STUDY = """
name = "s"
metrics.match = "{kind}"
arms = {{ candidate = {{}}, baseline = {{}} }}
partitions.admission = {{ size = "all", arms = ["candidate", "baseline"] }}
gates = [{{ name = "g", kind = "bound", arm = "candidate", metric = "match", at_least = 1 }}]
"""
INSPECT_LOG = f"""
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import write_eval_log
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import match
from inspect_ai.solver import solver

@solver
def answer():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("mock", "Let us think. " * 30 + "yes")
        return state
    return solve

task = Task([Sample("q", target="yes")], solver=answer(), scorer=match())
[log] = eval(task, "mockllm/model", display="none")
[one] = log.samples
log.samples = [
    one.model_copy(update={{"id": n, "input": "A question. " * 20 + str(n)}})
    for n in range({SAMPLES})
]
write_eval_log(log, "log.eval")
"""
IN_PROCESS = """
import time, inspect_ai.log, ledger
book = ledger.Ledger()
{}
start = time.process_time()
{}
print(time.process_time() - start)
"""
SUMMARIES = "import inspect_ai.log; inspect_ai.log.read_eval_log_sample_summaries('log.eval')"
JSON_LINES = "import json; rows = [json.loads(line) for line in open('samples.jsonl')]"


def opened(folder: Path, items: str, kind: str = "truth") -> None:
    (folder / "s.toml").write_text(STUDY.format(kind=kind))
    relic(folder, "register", "s.toml", "--items", items, "--yes")
    relic(folder, "freeze", "s", f"candidate={items}", "baseline=s.toml")
    relic(folder, "open", "s", "admission")
    shutil.copytree(folder / "home", folder / "opened" / "home")
    shutil.copy(folder / "relic.duckdb", folder / "opened")


def afresh(folder: Path, *commands, before=()):
    """Several runs of each command, on the ledger as it was when its items were opened.

    The commands take turns. The ledger is copied back for each, so its lines are all hashed again
    unless a command that runs `before` has done that.
    """

    def run(command):
        shutil.rmtree(folder / "home")
        shutil.copytree(folder / "opened", folder, dirs_exist_ok=True)
        if before:
            relic(folder, *before)
        return timed(folder, *command)

    return zip(*(list(map(run, commands)) for _ in range(RUNS)), strict=True)


def log_rows(folder: Path, harness: str, log: str, loading: str):
    opened(folder, log)
    commands = ("-m", "tui", "record", "s", f"candidate={log}"), ("-c", loading)
    for what, before in (
        (f"`record` of {harness}, as processes", ()),
        ("The same on a ledger that was not just copied", ("status",)),
    ):
        runs = afresh(folder, *commands, before=before)
        yield row(what, *(min(cost.processor for cost in each) for each in runs), "CPU s")
    calls = f"book.record('s', '{log}', arm='candidate')", loading
    for what, before in (("after the imports", ""), ("with the ledger open", "book.studies()")):
        runs = afresh(folder, *(("-c", IN_PROCESS.format(before, call)) for call in calls))
        ours, peer = (min(float(cost.printed) for cost in each) for each in runs)
        yield row(f"The same from Python, {what}", ours, peer, "CPU s")


def inspect_rows(folder: Path):
    timed(folder, "-c", INSPECT_LOG)
    what = f"an Inspect log of {SAMPLES:,} samples, against loading its summaries"
    return log_rows(folder, what, "log.eval", SUMMARIES)


def lm_eval_rows(folder: Path):
    with (folder / "samples.jsonl").open("w") as file:
        for n in range(SAMPLES):
            doc = {"question": "A question. " * 20 + str(n), "answer": "A step. " * 35}
            prompt = {"gen_args_0": {"arg_0": "An example. " * 250, "arg_1": {"until": ["\n"]}}}
            said = "Let us think. " * 30
            sample = {"doc_id": n, "doc": doc, "arguments": prompt, "resps": [[said]]}
            sample |= {"filtered_resps": [said], "filter": "none", "metrics": ["match"], "match": 1}
            file.write(json.dumps(sample) + "\n")
    what = f"{SAMPLES:,} samples of lm-evaluation-harness, against `json.loads` of each line"
    return log_rows(folder, what, "samples.jsonl", JSON_LINES)


def parquet_rows(folder: Path):
    for kind, score in (("decimal", random.random), ("truth", partial(random.getrandbits, 1))):
        (own := folder / kind).mkdir()
        (own / "items.csv").write_text("id,x\n" + "".join(f"i{n},{n}\n" for n in range(ITEMS)))
        random.seed(0)
        with (own / "r.csv").open("w") as file:
            file.write("item,arm,match\n")
            file.writelines(f"i{n},{arm},{score()}\n" for n in range(ITEMS) for arm in ARMS)
        duckdb.read_csv(str(own / "r.csv")).write_parquet(str(own / "r.parquet"))
        opened(own, "items.csv", kind)
        runs = afresh(own, *(("-m", "tui", "record", "s", file) for file in ("r.parquet", "r.csv")))
        ours, peer = (min(each, key=attrgetter("processor")) for each in runs)
        what = f"A million {kind} results as Parquet, against CSV"
        yield row(what, ours.processor, peer.processor, "CPU s")
        yield row("Their peak memory", ours.megabytes, peer.megabytes, "MB")


def measure(word=""):
    for rows in (
        each for each in (inspect_rows, lm_eval_rows, parquet_rows) if word in each.__name__
    ):
        with tempfile.TemporaryDirectory() as folder:
            yield from rows(Path(folder))


if __name__ == "__main__":
    print_rows(measure(*sys.argv[1:]))
