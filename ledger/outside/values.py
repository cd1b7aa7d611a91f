"""The metric columns of a table as typed values, and the checks that they are not misread."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import filterfalse
from typing import Any

from ledger.errors import BadInput
from ledger.format.declaration import Declaration
from ledger.outside.cells import (
    MAX_WHOLE,
    THOUSANDS,
    content_text,
    decimal_text,
    decimal_texts,
    truth_value,
    whole_number,
)
from ledger.outside.tables import InputTable, fold
from ledger.rules.declarations import hint

NO_VALUE = frozenset(["", "nan", "NaN", "NAN", "<NA>", "NA", "null", "None"])
_PARSERS = {"truth": lru_cache(256)(truth_value), "whole": lru_cache(4096)(whole_number)}
_EXPECTED = {
    "truth": "true, false, 1 or 0",
    "whole": f"a whole number within ±{MAX_WHOLE}, with no thousands separator",
    "decimal": "a finite number with no thousands separator, such as 0.25 or 1e-3",
}
_SAY_WHICH = "Say which mark is decimal, with --decimal-mark . or --decimal-mark ,"


def typed_values(rows: InputTable, column: str, kind: str) -> list[Any]:
    cells = rows.filled(column)
    values: list[Any] = decimal_texts(cells) if kind == "decimal" else [*map(_PARSERS[kind], cells)]
    if None in values:
        index = values.index(None)
        expected = _EXPECTED[kind]
        raise BadInput(f"{rows.at(index)}: {column} is {cells[index][:60]!r}, not {expected}.")
    return values


def metric_values(rows: InputTable, declaration: Declaration) -> dict[str, list[Any]]:
    """Each metric's column. A predicted class that has a name becomes its number."""
    named = declaration.predictions()
    return {
        metric: _class_numbers(rows, metric, named[metric])
        if named.get(metric)
        else typed_values(rows, metric, kind)
        for metric, kind in declaration.metrics.items()
    }


def _class_numbers(rows: InputTable, column: str, classes: Sequence[str]) -> list[int]:
    cells, places = rows.filled(column), {name: at for at, name in enumerate(classes)}
    numbers = {}
    for cell in dict.fromkeys(cells):
        number = places.get(content_text(cell), whole_number(cell))
        if number is None:
            raise BadInput(
                f"{rows.at(cells.index(cell))}: {column} is {cell[:60]!r}, which is not among the"
                f" declared classes. {hint(cell, classes)} Write -1 for any other answer."
            )
        numbers[cell] = number
    return list(map(numbers.__getitem__, cells))


def without_thousands(rows: InputTable, declaration: Declaration, decimal_mark: str) -> None:
    """Removes the other mark from every number, once the user has said which one is decimal."""
    other = {".": ",", ",": "."}[decimal_mark]
    numbers = (name for name, kind in declaration.metrics.items() if kind != "truth")
    for metric in filterfalse(declaration.predictions().get, numbers):
        cells = rows.column(metric)
        for index, cell in enumerate(cells):
            if other in cell:
                first, *groups = cell.partition(decimal_mark)[0].split(other)
                grouped = all(THOUSANDS.fullmatch(f"{first},{group}") for group in groups)
                if not grouped or len(groups) != cell.count(other):
                    raise BadInput(
                        f"{rows.at(index)}: {metric} is {cell[:60]!r}, in which {other!r} is"
                        f" neither the decimal mark, {decimal_mark!r}, nor a thousands separator."
                    )
                cells[index] = cell.replace(other, "")


class DecimalMarks:
    """Collects, batch by batch, what shows whether a table's commas and points are decimal."""

    def __init__(self, metrics: Mapping[str, str]) -> None:
        self.decimals = [fold(name) for name, kind in metrics.items() if kind == "decimal"]
        self.read = {"item", "id", "arm", "repeat", *map(fold, metrics)}
        self.separator = ""
        self.first: dict[str, tuple[str, str]] = {}
        """The place and text of the first number with each mark."""
        self.certain: set[str] = set()
        """The marks that some number shows to be decimal."""
        self.padded = self.bare = False
        self.cut: dict[str, str] = {}
        """By column, the first row in which a decimal comma may have cut a number in two."""
        self.fractional: set[str] = set()

    def add(self, rows: InputTable) -> None:
        self.separator = rows.separator
        for name in self.decimals:
            cells = rows.column(name)
            joined = "".join(cells)
            for mark in filter(joined.__contains__, ".,"):
                self.fractional.add(name)
                if mark not in self.certain:
                    self._add_marked(rows, cells, mark)
            self.bare = self.bare or (not self.certain and any(map(str.isdigit, cells)))
            if rows.separator == "," and name not in self.fractional and name not in self.cut:
                self._add_cut(rows, name)

    def check(self) -> None:
        """Refuses a table whose numbers can be read in two ways."""
        if len(self.first) == 2:
            (here, comma), (there, point) = self.first[","], self.first["."]
            raise BadInput(
                f"{here} has {comma!r}, and {there} has {point!r}. Use one decimal mark throughout,"
                f" and no thousands separator. {_SAY_WHICH}"
            )
        for mark, (place, cell) in self.first.items():
            # Semicolons separate where commas are decimal. And no format prints decimals as both
            # 850 and 12.500, though that is how whole numbers with thousands look.
            unusual = (mark == ",") != (self.separator == ";")
            if mark not in self.certain and (unusual or (self.bare and self.padded)):
                raise BadInput(
                    f"{place}: the {'comma' if mark == ',' else 'point'} in {cell!r} could mark"
                    f" decimals or thousands. {_SAY_WHICH}"
                )
        for name in self.cut.keys() - self.fractional:
            raise BadInput(self.cut[name])

    def _add_marked(self, rows: InputTable, cells: list[str], mark: str) -> None:
        for index, cell in enumerate(cells):
            if mark in cell and decimal_text(cell):
                self.first.setdefault(mark, (rows.at(index), cell))
                self.padded |= cell.endswith("0")
                if not THOUSANDS.fullmatch(cell):
                    self.certain.add(mark)
                    return

    def _add_cut(self, rows: InputTable, name: str) -> None:
        # The extra cell goes unnoticed only if it ends up in a last column that is not read.
        names = list(rows.columns)
        if names[-1] in self.read:
            return
        after = names[names.index(name) + 1]
        for index, (whole, rest) in enumerate(zip(*map(rows.column, (name, after)), strict=True)):
            if rest.isdigit() and whole.lstrip("+-").isdigit() and rows.columns[names[-1]][index]:
                self.cut[name] = (
                    f"{rows.at(index)}: {name} is {whole} and {after} is {rest}, or else {name} is"
                    f" {whole},{rest} with a decimal comma and no quotes. Put such numbers in"
                    " quotes; if the file is right as it is, pass --decimal-mark ."
                )
                return
