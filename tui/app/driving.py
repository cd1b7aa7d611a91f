"""Drives the app without a terminal, for tests, screenshots and benchmarks."""

from typing import cast

from textual.pilot import Pilot
from textual.widgets import Footer

from tui.app.screens.workspace import Workspace
from tui.app.work import background

_FOOTER_FRAMES = 100


async def settle(pilot: Pilot[None]) -> None:
    """Returns once no thread is at work, and the screen shows what came of it."""
    calm = 0
    while calm < 3:
        await pilot.pause(0.005)
        calm = 0 if background.running else calm + 1
    # A footer empties itself whenever the keys change, and fills again some frames later.
    for _ in range(_FOOTER_FRAMES):
        if all(any(key.region for key in bar.children) for bar in pilot.app.screen.query(Footer)):
            break
        await pilot.pause(0.01)


async def press(pilot: Pilot[None], *keys: str) -> None:
    for key in keys:
        await pilot.press(key)
        await settle(pilot)


async def walk(pilot: Pilot[None], study: str, until: str | None = None) -> None:
    """Presses space, and Enter where it asks, until that step is due or the study has ended."""
    workspace = cast(Workspace, pilot.app.screen)
    while (view := workspace.view.study(study)) and view.unfinished:
        if view.step and view.step.words == until:
            return
        size = workspace.view.size
        await press(pilot, "space")
        while pilot.app.screen is not workspace:
            await press(pilot, "enter")
        if workspace.view.size == size:
            raise RuntimeError(f"Space took no step of {study}.")
