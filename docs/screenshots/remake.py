"""Remakes every picture in this folder from the real app: python docs/screenshots/remake.py"""

import asyncio
import os
import random
import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger import Ledger
from ledger.outside import comparison_text
from relic_engine.playing.context import RunContext
from tui.app.app import RelicApp
from tui.app.driving import press, settle, walk
from tui.app.screens.start import Launch

HERE = Path(__file__).resolve().parent
SIZE = (100, 30)
LADDER_SIZE = (144, 50)
ITEMS = 200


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
        await press(pilot, "enter")
        await walk(pilot, "b5", until="compute the admission gates")
        await picture("episode", "right", "down", "down", "enter", "d")
        await picture("abstained", "escape", "space", "space")
        await walk(pilot, "b5.1")
        await walk(pilot, "b5.2")
        await pilot.resize_terminal(*LADDER_SIZE)
        await picture("ladder", "1")
        await pilot.resize_terminal(*SIZE)
        made_up_study()
        await picture("own", "o", "enter", "enter")


def made_up_study() -> None:
    book, chance = Ledger(), random.Random(0)
    items = [{"id": f"q{n}", "question": f"What is {n} squared?"} for n in range(ITEMS)]
    name = book.register(comparison_text({}), items)
    book.freeze(name, candidate={"model": "new"}, baseline={"model": "old"})
    ids = sorted(book.open(name))
    for arm, accuracy in (("candidate", 0.8), ("baseline", 0.65)):
        book.record(
            name, [{"item": i, "correct": chance.random() < accuracy} for i in ids], arm=arm
        )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["RELIC_HOME"] = str(Path(scratch) / "home")
        os.environ.pop("NO_COLOR", None)
        asyncio.run(tour())
