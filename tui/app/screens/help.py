from itertools import groupby

from tui.app.actions import ACTIONS
from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import Lines
from tui.app.screens.dialogs import Notice
from tui.app.views.wording import sentence

_TWO_COLUMNS = 120
_ABOUT = (
    "A study signs its thresholds first, and only then sees the games that test it. Press space"
    " again and again to walk the ladder: each step explains itself, and asks before anything"
    " that cannot be undone."
)
_MOVING = [
    ("arrows", "Move; right enters a study's page or grid, and left leaves it."),
    ("pgup pgdn", "Scroll a page, or turn the columns of a large grid."),
    ("enter", "Open a study, an episode, or the ledger as it stood at an event."),
    ("m", "In the grid: show the next metric."),
    ("d c", "In an episode: go to the first difference; compare with another arm."),
    ("s f", "In the ledger: filter by study; by kind."),
    ("escape", "Stop what is running, or go back."),
    ("ctrl+p", "The command palette."),
    ("t", "Switch between the dark and the light theme."),
    ("q", "Quit. Nothing on record is lost, and a study resumes where it was."),
]
_WORDS = [
    ("arm", "One of the things compared: the candidate, or a control."),
    ("gate", "A threshold that a figure must meet, fixed at registration."),
    ("seal", "A commitment to a secret, which draws the games once it is opened."),
    ("abstain", "To claim nothing, because a gate failed. It is a valid result."),
    ("contract", "The search stage ran, and ended with the target in reach."),
    ("violation", "A step on which a stage ran without what it needs."),
    ("rehearsal", "A study drawn from a public seed, so anyone could foresee its games."),
]


def help_screen() -> Notice:
    return Notice("Help", _help, "-broad")


def _help(width: int) -> Lines:
    groups = {
        sentence(group): [(action.key, action.about) for action in actions]
        for group, actions in groupby(ACTIONS, lambda action: action.group)
    }
    rest = {"Moving about": _MOVING, "Words": _WORDS}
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
