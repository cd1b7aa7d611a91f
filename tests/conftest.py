import os
from pathlib import Path

import pytest

SHARED_GAMES = Path(__file__).parents[2] / "shared" / "alfworld" / "games.zip"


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
