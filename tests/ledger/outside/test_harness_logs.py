import hashlib
import json
import sys
from fractions import Fraction
from pathlib import Path

import pytest
from released import as_format_1

from ledger import BadInput, Ledger, Refused

SHARED = Path(__file__).parents[4] / "shared" / "logs"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DATE = "2026-01-21T03-44-18.458309"


def declared(metrics, repeats=1, size="all", **more):
    gate = {"name": "g", "kind": "margin", "arm": "candidate", "over": "baseline", "of": "mean"}
    return {
        "name": "s",
        "metrics": metrics,
        "arms": {arm: {"repeats": repeats} for arm in ("candidate", "baseline")},
        "partitions": {"admission": {"size": size, "arms": ["candidate", "baseline"]}},
        "gates": [gate | {"metric": next(iter(metrics)), "at_least": 0}],
        **more,
    }


def opened(declaration, items, **options):
    book = Ledger(f"{len(list(Path().glob('*.duckdb')))}.duckdb")
    book.register(declaration, items, seed=1, **options)
    book.freeze("s", candidate={"model": "new"}, baseline={"model": "old"})
    book.open("s")
    return book


def mean(book, arm, metric):
    sheet = book.study("s").sheets["admission"][arm]
    return sheet.total(metric) / len(sheet.positions)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """Real runs of Inspect on its mock model."""
    inspect = pytest.importorskip("inspect_ai")
    from inspect_ai.dataset import Sample
    from inspect_ai.log import write_eval_log
    from inspect_ai.model import ChatMessageSystem, ChatMessageUser, ContentImage, ModelOutput
    from inspect_ai.scorer import Score, match, mean, scorer
    from inspect_ai.solver import solver

    folder = tmp_path_factory.mktemp("logs")

    @solver
    def answers(every, crash):
        async def solve(state, generate):
            if (state.sample_id, state.epoch) == crash:
                raise RuntimeError("out of memory")
            right = (state.metadata["n"] + state.epoch) % every
            state.output = ModelOutput.from_content("mock", "yes" if right else "no")
            return state

        return solve

    @scorer(metrics={"*": [mean()]})
    def judge():
        async def score(state, target):
            return Score(value={"style": state.metadata["n"] / 8, "grade": "CP"[state.epoch - 1]})

        return score

    def run(name, every, crash=None, ending="", form="eval"):
        picture = ContentImage(image="data:image/png;base64," + "A" * 400)
        chat = [ChatMessageSystem(content="Be brief."), ChatMessageUser(content=[picture])]
        inputs = ["plain", "long " * 1200 + ending, chat, "twice", "twice"]
        samples = [
            Sample(input=given, target="yes", metadata={"n": n, "topic": f"t{n % 2}"})
            for n, given in enumerate(inputs)
        ]
        task = inspect.Task(samples, solver=answers(every, crash), epochs=2, name="task")
        task.scorer = [match(), judge()]
        options = {"log_format": form, "fail_on_error": False, "display": "none"}
        [log] = inspect.eval(task, f"mockllm/{name}", log_dir=str(folder / name), **options)
        return log

    with pytest.MonkeyPatch.context() as patch:
        for variable in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
            patch.setenv(variable, str(folder / "inspect"))
        found = {
            "new": run("new", 5),
            "old": run("old", 2, form="json"),
            "crashed": run("new", 5, crash=(1, 2)),
            "edited": run("old", 2, ending="and then something else"),
        }
    cancelled = found["new"].model_copy(update={"status": "cancelled"})
    cancelled.location = str(folder / "cancelled.eval")
    write_eval_log(cancelled, cancelled.location)
    return found | {"cancelled": cancelled}


def test_four_commands_take_two_inspect_logs_to_a_verdict_with_inspects_means(logs, relic):
    new, old = logs["new"].location, logs["old"].location
    relic("new", "s.toml", "--log", old)
    relic("register", "s.toml", "--items", old)
    relic("freeze", "s", f"candidate={new}", f"baseline={old}")
    relic("open", "s", "admission")
    [shown] = relic("record", "s", f"candidate={new}", f"baseline={old}", "--json").json["studies"]
    book = Ledger()
    for arm, log in (("candidate", logs["new"]), ("baseline", logs["old"])):
        for score in log.results.scores:
            metric = "match" if score.name == "match" else f"judge.{score.name}"
            theirs = next(iter(score.metrics.values())).value
            assert float(mean(book, arm, metric)) == pytest.approx(theirs)
    assert shown["decision"] == "abstained" and Fraction(shown["gates"][0]["exact"]) == Fraction(
        3, 10
    )
    context = " ".join(shown["context"])
    assert hashlib.sha256(Path(new).read_bytes()).hexdigest()[:12] in context
    assert "'mockllm/new'" in context and "'mockllm/old'" in context
    assert "same content as another, which count separately: 1" in context
    assert hashlib.sha256(Path(old).read_bytes()).hexdigest() in relic("report", "s").out
    events = book.verify().events
    relic("record", "s", f"candidate={new}", f"baseline={old}")
    assert book.verify().events == events and book.verify().passed


def test_an_open_choice_of_scorer_is_listed_and_then_shown(logs):
    new = logs["new"].location
    book = opened(declared({"correct": "decimal"}, 2), new, columns={"group": "topic"})
    assert set(book.study("s").catalogue["group"]) == {"t0", "t1"}
    with pytest.raises(BadInput, match=r"correct=judge.style or --column correct=match"):
        book.record("s", new, arm="candidate")
    shown = book.record("s", new, arm="candidate", columns={"correct": "grade"})
    assert mean(book, "candidate", "correct") == Fraction(3, 4)
    assert any("not in the declaration: correct from 'judge.grade'" in s for s in shown.context)
    with pytest.raises(BadInput, match="no other can stand for it"):
        named = opened(declared({"match": "decimal"}, 2), new)
        named.record("s", new, arm="candidate", columns={"match": "grade"})


def test_a_gate_can_read_a_logs_metadata(logs):
    declaration, new = declared({"match": "truth"}, 2), logs["new"].location
    declaration["gates"][0]["where"] = {"topic": "t1"}
    book = opened(declaration, new)
    book.record("s", new, arm="candidate")
    assert book.record("s", logs["old"].location, arm="baseline").gates[0].exact == "1/4"


def test_logs_that_cannot_be_recorded_are_named_for_what_they_are(logs, monkeypatch):
    new = logs["new"].location
    book = opened(declared({"match": "truth"}, 2), new)
    Path("cut.eval").write_bytes(Path(new).read_bytes()[:3000])
    for log, words in [
        (logs["cancelled"].location, "the log of a cancelled run"),
        (logs["edited"].location, "log of other items: 1 of its 5 samples.*Sample 2 differs"),
        ("cut.eval", "damaged Inspect log"),
        (Path(new).parent, "more than one run of 'task'"),
    ]:
        with pytest.raises(BadInput, match=words):
            book.record("s", log, arm="baseline")
    with pytest.raises(BadInput, match="which arm it is of"):
        book.record("s", new)
    with pytest.raises(BadInput, match="epochs = 2, but 'baseline' is declared with repeats = 1"):
        opened(declared({"match": "truth"}), new).record("s", new, arm="baseline")
    monkeypatch.setitem(sys.modules, "inspect_ai.log", None)
    with pytest.raises(BadInput, match=r"pip install '\.\[inspect\]'"):
        book.record("s", new, arm="baseline")
    assert len(book.missing("s")) == 20


def test_a_crashed_sample_scores_as_declared_or_leaves_the_study_pending(logs):
    new, crashed = logs["new"].location, logs["crashed"].location
    book = opened(declared({"match": "truth"}, 2), new)
    with pytest.warns(UserWarning, match="no score for 1 sample"):
        book.record("s", crashed, arm="candidate")
    assert book.record("s", logs["old"].location, arm="baseline").decision == "pending"
    assert book.missing("s") == [{"arm": "candidate", "item": "1", "repeat": 1}]
    retried = book.record("s", new, arm="candidate")
    assert retried.decision == "admitted"
    assert any("left without a score, as after an error: 1" in s for s in retried.context)
    book = opened(declared({"match": "truth"}, 2, crashed={"match": False}), new)
    shown = book.record("s", crashed, arm="candidate")
    assert mean(book, "candidate", "match") == Fraction(7, 10)
    assert any("crashed, scored as declared: 1" in s for s in shown.context)


@pytest.mark.parametrize("log", sorted(SHARED.glob("inspect/*")), ids=lambda path: path.name[-20:])
def test_logs_of_older_releases_give_inspects_mean(log, relic):
    reader = pytest.importorskip("inspect_ai.log")
    header = reader.read_eval_log(str(log), header_only=True)
    if header.status == "cancelled" or not header.results.scores:
        words = "cancelled run" if header.status == "cancelled" else "holds no scores"
        assert words in relic("new", "s.toml", "--log", log, status=2).err
        return
    [score] = header.results.scores
    relic("new", "s.toml", "--log", log)
    book = opened("s.toml", log)
    book.record("s", log, arm="candidate")
    assert float(mean(book, "candidate", score.name)) == score.metrics["accuracy"].value


def harness_run(model, skill, tasks=("sums",), filters=("strict-match", "flexible"), order=1):
    """The files of lm-evaluation-harness, in the layout of its release 0.4."""
    (folder := Path(model)).mkdir()
    run = {"results": {}, "config": {"model": "hf"}, "date": 1.7e9, "model_name": f"/srv/{model}"}
    (folder / f"results_{DATE}.json").write_text(json.dumps(run, indent=2))
    for task in tasks:
        rows = [
            {"doc_id": at, "doc": {"id": n, "question": f"{task} {n}?", "answer": n}, "target": "0"}
            | {"resps": [[model]], "filter": name}
            | {"metrics": ["exact_match"], "exact_match": float(n < skill + extra)}
            for extra, name in enumerate(filters)
            for at, n in enumerate(range(8)[::order])
        ]
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        (folder / f"samples_{task}_{DATE}.jsonl").write_text(lines)
    return folder / f"samples_{tasks[0]}_{DATE}.jsonl"


def test_each_filter_of_lm_evaluation_harness_is_a_score(relic):
    new, old = harness_run("new", 6), harness_run("old", 2, order=-1)
    book = opened(declared({"exact_match": "truth"}), old)
    with pytest.raises(BadInput, match=r"(?s)more than one filter.*flexible.*strict-match"):
        book.record("s", new, arm="candidate")
    relic("new", "s.toml", "--log", old)
    book = opened("s.toml", old)
    book.record("s", new, arm="candidate")
    shown = book.record("s", old, arm="baseline")
    assert mean(book, "candidate", "exact_match,strict-match") == Fraction(6, 8)
    assert mean(book, "baseline", "exact_match,flexible") == Fraction(3, 8)
    sheets = book.study("s").sheets["admission"]
    pairs = zip(*(sheets[a].columns["exact_match,flexible"] for a in sheets), strict=True)
    assert sum(ours != theirs for ours, theirs in pairs) == 4, "paired by content, not by number"
    context = " ".join(shown.context)
    assert "'new'" in context and "/srv" not in context and "before the registration" in context


def test_a_table_with_columns_like_a_logs_is_a_table():
    rows = [{"doc_id": n, "doc": {"text": f"page {n}"}, "id": f"q{n}"} for n in range(2)]
    Path("items.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert sorted(opened(declared({"found": "truth"}), "items.jsonl").open("s")) == ["q0", "q1"]


def test_a_run_of_several_tasks_is_given_by_its_folder_its_results_or_file_by_file():
    tasks = ("sums", "products")
    new = harness_run("new", 6, tasks, ["none"])
    harness_run("old", 2, tasks, ["none"])
    with pytest.warns(UserWarning, match="names no splits"):
        book = opened(declared({"exact_match": "truth"}), f"old/results_{DATE}.json")
    assert "products/7" in book.open("s")
    book.record("s", "old", arm="baseline")
    assert book.record("s", new, arm="candidate").decision == "pending"
    assert book.record("s", "new", arm="candidate").gates[0].exact == "1/2"


def test_a_log_is_compared_with_items_from_a_table_where_it_has_their_columns():
    new = harness_run("new", 6, filters=["none"])
    items = [{"id": n, "question": f"sums {n}?", "answer": n} for n in range(8)]
    declaration = declared({"correct": "truth"})
    shown = opened(declaration, items).record("s", new, arm="candidate")
    assert any("by content, in the registered columns only" in s for s in shown.context)
    others = [item | {"question": f"other {item['id']}"} for item in items]
    with pytest.raises(BadInput, match="log of other items: 8 of its 8"):
        opened(declaration, others).record("s", new, arm="candidate")
    prompts = [{"id": n, "prompt": f"sums {n}?"} for n in range(8)]
    shown = opened(declaration, prompts).record("s", new, arm="candidate")
    assert any("whose items were not compared" in s for s in shown.context)
    shown = opened(declaration, prompts).record(
        "s", new, arm="candidate", columns={"prompt": "question"}
    )
    assert any("whose items were compared" in s for s in shown.context)


def test_one_log_for_two_arms_and_logs_given_to_the_wrong_arms_are_refused():
    new, old = harness_run("new", 6, filters=["none"]), harness_run("old", 2, filters=["none"])
    book = opened(declared({"exact_match": "truth"}), old)
    with pytest.raises(Refused, match="model 'old', which was frozen as 'baseline'"):
        book.record("s", old, arm="candidate")
    third = harness_run("third", 4, filters=["none"])
    book.record("s", third, arm="candidate")
    with pytest.raises(Refused, match="results of candidate and of baseline"):
        book.record("s", third, arm="baseline")
    with pytest.raises(Refused, match="already has another result"):
        book.record("s", new, arm="candidate")


def test_a_pending_study_of_format_1_takes_a_log_of_just_its_drawn_items():
    new = harness_run("new", 6, filters=["none"])
    for size, name in (("all", "whole.duckdb"), (4, "part.duckdb")):
        as_format_1(opened(declared({"exact_match": "truth"}, size=size), new).writer(), name)
    with pytest.raises(Refused, match="was not drawn"):
        Ledger("part.duckdb").record("s", new, arm="candidate")
    (book := Ledger("whole.duckdb")).record("s", new, arm="candidate")
    assert mean(book, "candidate", "exact_match") == Fraction(6, 8) and book.verify().passed


def test_the_shared_harness_samples_give_the_harnesss_mean(relic):
    if not (found := list(SHARED.glob("lm-eval/samples_*"))):
        pytest.skip("the samples of lm-evaluation-harness are not beside the checkout")
    relic("new", "s.toml", "--log", found[0])
    book = opened("s.toml", found[0])
    shown = book.record("s", found[0], arm="candidate")
    [results] = SHARED.glob("lm-eval/results_*")
    run = json.loads(results.read_text())
    theirs = run["results"]["math_perturbed_full"]["exact_match,none"]
    assert mean(book, "candidate", "exact_match") == theirs
    assert any(run["model_name"] in s for s in shown.context)


def test_a_folder_of_logs_that_was_frozen_as_one_arm_is_refused_for_another():
    for model, skill in (("new", 6), ("old", 2)):
        harness_run(model, skill, filters=["none"])
    (book := Ledger()).register(declared({"exact_match": "truth"}), "old")
    Path(f"old/results_{DATE}.json").unlink()
    book.freeze("s", candidate="new", baseline="old")
    book.open("s")
    for source in ("old", next(Path("old").iterdir())):
        with pytest.raises(Refused, match="was frozen as 'baseline' and not as 'candidate'"):
            book.record("s", source, arm="candidate")
    book.record("s", "new", arm="candidate")
    assert book.record("s", "old", arm="baseline").decision == "admitted"


def rewritten(log, change, name="changed.jsonl", start=""):
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    for at, row in enumerate(rows):
        change(at, row)
    Path(name).write_text(start + "".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return name


def test_every_row_and_field_of_a_document_is_compared():
    log = harness_run("new", 6)
    book = opened(declared({"exact_match,flexible": "truth"}), log)
    for lines, change, words in [
        ([9], lambda row: row["doc"].update(question="?"), "line 10.*1 has another 'question'"),
        ([1], lambda row: row["doc"].update(question="?"), "line 10.*1 has another 'question'"),
        ([1, 9], lambda row: row["doc"].update(answer=5), "at least one of: answer, question"),
        (range(16), lambda row: row["doc"].update(hint="7"), "0 has the field 'hint', which no"),
        ([9], lambda row: row.update(doc=None), "line 10.*no object under 'doc'"),
        ([9], lambda row: row.pop("exact_match"), "line 10.*no field 'exact_match'"),
    ]:
        changed = rewritten(log, lambda at, row: at in lines and change(row))  # noqa: B023
        with pytest.raises(BadInput, match=words):
            book.record("s", changed, arm="candidate")
    renamed = rewritten(log, lambda _, row: row["doc"].update(ask=row["doc"].pop("question")))
    book.record("s", renamed, arm="candidate", columns={"question": "ask"})


def test_integers_beyond_64_bits_are_exact_whatever_else_a_line_holds():
    log = harness_run("new", 6, filters=["none"])

    def large(name, more=0, response="", start=""):
        def change(at, row):
            row["doc"]["answer"], row["resps"] = 10**25 + at + more, [[response]]

        return rewritten(log, change, name, start)

    book = opened(declared({"exact_match": "truth"}), large("items.jsonl"))
    with pytest.raises(BadInput, match="other items: 8 of its 8"):
        book.record("s", large("other.jsonl", more=1000), arm="candidate")
    book.record("s", large("nan.jsonl", response=float("nan")), arm="candidate")
    book.record("s", large("bom.jsonl", start="\ufeff"), arm="baseline")
    assert not book.missing("s")


def test_every_epoch_is_compared_but_choices_may_be_shuffled(logs):
    def edited(name, by_epoch):
        log = json.loads(Path(logs["old"].location).read_text())
        for sample in log["samples"]:
            if sample["id"] == 1:
                sample |= {"choices": ["x", "y"], "target": "A"} | by_epoch.get(sample["epoch"], {})
        Path(name).write_text(json.dumps(log))
        return name

    book = opened(declared({"match": "truth"}, 2), edited("items.json", {}))
    for change, words in [
        ({"input": "other"}, "sample 1 has another 'input' in epoch 2 than in epoch 1"),
        ({"target": "B"}, "another 'correct_answer'"),
        ({"scores": {"match": {"value": None}}}, r"scores\.match\.value cannot be null\.$"),
    ]:
        with pytest.raises(BadInput, match=words):
            book.record("s", edited("bad.json", {1: change}), arm="candidate")
    shuffled = edited("shuffled.json", {1: {"choices": ["y", "x"], "target": "B"}})
    book.record("s", shuffled, arm="candidate")
    assert len(book.missing("s")) == 10
