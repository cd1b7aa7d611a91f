"""Naming a file: a field that completes paths, and a picker."""

import os
from pathlib import Path

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.suggester import Suggester
from textual.widgets import Input, OptionList

from ledger.store import expanded
from tui.app.drawing.styled_text import MAIN, SOFT, line
from tui.app.screens.base import Choice, Dialog, cancel
from tui.app.widgets.picture import Picture
from tui.app.work.background import offload
from tui.text import plain

BROWSE = Choice("^o", "Browse", "on_field('browse')")

_NAMES_SHOWN = 300
_FOLDER_CHOICES = {"../": "the folder above", "./": "choose this whole folder"}


def names_in(folder: str) -> list[str]:
    """Sorted, with a slash after each folder. None if it cannot be read."""
    try:
        with os.scandir(expanded(folder or ".")) as entries:
            return sorted(entry.name + "/" * entry.is_dir() for entry in entries)
    except OSError, ValueError, RuntimeError:
        return []


class Paths(Suggester):
    async def get_suggestion(self, value: str) -> str | None:
        folder, slash, start = value.rpartition("/")
        names = await offload(names_in, folder + slash)
        return next((plain(folder + slash + n) for n in names if n.startswith(start)), None)


class PathInput(Input):
    """The right arrow completes a name, and Ctrl+O opens the picker."""

    BINDINGS = [Binding("ctrl+o", "browse", show=False, id="browse")]

    def on_mount(self) -> None:
        self.suggester = Paths(use_cache=False, case_sensitive=True)

    def action_browse(self) -> None:
        self.app.push_screen(FilePicker(os.path.dirname(self.value)), self.picked)  # noqa: PTH120

    def picked(self, path: str | None) -> None:
        if path:
            self.value = plain(path)
            self.action_end()


class FilePicker(Dialog[str]):
    """Lists one folder. Typing narrows the list, and Enter opens a folder or picks a file."""

    AUTO_FOCUS = "Input"
    BINDINGS = [
        Binding(key, f"move('{action}')", show=False, priority=True)
        for key, action in [
            ("up", "cursor_up"),
            ("down", "cursor_down"),
            ("pageup", "page_up"),
            ("pagedown", "page_down"),
        ]
    ]

    def __init__(self, folder: str) -> None:
        super().__init__("Choose a file", [Choice("enter", "Choose", "choose"), cancel()])
        self._folder = folder
        self._names: list[str] = []
        self._shown: list[str] = []

    def body(self) -> ComposeResult:
        yield Picture()
        yield Input(placeholder="Type to narrow the list", compact=True)
        (options := OptionList()).can_focus = False
        yield options

    def on_mount(self) -> None:
        self._enter(self._folder)

    def on_input_changed(self) -> None:
        self._list()

    def on_input_submitted(self) -> None:
        self.action_choose()

    def on_option_list_option_selected(self) -> None:
        self.action_choose()

    async def action_move(self, action: str) -> None:
        await self.query_one(OptionList).run_action(action)

    def action_choose(self) -> None:
        if (at := self.query_one(OptionList).highlighted) is None:
            return
        name = self._shown[at]
        path = os.path.normpath(Path(self._folder, name))
        if name.endswith("/") and name != "./":
            self._enter(path)
        else:
            self.dismiss(path)

    @work(exclusive=True)
    async def _enter(self, folder: str) -> None:
        self._folder, self._names = folder, await offload(names_in, folder)
        self.query_one(Picture).show(lambda width: [line((f"{folder or '.'}/"[-width:], MAIN))])
        self.query_one(Input).clear()
        self._list()

    def _list(self) -> None:
        typed, options = self.query_one(Input).value.lower(), self.query_one(OptionList)
        visible = (name for name in self._names if name[0] != "." or typed.startswith("."))
        found = [name for name in visible if typed in name.lower()][:_NAMES_SHOWN]
        special = [name for name in _FOLDER_CHOICES if name.startswith(typed)]
        self._shown = [*special, *found]
        options.set_options(line(n, (f"  {_FOLDER_CHOICES.get(n, '')}", SOFT)) for n in self._shown)
        options.highlighted = len(special) if found and not typed else 0
