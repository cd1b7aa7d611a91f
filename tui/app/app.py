"""The app: themes, the start screen, help and the command palette."""

from collections.abc import Iterable
from copy import replace
from functools import partial
from typing import Any

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.screen import ModalScreen, Screen

from ledger.wording import DEFAULT_LEDGER
from tui.app.actions import ACTIONS
from tui.app.screens.opening import OpeningScreen
from tui.app.screens.start import Launch, Opening, StartScreen
from tui.app.theme import DARK, LIGHT


class RelicApp(App[None]):
    TITLE = "relic-ledger"
    CSS_PATH = ["styles/workspace.tcss", "styles/dialogs.tcss"]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (140, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-high")]
    BINDINGS = [
        Binding("question_mark,f1", "help", "Help", id="help"),
        Binding("t", "toggle_theme", "Theme", show=False, id="theme"),
        Binding("q", "quit", "Quit", id="quit"),
    ]

    def __init__(self, launch: Launch) -> None:
        super().__init__()
        self._launch = launch
        for theme in (DARK, LIGHT):
            self.register_theme(theme)
        self.theme = DARK.name

    def on_mount(self) -> None:
        launch = self._launch
        if launch.named and launch.ledger.exists():
            named = Opening(launch.ledger, launch.seed, keep_seed=launch.seed is None)
            self.push_screen(self._opening(named))
        else:
            self.push_screen(StartScreen(launch))

    def on_opening(self, event: Opening) -> None:
        self.switch_screen(self._opening(event))

    def action_start(self) -> None:
        if self._launch.named and self._launch.ledger.exists():
            self._launch = replace(self._launch, ledger=DEFAULT_LEDGER, named=False)
        self.switch_screen(StartScreen(self._launch))

    def _opening(self, event: Opening) -> OpeningScreen:
        # A context of its own, since a ledger recalls its games into it.
        context = replace(self._launch.context)
        context.use_data(context.data)
        return OpeningScreen(event, context)

    def action_help(self) -> None:
        from tui.app.screens.help import help_screen

        if not isinstance(self.screen, ModalScreen):
            self.push_screen(help_screen())

    def action_toggle_theme(self) -> None:
        self.theme = (LIGHT if self.current_theme.dark else DARK).name

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        from tui.app.screens.workspace import Workspace

        if isinstance(screen, Workspace):
            for action in filter(screen.offers, ACTIONS):
                title, act = (
                    f"{action.group}: {action.title}",
                    partial(screen.action_act, action.name),
                )
                yield SystemCommand(title, f"{action.about} Key: {action.key}", act)
        yield SystemCommand("view: Help", "Every key, and the words used here.", self.action_help)
        yield SystemCommand(
            "view: Light or dark", "Switch between the two.", self.action_toggle_theme
        )
        yield SystemCommand("view: Theme", "Choose among all themes.", self.action_change_theme)
        yield SystemCommand("view: Quit", "Nothing on record is lost.", self.action_quit)
