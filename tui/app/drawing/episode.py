"""The steps of an episode. Step 0 is the game's opening. A model's text is drawn as plain text."""

from collections.abc import Sequence

from textual.content import Content

from ledger.wording import counted
from relic_engine.views import CommandLists, Move, Transcript
from tui.app.drawing import styled_text
from tui.app.drawing.grid import word
from tui.app.drawing.styled_text import (
    BAD,
    FAINT,
    GOOD,
    MAIN,
    NOTICE,
    SOFT,
    STRONG,
    Lines,
    fit,
    line,
    wrapped,
)

_CHARACTERS_SHOWN = 10_000
_TURNS_SHOWN = 20
_LISTED = 40
_NO_STAGE = "Unstaged"


def row_count(episode: Transcript) -> int:
    """The opening, each command, and a last row if the agent then only thought or failed."""
    after = len(episode.commands) + 1
    return after + bool(episode.failure or _turns(episode, after))


def command(episode: Transcript, at: int, width: int) -> Content:
    if at == 0:
        return fit(("(the game begins)", SOFT), width)
    if at > len(episode.commands):
        ending = (f"({episode.failure})", BAD) if episode.failure else ("(ended)", FAINT)
        return fit(ending if at == len(episode.commands) + 1 else "", width)
    *before, move = _turns(episode, at)
    thinks = any(each.thought for each in (*before, move))
    text = line(move.command or "", ("  after a thought" * thinks, FAINT))
    if width < 64 or not _stage(move):
        return fit(text, width - 1) + " "
    return line(fit((move.stage, MAIN), 19), fit(text, width - 19))


def step(
    episode: Transcript, lists: Sequence[CommandLists], at: int, unfolded: bool, width: int
) -> Lines:
    turns = _turns(episode, at)
    drawn = _text(episode.opening or "", width) if at == 0 else []
    if hidden := len(turns[:-_TURNS_SHOWN]):
        drawn += wrapped(width, (f"… {counted(hidden, 'earlier turn')}", SOFT))
    for move in turns[-_TURNS_SHOWN:]:
        drawn += _turn(move, unfolded, width)
    if at > len(episode.commands):
        how = f", by an {episode.failure}" if episode.failure == "error" else ", by a timeout"
        drawn += wrapped(
            width, f"It ended at step {len(episode.commands)}{how * bool(episode.failure)}."
        )
    metrics = ", ".join(f"{name} {word(value)}" for name, value in episode.metrics.items())
    return styled_text.spaced(
        drawn,
        _predicted(lists[at], width) if at < len(lists) else [],
        wrapped(width, (f"In all: {metrics}", SOFT)),
    )


def _predicted(lists: CommandLists, width: int) -> Lines:
    right = lists.predicted & lists.admissible
    hits, working = len(right) + lists.unlisted, len(lists.admissible) + lists.unlisted
    tally = f"{hits} of the {working} commands that work next"
    tally += " on things already named" * bool(lists.unlisted)
    tally += f", and {len(lists.predicted - right):,} that do not."
    drawn = wrapped(width, ("It predicted ", STRONG), tally)
    for label, style, commands in (
        ("✗ expected wrongly: ", BAD, lists.predicted - right),
        ("· not expected: ", NOTICE, lists.admissible - right),
        ("✓ expected: ", GOOD, right),
    ):
        if commands:
            listed = ", ".join(sorted(commands)[:_LISTED]) + ", …" * (len(commands) > _LISTED)
            drawn += wrapped(width, (label, style), (listed, SOFT))
    return drawn


def _turns(episode: Transcript, at: int) -> list[Move]:
    """The move that gave this command, after those just before it that gave none."""
    found, step = [], 1
    for move in episode.moves:
        if step == at:
            found.append(move)
        step += move.command is not None
    return found


def _turn(move: Move, unfolded: bool, width: int) -> Lines:
    drawn: Lines = []
    if move.messages and not unfolded:
        drawn += wrapped(width, (f"{counted(len(move.messages), 'message')}; m shows them", FAINT))
    elif move.messages:
        if move.repeated:
            drawn += wrapped(width, (f"{counted(move.repeated, 'message')} as before", FAINT))
        for message in move.messages:
            said = "\n".join(str(text) for key, text in message.items() if key != "role")
            drawn += [fit((message.get("role", ""), f"bold {MAIN}"), width), *_quoted(said, width)]
    if move.thought:
        drawn += [line(("thought", f"bold {NOTICE}")), *_quoted(move.thought, width)]
    if move.command is not None:
        drawn += wrapped(width, (f"> {move.command}", "bold"), (f"  {_stage(move)}", MAIN))
        drawn += _text(move.observation or "", width)
    if move.metrics:
        reported = ", ".join(f"{name} {word(value)}" for name, value in move.metrics.items())
        drawn += wrapped(width, (reported, SOFT))
    return drawn


def _stage(move: Move) -> str:
    return "" if move.stage == _NO_STAGE else move.stage


def _quoted(text: str, width: int) -> Lines:
    """With a bar on each line, so that a model cannot imitate the game or this screen."""
    return [line(("│ ", FAINT), each) for each in _text(text, width - 2)]


def _text(text: str, width: int) -> Lines:
    shown = "\n".join(filter(None, text[:_CHARACTERS_SHOWN].split("\n")))
    drawn = styled_text.paragraphs(width, shown) if shown else []
    if more := len(text[_CHARACTERS_SHOWN:]):
        drawn += wrapped(width, (f"… {more:,} more characters, in the SQL view turns", NOTICE))
    return drawn
