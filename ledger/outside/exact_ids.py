"""Matches rows to format 1 items, which have one exact hash, by trying earlier column layouts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, combinations, islice, product

from ledger.format.evidence import Table
from ledger.outside.items import content_id
from ledger.outside.respelling import respelled

_LABEL_NAMES = ("answer", "label", "target", "gold", "class", "y")
_USUAL_NAMES = (
    *("question", "prompt", "input", "text", "query", "problem", "sentence", "instruction"),
    *("context", "passage", "content", "image", "file", "q", "x", "premise", "hypothesis"),
    *("messages", "system", "choices", "options", "output", "solution", "reference", "expected"),
    *("response", "ideal", "a", *_LABEL_NAMES),
)
_USUAL_LABELS = "0123456789ABCDE"
_MOST_RECIPES, _TRIAL_DIGESTS, _TRIAL_ROWS = 5000, 50_000, 2000

Recipe = tuple[tuple[str, str], ...]
"""The columns that an earlier table may have had: each one's name then, and its name now.

A label that was dropped since has "" as its name now.
"""


class Guesses:
    """Tries many recipes on a sample of a table's rows, and those that succeed on all of them."""

    def __init__(self, columns: Table) -> None:
        self._columns = columns

    def places(self, rows: list[int], listed: list[str], same_columns: bool) -> dict[int, int]:
        """The place in `listed` of each of these rows that a recipe and a spelling give an id.

        With `same_columns`, the table's own columns are tried whatever the sample shows.
        """
        recipes = {self._trials[item] for item in self._trials.keys() & listed}
        if same_columns:
            recipes.add(next(_narrower(sorted(self._columns))))
        places, found = dict(zip(listed, range(len(listed)), strict=True)), dict[int, int]()
        for table in respelled(self._columns) if recipes else ():
            for recipe in sorted(recipes):
                tried = list(_ids(table, recipe, rows))
                counts = Counter(item for _, item in tried)
                for row, item in tried:
                    if item in places and counts[item] == 1:
                        found.setdefault(row, places[item])
            if not (rows := [row for row in rows if row not in found]):
                break
        return found

    @cached_property
    def _trials(self) -> dict[str, Recipe]:
        """The ids that some rows may have had."""
        names, found = sorted(self._columns), dict[str, Recipe]()
        step = -(-len(self._columns[names[0]]) // _TRIAL_ROWS)
        tables = list(respelled({name: cells[::step] for name, cells in self._columns.items()}))
        sample = range(len(tables[0][names[0]]))
        for candidates, tries in (
            (_renamed(names), 1),
            (_narrower(names), 1),
            (_labelled(names), len(_USUAL_LABELS)),
        ):
            recipes = list(islice(candidates, _MOST_RECIPES // tries))
            digests = len(sample) * len(tables) * len(recipes) * tries
            rows = sample[:: max(1, digests // _TRIAL_DIGESTS)]
            for table, recipe in product(tables, recipes):
                found |= {item: recipe for _, item in _ids(table, recipe, rows)}
        return found


def _ids(table: Table, recipe: Recipe, rows: Sequence[int]) -> Iterator[tuple[int, str]]:
    then, columns = [name for name, _ in recipe], [table.get(name) for _, name in recipe]
    labels: Iterable[str] = _USUAL_LABELS if None in columns else [""]
    for row, label in product(rows, labels):
        yield row, content_id(then, [cells[row] if cells else label for cells in columns])


def _narrower(names: list[str]) -> Iterator[Recipe]:
    """All of the columns, then with more and more left out; of a wide table, at most one."""
    for size in range(len(names), 0 if len(names) <= 10 else len(names) - 2, -1):
        yield from (tuple((name, name) for name in kept) for kept in combinations(names, size))


def _labelled(names: list[str]) -> Iterator[Recipe]:
    """With a label under a usual name, and at most one column left out."""
    kept = islice(_narrower(names), len(names) + 1)
    pairs = product(kept, (name for name in _LABEL_NAMES if name not in names))
    return (tuple(sorted([*recipe, (name, "")])) for recipe, name in pairs)


def _renamed(names: list[str]) -> Iterator[Recipe]:
    """With one column, or both of two, under a usual name."""
    one = (
        [(usual if name == renamed else name, name) for name, _ in kept]
        for kept in _narrower(names)
        for (renamed, _), usual in product(kept, _USUAL_NAMES)
    )
    two = (list(zip(pair, names, strict=False)) for pair in product(_USUAL_NAMES, repeat=2))
    return (tuple(sorted(each)) for each in chain(one, two if len(names) == 2 else ()))
