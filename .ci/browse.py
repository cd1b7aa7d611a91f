"""Opens a ledger or an archive in the installed terminal UI, and verifies it there."""

import asyncio
import sys
from pathlib import Path

from relic_engine.playing.context import RunContext
from tui.app.app import RelicApp
from tui.app.driving import press, settle
from tui.app.screens.start import Launch


async def browse(path: Path) -> None:
    app = RelicApp(Launch(path, RunContext(), named=True))
    async with app.run_test(size=(160, 50)) as pilot:
        await settle(pilot)
        for key, words in ("1", "abstained"), ("2", "register"), ("3", "gate"), ("v", "Recomputed"):
            await press(pilot, key)
            if words not in app.export_screenshot():
                sys.exit(f"After the key {key}, the screen of {path} does not say {words!r}.")


asyncio.run(browse(Path(sys.argv[1])))
