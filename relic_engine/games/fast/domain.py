"""A PDDL domain: its types, and its actions as operators."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from relic_engine.games.fast import limits
from relic_engine.games.fast.formulas import Clause, Effect, FormulaReader, conjoin, is_variable
from relic_engine.games.fast.limits import Unplayable
from relic_engine.games.fast.syntax import (
    ROOT_TYPE,
    Tree,
    Typed,
    normalise,
    read_tree,
    read_typed,
    show,
)

_DECLARATIONS = (":requirements", ":types", ":constants", ":predicates", ":functions")


class Operator(NamedTuple):
    """An action under one alternative of its precondition."""

    action: str
    parameters: Typed
    """As the grammar names them. They are the first variables of the precondition."""
    precondition: Clause
    effects: tuple[Effect, ...]


@dataclass(frozen=True, eq=False)
class Domain:
    name: str
    subtypes: dict[str, tuple[str, ...]]
    """Every type, with all the types below it in alphabetical order."""
    constants: Typed
    arities: dict[str, int]
    operators: tuple[Operator, ...]
    fluents: frozenset[str]
    """The predicates that some effect names."""

    @cached_property
    def conditional(self) -> frozenset[str]:
        """The predicates that some effect sets under a `when` or `forall`."""
        effects = (effect for each in self.operators for effect in each.effects)
        return frozenset(effect.literal.predicate for effect in effects if not effect.is_simple)

    @cached_property
    def constants_in_effects(self) -> frozenset[str]:
        terms = (t for each in self.operators for e in each.effects for t in e.literal.terms)
        return frozenset(term for term in terms if not is_variable(term))

    @cached_property
    def popularity(self) -> Counter[str]:
        """How often each predicate occurs in a precondition."""
        return Counter(x.predicate for each in self.operators for x in each.precondition.literals)


@lru_cache(maxsize=16)
def read_domain(text: str) -> Domain:
    limits.enforce(len(text), limits.RULES_CHARACTERS, "characters in a domain")
    match read_tree(normalise(text), "domain"):
        case ["define", ["domain", str(name)], *sections]:
            return _domain(name, sections)
    raise Unplayable("its domain does not begin with '(define (domain NAME)'")


def _domain(name: str, sections: list[Tree]) -> Domain:
    declared: dict[str, list[Tree]] = {}
    actions: dict[str, list[Tree]] = {}
    for section in sections:
        match section:
            case [":action", str(action), *body] if action not in actions:
                actions[action] = body
            case [str(tag), *body] if tag in _DECLARATIONS and tag not in declared:
                declared[tag] = body
            case _:
                raise Unplayable(f"the section {show(section)!r} is repeated or not supported")
    subtypes = _subtypes(read_typed(declared.get(":types", [])))
    arities = dict(map(_arity, declared.get(":predicates", []))) | {"=": 2}
    operators: list[Operator] = []
    for action, body in actions.items():
        try:
            operators += _operators(action, body, FormulaReader(arities))
        except Unplayable as cause:
            raise Unplayable(f"in the action {show(action)!r}, {cause}") from None
        limits.enforce(len(operators), limits.OPERATORS, "alternatives of all preconditions")
    fluents = frozenset(e.literal.predicate for each in operators for e in each.effects)
    # A type that was never declared, such as `location,` with its comma, has no objects.
    possible = tuple(
        each
        for each in operators
        if all(kind in subtypes for _, kind in each.precondition.variables)
    )
    constants = read_typed(declared.get(":constants", []))
    return Domain(name, subtypes, constants, arities, possible, fluents)


def _subtypes(declared: Typed) -> dict[str, tuple[str, ...]]:
    limits.enforce(len(declared), limits.TYPES, "types")
    parents = dict(declared)
    if len(parents) < len(declared) or parents.pop(ROOT_TYPE, ROOT_TYPE) != ROOT_TYPE:
        raise Unplayable("a type that is declared twice in ':types' is not supported")
    below: dict[str, list[str]] = {kind: [] for kind in (ROOT_TYPE, *parents)}
    for kind in sorted(parents):
        ancestor = kind
        while ancestor != ROOT_TYPE:
            ancestor = parents[ancestor]
            if ancestor not in below or kind in below[ancestor]:
                raise Unplayable(f"the supertype {show(ancestor)!r} is undeclared or circular")
            below[ancestor].append(kind)
    return {kind: tuple(kinds) for kind, kinds in below.items()}


def _arity(declaration: Tree) -> tuple[str, int]:
    match declaration:
        case [str(name), *_] if name.startswith("not_"):
            raise Unplayable(f"the predicate {show(name)!r} is not supported: 'not_' is reserved")
        case [str(name), *parameters]:
            return name, len(read_typed(parameters))
    raise Unplayable(f"{show(declaration)!r} does not declare a predicate")


def _operators(action: str, body: list[Tree], reader: FormulaReader) -> Iterator[Operator]:
    fields = dict(zip(map(show, body[::2]), body[1::2], strict=False))
    unknown = fields.keys() - {":parameters", ":precondition", ":effect"}
    if unknown or 2 * len(fields) != len(body):
        raise Unplayable(f"{min(unknown, default='a repeated or empty field')!r} is not supported")
    declared = fields.get(":parameters", [])
    variables, scope = reader.declare(declared, {})
    if len(scope) < len(variables):
        raise Unplayable("a parameter is declared twice")
    parameters = tuple((name[1:], kind) for name, kind in read_typed(declared))
    alternatives = reader.condition(fields.get(":precondition") or ["and"], scope)
    effects = []
    for effect in reader.effects(fields.get(":effect") or ["and"], scope, [Clause()]):
        effects.append(effect)
        limits.enforce(len(effects), limits.LITERALS, "effects of an action")
    if effects:
        for clause in conjoin([Clause(variables)], alternatives):
            yield Operator(action, parameters, clause, tuple(effects))
