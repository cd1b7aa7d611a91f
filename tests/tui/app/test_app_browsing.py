"""Reading: episodes, the timeline, archives, damaged ledgers and other people's text."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import small_study
from msgspec.structs import replace

from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.studies import operations
from ledger.trust.evaluator import client, remotes
from ledger.views.verdict import verdict
from relic_engine import Ledger
from relic_engine.games.generated import package
from tui.app.views.ladder import STUDIES_PER_PAGE

pytestmark = pytest.mark.slow

TO_ADMISSION_GRID = ("2", "up", "up", "right")
HOSTILE = "[/b][@click=app.quit]x\x1b[2J\x9b"


async def test_a_small_terminal_shows_the_chosen_verdict_in_full(terminal, demo_ledger):
    async with terminal(demo_ledger) as ui:
        for found in map(verdict, Reader(demo_ledger).state.studies.values()):
            assert found.outcome.upper() in ui.words
            assert all(said in ui.words for said in found.context)
            await ui.press("down")


async def test_two_arms_side_by_side_from_a_cell_of_the_grid(terminal, demo_ledger):
    study = Reader(demo_ledger).state.study("b5")
    item = study.draws["admission"].items[0]
    ours, theirs = (
        study.sheets["admission"][arm].row(item)["commands"] for arm in ("reversed", "selected")
    )
    step = next(n for n, pair in enumerate(zip(ours, theirs, strict=False)) if len(set(pair)) > 1)
    async with terminal(demo_ledger, size=(120, 36)) as ui:
        await ui.press(*TO_ADMISSION_GRID, "down", "enter")
        assert "Your task is to" in ui.words and ui.words.count("text matches its digest") == 2
        await ui.press("d")
        assert "Your task is to" in ui.text_of("#game")
        assert f"first differ at step {step + 1}" in ui.words
        assert f"> {ours[step]}" in ui.words and f"> {theirs[step]}" in ui.words
        await ui.press("c")
        assert "reversed and missing_stage" in ui.words


async def test_without_alfworld_an_archive_opens_read_only(
    terminal, demo_ledger, relic, monkeypatch
):
    relic("export", "ladder.jsonl.gz")
    demo_ledger.unlink()
    monkeypatch.setitem(sys.modules, "alfworld", None)
    monkeypatch.setattr("relic_engine.playing.context.reopen_catalogue", without_package)
    async with terminal(size=(120, 36)) as ui:
        await ui.press("enter", "n")
        assert "READ-ONLY" in ui.words and "A note on" not in ui.words
        await ui.press(*TO_ADMISSION_GRID, "enter")
        assert "go to" in ui.words and "game not here" in ui.words
        await ui.press("escape", "v")
        assert ui.words.count("✓ yes") == 2


def without_package(*source):
    return package.installed_package.__wrapped__()


async def test_the_timeline_filters_and_shows_the_study_as_it_stood(terminal, demo_ledger):
    record = Reader(demo_ledger)
    frozen = record.state.study("b5.1").freeze
    async with terminal(demo_ledger, size=(100, 40)) as ui:
        await ui.press("3", "f", *"frozen", "enter")
        assert "3 events" in ui.words
        await ui.press("s", "down", "down", "enter")
        assert "1 event " in ui.words and "signature holds" in ui.words
        assert record.chain.keys[0] in ui.words and frozen.hash in ui.words
        await ui.press("enter")
        assert f"As it stood after event {frozen.seq} of {record.state.size}" in ui.words
        assert "▶ admission" in ui.words and "Next step" not in ui.words
        await ui.press("escape", "2")
        assert "ABSTAINED" in ui.words and "As it stood after" not in ui.words


async def test_a_tampered_ledger_opens_read_only_and_names_the_event(terminal, tampered):
    path, seq = tampered
    before = path.read_bytes()
    async with terminal(path) as ui:
        await ui.press("space", "v")
        assert re.search(rf"FAILED ITS AUDIT Not \w+ at event {seq}", ui.words)
        assert f"✗ no Event {seq}" in ui.words
    assert path.read_bytes() == before


async def test_what_is_not_a_ledger_is_refused_in_a_sentence(terminal):
    Path("notes.duckdb").write_text("not a ledger")
    async with terminal("notes.duckdb") as ui:
        assert "neither a ledger nor an archive" in ui.words
        await ui.press("escape", "end", "up", "up", "enter")
        await ui.type("nowhere.jsonl")
        await ui.press("enter")
        assert "There is no ledger at" in ui.words


async def test_markup_and_escapes_in_names_and_notes_stay_text(terminal, tmp_path, monkeypatch):
    writer = Writer.create_if_missing(tmp_path / "[b.duckdb")
    declared = replace(small_study.declaration(), name=HOSTILE, title=HOSTILE)
    monkeypatch.setattr(small_study, "declaration", lambda name, margin: declared)
    small_study.register(writer, HOSTILE)
    small_study.freeze(writer, HOSTILE, new=HOSTILE)
    small_study.decide(writer, "admission", HOSTILE, new=1, old=1)
    operations.note(writer, HOSTILE, HOSTILE)
    async with terminal(size=(160, 50)) as ui:
        for keys in (["enter"], ["2", "down", "down"], ["3"], ["s"], ["escape", "e"], ["s"]):
            await ui.press(*keys)
            assert r"[/b][@click=app.quit]x\x1b[2J\x9b" in ui.words, keys
            assert not {"\x1b", "\x9b"} & set(ui.screen)


async def test_a_large_study_from_outside_is_paged_and_judged_here(terminal, relic):
    count = 3000
    declared = small_study.DECLARATION.format(name="big", margin=2)
    Path("big.toml").write_text(declared.replace("size = 4", f"size = {count}"))
    Path("items.csv").write_text("id,text\n" + "".join(f"q{n},{n}\n" for n in range(3 * count)))
    relic("register", "big.toml", "--items", "items.csv")
    async with terminal("relic.duckdb") as ui:
        await ui.press("space")
        assert "Freeze the arms of big" in ui.words
        small_study.freeze(writer := Writer("relic.duckdb"), "big")
        await ui.press("escape")
        await ui.until("big: open the admission items")
        await ui.press("space", "enter")
        writer.refresh()
        small_study.record(writer, "admission", "big", new=5, old=4)
        await ui.until(f"5/{count}")
        await ui.press("right", "pagedown")
        assert re.search(r"Items (?!1 )\d+ to \d+ of 3,000", ui.words)
        await ui.press("space", "space")
        assert "better: got 1, needed at least 2" in ui.words
        await ui.press("s", "enter", "enter")
        assert "big-next: freeze the arms" in ui.words


async def test_a_study_that_waits_says_what_to_send_and_goes_on_with_the_answer(terminal, relic):
    operator = {**os.environ, "RELIC_HOME": "theirs"}

    def at_the_lab(*words, request=b""):
        command = [sys.executable, "-m", "tui", *words]
        return subprocess.check_output(command, env=operator, input=request)

    remotes.add(Home(), remotes.Remote("lab", client.evaluator_key(Home(Path("theirs")))))
    relic("register", "b5", "--evaluator", "lab")
    at_the_lab("evaluator", "enrol", relic("checkpoint").out.split()[0], "The author")
    [request] = Path().glob("*.request-*.jsonl")
    async with terminal("relic.duckdb") as ui:
        assert "waiting for its seal" in ui.words and "get the evaluator's answer" in ui.words
        await ui.press("space")
        assert f"  relic-ledger evaluate < {request} > relic.answer-2.json  " in ui.screen
        await ui.press("escape")
        Path("answer.json").write_bytes(at_the_lab("evaluate", request=request.read_bytes()))
        await asyncio.to_thread(relic, "evaluator", "receive", "answer.json")
        await ui.until("b5: prove the obstruction")
        assert "admission sealed" in ui.words and "waiting" not in ui.words


async def test_the_form_names_an_outside_evaluator(terminal, tmp_path):
    key = client.evaluator_key(Home(tmp_path / "theirs"))
    remotes.add(Home(), remotes.Remote("lab", key))
    async with terminal(size=(120, 40)) as ui:
        await ui.press("down", "down", "enter", "space", "shift+tab", "shift+tab")
        await ui.press("enter", "down", "enter", "enter", "enter")
        assert "Waiting for an outside party" in ui.words and ".request-" in ui.words
        await ui.press("escape", "space")
        assert "Waiting for an outside party" in ui.words and ".request-" in ui.words
    assert Reader("relic.duckdb").state.study("b5").evaluator == key


async def test_grid_keys_find_the_next_failure_and_difference(terminal, demo_ledger):
    sheets = Reader(demo_ledger).state.study("b5.2").sheets["admission"]
    wins = [sheet.columns["success"] for sheet in sheets.values()]
    async with terminal(demo_ledger) as ui:
        await ui.press("down", "down", "enter", "up", "up", "up", "right", "f")
        grid = ui.app.focused
        assert grid.cursor == (0, wins[0].index(False, 1))
        await ui.press("d")
        assert len({arm[grid.cursor[1]] for arm in wins}) == 2


AGENT = f"""
from relic_engine.agents import Turn

def act(view):
    said = [{{"role": "assistant", "content": "my message " + {HOSTILE!r}}}]
    return Turn("look", thought={HOSTILE!r} + "\\n> take mug 1", messages=said)
"""


async def test_an_agents_thoughts_and_messages_are_shown_as_text(terminal):
    Path("agent.py").write_text(AGENT)
    gate = {"name": "g", "kind": "bound", "arm": "a", "metric": "success", "at_least": 1}
    declared = {
        "name": "s",
        "metrics": {"success": "truth"},
        "runner": {"task_types": ["pick_and_place_simple"], "horizon": 2},
        "partitions": {"admission": {"size": 2, "arms": ["a"]}},
        "arms": {"a": {"policy": {"kind": "agent", "function": "act"}}},
        "gates": [gate],
    }
    book = Ledger()
    book.run(book.register(declared, seed=1), code="agent.py")
    async with terminal("relic.duckdb") as ui:
        await ui.press(*TO_ADMISSION_GRID, "enter", "down")
        assert r"│ [/b][@click=app.quit]x\x1b[2J" in ui.words and "│ > take mug 1" in ui.words
        assert "my message" not in ui.words and "Unstaged" not in ui.words
        await ui.press("m")
        assert "my message [/b]" in ui.words and not {"\x1b", "\x9b"} & set(ui.screen)
        await ui.press("escape", "p")
        assert "· in part" in ui.words and "✓ yes" not in ui.words


async def test_of_many_studies_only_a_page_is_loaded(terminal):
    writer = Writer.create_if_missing(Path("relic.duckdb"))
    for number in range(STUDIES_PER_PAGE + 2):
        small_study.register(writer, f"v{number}")
        operations.abandon(writer, f"v{number}", "Not needed.", {})
    async with terminal("relic.duckdb") as ui:
        assert "Studies 9 to 10 of 10" in ui.words and len(ui.app.screen.view.page) == 2
        await ui.press("up")
        assert "Studies 1 to 8 of 10" in ui.words and "▶ v7" in ui.words
        await ui.press("slash", *"v9", "enter")
        assert "─ v9 ─" in ui.words
