"""The Python source of one set of rules, as it is being written.

Nothing from a game file is ever put in it. Texts, objects and indexes are numbered here, and the
source names them by letter and number: `k` a text or table of the rules, `h` a phrase of one game,
`c` an object, `x` an index that never changes, `s[n]` one that does, and `v` a variable.
"""

from collections.abc import Iterable, Sequence
from itertools import count

from relic_engine.games.fast import limits
from relic_engine.games.fast.domain import Domain, Operator
from relic_engine.games.fast.indexes import Index, Relation, ranks

Nest = tuple[Index, ...]
"""The indexes that some nested loops run over, outermost first."""


def packed(names: Sequence[str]) -> str:
    """Columns as an index stores them."""
    return names[0] if len(names) == 1 else f"({', '.join(names)})"


def indented(lines: Iterable[str]) -> list[str]:
    return [f" {line}" for line in lines]


def holds(steps: Sequence[str]) -> str:
    """An expression: whether these `for` and `if` clauses have any solution."""
    tests = []
    for position, step in enumerate(steps):
        if step.startswith("for "):
            tests.append(f"any(True {' '.join(steps[position:])})")
            break
        tests.append(step.removeprefix("if "))
    return f"({' and '.join(tests) or True})"


def nested(paths: Iterable[tuple[Sequence[str], Sequence[str]]]) -> list[str]:
    """Statements that run each body inside its clauses. Paths that start alike share loops."""
    lines: list[str] = []
    branches: dict[str, list[tuple[Sequence[str], Sequence[str]]]] = {}
    bodies: list[str] = []
    for steps, body in paths:
        if steps:
            branches.setdefault(steps[0], []).append((steps[1:], body))
        else:
            bodies += body
    for step, inner in branches.items():
        lines += [f"{step}:", *indented(nested(inner))]
    return lines + bodies


class CodeBuilder:
    def __init__(self, domain: Domain, metered: bool) -> None:
        self.domain = domain
        self.metered = metered
        self.uses_grounder = False
        self.values: list[object] = []
        self.phrases: dict[str, int] = {}
        self.objects: dict[str, int] = {}
        self.fixed: dict[Index, int] = {}
        self.changing: dict[Index, int] = {}
        self.nests: set[Nest] = set()
        self.read: set[Index] = set()
        """The changing indexes that were consulted since `take_read`."""
        self.at_start = False
        """Code for the opening text runs once, so its indexes need no upkeep."""
        self._texts: dict[str, str] = {}
        self._helpers: dict[tuple[str, ...], str] = {}
        self._pieces = count(1)
        self._serial = count()

    def count_piece(self) -> None:
        limits.enforce(next(self._pieces), limits.PIECES, "pieces in the expanded rules")

    def fresh(self, letter: str) -> str:
        return f"{letter}{next(self._serial)}"

    def value(self, value: object) -> str:
        self.values.append(value)
        return f"k{len(self.values) - 1}"

    def ask_grounder(self, question: str, operator: Operator, arguments: str) -> str:
        self.uses_grounder = True
        return f"grounder.{question}({self.value(operator)}, {arguments})"

    def text(self, text: str) -> str:
        if text not in self._texts:
            self._texts[text] = self.value(text)
        return self._texts[text]

    def call(self, variables: Iterable[str], body: Iterable[str]) -> str:
        """A call of a function with this body, which is defined once however often it is used."""
        signature = f"({', '.join(['s', *variables])})"
        return self._helpers.setdefault((signature, *body), f"f{len(self._helpers)}") + signature

    def helper_lines(self) -> list[str]:
        return [
            line
            for (signature, *body), name in self._helpers.items()
            for line in (f"def {name}{signature}:", *indented(body))
        ]

    def phrase(self, symbol: str) -> str:
        return f"h{self.phrases.setdefault(symbol, len(self.phrases))}"

    def constant(self, name: str) -> str:
        return f"c{self.objects.setdefault(name, len(self.objects))}"

    def index(self, index: Index) -> str:
        if self.at_start or index.relation.predicate not in self.domain.fluents:
            return f"x{self.fixed.setdefault(index, len(self.fixed))}"
        self.read.add(index)
        return f"s[{self.changing.setdefault(index, len(self.changing))}]"

    def take_read(self) -> set[Index]:
        read, self.read = self.read, set()
        return read

    def loop(self, index: Index, names: Sequence[str], nest: Nest) -> str:
        """A `for` clause that binds the names of the columns outside the index's key."""
        self.nests.add((*nest, index))
        target = packed([names[column] for column in index.rest])
        rows = self.index(index)
        if not index.is_set:
            rows += f".get({packed([names[column] for column in index.key])}, ())"
        if index.listed_as is not None:
            target = f"_, {target}"
        return f"for {target} in {f'meter.counted({rows})' if self.metered else rows}"

    def update(self, relation: Relation, names: Sequence[str], present: bool) -> list[str]:
        """Statements that put a row into every index of a relation, or take it out."""
        lines = []
        change = "with_entry" if present else "without_entry"
        for index, slot in self.changing.items():
            if index.relation != relation:
                continue
            key = packed([names[column] for column in index.key])
            rest = packed([names[column] for column in index.rest])
            if index.is_set:
                lines.append(f"s[{slot}] {'|' if present else '-'}= {{{rest}}}")
            elif index.listed_as is None:
                lines.append(f"s[{slot}] = {change}(s[{slot}], {key}, {rest})")
            else:
                signature = "".join(f"types[{name}], " for name in names)
                table = self.value(ranks(self.domain, index.listed_as))
                lines.append(f"for rank in {table}.get(({signature}), ()):")
                lines.append(f" s[{slot}] = {change}(s[{slot}], {key}, (rank, {rest}))")
        return lines
