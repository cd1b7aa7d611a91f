import asyncio
import inspect
import threading
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from ledger.store.database import Database
from ledger.store.reader import Reader
from relic_engine.playing.context import RunContext
from tui.app.app import RelicApp
from tui.app.driving import press, settle
from tui.app.screens.start import Launch
from tui.app.work.background import Task


class Terminal:
    """The app, as a person at a keyboard meets it."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys):
        await press(self.pilot, *keys)

    async def type(self, text):
        """Replaces what the focused field holds."""
        await self.pilot.press("end", "ctrl+u")
        self.app.focused.insert_text_at_cursor(text)
        await settle(self.pilot)

    async def until(self, words):
        deadline = time.monotonic() + 30
        while words not in self.words:
            assert time.monotonic() < deadline, f"{words!r} never appeared on:\n{self.screen}"
            await self.pilot.pause(0.05)

    @property
    def screen(self):
        strips = self.app.screen._compositor.render_strips()
        return "".join(strip.text.rstrip() + "\n" for strip in strips)

    @property
    def words(self):
        return " ".join(self.screen.split())

    def text_of(self, selector):
        """What one widget says, with its lines joined again."""
        return " ".join(self.app.screen.query_one(selector).render().plain.split())


def pytest_pyfunc_call(pyfuncitem):
    """Each test that is a coroutine gets an event loop of its own."""
    test = pyfuncitem.obj
    if not inspect.iscoroutinefunction(test):
        return None
    asyncio.run(test(*(pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters)))
    return True


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    @asynccontextmanager
    async def opened(file=None, *, seed=None, size=(80, 24), context=None):
        launch = Launch(
            Path(file or "relic.duckdb"), context or RunContext(), seed, named=file is not None
        )
        async with RelicApp(launch).run_test(size=size, notifications=True) as pilot:
            await settle(pilot)
            yield Terminal(pilot)

    return opened


@pytest.fixture
def slow_games(monkeypatch):
    """Holds a step after its second game, until the step is stopped."""
    report = Task.report

    def held(task, done, total=None):
        report(task, done, total)
        while done == 2:
            threading.Event().wait(0.01)
            report(task, done, total)

    monkeypatch.setattr(Task, "report", held)
    return lambda: monkeypatch.setattr(Task, "report", report)


@pytest.fixture
def b5_after(relic):
    """B5 with seed 0 in relic.duckdb, after that many steps on the command line."""

    def prepare(steps):
        relic("register", "b5", "--seed", 0)
        for _ in range(steps):
            relic("step", "b5")
        return "relic.duckdb"

    return prepare


@pytest.fixture
def tampered(demo_ledger):
    """The demo's ledger, in which B5's first failed gate has been made to pass, and that event."""
    record = Reader(demo_ledger)
    seq = min(gate.seq for gate in record.state.study("b5").gates.values() if not gate.body.passed)
    lines = b"\n".join(record.lines()).replace(b'"passed":false', b'"passed":true', 1)
    path = demo_ledger.with_name("tampered.duckdb")
    Database(path).create(lines.split(b"\n"))
    return path, seq
