import re
from pathlib import Path

import pytest

from relic_engine import Ledger
from relic_engine.declarations import shipped
from tui.app.driving import walk

pytestmark = pytest.mark.slow

ARCHIVE = Path(__file__).parents[3] / "archives" / "stronger" / "ladder.jsonl.gz"


async def test_the_training_page_shows_what_was_learned_and_what_was_not(terminal):
    text = re.sub(r"(?m)^(follows|lesson) = .*\n", "", shipped()["new-state"].read_text())
    text = re.sub(r"(?s)task_types = \[.*?\]", 'task_types = ["pick_and_place_simple"]', text)
    text = re.sub(r"size = \d+", "size = 20", text).replace("30_000", "300")
    book = Ledger("relic.duckdb")
    book.sign(book.preview(text, seed=0))
    async with terminal("relic.duckdb", size=(100, 120)) as ui:
        await ui.press("2")
        await walk(ui.pilot, "new-state", until="freeze the arms")
        assert "Training games won at the first attempt" in ui.words and "300 steps" in ui.words
        assert "Not learned" in ui.words and '"slice {} with {}" never worked.' in ui.words
        assert "go to <a>" in ui.words


async def test_an_episode_shows_its_predictions_without_the_games(terminal):
    async with terminal(str(ARCHIVE)) as ui:
        await ui.press("down", "down", "enter", "up", "up", "up", "right", "enter", "down")
        shown = ui.text_of("#answers Picture")
        assert "18 of the 19 commands" in shown and "expected wrongly: go to shelf 3" in shown
