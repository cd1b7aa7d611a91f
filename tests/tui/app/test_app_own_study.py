"""A study of one's own, from a file to its decision by keys alone, on a small terminal."""

import asyncio
import json
import re
from pathlib import Path

import pytest

from ledger.errors import BadInput
from ledger.outside import comparison_text, kind
from ledger.outside.items import read_items
from relic_engine import Ledger
from relic_engine.playing.context import RunContext
from relic_engine.playing.usercode import UserCode
from tui.app.work import own_study

pytestmark = pytest.mark.slow

ITEMS = 40
GAME_WORDS = re.compile("episode|game|obstruction|acqui|confirmation|propose", re.IGNORECASE)


@pytest.fixture(autouse=True)
def files(terminal):
    for folder in ("data", "new"):
        Path(folder).mkdir()
    items = "".join(f"q{n},What is {n} squared?\n" for n in range(ITEMS))
    Path("data/items.csv").write_text("id,question\n" + items)
    Path("new/weights.bin").write_text("new")
    Path("old.bin").write_text("old")
    for name, rights in (("results.csv", (36, 20)), ("swapped.csv", (20, 36))):
        arms = zip(("candidate", "baseline"), rights, strict=True)
        rows = (f"q{n},{arm},{int(n < right)}\n" for arm, right in arms for n in range(ITEMS))
        Path(name).write_text("item,arm,correct\n" + "".join(rows))


@pytest.fixture
def frozen():
    book = Ledger()
    book.register(comparison_text({"name": "mine"}), "data/items.csv")
    book.freeze("mine", candidate="new", baseline="old.bin")
    return book


async def test_from_a_csv_to_the_decision(terminal):
    async with terminal() as ui:
        await ui.press("down", "enter", "enter", *"da", "enter", "enter")
        assert "data/items.csv" in ui.words and "✓ valid" in ui.words
        await ui.press("enter")
        assert f"all of {ITEMS} never drawn before" in ui.words
        await ui.press("enter")
        for _ in range(5):
            assert not GAME_WORDS.search(ui.words) and "result digest" not in ui.words
            await ui.press("down")
        await ui.press("space", "enter", *"ne", "enter", *"./", "enter", "enter")
        await ui.type("model=small, temperature=0")
        await ui.press("enter", "enter", "space", "enter", "b", "enter", "escape")
        assert len(Path("admission-ids.txt").read_text().split()) == ITEMS
        await ui.press("space", "enter", *"res", "enter", "enter")
        assert "No result can be replaced" in ui.words and Ledger().missing("my-study")
        await ui.press("enter")
        assert "ADMITTED passed 1 of 1 gate" in ui.words and "admission: +40.0 points" in ui.words
        page = ui.text_of("#above")
        assert "90.0% (" in page and "50.0% (" in page and "result digest" in page
        assert not GAME_WORDS.search(page)
        await ui.press("p")
        assert "Nothing could be played again" in ui.words and "✓ yes" not in ui.words
    verdict = Ledger().status("my-study")
    assert verdict.outcome == "admitted" and verdict.frozen["candidate"]["kind"] == "folder"
    assert verdict.frozen["baseline"] == {"asserted": {"model": "small", "temperature": "0"}}


async def test_a_refused_comparison_offers_the_ways_on(terminal, frozen):
    Path("old.bin").rename("moved.bin")
    async with terminal("relic.duckdb") as ui:
        await ui.press("space", "enter")
        assert "is gone" in ui.text_of("Picture") and "name its new place" in ui.words
        await ui.press("down", "enter")
        await ui.type("moved.bin")
        await ui.press("enter")
        Path("new/adapter.bin").write_text("late")
        await ui.press("space")
        await ui.type("results.csv")
        await ui.press("enter", "enter")
        assert "was added since" in ui.text_of("Picture")
        await ui.press("end", "enter")
        await ui.type("An adapter came late.")
        await ui.press("enter")
        assert "ADMITTED" in ui.words and "! Deviation at event" in ui.words
    assert [each.why for each in frozen.status("mine").deviations] == ["An adapter came late."]


async def test_a_correction_and_a_retraction_show_beside_the_verdict(terminal, frozen):
    frozen.open("mine")
    frozen.record("mine", "swapped.csv")
    async with terminal("relic.duckdb") as ui:
        assert "ABSTAINED did not pass 1 of 1 gate" in ui.words
        await ui.press("z")
        await ui.type("The arms were swapped.")
        await ui.press("enter", "space")
        await ui.type("nowhere.csv")
        await ui.press("enter")
        assert "Nothing was signed" in ui.words and "nowhere.csv" in ui.words
        await ui.type("results.csv")
        await ui.press("enter", "enter")
        assert "First: abstained. Now: admitted." in ui.text_of("#above")
        await ui.press("r")
        await ui.type("The scorer was broken.")
        await ui.press("enter")
        assert "RETRACTED (WAS ADMITTED)" in ui.words and "The scorer was broken." in ui.text_of(
            "#above"
        )


async def test_a_freeze_names_a_missing_file_before_it_asks_for_consent(terminal):
    Ledger().register(comparison_text({"name": "mine"}), "data/items.csv")
    async with terminal("relic.duckdb") as ui:
        await ui.press("space")
        await ui.type("old.bin")
        await ui.press("down")
        await ui.type("gone.bin")
        await ui.press("enter")
        assert "no file or folder gone.bin" in ui.text_of("#findings")
        assert "cannot be undone" not in ui.words


@pytest.mark.parametrize(
    ("table", "field"),
    [
        ("key,arm,correct\nq1,baseline,1\n", 'field item under "Other column names"'),
        ("item,arm,score\nq1,baseline,1\n", 'field correct under "Other column names"'),
        ("item,correct\nq1,1\n", 'under "Or for each arm"'),
    ],
)
def test_a_refused_table_gets_advice_about_the_form(frozen, table, field):
    frozen.open("mine")
    Path("odd.csv").write_text(table)
    with pytest.raises(BadInput) as refusal:
        own_study.record("mine", {("table",): "odd.csv"})(frozen)
    advice = own_study.for_a_form(str(refusal.value))
    assert field in advice and "--" not in advice


def harness_log(model, right):
    """Samples of lm-evaluation-harness with two filters, of which the second is the kinder."""
    rows = (
        {"doc_id": n, "doc": {"question": f"{n}?"}, "target": "0", "resps": [[model]]}
        | {"filter": name, "metrics": ["exact_match"], "exact_match": float(n < right + kinder)}
        for kinder, name in enumerate(("strict", "flexible"))
        for n in range(ITEMS)
    )
    Path(model).mkdir()
    path = Path(model, "samples_sums_2025-01-01T00-00-00.000000.jsonl")
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


async def test_logs_serve_as_items_and_results_and_an_open_scorer_is_chosen(terminal):
    ours, theirs = harness_log("ours", 35), harness_log("theirs", 19)
    async with terminal() as ui:
        await ui.press("down", "enter")
        await ui.type(theirs)
        await ui.press("ctrl+r", "enter")
        assert "Rehearsal on made-up results" in ui.text_of("#findings")
        await ui.press("enter", "enter")
        Ledger().freeze("my-study", candidate="new", baseline="old.bin")
        await ui.until("open the admission items")
        await ui.press("space", "enter", "space")
        for log in (ours, theirs):
            await ui.press("down")
            await ui.type(log)
        await ui.press("enter", "enter")
        assert "exact_match,flexible" in ui.words and "exact_match,strict" in ui.words
        await ui.press("enter", "enter")
        assert "candidate 90.0% (" in ui.text_of("#above")


async def test_the_form_reads_its_items_again_only_when_they_change(terminal, monkeypatch):
    reads = []
    monkeypatch.setattr(kind, "read_items", lambda *given: reads.append(1) or read_items(*given))
    async with terminal() as ui:
        await ui.press("down", "enter")
        await ui.type("data/items.csv")
        await ui.press("down", "down", "a", "b")
        assert len(reads) == 1
        with Path("data/items.csv").open("a") as file:
            file.write("late,What came late?\n")
        await ui.press("c", "enter")
        assert f"all of {ITEMS + 1} never drawn before" in ui.words


async def test_a_rehearsal_of_agents_asks_for_consent(terminal, monkeypatch):
    monkeypatch.setattr("tui.app.work.registering.REHEARSAL_DRAWS", 1)
    Path("agent.py").write_text("def act(view):\n    open('called', 'a').close()\n")
    Path("agent.toml").write_text(
        'name = "agent"\nmetrics.success = "truth"\n'
        'runner = { task_types = ["pick_and_place_simple"], horizon = 500 }\n'
        'partitions.admission = { size = 5, arms = ["a"] }\n'
        'arms.a.policy = { kind = "agent", function = "act" }\n'
        'gates = [{ name = "g", kind = "bound", arm = "a", metric = "success", at_least = 1 }]\n'
    )
    context = RunContext(code=UserCode.read([Path("agent.py")]))
    async with terminal("new.duckdb", size=(120, 40), context=context) as ui:
        await ui.press("enter", "d")
        await ui.type("agent.toml")
        await ui.press("enter", "ctrl+r")
        assert "2,500" in ui.words
        await ui.press("escape")
        assert not Path("called").exists()
        await ui.press("ctrl+r", "enter")
        assert "agent is admitted in 0" in ui.words and Path("called").exists()


async def test_the_grid_finds_failures_and_differences_among_all_the_items(terminal):
    book, count = Ledger(), 2500
    book.register(comparison_text({"name": "mine"}), [{"id": n, "q": n} for n in range(count)])
    book.freeze("mine", candidate="new", baseline="old.bin")
    drawn = book.open("mine")
    for arm, wrong in (("candidate", {1200}), ("baseline", {1200, 2499})):
        book.record(
            "mine", {"item": drawn, "correct": [n not in wrong for n in range(count)]}, arm=arm
        )
    async with terminal("relic.duckdb", size=(120, 50)) as ui:
        await ui.press("2", "up", "up", "right")
        for key, arm, at in [
            ("f", "candidate", 1200),
            ("d", "candidate", 2499),
            ("f", "baseline", 1200),
            ("f", "baseline", 2499),
            ("f", "candidate", 1200),
        ]:
            await ui.press(key)
            assert f"{arm} on {drawn[at]} " in ui.text_of("Grid")


async def test_inspect_logs_serve_as_items_and_results(terminal):
    inspect = pytest.importorskip("inspect_ai")
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput
    from inspect_ai.scorer import match
    from inspect_ai.solver import solver

    @solver
    def answers(right):
        async def solve(state, generate):
            state.output = ModelOutput.from_content("mock", "yes" * (state.sample_id <= right))
            return state

        return solve

    for name, right in (("ours", 9), ("theirs", 1)):
        samples = [Sample(f"Is {n} a number?", target="yes") for n in range(10)]
        task = inspect.Task(samples, solver=answers(right), scorer=match())
        await asyncio.to_thread(inspect.eval, task, f"mockllm/{name}", log_dir=name, display="none")
    async with terminal() as ui:
        await ui.press("down", "enter")
        await ui.type("theirs")
        await ui.press("enter", "enter")
        Ledger().freeze("my-study", candidate="new", baseline="old.bin")
        await ui.until("open the admission items")
        await ui.press("space", "enter", "space")
        for log in ("ours", "theirs"):
            await ui.press("down")
            await ui.type(log)
        await ui.press("enter", "enter")
        assert "candidate 90.0% (" in ui.text_of("#above") and "ADMITTED" in ui.words


def test_a_comparison_in_which_lower_is_better_has_an_upper_threshold():
    text = comparison_text({"better is": "lower", "margin": "0.50", "confirmation": "10"})
    gates = Ledger().declaration(text.replace('"all"', "20")).gates
    assert [(gate.at_least, float(gate.at_most)) for gate in gates] == [(None, -0.5)] * 2


async def test_repeats_follow_the_epochs_of_the_items_log(terminal, relic):
    logs = pytest.importorskip("inspect_ai.log")
    samples = [
        logs.EvalSample(id=n, epoch=epoch, input=f"What is {n} squared?", target=str(n * n))
        for n in range(1, ITEMS)
        for epoch in (1, 2)
    ]
    run = {"created": "2026-01-21T03:44:18+00:00", "task": "t", "model": "m"}
    spec = logs.EvalSpec(**run, dataset=logs.EvalDataset(), config=logs.EvalConfig(epochs=2))
    logs.write_eval_log(logs.EvalLog(status="success", eval=spec, samples=samples), "l.json")
    warning = "2 epochs, more than the repeats of baseline, candidate"
    Path("one.toml").write_text(comparison_text({}))
    assert warning in relic("register", "one.toml", "--items", "l.json", "--check").out
    async with terminal() as ui:
        await ui.press("down", "enter")
        await ui.type("l.json")
        assert "✓ valid" in ui.words and "2 epochs" not in ui.words
        await ui.press("enter", "enter")
    assert {arm.repeats for arm in Ledger().study("my-study").declaration.arms.values()} == {2}
