"""Counts a study's unexposed items that this machine has seen outside its ledger."""

from collections.abc import Mapping

from ledger.format.declaration import HELD_OUT
from ledger.format.events import SeenElsewhere
from ledger.format.evidence import OWN_ID, Table
from ledger.rules.state import State
from ledger.store import seen
from ledger.store.home import Home
from ledger.studies.matching import Fingerprints, matching_rows


def seen_elsewhere(
    home: Home, ledger_id: str, state: State, catalogue: Table, eligible: Mapping[str, list[str]]
) -> SeenElsewhere | None:
    """Among the items that could be held out, and that the ledger takes for unexposed."""
    if not (paths := seen.elsewhere(home, ledger_id)):
        return None
    alike: dict[tuple[bool, tuple[str, ...]], Table] = {}
    for rehearsed, table in seen.read(paths, set(seen.keys_of(seen.digests(catalogue).values()))):
        joined = alike.setdefault((rehearsed, tuple(sorted(table))), {})
        for name, cells in table.items():
            joined.setdefault(name, []).extend(cells)
    ids, found = catalogue["id"], {False: set[str](), True: set[str]()}
    for (rehearsed, _), table in alike.items():
        # Two ledgers may have shown the same item, which must not look like two alike ones.
        rows = list({item: row for row, item in enumerate(table["id"])}.values())
        old = Fingerprints.of({name: [cells[row] for row in rows] for name, cells in table.items()})
        found[rehearsed].update(table["id"], table.get(OWN_ID, ()))
        found[rehearsed].update(ids[row] for row in matching_rows(Fingerprints.of(catalogue), old))
    fresh = set().union(*(eligible.get(name, ()) for name in HELD_OUT))
    fresh.difference_update(state.exposure.among(ids))
    counts = len(fresh & found[False]), len(fresh & found[True])
    return SeenElsewhere(*counts) if any(counts) else None
