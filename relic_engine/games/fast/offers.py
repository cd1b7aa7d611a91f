"""The code that finds the admissible commands, each with the call that carries it out."""

import re
from collections.abc import Sequence

from relic_engine.games.fast.domain import Operator
from relic_engine.games.fast.formulas import Clause, Literal, is_variable, type_predicate
from relic_engine.games.fast.indexes import Index, Relation
from relic_engine.games.fast.joins import Join
from relic_engine.games.fast.narration import Narrator
from relic_engine.games.fast.source import Source, indented, nested, packed

Path = tuple[Sequence[str], Sequence[str]]


class Offers:
    """Writes `offers(s)`, a dict from command to `(function, *arguments)`."""

    def __init__(self, source: Source, narrator: Narrator) -> None:
        self._source = source
        self._narrator = narrator
        self._tables: list[str] = []
        self._paths: list[Path] = []

    def add(self, operator: Operator, template: str, function: str) -> None:
        if tabled := self._tabled(operator, template, function):
            # First, so that it usually finds the dict empty and can be copied whole.
            self._paths.insert(0, tabled)
            return
        join = Join(self._source, operator.precondition)
        variables = [join.names[name] for name, _ in operator.precondition.variables]
        command = self._narrator.expression(template, operator.parameters, variables, join.nest)
        call = f"({', '.join([function, *variables])},)"
        body = [f"t = {command}", f"d[t] = (tie, d[t], {call}) if t in d else {call}"]
        self._paths.append(([*join.steps, *self._can_change(operator, join.names)], body))

    def lines(self) -> list[str]:
        body = ["d = {}", *nested(self._paths), "return d"]
        return [*self._tables, "def offers(s):", *indented(body)]

    def _tabled(self, operator: Operator, template: str, function: str) -> Path | None:
        """Commands such as `go to` come from fixed facts alone, so they are listed at loading.

        That takes a precondition in two unconnected parts: one that changes, and a fixed one that
        settles the command. There is a table for each value of the changing part's variables.
        """
        source = self._source
        changing, fixed = _split(operator.precondition, source.domain.fluents)
        if source.metered or not changing.variables or not fixed.variables:
            return None
        outer, inner = Join(source, changing), Join(source, fixed, letter="w")
        names = outer.names | inner.names
        variables = [names[name] for name, _ in operator.precondition.variables]
        command = self._narrator.expression(template, operator.parameters, variables, inner.nest)
        if re.search(r"\bv\d|\bs\[", command):
            return None
        key = packed([names[name] for name, _ in changing.variables])
        row = ", ".join(inner.names.values())
        call = f"({', '.join([function, *variables])})"
        tests = " ".join(self._can_change(operator, names))
        loops, nest = [], inner.nest
        for name, kind in changing.variables:
            index = Index(Relation(type_predicate(kind), 1))
            loops.append(source.loop(index, [names[name]], nest))
            nest += (index,)
        rows, table = source.fresh("r"), source.fresh("r")
        self._tables += [
            f"{rows} = []",
            *nested([(inner.steps, [f"{rows}.append(({command}, {row}))"])]),
            f"{rows}.sort()",
            f"collect = dict if len({{row[0] for row in {rows}}}) == len({rows}) else merged",
            f"{table} = {{{key}: collect([(t, {call}) for t, {row} in {rows} {tests}])"
            f" {' '.join(loops)}}}",
        ]
        found = f"{table}[{key}]"
        return outer.steps, [f"d = merged([*d.items(), *{found}.items()]) if d else {found}.copy()"]

    def _can_change(self, operator: Operator, names: dict[str, str]) -> list[str]:
        """An `if` clause, unless it is plain that the operator's effects can change something."""
        required = operator.precondition.literals
        simple = [effect.literal for effect in operator.effects if effect.is_simple]

        def name(term: str) -> str:
            return names[term] if is_variable(term) else self._source.constant(term)

        def unlike(literal: Literal, others: Sequence[Literal]) -> list[str]:
            return [
                f"{packed(list(map(name, literal.terms)))} != {packed(list(map(name, o.terms)))}"
                for o in others
                if o.positive and o.predicate == literal.predicate
            ]

        # An add counts unless it is required already; a required atom's delete, unless it is added.
        ways = [unlike(literal, required) for literal in simple if literal.positive]
        if [] in ways:
            return []
        deletes = [literal for literal in simple if not literal.positive]
        if len(simple) < len(operator.effects) or any(d.negated() not in required for d in deletes):
            arguments = "".join(f"{names[v]}, " for v, _ in operator.precondition.variables)
            return ["if " + self._source.ask_grounder("can_change", operator, f"({arguments})")]
        ways += [unlike(literal, simple) for literal in deletes]
        return [] if [] in ways else [f"if {' or '.join(' and '.join(way) for way in ways)}"]


def _split(clause: Clause, fluents: frozenset[str]) -> tuple[Clause, Clause]:
    """The part of a clause that is connected to a changing fact, and the rest."""
    if clause.absent:
        return clause, Clause()
    linked = {literal for literal in clause.literals if literal.predicate in fluents}
    while True:
        variables = {term for literal in linked for term in literal.terms if is_variable(term)}
        more = {literal for literal in clause.literals if variables.intersection(literal.terms)}
        if more <= linked:
            break
        linked |= more
    changing, fixed = (
        Clause(
            tuple(each for each in clause.variables if (each[0] in variables) == side),
            tuple(each for each in clause.literals if (each in linked) == side),
        )
        for side in (True, False)
    )
    return changing, fixed
