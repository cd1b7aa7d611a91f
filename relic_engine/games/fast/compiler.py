"""From a domain, a grammar and the shape of a goal to Python functions."""

from collections.abc import Callable, Sized
from functools import lru_cache
from types import CodeType, FunctionType
from typing import NamedTuple

from relic_engine.games.fast.domain import Domain, Operator
from relic_engine.games.fast.formulas import Clause, Literal, is_variable
from relic_engine.games.fast.grammar import Grammar
from relic_engine.games.fast.indexes import Index, Layout, Relation, Version
from relic_engine.games.fast.joins import Join
from relic_engine.games.fast.limits import Unplayable
from relic_engine.games.fast.narration import Narrator
from relic_engine.games.fast.offers import Offers
from relic_engine.games.fast.runtime import GLOBALS, Offer
from relic_engine.games.fast.source import CodeBuilder, indented, nested, packed
from relic_engine.games.fast.syntax import show


class Compiled(NamedTuple):
    start: Callable[..., tuple[Offer, str, bool]]
    """Takes one game's tables. Returns its `offer`, its opening text and whether it starts won."""
    source: CodeBuilder
    """What the numbered names stand for."""
    text: str
    layout: Layout


@lru_cache(maxsize=64)
def compile_rules(
    domain: Domain, grammar: Grammar, goal: tuple[Clause, ...], metered: bool
) -> Compiled:
    source = CodeBuilder(domain, metered)
    try:
        text = "\n".join(_Compiler(source, grammar).module(goal))
        module = compile(text, "<compiled rules>", "exec")
    except (RecursionError, MemoryError, SyntaxError) as error:
        raise Unplayable(f"its rules are past the limit of nesting ({error})") from None
    code = next(each for each in module.co_consts if isinstance(each, CodeType))
    values = {f"k{number}": value for number, value in enumerate(source.values)}
    layout = Layout(domain, source.fixed, source.changing, source.nests)
    return Compiled(FunctionType(code, GLOBALS | values), source, text, layout)


class _Compiler:
    def __init__(self, source: CodeBuilder, grammar: Grammar) -> None:
        self._source = source
        self._narrator = Narrator(source, grammar)
        self._wordings = dict(grammar.actions)
        self._operators = source.domain.operators

    def module(self, goal: tuple[Clause, ...]) -> list[str]:
        source = self._source
        offers = Offers(source, self._narrator)
        for number, operator in enumerate(self._operators):
            if operator.action not in self._wordings:
                raise Unplayable(f"its grammar has no action {show(operator.action)!r}")
            offers.add(operator, self._wordings[operator.action].command, f"a{number}")
        won = nested((Join(source, each, is_goal=True).steps, ["return True"]) for each in goal)
        goal_read = {index.relation.predicate for index in source.take_read()}
        offering = offers.lines()
        feedback = [
            self._narrator.expression(
                self._wordings[each.action].feedback, each.parameters, _variables(each)
            )
            for each in self._operators
        ]
        source.at_start = True
        opening = self._narrator.expression("#intro#")
        source.at_start = False

        # Effects come last: only now is it known which indexes they have to keep up.
        grounded = self._grounded_operators()
        body = self._grounded_updates() if grounded else []
        for number, operator in enumerate(self._operators):
            changed = {effect.literal.predicate for effect in operator.effects}
            lines = [f"{', '.join(['_', *_variables(operator)])}, = call", "s = g.slots"]
            lines += ["meter.restart()"] if source.metered else []
            lines += self._ground(operator) if operator in grounded else self._effects(operator)
            lines += offers.refresh(changed)
            if changed & goal_read:
                lines += ["g.won = won(s)"]
            lines += [f"return new(State, ({feedback[number]}, g.admissible, g.won))"]
            body += [f"def a{number}(g, call):", *indented(lines)]
        body += [
            *source.helper_lines(),
            *offering,
            "def won(s):",
            *indented([*won, "return False"]),
        ]
        body += [f"return offer, {opening}, won(s)"]
        tables: dict[str, Sized] = {"h": source.phrases, "c": source.objects, "x": source.fixed}
        unpacking = [
            f"[{', '.join(f'{letter}{n}' for n in range(len(table)))}] = {letter}"
            for letter, table in tables.items()
        ]
        header = "def start(h, c, x, s, names, ids, types, meter, grounder):"
        return [header, *indented(unpacking + body)]

    def _effects(self, operator: Operator) -> list[str]:
        """Deletes come first, so that adds beat them."""
        source = self._source
        variables = dict(
            zip(dict(operator.precondition.variables), _variables(operator), strict=True)
        )
        lines = []
        simple = [effect.literal for effect in operator.effects if effect.is_simple]
        for predicate, terms, added in sorted(simple, key=lambda literal: literal.positive):
            names = [variables[t] if is_variable(t) else source.constant(t) for t in terms]
            lines += source.update(Relation(predicate, len(names)), names, added)
            lines += source.update(
                Relation(predicate, len(names), Version.DENIED), names, not added
            )
        return lines

    def _grounded_operators(self) -> set[Operator]:
        """Those with an effect that something reads, and that only the grounder gets right."""
        source = self._source
        conditional = source.domain.conditional
        grounded: set[Operator] = set()
        while True:
            kept = {(each.relation.predicate, each.relation.version) for each in source.changing}
            needed = {
                operator
                for operator in self._operators
                for effect in operator.effects
                for predicate, version in kept
                if predicate == effect.literal.predicate
                and (
                    not effect.is_simple
                    or (version is not Version.TRUE and predicate in conditional)
                    or (version is Version.DENIED and _deletes_blindly(operator, effect.literal))
                )
            }
            if needed == grounded:
                return grounded
            grounded = needed
            for operator in self._operators:
                for effect in operator.effects if operator in grounded else ():
                    for predicate, terms, _ in effect.condition.literals:
                        if predicate in source.domain.fluents:
                            source.index(Index(Relation(predicate, len(terms))))

    def _grounded_updates(self) -> list[str]:
        """`update` and `is_true`, through which the grounder reaches the indexes."""
        source = self._source
        update, is_true = ["pass"], ["pass"]
        for relation in dict.fromkeys(index.relation for index in source.changing):
            names = [f"row[{column}]" for column in range(relation.arity)]
            for present in (True, False):
                update += [f"if present is {present} and relation == {source.value(relation)}:"]
                update += indented(source.update(relation, names, present))
            if relation.version is Version.TRUE and Index(relation) in source.changing:
                test = (
                    f"predicate == {source.text(relation.predicate)} and len(row) == {len(names)}"
                )
                is_true += [f"if {test}: return {packed(names)} in {source.index(Index(relation))}"]
        return [
            *("def update(s, relation, row, present):", *indented(update)),
            *("def is_true(s, predicate, row):", *indented(is_true)),
        ]

    def _ground(self, operator: Operator) -> list[str]:
        changes = self._source.ask_grounder("changes", operator, "call[1:], partial(is_true, s)")
        return [f"for change in {changes}:", " update(s, *change)"]


def _variables(operator: Operator) -> list[str]:
    return [f"v{number}" for number in range(len(operator.precondition.variables))]


def _deletes_blindly(operator: Operator, literal: Literal) -> bool:
    return not literal.positive and literal.negated() not in operator.precondition.literals
