"""Gives an item the id under which the ledger already knows it, so that it stays exposed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, combinations, islice, product
from pathlib import Path

from ledger.format import canonical
from ledger.format.evidence import MAX_EVENT_EVIDENCE_BYTES, OWN_ID, Table
from ledger.outside.fingerprints import Content
from ledger.outside.respelling import respelled
from ledger.rules.state import State
from ledger.store import seen
from ledger.store.home import Home
from ledger.studies.matching import Fingerprints, matching_rows

_USUAL_NAMES = (
    *("question", "prompt", "input", "text", "query", "problem", "sentence", "instruction"),
    *("context", "passage", "content", "image", "file", "q", "x", "answer", "label", "target"),
    *("output", "gold", "solution", "reference", "expected", "response", "class", "a", "y"),
)
_MOST_RECIPES, _TRIAL_DIGESTS, _TRIAL_ROWS = 5000, 100_000, 2000
_INDEXED_FROM_ITEMS = 5000

Recipe = tuple[tuple[str, str], ...]
"""The columns that an earlier table may have had: each one's name then, and its name now."""


def content_id(names: Iterable[str], cells: Iterable[str]) -> str:
    """An item's own id. `names` are in order."""
    return canonical.digest_of([pair for pair in zip(names, cells, strict=True) if pair[1]])


def own_ids(catalogue: Table) -> list[str]:
    """The digest of each item's content, which differs from an id that is an earlier one."""
    if OWN_ID not in catalogue:
        return catalogue["id"]
    return [own or item for own, item in zip(catalogue[OWN_ID], catalogue["id"], strict=True)]


def recognised(catalogue: Table, columns: Table, state: State, source: str, home: Home) -> Table:
    """The catalogue with its fingerprints, and the ledger's ids for the items that it knows."""
    if not columns:
        return catalogue
    own = catalogue["id"]
    spare = MAX_EVENT_EVIDENCE_BYTES - sum(len("".join(c)) + 3 * len(c) for c in catalogue.values())
    content = Content(columns, spare)
    ids = _known_ids(own, columns, content, _earlier(own, content, state, source, home))
    table = {**catalogue, **content.stored.as_columns()}
    if ids == own:
        return table
    table |= {"id": ids, OWN_ID: ["" if a == b else a for a, b in zip(own, ids, strict=True)]}
    order = sorted(range(len(ids)), key=ids.__getitem__)
    return {name: list(map(cells.__getitem__, order)) for name, cells in table.items()}


def index_catalogue(home: Home, digest: str, catalogue: Table) -> None:
    """Lets later registrations pass over a large catalogue that has none of their items."""
    if len(catalogue["id"]) >= _INDEXED_FROM_ITEMS and not _index_path(home, digest).exists():
        with suppress(OSError):
            home.subfolder("indexes")
            seen.write_index(_index_path(home, digest), catalogue)


def _index_path(home: Home, digest: str) -> Path:
    return home.folder / "indexes" / f"{digest}.keys"


def _earlier(
    ids: list[str], content: Content, state: State, source: str, home: Home
) -> Iterator[Table]:
    """The ledger's distinct catalogues, in order, but for those that an index rules out."""
    alike = (each for each in state.studies.summaries.values() if each.source == source)
    keys: dict[tuple[str, ...], set[int]] = {}
    for digest, name in {each.catalogue: each.name for each in alike}.items():
        with suppress(OSError, ValueError):
            index = seen.Index(_index_path(home, digest))
            old = Fingerprints.of({column: [] for column in index.columns})
            if (shape := tuple(index.columns)) not in keys:
                keys[shape] = set(seen.keys_of([ids, *content.against(old).by_columns.values()]))
            if old.roles and not index.holds_any(keys[shape]):
                continue
        yield state.studies[name].catalogue
        index_catalogue(home, digest, state.studies[name].catalogue)


def _known_ids(
    ids: list[str], columns: Table, content: Content, earlier: Iterable[Table]
) -> list[str]:
    """Each row's id in the first of these catalogues that has the item, or else its own."""
    rows = dict(zip(ids, range(len(ids)), strict=True))
    known: dict[int, str] = {}
    trials = cache(lambda: _trial_ids(columns))
    for catalogue in earlier:
        listed = catalogue["id"]
        found = {rows[own]: at for at, own in enumerate(own_ids(catalogue)) if own in rows}
        if len(found) < min(len(ids), len(listed)):
            if (old := Fingerprints.of(catalogue)).roles:
                found = matching_rows(content.against(old), old) | found
            else:
                recipes = {trials()[item] for item in trials().keys() & listed}
                if found:
                    recipes.add(next(_narrower(sorted(columns))))
                unsettled = sorted(set(range(len(ids))).difference(found, known))
                found |= _guessed_rows(columns, unsettled, sorted(recipes), listed)
        taken = set(known.values())
        for row, at in sorted(found.items()):
            item = listed[at]
            if row not in known and item not in taken and rows.get(item, row) == row:
                known[row] = item
                taken.add(item)
        if len(known) == len(ids):
            break
    return [known.get(row, own) for row, own in enumerate(ids)]


def _trial_ids(columns: Table) -> dict[str, Recipe]:
    """Format 1 has only exact digests. These are the ids that some rows may have had there."""
    names, found = sorted(columns), dict[str, Recipe]()
    rows = len(columns[names[0]])
    step = -(-rows // _TRIAL_ROWS)
    tables = list(respelled({name: cells[::step] for name, cells in columns.items()}))
    for candidates in (_renamed(names), _narrower(names)):
        recipes = list(islice(candidates, _MOST_RECIPES))
        sample = range(len(tables[0][names[0]]))
        sample = sample[:: max(1, len(sample) * len(tables) * len(recipes) // _TRIAL_DIGESTS)]
        for table, recipe in product(tables, recipes):
            found |= dict.fromkeys(_ids(table, recipe, sample), recipe)
    return found


def _guessed_rows(
    columns: Table, rows: list[int], recipes: list[Recipe], listed: list[str]
) -> dict[int, int]:
    """The place in `listed` of each of these rows that some recipe and spelling turn into an id."""
    places, found = dict(zip(listed, range(len(listed)), strict=True)), dict[int, int]()
    for table in respelled(columns) if recipes else ():
        for recipe in recipes:
            tried = list(_ids(table, recipe, rows))
            counts = Counter(tried)
            for row, item in zip(rows, tried, strict=True):
                if item in places and counts[item] == 1:
                    found.setdefault(row, places[item])
        if not (rows := [row for row in rows if row not in found]):
            break
    return found


def _ids(table: Table, recipe: Recipe, rows: Iterable[int]) -> Iterator[str]:
    then, columns = [name for name, _ in recipe], [table[name] for _, name in recipe]
    return (content_id(then, [cells[row] for cells in columns]) for row in rows)


def _narrower(names: list[str]) -> Iterator[Recipe]:
    """All of the columns, then with more and more left out; of a wide table, at most one."""
    for size in range(len(names), 0 if len(names) <= 10 else len(names) - 2, -1):
        yield from (tuple((name, name) for name in kept) for kept in combinations(names, size))


def _renamed(names: list[str]) -> Iterator[Recipe]:
    """With one column, or both of two, under a usual name."""
    one = (
        [(usual if name == renamed else name, name) for name, _ in kept]
        for kept in _narrower(names)
        for (renamed, _), usual in product(kept, _USUAL_NAMES)
    )
    two = (list(zip(pair, names, strict=False)) for pair in product(_USUAL_NAMES, repeat=2))
    return (tuple(sorted(each)) for each in chain(one, two if len(names) == 2 else ()))
