"""The first screen, which needs no flags."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Footer, OptionList
from textual.widgets.option_list import Option

from ledger.errors import BadInput
from ledger.store import expanded
from relic_engine import games
from relic_engine.playing import RunContext
from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import NOTICE, SOFT, Lines, line
from tui.app.widgets.picture import Picture

_FILES_SHOWN = 6
_LARGEST_SEED = 2**53 - 1


@dataclass
class Launch:
    """What the command line asked for."""

    ledger: Path
    context: RunContext
    seed: int | None = None
    named: bool = False
    """Whether it was named. If so, it opens at once or, if new, also takes a rehearsal."""


class Opening(Message):
    """With `own`, it goes straight to the form for a study of the user's own."""

    def __init__(self, path: Path, seed: int | None, keep_seed: bool, own: bool = False) -> None:
        super().__init__()
        self.path, self.seed, self.keep_seed, self.own = path, seed, keep_seed, own


class StartScreen(Screen[None]):
    def __init__(self, launch: Launch) -> None:
        super().__init__()
        self._launch = launch
        self._choices: list[Callable[[], object]] = []

    def compose(self) -> ComposeResult:
        with Vertical(id="start"):
            yield Picture(_welcome)
            yield OptionList()
        yield Footer(compact=True)

    def on_screen_resume(self) -> None:
        launch, menu = self._launch, self.query_one(OptionList)
        source = (
            f"official, from {launch.context.data}" if launch.context.data else "generated worlds"
        )
        entries: list[tuple[str, str, Callable[[], object]]] = [
            (f"Open {path}", _kind(path), partial(self._open, path)) for path in self._ledgers()
        ]
        entries += [
            ("Rehearse the ladder", "new here? Five minutes, no download", self._rehearse),
            ("Start a study of your own", "your items, models and results", self._own),
            ("Run the ladder for real", f"secret draws, in {launch.ledger}", self._start),
            ("Browse an archive…", "read-only; or any other ledger", self._browse),
            ("Choose the games…", source, self._choose_games),
            ("Choose the seed…", f"rehearsals draw from {self._seed()}", self._choose_seed),
        ]
        column, at = (
            styled_text.widest((title for title, _, _ in entries), 38) + 2,
            menu.highlighted or 0,
        )
        self._choices = [choose for _, _, choose in entries]
        menu.set_options(
            Option(line(styled_text.fit((title, "bold"), column), (about, SOFT)))
            for title, about, _ in entries
        )
        menu.highlighted = at

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._choices[event.option_index]()

    def _ledgers(self) -> list[Path]:
        """Newest first, so that Enter resumes the last one worked on."""
        if self._launch.named:
            return []
        patterns = ("*.duckdb", "*.jsonl.gz")
        found = {self._launch.ledger, *(path for each in patterns for path in Path().glob(each))}
        files = (path for path in found if path.is_file())
        newest = sorted(files, key=lambda path: (path.suffix != ".duckdb", -path.stat().st_mtime))
        return newest[:_FILES_SHOWN]

    def _seed(self) -> int:
        return self._launch.seed or 0

    def _open(self, path: Path | None) -> None:
        if path:
            seed = self._launch.seed
            self.post_message(Opening(path, seed, keep_seed=seed is None))

    def _start(self) -> None:
        self.post_message(Opening(self._launch.ledger, None, keep_seed=False))

    def _own(self) -> None:
        self.post_message(Opening(self._launch.ledger, None, keep_seed=False, own=True))

    def _rehearse(self) -> None:
        numbered = (Path(f"rehearsal{f'-{n}' * (n > 1)}.duckdb") for n in count(1))
        free = next(path for path in numbered if not path.exists())
        path = self._launch.ledger if self._launch.named else free
        self.post_message(Opening(path, self._seed(), keep_seed=False))

    def _browse(self) -> None:
        from tui.app.screens.dialogs import Ask

        about = "A ledger, or an archive (.jsonl or .jsonl.gz), which opens read-only."
        self.app.push_screen(Ask("Browse", about, "Open", _readable, paths=True), self._open)

    def _choose_games(self) -> None:
        self.app.push_screen(games_dialog(self._launch.context))

    def _choose_seed(self) -> None:
        from tui.app.screens.dialogs import Ask

        def use(text: str) -> None:
            try:
                seed = int(text)
            except ValueError:
                raise BadInput("A seed is a whole number.") from None
            if abs(seed) > _LARGEST_SEED:
                raise BadInput(f"A seed is at most {_LARGEST_SEED}, either way.")
            self._launch.seed = seed

        about = (
            "A rehearsal draws its games from this public number. On generated worlds, 0 was picked"
            " as the first that goes abstain, abstain, admit. Others fall as they fall."
        )
        self.app.push_screen(Ask("Seed", about, "Use it", use, value=str(self._seed())))


def games_dialog(context: RunContext) -> Screen[None]:
    from tui.app.screens.dialogs import Ask

    def use(text: str) -> None:
        data = expanded(text.strip()) if text.strip() else None
        if data and not games.open_catalogue(data).worlds():
            raise BadInput(f"{data} holds no games.")
        context.use_data(data)

    about = (
        "The zip or folder of the official ALFWorld games; `relic-ledger data --help` says how to"
        " get them. Leave it empty for generated worlds, which need no download."
    )
    value = str(context.data or games.installed_games() or "")
    return Ask("Games", about, "Use them", use, value=value, paths=True)


def _readable(text: str) -> Path:
    from ledger.store import open_source

    path = expanded(text.strip())
    open_source(path.resolve())
    return path


def _kind(path: Path) -> str:
    return "goes on where it stopped" if path.suffix == ".duckdb" else "an archive, read-only"


def _welcome(width: int) -> Lines:
    beside: tuple[styled_text.Part, ...] = (
        ("relic-ledger", f"bold {NOTICE}"),
        "Sign your thresholds first, then see the test set.",
        ("Every step of a study is a signed event that anyone can check.", SOFT),
    )
    ladder = (
        "Test a claim about your own models, or walk the ladder: studies that ask whether an agent"
        " in a household text game can build a skill that it lacks, such as finding an object."
    )
    logo = [
        line((shape, NOTICE), words) for shape, words in zip(styled_text.LOCK, beside, strict=True)
    ]
    return styled_text.spaced(logo, styled_text.wrapped(width, ladder))
