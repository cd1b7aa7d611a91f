"""Looks up the parts that a declaration names, and checks the commands that they return."""

from collections.abc import Mapping

from ledger.errors import BadInput


def named[Part](parts: Mapping[str, Part], name: str, kind: str) -> Part:
    if name not in parts:
        raise BadInput(f"No {kind} is called {name!r}. Use: {', '.join(parts)}.")
    return parts[name]


def as_command(answer: object, author: str) -> str | None:
    """Users write fragments and agents, so an answer is checked before the game gets it."""
    if answer is None or isinstance(answer, str):
        return answer
    raise BadInput(
        f"{author} returned a value of type {type(answer).__name__}. "
        "It must return a command's text, or None."
    )
