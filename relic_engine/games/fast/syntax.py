"""Parses PDDL's syntax: comments, nested lists and typed lists."""

import re

from relic_engine.games.fast import limits
from relic_engine.games.fast.limits import Unplayable

type Tree = str | list[Tree]
type Typed = tuple[tuple[str, str], ...]
"""Names, each with its type."""

ROOT_TYPE = "object"
_COMMENT = re.compile(r";.*")


def normalise(text: str) -> str:
    """The text without comments and in lower case, as the planner reads it."""
    text = _COMMENT.sub("", text) if ";" in text else text
    if not text.isascii():
        raise Unplayable("its PDDL has a character outside ASCII that is not in a comment")
    return text.lower()


def read_tree(text: str, what: str) -> list[Tree]:
    """The one list that a normalised text holds."""
    top: list[Tree] = []
    current = top
    enclosing: list[list[Tree]] = []
    # A normalised text has no semicolon, and this is several times faster than `re.split`.
    for token in text.replace("?", " ?").replace("(", ";(;").replace(")", ";);").split(";"):
        if token == "(":
            enclosing.append(current)
            limits.enforce(len(enclosing), limits.NESTING, "levels of nesting")
            current = []
            enclosing[-1].append(current)
        elif token != ")":
            current += token.split()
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
    """The tree as text, cut to fit in an error message."""
    text = tree if isinstance(tree, str) else f"({' '.join(map(show, tree))})"
    return text if len(text) <= 100 else f"{text[:97]}..."


def read_typed(tree: Tree) -> Typed:
    """`a b - t c` gives a and b the type t, and c the root type."""
    if isinstance(tree, str):
        raise Unplayable(f"a list was expected in place of {show(tree)!r}")
    names = [item for item in tree if isinstance(item, str)]
    if len(names) < len(tree):
        nested = next(item for item in tree if not isinstance(item, str))
        raise Unplayable(f"{show(nested)!r} is not supported in a list of names and types")
    typed: list[tuple[str, str]] = []
    waiting: list[str] = []
    items = iter(names)
    for item in items:
        if item != "-":
            waiting.append(item)
        elif kind := next(items, None):
            typed += ((name, kind) for name in waiting)
            waiting = []
        else:
            raise Unplayable("a list of names ends in '-' without a type")
    return (*typed, *((name, ROOT_TYPE) for name in waiting))
