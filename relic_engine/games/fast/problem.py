"""A PDDL problem, with its objects numbered in the order of their ids."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from relic_engine.games.fast import limits
from relic_engine.games.fast.domain import Domain
from relic_engine.games.fast.formulas import Clause, FormulaReader, type_predicate
from relic_engine.games.fast.limits import Unplayable
from relic_engine.games.fast.syntax import Typed, normalise, read_tree, read_typed, show

Row = tuple[int, ...]
Facts = dict[tuple[str, int], set[Row]]
"""By predicate and arity, since the planner checks neither in ':init'."""

_INIT = re.compile(r"\(\s*:init\b")
_GOAL = re.compile(r"\(\s*:goal\b")
_COST_OR_DENIAL = re.compile(r"\(\s*(?:=\s*\([^()]*\)\s*[\d.]+|not\s*\([^()]*\))\s*\)")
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
        """Those that hold at the start."""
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
    numbers = {name: number for number, name in enumerate(ids)}
    types = [declared[name] for name in ids]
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
    match read_tree(head + ")", "problem"):
        case ["define", ["problem", _], [":domain", name], *sections] if name == domain.name:
            pass
        case _:
            raise Unplayable(f"its problem is not one of the domain {show(domain.name)!r}")
    typed: Typed = domain.constants
    for section in sections:
        match section:
            case [":objects", *objects]:
                typed += read_typed(objects)
            case [":requirements", *_]:
                pass
            case _:
                raise Unplayable(f"the section {show(section)!r} is not supported")
    limits.enforce(len(typed), limits.OBJECTS, "objects")
    declared = dict(typed)
    if len(declared) < len(typed):
        raise Unplayable("an object is declared twice")
    if unknown := set(declared.values()) - domain.subtypes.keys():
        raise Unplayable(f"the type {show(min(unknown))!r} is not declared")
    if unknown := set(domain.constants_in_effects).difference(declared):
        raise Unplayable(f"an effect names the undeclared object {show(min(unknown))!r}")
    # TextWorld treats these names and characters as its own.
    if "i" in declared or "p" in declared or any(mark in head for mark in "{|}"):
        raise Unplayable("an object named 'i' or 'p', or with '{', '|' or '}', is not supported")
    return declared


def _facts(body: str, numbers: dict[str, int]) -> Facts:
    """Most of a game is this flat list, often with repeats, so no tree is built for it."""
    if "=" in body or "not" in body:
        body = _COST_OR_DENIAL.sub("", body)
    *chunks, inside, outside = ("()" + body).split(")")
    if inside.strip() or outside.strip():
        raise Unplayable("its problem's ':init' is not closed before the ':goal'")
    facts: Facts = defaultdict(set)
    for chunk in dict.fromkeys(chunks[1:]):
        try:
            match chunk.replace("(", " ( ").split():
                case ["(", predicate, first, second]:
                    facts[predicate, 2].add((numbers[first], numbers[second]))
                case ["(", predicate, *terms]:
                    facts[predicate, len(terms)].add(tuple([numbers[term] for term in terms]))
                case _:
                    raise KeyError
        except KeyError:
            fact = show(f"{chunk.strip()})")
            raise Unplayable(f"{fact!r} in ':init' is not a fact about declared objects") from None
    if any(predicate.startswith("not_") for predicate, _ in facts):
        raise Unplayable("a predicate in ':init' begins with 'not_', which is reserved")
    return dict(facts)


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


@lru_cache(maxsize=256)
def _goal(tail: str, domain: Domain) -> tuple[tuple[Clause, ...], dict[str, str]]:
    limits.enforce(len(tail), limits.RULES_CHARACTERS, "characters in a goal")
    stand_ins: dict[str, str] = {}

    def stand_in(constant: str) -> str:
        return stand_ins.setdefault(constant, f"goal {len(stand_ins)}")

    match read_tree("(" + tail, "problem"):
        case [[":goal", goal]] | [[":goal", goal], [":metric", "minimize", ["total-cost"]]]:
            clauses = FormulaReader(domain.arities, stand_in).condition(goal, {})
            return tuple(clauses), {name: constant for constant, name in stand_ins.items()}
    raise Unplayable("only '(:metric minimize (total-cost))' may follow its one ':goal'")
