"""Gives an item the id under which the ledger already knows it, so that it stays exposed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, combinations, islice, product
from pathlib import Path

from ledger.format import canonical
from ledger.format.evidence import MAX_EVENT_EVIDENCE_BYTES, OWN_ID, Table
from ledger.outside.fingerprints import Content
from ledger.outside.respelling import Respelling, likely_respellings
from ledger.rules.state import State
from ledger.store import seen
from ledger.store.home import Home
from ledger.studies.matching import Fingerprints, matching_rows

_USUAL_NAMES = (
    *("question", "prompt", "input", "text", "query", "problem", "sentence", "instruction"),
    *("context", "passage", "content", "image", "file", "q", "x", "answer", "label", "target"),
    *("output", "gold", "solution", "reference", "expected", "response", "class", "a", "y"),
)
_MOST_RECIPES, _TRIAL_DIGESTS = 5000, 60_000
_INDEXED_FROM_ITEMS = 5000

Recipe = Sequence[tuple[str, str]]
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
    table |= {"id": ids, OWN_ID: [a * (a != b) for a, b in zip(own, ids, strict=True)]}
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
    for catalogue in earlier:
        listed = catalogue["id"]
        found = {rows[own]: at for at, own in enumerate(own_ids(catalogue)) if own in rows}
        if len(found) < min(len(ids), len(listed)):
            if (old := Fingerprints.of(catalogue)).roles:
                found = matching_rows(content.against(old), old) | found
            else:
                found = _guessed_rows(columns, listed, found.keys() | known.keys()) | found
        taken = set(known.values())
        for row, at in sorted(found.items()):
            item = listed[at]
            if row not in known and item not in taken and rows.get(item, row) == row:
                known[row] = item
                taken.add(item)
        if len(known) == len(ids):
            break
    return [known.get(row, own) for row, own in enumerate(ids)]


def _guessed_rows(columns: Table, listed: list[str], settled: set[int]) -> dict[int, int]:
    """A catalogue of format 1 has only exact digests, so likely earlier forms of rows are tried."""
    places = dict(zip(listed, range(len(listed)), strict=True))
    unsettled = [row for row in range(len(next(iter(columns.values())))) if row not in settled]
    names, found = sorted(columns), dict[int, int]()
    recipes = [list(islice(each(names), _MOST_RECIPES)) for each in (_narrower, _renamed)]
    respellings: list[Respelling] = [list, *likely_respellings()]
    for respell in respellings:
        table = {name: respell(cells) for name, cells in columns.items()}
        rows = [row for row in unsettled if row not in found]
        if respell is not list:
            changed = [name for name in names if table[name] != columns[name]]
            rows = [row for row in rows if any(table[n][row] != columns[n][row] for n in changed)]
        for group in recipes:
            sample = rows[:: max(1, len(rows) * len(group) // _TRIAL_DIGESTS)]
            for recipe in group:
                if not places.keys().isdisjoint(_ids(table, recipe, sample)):
                    tried = list(_ids(table, recipe, rows))
                    counts = Counter(tried)
                    for row, item in zip(rows, tried, strict=True):
                        if item in places and counts[item] == 1:
                            found.setdefault(row, places[item])
    return found


def _ids(table: Table, recipe: Recipe, rows: list[int]) -> Iterator[str]:
    then, columns = [name for name, _ in recipe], [table[name] for _, name in recipe]
    return (content_id(then, [cells[row] for cells in columns]) for row in rows)


def _narrower(names: list[str]) -> Iterator[Recipe]:
    """All of the columns, then with more and more left out; of a wide table, at most one."""
    for size in range(len(names), 0 if len(names) <= 10 else len(names) - 2, -1):
        yield from ([(name, name) for name in kept] for kept in combinations(names, size))


def _renamed(names: list[str]) -> Iterator[Recipe]:
    """With one column, or both of two, under a usual name."""
    narrower = [[name for name, _ in recipe] for recipe in _narrower(names[:10])]
    one = (
        [(usual if name == renamed else name, name) for name in kept]
        for kept in narrower
        for renamed, usual in product(kept, _USUAL_NAMES)
    )
    two = (list(zip(pair, names, strict=False)) for pair in product(_USUAL_NAMES, repeat=2))
    return map(sorted, chain(one, two if len(names) == 2 else ()))
