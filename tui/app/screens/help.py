from itertools import groupby

from ledger.wording import sentence
from tui.app.actions import ACTIONS
from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import Lines
from tui.app.screens.dialogs import Notice
from tui.app.views.wording import FRAGMENTS, GAME_TERMS, PRIORITY, TERMS

_TWO_COLUMNS = 120
_ABOUT = (
    "A study signs its thresholds first, and only then sees the items that test it. Press space"
    " to take the next step: each step explains itself, and asks before anything"
    " that cannot be undone."
)
_MOVING = [
    ("arrows", "Move; right enters a study's page or grid, and left leaves it."),
    ("pgup pgdn", "Scroll a page, or turn the columns of a large grid."),
    ("enter", "Open a study, an episode, or the ledger as it stood at an event."),
    ("m", "In the grid: show the next metric."),
    ("f d", "In the grid: find the next failure; the next item on which arms differ."),
    ("d c m", "In an episode: first difference; another arm; a model's messages."),
    ("s f", "In the ledger: filter by study; by kind."),
    ("escape", "Stop what is running, or go back."),
    ("ctrl+p", "The command palette."),
    ("t", "Switch between the dark and the light theme."),
    ("q", "Quit. Nothing on record is lost, and a study resumes where it was."),
]


def help_screen() -> Notice:
    return Notice("Help", _help, "-broad")


def _help(width: int) -> Lines:
    groups = {
        sentence(group): [(action.key.replace("slash", "/"), action.about) for action in actions]
        for group, actions in groupby(ACTIONS, lambda action: action.group)
    }
    rest = {
        "Moving about": _MOVING,
        "Words": [*TERMS.items()],
        "Words of the ladder": [*GAME_TERMS.items(), *FRAGMENTS.items(), (">", PRIORITY)],
    }
    if width < _TWO_COLUMNS:
        return styled_text.spaced(styled_text.wrapped(width, _ABOUT), _lists(groups | rest, width))
    half = (width - styled_text.GUTTER) // 2
    columns = styled_text.side_by_side(_lists(groups, half), half, _lists(rest, half))
    return styled_text.spaced(styled_text.wrapped(width, _ABOUT), columns)


def _lists(groups: dict[str, list[tuple[str, str]]], width: int) -> Lines:
    blocks = (
        [
            styled_text.heading(title),
            *styled_text.listing(
                width, [(key.ljust(9), about) for key, about in keys], styled_text.NOTICE
            ),
        ]
        for title, keys in groups.items()
    )
    return styled_text.spaced(*blocks)
