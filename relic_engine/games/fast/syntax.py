"""PDDL's surface: comments, nested lists and typed lists."""

import re
from typing import TypeAlias

from relic_engine.games.fast import limits
from relic_engine.games.fast.limits import Unplayable

Tree: TypeAlias = "str | list[Tree]"
Typed: TypeAlias = tuple[tuple[str, str], ...]
"""Names, each with its type."""

ROOT_TYPE = "object"
_COMMENT = re.compile(r";.*")


def normalise(text: str) -> str:
    """Without comments, and in lower case, as the planner reads it."""
    text = _COMMENT.sub("", text) if ";" in text else text
    if not text.isascii():
        raise Unplayable("its PDDL has a character outside ASCII that is not in a comment")
    return text.lower()


def read_tree(text: str, what: str) -> list[Tree]:
    """The one list that a normalised text holds."""
    top: list[Tree] = []
    current = top
    enclosing: list[list[Tree]] = []
    for token in text.replace("(", " ( ").replace(")", " ) ").replace("?", " ?").split():
        if token == "(":
            enclosing.append(current)
            limits.enforce(len(enclosing), limits.NESTING, "levels of nesting")
            current = []
            enclosing[-1].append(current)
        elif token != ")":
            current.append(token)
        elif enclosing:
            current = enclosing.pop()
        else:
            raise Unplayable(f"its {what} closes a parenthesis that is not open")
    if enclosing:
        raise Unplayable(f"its {what} ends before every parenthesis is closed")
    if len(top) != 1 or isinstance(top[0], str):
        raise Unplayable(f"its {what} is not one PDDL definition")
    return top[0]


def show(tree: Tree) -> str:
    """Short enough for a message."""
    text = tree if isinstance(tree, str) else f"({' '.join(map(show, tree))})"
    return text if len(text) <= 100 else f"{text[:97]}..."


def read_typed(tree: Tree) -> Typed:
    """`a b - t c` gives a and b the type t, and c the root type."""
    if isinstance(tree, str):
        raise Unplayable(f"a list was expected in place of {show(tree)!r}")
    typed: list[tuple[str, str]] = []
    names: list[str] = []
    items = iter(tree)
    for item in items:
        if item == "-":
            kind = next(items, [])
            if not isinstance(kind, str):
                raise Unplayable(f"the type {show(kind)!r} is not supported")
            for name in names:
                typed.append((name, kind))
            names = []
        elif isinstance(item, str):
            names.append(item)
        else:
            raise Unplayable(f"a name was expected in place of {show(item)!r}")
    return (*typed, *((name, ROOT_TYPE) for name in names))
