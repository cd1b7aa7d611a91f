"""A PDDL problem, with its objects numbered in the order of their ids."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import chain, count
from typing import Any, NamedTuple

from relic_engine.games.fast import limits
from relic_engine.games.fast.domain import Domain
from relic_engine.games.fast.formulas import Clause, FormulaReader, type_predicate
from relic_engine.games.fast.limits import Unplayable
from relic_engine.games.fast.syntax import normalise, read_tree, read_typed, show

Row = tuple[int, ...]
Facts = dict[tuple[str, int], set[Row]]
"""By predicate and arity, since the planner checks neither in ':init'."""

_INIT = re.compile(r"\(\s*:init\b")
_GOAL = re.compile(r"\(\s*:goal\b")
_COST_OR_DENIAL = re.compile(r"\(\s*(?:=\s*\([^()]*\)\s*[\d.]+|not\s*\([^()]*\))\s*\)")
_SPACED_OPENING = re.compile(r"\(\s+")
_TYPE_CONSTANT = re.compile(r"(\?\w++ )(\w+type)(?=\))")
_ESCAPES = {"_minus_": "-", "_plus_": "+", "_dot_": ".", "_comma_": ","}


class Problem(NamedTuple):
    ids: list[str]
    numbers: dict[str, int]
    types: list[str]
    names: list[str]
    facts: Facts
    extents: dict[str, list[int]]
    """The objects of each type, by the type's predicate."""
    goal: tuple[Clause, ...]
    """With stand-ins for its constants, so that goals of one shape compile once."""
    goal_constants: dict[str, str]

    def rows(self, predicate: str, arity: int) -> Iterable[Row]:
        """The rows of a predicate that hold in the initial state."""
        if predicate in self.extents:
            return zip(self.extents[predicate], strict=True)
        return self.facts.get((predicate, arity), ())


def read_problem(text: str, domain: Domain) -> Problem:
    limits.enforce(len(text), limits.PROBLEM_CHARACTERS, "characters in a problem")
    text = normalise(text)
    init = _INIT.search(text)
    # From the end, since the facts before it are most of the text.
    goal = init and _GOAL.search(text, max(init.end(), text.rfind("(", 0, text.rfind(":goal"))))
    if not init or not goal:
        raise Unplayable("its problem has no ':init' followed by a ':goal'")
    declared = _objects(text[: init.start()], domain)
    ids = sorted(declared)
    numbers = dict(zip(ids, count()))
    types = list(map(declared.__getitem__, ids))
    facts = _facts(text[init.end() : goal.start()], numbers)
    names = _names(ids, set(chain.from_iterable(chain.from_iterable(facts.values()))))
    members: dict[str, list[int]] = {kind: [] for kind in domain.subtypes}
    for number, kind in enumerate(types):
        members[kind].append(number)
    extents = {
        type_predicate(kind): list(chain(members[kind], *map(members.__getitem__, below)))
        for kind, below in domain.subtypes.items()
    }
    shape, constants = _goal(text[goal.start() :], domain)
    return Problem(ids, numbers, types, names, facts, extents, shape, constants)


def _objects(head: str, domain: Domain) -> dict[str, str]:
    """Each object's type."""
    match read_tree(head + ")", "problem"):
        case ["define", ["problem", _], [":domain", name], *sections] if name == domain.name:
            pass
        case _:
            raise Unplayable(f"its problem is not one of the domain {show(domain.name)!r}")
    declared, declarations = dict(domain.constants), len(domain.constants)
    for section in sections:
        match section:
            case [":objects", *objects]:
                found, number = _typed_objects(objects)
                declared = declared | found if declared else found
                declarations += number
            case [":requirements", *_]:
                pass
            case _:
                raise Unplayable(f"the section {show(section)!r} is not supported")
    limits.enforce(declarations, limits.OBJECTS, "objects")
    if len(declared) < declarations:
        raise Unplayable("an object is declared twice")
    if unknown := set(declared.values()) - domain.subtypes.keys():
        raise Unplayable(f"the type {show(min(unknown))!r} is not declared")
    if unknown := set(domain.constants_in_effects).difference(declared):
        raise Unplayable(f"an effect names the undeclared object {show(min(unknown))!r}")
    # TextWorld treats these names and characters as its own.
    if "i" in declared or "p" in declared or any(mark in head for mark in "{|}"):
        raise Unplayable("an object named 'i' or 'p', or with '{', '|' or '}', is not supported")
    return declared


def _typed_objects(words: list[Any]) -> tuple[dict[str, str], int]:
    """The types by name, and the number of declarations."""
    # ALFWorld's problems list hundreds of objects, each as `name - type`.
    if 3 * words[1::3].count("-") == len(words):
        with suppress(TypeError):  # A nested list, which `read_typed` names.
            types = dict(zip(words[::3], words[2::3], strict=True))
            if "-" not in types and "-" not in set(types.values()):
                return types, len(words) // 3
    typed = read_typed(words)
    return dict(typed), len(typed)


def _facts(body: str, numbers: dict[str, int]) -> Facts:
    """Most of a game is this flat list, often with repeats, so no tree is built for it."""
    try:
        return _plain_facts(body, numbers)
    except Unplayable:  # Tidying takes as long as reading, and ALFWorld's files need none.
        tidy = _SPACED_OPENING.sub("(", _COST_OR_DENIAL.sub("", body))
        return _plain_facts(tidy, numbers)


def _plain_facts(body: str, numbers: dict[str, int]) -> Facts:
    chunks = body.split(")")
    if len(chunks) < 2 or chunks.pop().strip() or chunks.pop().strip():
        raise Unplayable("its problem's ':init' is not closed before the ':goal'")
    pairs: dict[str, set[Row]] = defaultdict(set)
    singles: dict[str, set[Row]] = defaultdict(set)
    found: Facts = defaultdict(set)
    for words in map(str.split, dict.fromkeys(chunks)):
        try:
            if len(words) == 3:
                pairs[words[0]].add((numbers[words[1]], numbers[words[2]]))
            elif len(words) == 2:
                singles[words[0]].add((numbers[words[1]],))
            else:
                found[words[0], len(words) - 1].add(tuple(map(numbers.__getitem__, words[1:])))
        except LookupError:
            raise _not_a_fact(words) from None
    found.update({(opening, 2): rows for opening, rows in pairs.items()})
    found.update({(opening, 1): rows for opening, rows in singles.items()})
    for opening, _ in found:
        if opening.rfind("(") != 0 or opening == "(":
            raise _not_a_fact([opening, "..."])
        if opening.startswith("(not_"):
            raise Unplayable("a predicate in ':init' begins with 'not_', which is reserved")
    return {(opening[1:], arity): rows for (opening, arity), rows in found.items()}


def _not_a_fact(words: list[str]) -> Unplayable:
    fact = show(f"{' '.join(words)})")
    return Unplayable(f"{fact!r} in ':init' is not a fact about declared objects")


def _names(ids: list[str], in_facts: set[int]) -> list[str]:
    """ALFWorld's names: the objects of a kind that occur in facts count up from the last id."""
    names = ids.copy()
    counts: dict[str, int] = {}
    for number in sorted(in_facts, reverse=True):
        name, located, _ = ids[number].partition("_bar_")
        if "_" in name:
            for escape, character in _ESCAPES.items():
                name = name.replace(escape, character)
        if located:
            name += "basin" if "basin" in ids[number] else ""
            counts[name] = count = counts.get(name, 0) + 1
            names[number] = f"{name} {count}"
        else:
            names[number] = name + " "
    return names


def _goal(tail: str, domain: Domain) -> tuple[tuple[Clause, ...], dict[str, str]]:
    """ALFWorld's goals differ mostly in the types that they name, so each shape is read once."""
    limits.enforce(len(tail), limits.RULES_CHARACTERS, "characters in a goal")
    pieces = _TYPE_CONSTANT.split(tail)
    # In capitals, which a normalised text lacks.
    marks = {name: f"C{number}" for number, name in enumerate(dict.fromkeys(pieces[2::3]))}
    pieces[2::3] = [marks[name] for name in pieces[2::3]]
    shape, constants = _goal_shape("".join(pieces), domain)
    names = {mark: name for name, mark in marks.items()}
    return shape, {stand_in: names.get(each, each) for stand_in, each in constants.items()}


@lru_cache(maxsize=256)
def _goal_shape(tail: str, domain: Domain) -> tuple[tuple[Clause, ...], dict[str, str]]:
    stand_ins: dict[str, str] = {}

    def stand_in(constant: str) -> str:
        return stand_ins.setdefault(constant, f"goal {len(stand_ins)}")

    match read_tree("(" + tail, "problem"):
        case [[":goal", goal]] | [[":goal", goal], [":metric", "minimize", ["total-cost"]]]:
            clauses = FormulaReader(domain.arities, stand_in).condition(goal, {})
            return tuple(clauses), {name: constant for constant, name in stand_ins.items()}
    raise Unplayable("only '(:metric minimize (total-cost))' may follow its one ':goal'")
