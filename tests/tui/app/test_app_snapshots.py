"""Every character on the screen, in each state. `pytest --snapshot-update` accepts a change.

A seeded ledger shows no key, time or path on these screens, so they are alike on every machine.
"""

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode


class Screens(SingleFileSnapshotExtension):
    file_extension = _file_extension = "txt"
    _write_mode = WriteMode.TEXT


@pytest.fixture
def known(snapshot):
    return snapshot.use_extension(Screens)


async def test_empty(terminal, known):
    async with terminal() as ui:
        assert ui.screen == known(name="start")
        await ui.press("enter")
        assert ui.screen == known(name="ladder")
        await ui.press("space")
        assert ui.screen == known(name="form")


async def test_running(terminal, b5_after, slow_games, known):
    async with terminal(b5_after(5)) as ui:
        await ui.pilot.press("space")
        await ui.until("2 of 8")
        assert ui.screen == known


async def test_abstained(terminal, demo_ledger, known):
    async with terminal(demo_ledger) as ui:
        await ui.press("enter")
        assert ui.screen == known(name="decision")
        await ui.press("1", "down", "enter", "up")
        assert ui.screen == known(name="gates")
        await ui.press("up", "up", "up", "up")
        assert ui.screen == known(name="acquire")


async def test_admitted(terminal, demo_ledger, known):
    async with terminal(demo_ledger, size=(160, 50)) as ui:
        await ui.press("down", "down")
        assert ui.screen == known(name="ladder")
        await ui.press("enter")
        assert ui.screen == known(name="confirmation")
        await ui.press("home", "down")
        assert ui.screen == known(name="obstruction")
        await ui.press("down", "down")
        assert ui.screen == known(name="classes")


async def test_refused(terminal, demo_ledger, known):
    async with terminal(demo_ledger) as ui:
        await ui.press("enter", "c")
        assert ui.screen == known


async def test_tampered(terminal, tampered, known):
    async with terminal(tampered[0]) as ui:
        assert ui.screen == known


@pytest.mark.slow
async def test_no_color_changes_no_word(terminal, demo_ledger, monkeypatch):
    async with terminal(demo_ledger) as ui:
        await ui.press("enter", "up")
        coloured = ui.screen
    monkeypatch.setenv("NO_COLOR", "1")
    async with terminal(demo_ledger) as ui:
        await ui.press("enter", "up")
        assert ui.app.no_color and ui.screen == coloured
        assert "✗ failed" in ui.words and "✓ passed" in ui.words
