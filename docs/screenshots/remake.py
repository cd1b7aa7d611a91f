"""Remakes every picture in this folder from the real app: python docs/screenshots/remake.py"""

import asyncio
import os
import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from relic_engine.playing.context import RunContext
from tui.app.app import RelicApp
from tui.app.driving import press, settle, walk
from tui.app.screens.start import Launch

HERE = Path(__file__).resolve().parent
SIZE = (100, 30)
LADDER_SIZE = (144, 47)
GATES_SIZE = (144, 39)


async def tour() -> None:
    app = RelicApp(Launch(Path("relic.duckdb"), RunContext()))
    async with app.run_test(size=SIZE) as pilot:

        async def picture(name: str, *keys: str) -> None:
            await press(pilot, *keys)
            await settle(pilot)
            # Without its web font, so that looking at a picture fetches nothing.
            svg = re.sub(r"(?s)@font-face \{.*?\}\s*", "", app.export_screenshot())
            (HERE / f"{name}.svg").write_text(svg, encoding="utf-8")

        await picture("start")
        await picture("register", "enter", "space")
        await picture("obstruction", "enter", "enter", "space")
        await walk(pilot, "b5", until="compute the admission gates")
        await picture("grid", "right", "down")
        await picture("episode", "enter", "d")
        await picture("abstained", "escape", "space", "space")
        await picture("refused", "e")
        await press(pilot, "escape")
        await walk(pilot, "b5.1", until="rank the programs (active)")
        await picture("disagreement")
        await walk(pilot, "b5.1")
        await walk(pilot, "b5.2", until="freeze the arms")
        await picture("classes")
        await walk(pilot, "b5.2")
        await picture("checks", "v", "p")
        await picture("timeline", "t", "3")
        await pilot.resize_terminal(*LADDER_SIZE)
        await picture("ladder", "t", "1")
        await pilot.resize_terminal(*GATES_SIZE)
        await picture("gates", "up", "enter", "up")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["RELIC_HOME"] = str(Path(scratch) / "home")
        os.environ.pop("NO_COLOR", None)
        asyncio.run(tour())
