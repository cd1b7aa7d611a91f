"""A PDDL condition as nested loops over indexes."""

from collections.abc import Collection, Iterator

from relic_engine.games.fast.domain import Domain
from relic_engine.games.fast.formulas import Clause, Literal, is_variable, type_predicate
from relic_engine.games.fast.indexes import Index, Relation
from relic_engine.games.fast.source import CodeBuilder, Nest, holds, packed
from relic_engine.games.fast.syntax import ROOT_TYPE


def join_order(
    clause: Clause, bound: Collection[str], domain: Domain, from_constants: bool = True
) -> Iterator[Literal]:
    """The literals and the variables' types, each test as soon as its variables are known.

    Among the literals that can bind a variable, it prefers one with a known argument, then one
    that changes (there tend to be few such facts), then one that many operators share.
    Preconditions do not start from constants, so that they come to share their outer loops.
    """
    shared = domain.popularity
    known = set(bound)
    typing = [Literal(type_predicate(kind), (name,)) for name, kind in clause.variables]
    waiting = list(dict.fromkeys((*typing, *clause.literals)))

    def unknown(literal: Literal) -> set[str]:
        return {term for term in literal.terms if is_variable(term) and term not in known}

    def promise(literal: Literal) -> tuple[bool, bool, bool, int]:
        anchored = any(t in known or (from_constants and not is_variable(t)) for t in literal.terms)
        changes = literal.predicate in domain.fluents
        return literal not in typing, anchored, changes, shared[literal.predicate]

    while waiting:
        literal = next((each for each in waiting if not unknown(each)), None)
        if literal is None:
            literal = max((e for e in waiting if e.positive and e.predicate != "="), key=promise)
        waiting.remove(literal)
        if unknown(literal) or literal not in typing or not _is_trivial(literal):
            yield literal
        known |= unknown(literal)


def _is_trivial(literal: Literal) -> bool:
    return literal.predicate == type_predicate(ROOT_TYPE)


class Join:
    """The `for` and `if` clauses that run through the solutions of a clause."""

    def __init__(
        self,
        source: CodeBuilder,
        clause: Clause,
        outer: Join | None = None,
        letter: str = "v",
        is_goal: bool = False,
    ) -> None:
        self._source = source
        self._letter = letter
        self._count: int = outer._count if outer else 0
        self.names: dict[str, str] = dict(outer.names) if outer else {}
        self.nest: Nest = outer.nest if outer else ()
        self.steps: list[str] = []
        for literal in join_order(clause, tuple(self.names), source.domain, is_goal):
            source.count_piece()
            if all(term in self.names or not is_variable(term) for term in literal.terms):
                self.steps.append(f"if {self._test(literal)}")
            else:
                self._bind(literal)
        for absent in clause.absent:
            self.steps.append(f"if not {holds(Join(source, absent, self, letter).steps)}")

    def name(self, term: str) -> str:
        return self.names[term] if is_variable(term) else self._source.constant(term)

    def _test(self, literal: Literal) -> str:
        names = [self.name(term) for term in literal.terms]
        if literal.predicate == "=":
            return f" {'==' if literal.positive else '!='} ".join(names)
        rows = self._source.index(Index(Relation(literal.predicate, len(names))))
        return f"{packed(names)} {'in' if literal.positive else 'not in'} {rows}"

    def _bind(self, literal: Literal) -> None:
        terms = literal.terms
        key = tuple(
            i for i, term in enumerate(terms) if term in self.names or not is_variable(term)
        )
        names, repeats = [], []
        for column, term in enumerate(terms):
            if column in key:
                names.append(self.name(term))
                continue
            # Numbered in order of binding, so that operators that start alike read alike.
            names.append(f"{self._letter}{self._count}")
            self._count += 1
            if self.names.setdefault(term, names[-1]) != names[-1]:
                repeats.append(f"if {names[-1]} == {self.names[term]}")
        index = Index(Relation(literal.predicate, len(terms)), key)
        self.steps += [self._source.loop(index, names, self.nest), *repeats]
        self.nest += (index,)
