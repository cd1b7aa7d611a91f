"""Generates the code that lists the admissible commands, each with the call that applies it."""

import re
from collections.abc import Sequence

from relic_engine.games.fast.domain import Domain, Operator
from relic_engine.games.fast.formulas import Clause, Literal, is_variable
from relic_engine.games.fast.indexes import Index, Relation
from relic_engine.games.fast.joins import Join
from relic_engine.games.fast.narration import Narrator
from relic_engine.games.fast.source import CodeBuilder, indented, nested

Path = tuple[Sequence[str], Sequence[str]]


class Offers:
    """Writes `offer(g, s)`, which gives a game its commands, each as `(function, *arguments)`.

    Most commands depend on one changing relation alone, the anchor: in ALFWorld, where the agent
    is. Those are listed and sorted once for each single row that the anchor comes to hold.
    A step looks that list up, and adds the few commands that depend on anything else. The result
    is kept in `g.known` for as long as nothing but the anchor changes.
    """

    def __init__(self, source: CodeBuilder, narrator: Narrator) -> None:
        self._source = source
        self._narrator = narrator
        self._anchor = _anchor(source.domain)
        self._preamble: list[str] = []
        self._listed: list[Path] = []
        self._added: list[Path] = []
        self._read: set[Relation] = set()

    def add(self, operator: Operator, template: str, function: str) -> None:
        steps, command, names = self._hoisted(operator, template) or self._plain(operator, template)
        steps += self._can_change(operator, names)
        call = f"({function}, {', '.join(_arguments(operator, names))})"
        read = self._source.take_read()
        self._read |= {index.relation for index in read}
        body = [f"t = {command}"] if command != "t" else []
        if self._anchor and read <= {self._anchor}:
            body += [f"d[t] = (tie, d[t], {call}) if t in d else {call}"]
            self._listed.append((steps, body))
        else:
            body += ["if t in d or t in listed:", f" d[t] = (tie, d.get(t) or listed[t], {call})"]
            body += ["else:", f" d[t] = {call}", " insort(commands, t)"]
            self._added.append((steps, body))

    def refresh(self, changed: set[str]) -> list[str]:
        """Statements that bring a game's commands up to date after these predicates changed.

        They reach `offer` through the game: a reference cycle would leave every finished game to
        the garbage collector, at a quarter of the cost of loading one.
        """
        stale = {relation for relation in self._read if relation.predicate in changed}
        if not stale:
            return []
        if not self._anchor or stale != {self._anchor.relation}:
            return ["g.known = {}", "g.offer(g, s)"]
        return [
            f"if known := g.known.get({self._source.index(self._anchor)}):",
            " g.listed, g.added, g.admissible = known",
            "else:",
            " g.offer(g, s)",
        ]

    def lines(self) -> list[str]:
        """Defines `offer`."""
        listing = ["d = {}", *nested(self._listed), "return d, sorted(d)"]
        finding, remembering = ["listed, commands = listing(s)"], []
        if self._anchor and not self._source.metered:
            rows = self._source.index(self._anchor)
            finding = [f"listed, commands = found = lists.get({rows}) or listing(s)"]
            remembering = [
                f"if len({rows}) == 1:",
                f" lists[{rows}] = found",
                f" g.known[{rows}] = listed, d, admissible",
            ]
        offer = [
            *finding,
            "commands = commands.copy()",
            "d = {}",
            *nested(self._added),
            "g.listed = listed",
            "g.added = d",
            "g.admissible = admissible = tuple(commands)",
            *remembering,
        ]
        return [
            *self._preamble,
            "lists = {}",
            *("def listing(s):", *indented(listing)),
            *("def offer(g, s):", *indented(offer)),
        ]

    def _plain(self, operator: Operator, template: str) -> tuple[list[str], str, dict[str, str]]:
        join = Join(self._source, operator.precondition)
        variables = _arguments(operator, join.names)
        command = self._narrator.expression(template, operator.parameters, variables, join.nest)
        return join.steps, command, join.names

    def _hoisted(
        self, operator: Operator, template: str
    ) -> tuple[list[str], str, dict[str, str]] | None:
        """Words a command such as `go to` once, if fixed facts alone settle it."""
        source = self._source
        changing, fixed = _split(operator.precondition, source.domain.fluents)
        if source.metered or not changing.variables or not fixed.variables:
            return None
        outer, inner = Join(source, changing), Join(source, fixed, letter="w")
        names = outer.names | inner.names
        variables = _arguments(operator, names)
        command = self._narrator.expression(template, operator.parameters, variables, inner.nest)
        if re.search(r"\bv\d|\bs\b", command):
            return None
        source.nests.add(outer.nest + inner.nest)
        rows, row = source.fresh("r"), ", ".join(inner.names.values())
        gather = nested([(inner.steps, [f"{rows}.append(({command}, {row}))"])])
        self._preamble += [f"{rows} = []", *gather, f"{rows}.sort()"]
        return [*outer.steps, f"for t, {row} in {rows}"], "t", names

    def _can_change(self, operator: Operator, names: dict[str, str]) -> list[str]:
        """An `if` clause, unless it is plain that the operator's effects can change something."""
        required = operator.precondition.literals
        simple = [effect.literal for effect in operator.effects if effect.is_simple]

        def name(term: str) -> str:
            return names[term] if is_variable(term) else self._source.constant(term)

        def unlike(literal: Literal, others: Sequence[Literal]) -> list[str]:
            """For each atom that this one might equal, the test that it does not."""
            differing = [
                [sorted(map(name, pair)) for pair in zip(literal.terms, other.terms, strict=True)]
                for other in others
                if other.positive and other.predicate == literal.predicate
            ]
            return [
                f"({' or '.join(f'{a} != {b}' for a, b in pairs if a != b) or False})"
                for pairs in differing
            ]

        # An add counts unless it is required already; a required atom's delete, unless it is added.
        ways = [unlike(literal, required) for literal in simple if literal.positive]
        if [] in ways:
            return []
        deletes = [literal for literal in simple if not literal.positive]
        if len(simple) < len(operator.effects) or any(d.negated() not in required for d in deletes):
            arguments = "".join(f"{each}, " for each in _arguments(operator, names))
            return ["if " + self._source.ask_grounder("can_change", operator, f"({arguments})")]
        ways += [unlike(literal, simple) for literal in deletes]
        tests = dict.fromkeys(" and ".join(way) for way in ways)
        return [] if [] in ways else [f"if {' or '.join(tests)}"]


def _arguments(operator: Operator, names: dict[str, str]) -> list[str]:
    return [names[variable] for variable, _ in operator.precondition.variables]


def _anchor(domain: Domain) -> Index | None:
    """The changing relation that most preconditions name."""
    candidates = [
        Relation(literal.predicate, len(literal.terms))
        for operator in domain.operators
        for literal in operator.precondition.literals
        if literal.predicate in domain.fluents and all(map(is_variable, literal.terms))
    ]
    if not candidates:
        return None
    return Index(max(candidates, key=lambda relation: domain.popularity[relation.predicate]))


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
