"""A TextWorld grammar document: each action's command and feedback, and the production rules."""

import re
from functools import lru_cache
from typing import NamedTuple

import orjson

from relic_engine.games.fast import limits
from relic_engine.games.fast.limits import Unplayable
from relic_engine.games.fast.syntax import show
from relic_engine.games.fast.templates import read_template


class Rule(NamedTuple):
    condition: str
    text: str


class Wording(NamedTuple):
    command: str
    feedback: str


class Grammar(NamedTuple):
    """Without the text of its phrases, so that games that differ in a sentence share it."""

    actions: tuple[tuple[str, Wording], ...]
    rules: tuple[tuple[str, tuple[Rule, ...]], ...]
    phrases: tuple[str, ...]
    """The symbols that always give the same text."""


_Definition = tuple[Rule, ...] | str
_GAP = r"(?:\s++|#.*+)*+"
_ACTION = re.compile(rf"action\b{_GAP}([\w/-]+){_GAP}\{{{_GAP}")
_FIELD = re.compile(
    rf'(?:(template|feedback){_GAP}::{_GAP}"([^"]*)"'
    rf'|(grammar|pddl){_GAP}::{_GAP}"""((?:[^"]++|"(?!""))*+)"""){_GAP};{_GAP}'
)
_LEADING_GAP = re.compile(_GAP)
_PLAIN_TASK = re.compile(r'"Your task is to: ([\w ,.!?\'-]*)"')
_MARK = "\x7f"
"""Stands in for the task sentence."""
_COMMENT_LINE = re.compile(r"^[^\S\n]*#.*", re.MULTILINE)


def read_grammar(text: str) -> tuple[Grammar, dict[str, str]]:
    """The grammar, and the text of each of its phrases."""
    limits.enforce(len(text), limits.RULES_CHARACTERS, "characters in a grammar")
    # Games differ in their task sentence alone, so all the rest is read once.
    if _MARK not in text and (task := _PLAIN_TASK.search(text)):
        grammar, phrases = _read(f"{text[: task.start(1)]}{_MARK}{text[task.end(1) :]}")
        if any(_MARK in phrase for phrase in phrases.values()):
            return grammar, {name: each.replace(_MARK, task[1]) for name, each in phrases.items()}
    return _read(text)


@lru_cache(maxsize=16)
def _read(text: str) -> tuple[Grammar, dict[str, str]]:
    actions: dict[str, Wording] = {}
    symbols: dict[str, _Definition] = {}
    position = _past_gap(text, 0)
    while position < len(text):
        if (block := _FIELD.match(text, position)) and block[3] == "grammar":
            symbols |= _symbols(block[4])
            position = block.end()
        elif action := _ACTION.match(text, position):
            fields, position = _fields(text, action.end())
            if not fields.keys() >= {"template", "feedback"}:
                raise Unplayable(f"the action {show(action[1])!r} lacks a template or feedback")
            actions[action[1].lower()] = Wording(fields["template"], fields["feedback"])
            symbols |= _symbols(_COMMENT_LINE.sub("", fields.get("grammar", "{}")))
        else:
            raise _unreadable(text, position)
    phrases = {name: each for name, each in symbols.items() if isinstance(each, str)}
    rules = tuple((name, each) for name, each in symbols.items() if not isinstance(each, str))
    return Grammar(tuple(actions.items()), rules, tuple(phrases)), phrases


def _fields(text: str, position: int) -> tuple[dict[str, str], int]:
    fields: dict[str, str] = {}
    while (field := _FIELD.match(text, position)) and (field[1] or field[3]) not in fields:
        fields[field[1] or field[3]] = field[2] if field[1] else field[4]
        position = field.end()
    if not text.startswith("}", position):
        raise _unreadable(text, position)
    return fields, _past_gap(text, position + 1)


def _past_gap(text: str, position: int) -> int:
    gap = _LEADING_GAP.match(text, position)
    return gap.end() if gap else position


def _unreadable(text: str, position: int) -> Unplayable:
    return Unplayable(f"its grammar cannot be read at {text[position : position + 40]!r}")


def _symbols(block: str) -> dict[str, _Definition]:
    try:
        symbols = orjson.loads(block)
    except orjson.JSONDecodeError as error:
        raise Unplayable(f"a block of its grammar is not JSON: {error}") from None
    if not isinstance(symbols, dict):
        raise Unplayable("a block of its grammar is not a JSON object")
    return {name: _definition(name, rules) for name, rules in symbols.items()}


def _definition(name: str, written: object) -> _Definition:
    rules = []
    for rule in written if isinstance(written, list) else [None]:
        fields = rule if isinstance(rule, dict) else {}
        condition, text = fields.get("condition") or "", fields.get("rhs")
        if not isinstance(condition, str) or not isinstance(text, str):
            raise Unplayable(f"the symbol {show(name)!r} is not a list of rules with an 'rhs'")
        rules.append(Rule(condition, text))
    if rules and not rules[0].condition:
        pieces = read_template(rules[0].text)
        literals = [piece for piece in pieces if isinstance(piece, str)]
        if len(literals) == len(pieces):
            return "".join(literals)
    return tuple(rules)
