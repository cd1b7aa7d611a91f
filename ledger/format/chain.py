"""Reads a ledger's lines in order, and answers whether they are intact. It does no I/O."""

from collections.abc import Callable

from ledger.errors import BadInput, Fault
from ledger.format import canonical, checkpoint, events, evidence
from ledger.format.backlog import Backlog
from ledger.format.bodies import Body, Created, KeyJoined, Upgraded, cited_by
from ledger.format.checkpoint import Checkpoint
from ledger.format.events import Entry, Event, Head
from ledger.format.evidence import Table
from ledger.format.signing import public_key
from ledger.format.tree import Tree, leaf_hash
from ledger.format.versions import NewerFormat, refuse_newer_format, require_format_1


class Chain:
    """Signatures are checked in bulk, so nothing is intact until `check_signatures` has passed."""

    def __init__(self) -> None:
        self.tree = Tree()
        self.keys: list[str] = []
        self.format = 0
        self.checkpoint: Checkpoint | None = None
        """Set while the last line read is the checkpoint of everything before it."""
        self.batches = 0
        self._last_key = ""
        self._last_hash: str | None = None
        self._unchecked = Backlog()
        self._open: Entry[Body] | None = None
        self._tables: dict[str, Table] = {}
        self._due: list[tuple[str, str]] = []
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
        except NewerFormat:
            raise
        except BadInput as error:
            raise Fault("intact", seq, str(error)) from None
        if self._due:
            return None
        entry, self._open = self._open, None
        return entry

    def reopen(self) -> None:
        """Lets more events follow the checkpoint."""
        self.checkpoint = None

    def undo_point(self) -> Callable[[], None]:
        """Gives a function that takes back the vouched lines read from now on."""
        fields, undo_leaves = {**vars(self), "keys": self.keys.copy()}, self.tree.undo_point()

        def undo() -> None:
            vars(self).update(fields)
            undo_leaves()

        return undo

    def check_end(self) -> None:
        if self._open:
            raise Fault("intact", self.size, "evidence that it cites is missing")
        if self.checkpoint is None:
            raise Fault("intact", self.size + 1, "the checkpoint is missing, so the tail was cut")

    def check_signatures(self) -> None:
        self._unchecked.finish()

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
        if isinstance(event.body, KeyJoined) and envelope.joins:
            self._join(envelope.joins)
        self.tree.append(leaf)
        self._last_key, self._last_hash = envelope.key, leaf.hex()
        self._due, self._tables, self._evidence_bytes = cited_by(event.body)[::-1], {}, 0
        self._open = Entry(seq, event.body, self._tables, self._last_hash, envelope)
        if not vouched(seq, leaf):
            self._unchecked.add(seq, envelope.key, event.signature, line)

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
        table, digest = self._due.pop()
        if canonical.digest(line) != digest:
            raise BadInput(f"its evidence {table!r} is missing or altered")
        self._evidence_bytes += len(line)
        if self._evidence_bytes > evidence.MAX_EVENT_EVIDENCE_BYTES:
            limit = evidence.MAX_EVENT_EVIDENCE_BYTES >> 20
            raise BadInput(f"its evidence passes the limit of {limit} MiB for one event")
        evidence.extend(self._tables.setdefault(table, {}), line)
        self.batches += 1

    def _read_checkpoint(self, line: bytes) -> None:
        found = checkpoint.parse_line(line)
        if found.size != self.size:
            raise BadInput(f"the checkpoint covers {found.size} events, and there are {self.size}")
        if (found.ledger_id, found.root) != (self.ledger_id, self.tree.root()):
            raise BadInput("the checkpoint is of another history")
        if not found.signed_by(self._last_key):
            raise BadInput("the checkpoint's signature does not hold")
        self.checkpoint = found
