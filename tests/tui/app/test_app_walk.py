"""The walk through a study, by keys alone."""

import asyncio
import os
import pty
import select
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from ledger.format.canonical import digest_of
from ledger.store.reader import Reader
from relic_engine.declarations import LADDER
from tui.app.driving import walk

pytestmark = pytest.mark.slow


def digests(path):
    return {name: study.result_digest for name, study in Reader(path).state.studies.items()}


def size():
    return Reader("relic.duckdb").state.size


async def test_the_whole_ladder_by_keys_gives_the_digests_of_the_demo(terminal, relic):
    async with terminal() as ui:
        await ui.press("enter")
        for name in LADDER:
            await walk(ui.pilot, name)
        assert "ADMITTED, CONFIRMED" in ui.words and "new-primitive: register it" in ui.words
        assert "This study is ours" in ui.words
        await ui.press("v", "p")
        assert ui.words.count("✓ yes") == 3 and "✗ no No outside key" in ui.words
    demo = relic("demo", "--seed", 0, "--json").json["studies"]
    assert digests("rehearsal.duckdb") == {study["name"]: study["result_digest"] for study in demo}


async def test_the_form_validates_as_you_type_and_signs_only_what_was_shown(terminal):
    async with terminal(size=(100, 40)) as ui:
        await ui.press("down", "down", "enter", "space", "down", "down")
        for text, problem in (("many", "Expected a whole number"), ("9999", "Too few eligible")):
            await ui.type(text)
            await ui.press("enter")
            assert "not valid" in ui.words and problem in ui.text_of("#findings")
        await ui.type("4")
        assert "admission, size: 8 → 4" in ui.words
        assert "cannot pass" in ui.text_of("#findings")
        await ui.press("enter")
        shown = ui.words
        assert "This cannot be undone" in shown and "with secret draws" in shown
        await ui.press("escape")
        assert not Path("relic.duckdb").exists()
        await ui.press("enter", "enter")
        study = Reader("relic.duckdb").state.study("b5")
        assert digest_of(study.declaration) in shown and study.seed is None
        assert study.declaration.partitions["admission"].size == 4
        assert "locked at event 2" in ui.words and digest_of(study.declaration) in ui.words


async def test_an_irreversible_step_signs_nothing_until_it_is_agreed(terminal, b5_after):
    async with terminal(b5_after(3)) as ui:
        before = size()
        await ui.press("space", "space")
        shown = ui.words
        await ui.press("escape")
        assert "No arm can be swapped" in shown and size() == before
        await ui.press("space", "enter")
        assert Reader("relic.duckdb").state.study("b5").freeze.digest in shown


async def test_agreeing_to_one_step_never_takes_the_next(terminal, b5_after, relic):
    async with terminal(b5_after(3)) as ui:
        await ui.press("space")
        await asyncio.to_thread(relic, "step", "b5")
        await ui.press("enter")
        assert "Another process has moved this study on" in ui.words
    assert "admission" not in Reader("relic.duckdb").state.study("b5").asked


async def test_stopping_or_quitting_in_mid_step_loses_nothing(
    terminal, b5_after, slow_games, finished_demo, relic
):
    path = b5_after(5)
    before = size()
    async with terminal(path) as ui:
        await ui.pilot.press("space")
        await ui.until("2 of 8")
        await ui.pilot.press("3")
        await ui.until("Every kind")
        await ui.press("escape")
        assert "Stopped" in ui.words
        await ui.pilot.press("space")
        await ui.until("2 of 8")
        await ui.pilot.press("q")
    assert size() == before
    slow_games()
    async with terminal() as ui:
        await ui.press("enter")
        assert "b5: play the admission games" in ui.words
        await walk(ui.pilot, "b5")
    assert digests(path)["b5"] == digests(finished_demo / "relic.duckdb")["b5"]


async def test_other_terminals_can_run_and_verify_and_their_events_arrive(terminal, b5_after):
    def elsewhere(*words):
        subprocess.run([sys.executable, "-m", "tui", *words], check=True, capture_output=True)

    async with terminal(b5_after(0)) as ui:
        await ui.press("3")
        await asyncio.to_thread(elsewhere, "run", "b5")
        await asyncio.to_thread(elsewhere, "verify")
        await ui.until("decision abstained")
        await ui.press("2")
        assert "ABSTAINED" in ui.words


async def test_a_rehearsal_is_offered_before_registering_and_signs_nothing(terminal, monkeypatch):
    monkeypatch.setattr("tui.app.work.registering.REHEARSAL_DRAWS", 2)
    async with terminal("new.duckdb", size=(100, 40)) as ui:
        await ui.press("enter", "space", "ctrl+r")
        assert "b5 is admitted in" in ui.words
    assert not Path("new.duckdb").exists()


async def test_the_mouse_and_the_palette_reach_the_same_actions(terminal, b5_after):
    async with terminal(b5_after(0)) as ui:
        await ui.pilot.click("NextBox")
        await ui.until("1,957 orderings")
        await ui.press("ctrl+p", *"verify")
        await ui.until("ledger: Verify")
        await ui.press("enter")
        await ui.until("Every event keeps the rules")
        await ui.pilot.click("TabLabel")
        await ui.until("not registered")
        await ui.press("t", "?")
        assert not ui.app.current_theme.dark and "Take the step that is due" in ui.words
        await ui.press("end")
        await ui.until("is a search program")


def test_without_a_terminal_the_command_says_so(relic):
    assert "needs a terminal" in relic(status=2).err
    assert "There is no ledger at gone.duckdb" in relic("tui", "gone.duckdb", status=2).err


def test_killed_in_mid_step_it_resumes_there(b5_after, relic, finished_demo):
    """In a real pseudo-terminal, on the reference engine, which is slow enough to be caught."""
    path = b5_after(5)
    before = size()

    def kill_at(words, *options):
        keyboard, screen = pty.openpty()
        termios.tcsetwinsize(screen, (24, 80))
        command = [sys.executable, "-m", "tui", "tui", path, *options]
        with subprocess.Popen(command, stdin=screen, stdout=screen, stderr=screen) as app:
            try:
                read_until(keyboard, b"play the admission games")
                os.write(keyboard, b" ")
                read_until(keyboard, words)
            finally:
                app.kill()
                os.close(keyboard)
                os.close(screen)

    kill_at(b"1 of 8", "--engine", "alfworld", "--jobs", "1")
    assert size() == before
    kill_at(b"compute the admission gates")
    relic("run", "b5")
    assert digests(path)["b5"] == digests(finished_demo / "relic.duckdb")["b5"]


def read_until(keyboard, words):
    seen = b""
    while words not in seen:
        assert select.select([keyboard], [], [], 120)[0], seen[-2000:]
        seen += os.read(keyboard, 1 << 16)
