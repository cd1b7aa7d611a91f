"""Says where a replay first differs from the record: the event, the game and the step."""

from collections.abc import Callable
from itertools import zip_longest
from typing import Any

import msgspec

from ledger.errors import CheckFailed
from ledger.format import canonical
from ledger.format.bodies import Body
from ledger.format.events import Draft, Entry
from ledger.format.evidence import Table, rows_of

_NOTHING = "nothing"


class Differs(CheckFailed):
    def __init__(self, seq: int, where: str, recorded: object, replayed: object) -> None:
        super().__init__(seq, where, recorded, replayed)
        self.seq, self.where = seq, where
        self.recorded, self.replayed = _shown(recorded), _shown(replayed)
        self.advice = ""

    def __str__(self) -> str:
        return (
            f"Not reproduced at event {self.seq}, {self.where}:"
            f" recorded {self.recorded}, replayed {self.replayed}. {self.advice}"
        ).rstrip()


def first_difference(entry: Entry[Body], draft: Draft, game: Callable[[str], str]) -> Differs:
    what = " ".join(filter(None, [entry.body.kind, getattr(entry.body, "arm", "")]))
    recorded, replayed = (_plain(body) for body in (entry.body, draft.body))
    if all(recorded.get(field) == replayed.get(field) for field in ("kind", "arm", "name")):
        for name in sorted(entry.tables.keys() & draft.tables.keys()):
            if found := _in_table(entry.tables[name], _plain(draft.tables[name]), game):
                return Differs(entry.seq, f"{what}, {found[0]}", *found[1:])
    field, *values = _in_fields(recorded, replayed, first=("kind", "arm", "name"))
    return Differs(entry.seq, f"{what}, {field}", *values)


def _in_table(
    recorded: Table, replayed: Table, game: Callable[[str], str]
) -> tuple[str, object, object] | None:
    pairs = zip_longest(rows_of(recorded), rows_of(replayed), fillvalue=dict[str, Any]())
    for number, (theirs, ours) in enumerate(pairs, 1):
        if canonical.encode(theirs) == canonical.encode(ours):
            continue
        where = f"game {game(ours['item'])}" if "item" in ours else f"row {number}"
        for column in ("commands", "stages", "observations"):
            if theirs.get("item") == ours.get("item") and isinstance(theirs.get(column), list):
                moves = zip_longest(theirs[column], ours.get(column, ()), fillvalue=_NOTHING)
                for step, (one, other) in enumerate(moves, column != "observations"):
                    if one != other:
                        return f"{where}, step {step:d}", one, other
        field, one, other = _in_fields(theirs, ours, first=("item",))
        ending = f" after step {len(ours['commands'])}" if "commands" in ours else ""
        return f"{where}, {field}{ending}", one, other
    return None


def _in_fields(
    recorded: dict[str, Any], replayed: dict[str, Any], first: tuple[str, ...] = ()
) -> tuple[str, object, object]:
    for field in (*first, *sorted(recorded.keys() | replayed.keys())):
        one, other = recorded.get(field, _NOTHING), replayed.get(field, _NOTHING)
        if canonical.encode(one) != canonical.encode(other):
            if isinstance(one, dict) and isinstance(other, dict):
                inner, one, other = _in_fields(one, other)
                return f"{field}.{inner}", one, other
            return field, one, other
    return "its bytes", recorded, replayed


def _plain(value: object) -> Any:
    return msgspec.json.decode(canonical.encode(value))


def _shown(value: object) -> str:
    return value if value is _NOTHING else canonical.encode(value).decode()[:300]
