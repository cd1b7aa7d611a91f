"""Gives an item the id under which the ledger already knows it, so that it stays exposed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

from ledger.errors import BadInput
from ledger.format.evidence import MAX_EVENT_EVIDENCE_BYTES, OWN_ID, Table
from ledger.outside.exact_ids import Guesses
from ledger.outside.fingerprints import Content
from ledger.outside.items import Items, own_ids, read_items
from ledger.rules.state import State, Study
from ledger.store import seen
from ledger.store.home import Home
from ledger.studies.files import Files
from ledger.studies.freezing import setting_name
from ledger.studies.matching import Fingerprints, matching_rows

_INDEXED_FROM_ITEMS = 5000


def recognised(items: Items, state: State, source: str, ledger: Path, home: Home) -> Table:
    """The catalogue with its fingerprints, and the ledger's ids for the items that it knows."""
    catalogue, columns = items.catalogue, items.content
    if not columns:
        return catalogue
    own = catalogue["id"]
    spare = MAX_EVENT_EVIDENCE_BYTES - sum(len("".join(c)) + 3 * len(c) for c in catalogue.values())
    content = Content(columns, spare)

    def known(ids: list[str], read: Content, cells: Table) -> list[str]:
        earlier = _earlier(own, read, state, source, home)
        return _known_ids(ids, read, Guesses(cells), earlier, partial(_from_file, ledger, home))

    ids = known(own, content, columns)
    if items.as_hashed:
        otherwise = known(ids, Content(items.as_hashed, spare), items.as_hashed)
        ids = [b if a == o else a for o, a, b in zip(own, ids, otherwise, strict=True)]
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
) -> Iterator[Study]:
    """One study for each distinct earlier catalogue that the index does not rule out."""
    alike = (each for each in state.studies.summaries.values() if each.source == source)
    keys: dict[tuple[str, ...], set[int]] = {}
    for digest, name in {each.catalogue: each.name for each in alike}.items():
        with suppress(OSError, ValueError):
            index = seen.Index(_index_path(home, digest))
            old = Fingerprints.of({column: [] for column in index.columns})
            if (shape := tuple(index.columns)) not in keys:
                prints = content.against(old)
                keys[shape] = set(
                    seen.keys_of(chain([ids], *(p.by_columns.values() for p in prints)))
                )
            if old.roles and not index.holds_any(keys[shape]):
                continue
        yield state.studies[name]
        index_catalogue(home, digest, state.studies[name].catalogue)


def _from_file(ledger: Path, home: Home, study: Study) -> Fingerprints:
    """The fingerprints that format 1 lacks, for the items that its file here still holds."""
    path = home.setting(setting_name(study, "items")).get("path", "")
    with suppress(BadInput, OSError):
        if Path(path).is_file() and (items := read_items(path, Files(ledger, home))).content:
            stored = Content(items.content, MAX_EVENT_EVIDENCE_BYTES).stored
            rows = {item: row for row, item in enumerate(items.catalogue["id"])}
            listed = list(map(rows.get, study.catalogue["id"]))
            by_columns = {
                columns: ["" if row is None else digests[row] for row in listed]
                for columns, digests in stored.by_columns.items()
            }
            return Fingerprints(stored.roles, by_columns)
    return Fingerprints({}, {})


def _known_ids(
    ids: list[str],
    content: Content,
    guesses: Guesses,
    earlier: Iterable[Study],
    from_file: Callable[[Study], Fingerprints],
) -> list[str]:
    """Each row's id in the first of these catalogues that has the item, or else its own."""
    rows = dict(zip(ids, range(len(ids)), strict=True))
    known: dict[int, str] = {}
    for study in earlier:
        catalogue = study.catalogue
        listed = catalogue["id"]
        found = {rows[own]: at for at, own in enumerate(own_ids(catalogue)) if own in rows}
        if len(found) < min(len(ids), len(listed)):
            signed = Fingerprints.of(catalogue)
            old = signed if signed.roles else from_file(study)
            for prints in content.against(old) if old.roles else ():
                found = matching_rows(prints, old) | found
            if not signed.roles and not any(map(all, old.by_columns.values())):
                unsettled = sorted(set(range(len(ids))).difference(found, known))
                found |= guesses.places(unsettled, listed, same_columns=bool(found))
        taken = set(known.values())
        for row, at in sorted(found.items()):
            item = listed[at]
            if row not in known and item not in taken and rows.get(item, row) == row:
                known[row] = item
                taken.add(item)
        if len(known) == len(ids):
            break
    return [known.get(row, own) for row, own in enumerate(ids)]
