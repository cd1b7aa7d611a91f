"""One text of a TextWorld grammar: literals, `#symbols#`, `{expressions}` and `[lists]`."""

import ast
import re
from functools import lru_cache
from typing import NamedTuple

from relic_engine.games.fast import limits
from relic_engine.games.fast.limits import Unplayable
from relic_engine.games.fast.syntax import Typed, show


class Pattern(NamedTuple):
    """One predicate of a grammar's condition."""

    predicate: str
    placeholders: Typed


class Symbol(NamedTuple):
    name: str


class Field(NamedTuple):
    variable: str
    attribute: str


class Each(NamedTuple):
    """The body, once for every match of the condition."""

    body: tuple[Piece, ...]
    condition: tuple[Pattern, ...]
    is_list: bool


type Piece = str | Symbol | Field | Each

# TextWorld's parser skips blank space and `//` lines at the start, and tabs between pieces.
_START = re.compile(r"(?:^(?://.*\n?|\s+))*", re.MULTILINE)
_SYMBOL = r"#\t*+(?P<{}>[\w()/!<>\-\s,.]++)#"
_PIECE = re.compile(
    r"\t*+(?:(?P<list>\[\t*+)?\{\t*+"
    rf"(?:{_SYMBOL.format('inner')}|(?P<expression>[^|\[\]{{}}\n<>]++))"
    r"(?:\s*+\|\s*+(?P<condition>[^;|{}\n\[\]#]++))?\t*+\}(?(list)\t*+\])"
    rf"|{_SYMBOL.format('symbol')}"
    r'|"(?P<quoted>[^;|"<>\[\]#{}]*+)"'
    r'|(?P<literal>[^;|"<>\[\]#{}]++))'
)
_PATTERN = re.compile(r"\s*(!?)([\w/]+)\s*\(([^()]*)\)\s*")
_PLACEHOLDER = re.compile(r"\s*([\w']+)\s*(?::\s*([\w/-]+)\s*)?")
_FIXED_FIELDS = {"definite": "the", "indefinite": "a"} | dict.fromkeys(
    ("noun", "adj", "desc", "room_type", "synonyms")
)


@lru_cache(maxsize=1024)
def read_template(text: str) -> tuple[Piece, ...]:
    """As in TextWorld, the text ends silently at the first character that fits no piece."""
    pieces: list[Piece] = []
    position = len(text) - len(_START.sub("", text, count=1))
    while found := _PIECE.match(text, position):
        position = found.end()
        if found["symbol"]:
            pieces.append(Symbol(found["symbol"]))
        elif found["inner"] or found["expression"]:
            body = (Symbol(found["inner"]),) if found["inner"] else _expression(found["expression"])
            pieces.append(Each(body, read_condition(found["condition"] or ""), bool(found["list"])))
        else:
            pieces.append(found["literal"] or found["quoted"])
    return tuple(pieces)


@lru_cache(maxsize=1024)
def read_condition(text: str) -> tuple[Pattern, ...]:
    patterns = tuple(map(_pattern, text.split("&"))) if text else ()
    placeholders = {each for pattern in patterns for each in pattern.placeholders}
    limits.enforce(len(patterns), limits.LITERALS, "literals in a condition")
    limits.enforce(len(placeholders), limits.VARIABLES, "variables in a condition")
    if len(dict(placeholders)) < len(placeholders):
        raise Unplayable(f"the condition {show(text)!r} gives one placeholder two types")
    return patterns


def _pattern(text: str) -> Pattern:
    if found := _PATTERN.fullmatch(text):
        negation, predicate, inside = found.groups()
        written = inside.split(",") if inside.strip() else []
        read = [each for each in map(_PLACEHOLDER.fullmatch, written) if each]
        if len(read) == len(written):
            if negation:
                predicate = predicate[4:] if predicate.startswith("not_") else f"not_{predicate}"
            return Pattern(predicate, tuple((p[1], p[2] or p[1].rstrip("'")) for p in read))
    raise Unplayable(f"the condition {show(text)!r} is not supported")


def _expression(text: str) -> tuple[Piece, ...]:
    """Parsed, never evaluated: only fields, strings, None, `+` and `or` have a meaning."""
    limits.enforce(len(text), limits.EXPRESSION_CHARACTERS, "characters in an expression")
    try:
        value = _value(ast.parse(text.strip(), mode="eval").body)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        raise Unplayable(f"the expression {show(text)!r} is not supported") from None
    return ("None",) if value is None else value


def _value(node: ast.expr, in_sum: bool = False) -> tuple[Piece, ...] | None:
    """No field is ever empty, so every `or` is settled here."""
    match node:
        case ast.Name(variable) if not in_sum:
            return (Field(variable, "name"),)
        case ast.Attribute(ast.Name(variable), "id" | "type" | "name" as attribute):
            return (Field(variable, attribute),)
        case ast.Attribute(ast.Name(), attribute) if attribute in _FIXED_FIELDS:
            return _value(ast.Constant(_FIXED_FIELDS[attribute]))
        case ast.Constant(None):
            return None
        case ast.Constant(str(text)) if "{" not in text and "}" not in text:
            return (text,) if text else ()
        case ast.BinOp(left, ast.Add(), right):
            first, second = _value(left, in_sum=True), _value(right, in_sum=True)
            if first is not None and second is not None:
                return first + second
        case ast.BoolOp(ast.Or(), operands):
            values = [_value(operand, in_sum) for operand in operands]
            return next(filter(None, values), values[-1])
    raise ValueError
