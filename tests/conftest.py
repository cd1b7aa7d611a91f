import gc
import json
import os
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

from tui.cli import run

pytest_plugins = ["outside_study"]

SHARED_GAMES = Path(__file__).parents[2] / "shared" / "alfworld" / "games.zip"

# Or each of the hundreds of commands that run as processes would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# As the command line does: the usual pace spends much of a test on the other tests' objects.
gc.set_threshold(400_000, 5, 20)
# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets its own keys and pins."""
    folder = tmp_path / "home"
    monkeypatch.setenv("RELIC_HOME", str(folder))
    monkeypatch.delenv("RELIC_LEDGER", raising=False)
    return folder


@pytest.fixture(scope="session")
def official_games():
    path = Path(os.environ.get("RELIC_TEST_GAMES", SHARED_GAMES))
    if not path.exists():
        pytest.skip("no official games here; set RELIC_TEST_GAMES to a release zip")
    return path


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def relic(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, in the test's own folder, and checks its status."""
    monkeypatch.chdir(tmp_path)

    def call(*words, status=0):
        capsys.readouterr()
        outcome = Outcome(run([str(word) for word in words]), *capsys.readouterr())
        assert status is None or outcome.status == status, outcome
        return outcome

    return call


@pytest.fixture(scope="session")
def finished_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RELIC_HOME", str(folder / "home"))
        assert run(["demo", "--json", "--ledger", str(folder / "relic.duckdb")]) == 0
    return folder


@pytest.fixture
def demo_ledger(finished_demo, tmp_path, home):
    """The default demo's ledger as this test's relic.duckdb, with the keys that wrote it."""
    shutil.copytree(finished_demo / "home" / "keys", home / "keys")
    return Path(shutil.copy(finished_demo / "relic.duckdb", tmp_path))
