"""Reads a ledger's lines in order, and answers whether they are intact. It does no I/O."""

from collections.abc import Callable, Iterable, Mapping
from hashlib import sha256
from itertools import islice

from ledger.errors import BadInput, Fault
from ledger.format import canonical, checkpoint, events, evidence
from ledger.format.bodies import Body, Created, KeyJoined, Registered, Upgraded, cited_by
from ledger.format.checkpoint import Checkpoint
from ledger.format.citations import CATALOGUE, Batch, Cited, EvidenceStore
from ledger.format.events import Entry, Event, Head
from ledger.format.evidence import Table
from ledger.format.signing import holds, public_key
from ledger.format.tree import Tree, leaf_hash
from ledger.format.versions import NewerFormat, refuse_newer_format, require_format_1


class Chain:
    def __init__(self, store: EvidenceStore | None = None) -> None:
        self.store = store or EvidenceStore()
        self.tree = Tree()
        self.keys: list[str] = []
        self.format = 0
        self.checkpoint: Checkpoint | None = None
        """Set while the last line read is the checkpoint of everything before it."""
        self.batches = 0
        self.evidence_total = 0
        self.lines_digest = b""
        self._last_key = ""
        self._last_hash: str | None = None
        self._catalogues: dict[str, Batch] = {}
        self._open: Entry[Body] | None = None
        self._tables: dict[str, Table] = {}
        self._due: list[tuple[str, Batch]] = []
        self._evidence_bytes = 0

    @property
    def size(self) -> int:
        return self.tree.size

    @property
    def ledger_id(self) -> str:
        return self.tree.leaf(1).hex()

    @property
    def head(self) -> Head:
        return Head(self.size, self.tree.leaf(self.size).hex())

    def extends(self, head: Head) -> bool:
        return self.tree.leaf(head.seq).hex() == head.hash

    def read(self, line: bytes, vouched: Callable[[int, bytes], bool]) -> Entry[Body] | None:
        """Takes the next line, and returns an event once all its evidence has followed.

        `vouched` says of a sequence number and hash that this machine has checked them before.
        """
        seq = self.size if self._open else self.size + 1
        try:
            if self._open:
                self._read_evidence(line)
            elif self.checkpoint:
                raise BadInput("a line follows the checkpoint")
            elif line.startswith(checkpoint.PREFIX) and self.size:
                self._read_checkpoint(line)
            else:
                self._read_event(line, vouched)
            if self._open and not self._due and CATALOGUE in self._open.tables:
                self._open.tables[CATALOGUE]  # Batches from earlier events must make one table.
        except NewerFormat:
            raise
        except BadInput as error:
            raise Fault("intact", seq, str(error)) from None
        if self._due:
            return None
        entry, self._open = self._open, None
        return entry

    def follows(self, body: Body, batches: Iterable[bytes]) -> list[bytes]:
        """Returns the evidence batches that must follow this event, if it is appended next."""
        if not isinstance(body, Registered):
            return list(batches)
        return [line for line in batches if not self._held(body, CATALOGUE, canonical.digest(line))]

    def begins(self, lines: Iterable[bytes]) -> bool:
        """Whether the lines begin with all that have been read. It only hashes them."""
        found = b""
        for line in islice(lines, self.size + self.batches):
            is_event = line.startswith(events.PREFIX)
            found = digest_lines(found, leaf_hash(line) if is_event else sha256(line).digest())
        return found == self.lines_digest

    def reopen(self) -> None:
        """Lets more events follow the checkpoint."""
        self.checkpoint = None

    def undo_point(self) -> Callable[[], None]:
        """Returns a function that undoes the reading of any vouched lines after this call."""
        fields, undo_leaves = {**vars(self), "keys": self.keys.copy()}, self.tree.undo_point()
        catalogues = len(self._catalogues)

        def undo() -> None:
            vars(self).update(fields)
            undo_leaves()
            while len(self._catalogues) > catalogues:
                self._catalogues.popitem()

        return undo

    def check_end(self) -> None:
        if self._open:
            raise Fault("intact", self.size, "evidence that it cites is missing")
        if self.checkpoint is None:
            raise Fault("intact", self.size + 1, "the checkpoint is missing, so the tail was cut")

    def _read_event(self, line: bytes, vouched: Callable[[int, bytes], bool]) -> None:
        seq = self.size + 1
        if line.startswith(evidence.PREFIX):
            raise BadInput("evidence that no event cites stands in its place")
        if b'"format":' in line:
            refuse_newer_format(line, self.keys or None)
        event = events.parse_event(line)
        self._check_place(event, seq)
        self._check_format(event)
        envelope, leaf = event.envelope, leaf_hash(line)
        if seq == 1:
            self._join(envelope.key)
        elif envelope.key not in self.keys:
            raise BadInput("it is signed by a key that never joined this ledger")
        if not vouched(seq, leaf) and not holds(
            envelope.key, event.signature, events.signed_message(line)
        ):
            raise BadInput("its signature does not hold")
        if isinstance(event.body, KeyJoined) and envelope.joins:
            self._join(envelope.joins)
        self.tree.append(leaf)
        self.lines_digest = digest_lines(self.lines_digest, leaf)
        self._last_key, self._last_hash = envelope.key, leaf.hex()
        self._open = Entry(seq, event.body, self._cite(event.body), self._last_hash, envelope)

    def _cite(self, body: Body) -> Mapping[str, Table]:
        """Numbers the batches that the event cites, and notes which of them are due."""
        if not (citations := cited_by(body)):
            return {}
        self.store.trim()
        cited: dict[str, list[Batch]] = {}
        due: list[tuple[str, Batch]] = []
        for name, digest in citations:
            batch = self._held(body, name, digest)
            if batch is None:
                batch = Batch(self.batches + len(due) + 1, self.size, digest)
                due.append((name, batch))
            cited.setdefault(name, []).append(batch)
        if isinstance(body, Registered) and (catalogue := cited.get(CATALOGUE)):
            if len({batch.digest for batch in catalogue}) < len(catalogue) and self.format > 1:
                raise BadInput("its catalogue cites one batch twice")
            self._catalogues |= {batch.digest: batch for batch in catalogue}
        self._due, self._tables, self._evidence_bytes = due[::-1], {}, 0
        return Cited(self.store, {name: tuple(batches) for name, batches in cited.items()})

    def _held(self, body: Body, name: str, digest: str) -> Batch | None:
        """From format 2 on, a batch that an earlier catalogue holds is not stored again."""
        shared = self.format > 1 and name == CATALOGUE and isinstance(body, Registered)
        return self._catalogues.get(digest) if shared else None

    def _check_place(self, event: Event, seq: int) -> None:
        if event.envelope.seq != seq:
            raise BadInput(f"event {event.envelope.seq} stands in its place")
        if event.envelope.prev != self._last_hash:
            raise BadInput("it does not follow from the event before it")
        if isinstance(event.body, Created) != (seq == 1):
            raise BadInput("a ledger is created once, by its first event")

    def _check_format(self, event: Event) -> None:
        if isinstance(event.body, Created | Upgraded):
            if (event.envelope.format or 0) <= self.format:
                raise BadInput(f"it must name a format above {self.format}")
            self.format = event.envelope.format or 0
        elif self.format == 1:
            require_format_1(event.body)

    def _join(self, key: str) -> None:
        public_key(key)
        if key in self.keys:
            raise BadInput("that key has joined already")
        self.keys.append(key)

    def _read_evidence(self, line: bytes) -> None:
        table, batch = self._due.pop()
        if canonical.digest(line) != batch.digest:
            raise BadInput(f"its evidence {table!r} is missing or altered")
        self._evidence_bytes += len(line)
        if self._evidence_bytes > evidence.MAX_EVENT_EVIDENCE_BYTES:
            raise BadInput(evidence.TOO_MUCH)
        assert self._open is not None and isinstance(self._open.tables, Cited)
        cited = self._open.tables.batches
        rows = self._tables.setdefault(table, {})
        self.store.append_rows(rows, evidence.parse(line), cited[table])
        self.store.source.keep(batch.number, line)
        self.lines_digest = digest_lines(self.lines_digest, bytes.fromhex(batch.digest))
        self.evidence_total += len(line)
        self.batches += 1
        if not self._due:
            for name, rows in self._tables.items():
                if all(each.seq == self.size for each in cited[name]):
                    self.store.remember(name, cited[name], rows, self._evidence_bytes)
            self._tables = {}

    def _read_checkpoint(self, line: bytes) -> None:
        found = checkpoint.parse_line(line)
        if found.size != self.size:
            raise BadInput(f"the checkpoint covers {found.size} events, and there are {self.size}")
        if (found.ledger_id, found.root) != (self.ledger_id, self.tree.root()):
            raise BadInput("the checkpoint is of another history")
        if not found.signed_by(self._last_key):
            raise BadInput("the checkpoint's signature does not hold")
        self.checkpoint = found


def digest_lines(before: bytes, line_digest: bytes) -> bytes:
    return sha256(before + line_digest).digest()
