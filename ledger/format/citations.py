"""Evidence that has been read once, found again by its number and checked against its digest."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import msgspec

from ledger.errors import BadInput, Fault
from ledger.format import canonical, evidence
from ledger.format.evidence import Table

CATALOGUE = "catalogue"
_RECENT_BYTES = 4 << 20
_LARGE_BATCHES = 10
_DECODER = msgspec.json.Decoder(dict[str, dict[str, msgspec.Raw]])


class Batch(NamedTuple):
    number: int
    """Its place among the ledger's batches, from 1."""
    seq: int
    """The event that it follows."""
    digest: str


Batches = tuple[Batch, ...]


class BatchLines(Protocol):
    """Storage from which evidence batches can be fetched again."""

    def keep(self, number: int, line: bytes) -> None: ...

    def fetch(self, numbers: Sequence[int]) -> Iterable[bytes]:
        """The lines of those batches, in that order. An empty one stands for a missing one."""


class InMemory(dict[int, bytes]):
    def keep(self, number: int, line: bytes) -> None:
        self[number] = line

    def fetch(self, numbers: Sequence[int]) -> Iterable[bytes]:
        return map(self.__getitem__, numbers)


class EvidenceStore:
    def __init__(self, source: BatchLines | None = None) -> None:
        self.source = InMemory() if source is None else source
        self._recent: dict[Batches, tuple[Table, int]] = {}
        self._recent_bytes = 0
        self._catalogue: tuple[Batches, Table] = (), {}
        self._ids: dict[str, str] = {}

    def table(self, name: str, batches: Batches) -> Table:
        if (known := self._catalogue)[0] == batches:
            return known[1]
        if recent := self._recent.get(batches):
            return recent[0]
        table, size = self._read(batches)
        self.remember(name, batches, table, size)
        return table

    def catalogue_columns(self, batches: Batches, wanted: Callable[[str], bool]) -> Table:
        """Some columns of a catalogue. Of a large one, the others do not stay in memory."""
        if len(batches) > _LARGE_BATCHES and self._catalogue[0] != batches:
            return self._read(batches, wanted)[0]
        table = self.table(CATALOGUE, batches)
        if len(batches) > _LARGE_BATCHES:
            self._catalogue = (), {}
        return evidence.only_columns(table, wanted)

    def _read(
        self, batches: Batches, wanted: Callable[[str], bool] = lambda name: True
    ) -> tuple[Table, int]:
        table: Table = {}
        size = 0
        for line in self.lines(batches):
            self.append_rows(table, _parsed(line, wanted), batches)
            # Batches that were each accepted before can be cited in a new combination.
            if (size := size + len(line)) > evidence.MAX_EVENT_EVIDENCE_BYTES:
                raise BadInput(evidence.TOO_MUCH)
        return table, size

    def append_rows(self, table: Table, rows: Table, batches: Batches) -> None:
        """Adds a batch to its table. A large catalogue and its draw share their ids in memory."""
        if len(batches) > _LARGE_BATCHES and set(map(type, rows.get("id", ()))) == {str}:
            if not table and rows["id"][0] not in self._ids:
                self._ids = {}
            rows["id"] = list(map(self._ids.setdefault, rows["id"], rows["id"]))
        evidence.append_rows(table, rows)

    def lines(self, batches: Sequence[Batch]) -> Iterator[bytes]:
        lines = iter(self.source.fetch([batch.number for batch in batches]))
        for batch in batches:
            if canonical.digest(line := next(lines, b"")) != batch.digest:
                raise Fault("intact", batch.seq, "its evidence is missing or altered")
            yield line

    def remember(self, name: str, batches: Batches, table: Table, size: int) -> None:
        """Keeps the last catalogue and the last few other tables parsed."""
        if name == CATALOGUE:
            self._catalogue = batches, table
        else:
            self.trim()
            self._recent[batches] = table, size + 1024
            self._recent_bytes += size + 1024

    def trim(self) -> None:
        if self._recent_bytes > _RECENT_BYTES:
            self._recent, self._recent_bytes, self._ids = {}, 0, {}


class Cited(Mapping[str, Table]):
    """The tables that one event cites, each read when it is asked for."""

    __slots__ = ("batches", "store")

    def __init__(self, store: EvidenceStore, batches: dict[str, Batches]) -> None:
        self.store, self.batches = store, batches

    def __getitem__(self, name: str) -> Table:
        return self.store.table(name, self.batches[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.batches)

    def __len__(self) -> int:
        return len(self.batches)

    def __contains__(self, name: object) -> bool:
        return name in self.batches


class Parts:
    """Rows that many events have cited, to be read again a batch at a time."""

    def __init__(self) -> None:
        self._store: EvidenceStore | None = None
        self._batches: list[Batch] = []
        self._unsigned: list[Table] = []
        self._count: int | None = None

    def add(self, tables: Mapping[str, Table], name: str) -> None:
        if isinstance(tables, Cited):
            self._store = tables.store
            self._batches += tables.batches[name]
        else:
            self._unsigned.append(tables[name])

    def so_far(self) -> Parts:
        """Returns a snapshot of the signed rows, which later additions do not change."""
        same = Parts()
        same._store, same._batches, same._count = self._store, self._batches, len(self._batches)
        return same

    def __iter__(self) -> Iterator[Table]:
        if self._store:
            yield from map(_parsed, self._store.lines(self._batches[: self._count]))
        yield from self._unsigned


def _parsed(line: bytes, wanted: Callable[[str], bool] = lambda name: True) -> Table:
    columns = _DECODER.decode(line)["evidence"]
    return {name: msgspec.json.decode(cells) for name, cells in columns.items() if wanted(name)}
