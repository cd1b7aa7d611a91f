"""A ledger or an archive, opened to read. It shows only what has passed the check."""

import codecs
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from threading import RLock
from typing import Protocol

from ledger.errors import BadInput, Fault
from ledger.format import checkpoint, events
from ledger.format.bodies import Body
from ledger.format.chain import Chain
from ledger.format.citations import BatchLines, EvidenceStore
from ledger.format.events import Entry, Event
from ledger.format.tree import leaf_hash
from ledger.rules.history import History, Progress, never_vouched
from ledger.rules.state import State
from ledger.store.archive import GZIP_MAGIC, Archive
from ledger.store.database import Database
from ledger.store.home import Home
from ledger.store.locks import Busy, across_forks, touching, write_lock
from ledger.store.pins import Pin
from ledger.store.snapshots import Snapshots
from ledger.wording import counted

_WAY_ON = "If the last events are really lost, `relic-ledger admit-gap` puts that on record."


class Storage(BatchLines, Protocol):
    lock: RLock

    def changed(self) -> bool: ...

    def mark_read(self) -> None: ...

    def lines(self, events: int = 0, batches: int = 0) -> Iterator[bytes]: ...

    def event_lines(self, first: int, last: int) -> list[bytes]: ...


class Reader:
    """Safe to share between threads; hold `lock` while reading `state`, which changes in place.

    It judges the events beyond this machine's snapshot, and checks the signatures beyond its pin;
    if `thorough`, all of both. A fault is raised by `require_sound`, not by opening; until then
    `state` is what came before it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        home: Home | None = None,
        *,
        thorough: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self.path = Path(path).resolve()
        self.home = home or Home()
        self.source = open_source(self.path)
        self.lock = self.source.lock
        self._snapshots = None if thorough or self.is_archive else Snapshots(self.home, self.path)
        self._has_write_lock = False
        across_forks(self)
        self._thorough = thorough
        self._current = False
        """Whether the history is exactly what the file held when it was last read."""
        self._start_over()
        self.refresh(progress)

    @property
    def state(self) -> State:
        return self.history.state

    @property
    def chain(self) -> Chain:
        return self.history.chain

    @property
    def fault(self) -> Fault | None:
        return self.history.fault

    @property
    def is_archive(self) -> bool:
        return isinstance(self.source, Archive)

    @property
    def events_behind(self) -> int:
        """How many more events this machine has written to this ledger than the file holds."""
        return max(0, self.pin.size - self.chain.size) if self.pin else 0

    @property
    def remarks(self) -> list[str]:
        """What a reader should know about the ledger as a whole."""
        remarks = [
            f"Event {gap.seq} admits that events were lost, from a history of"
            f" {gap.envelope.lost.seq}: {gap.body.why}"
            for gap in self.state.gaps
            if gap.envelope and gap.envelope.lost
        ]
        if self.pin and (error := self.pin.unreadable):
            remarks.append(
                f"No pin could be read from {self.home.folder} ({error.strerror}), so a rollback"
                " would go unnoticed."
            )
        if self.events_behind and not self.fault:
            since = counted(self.events_behind, "event")
            remarks.append(f"This is an older copy: this machine wrote {since} since.")
        return remarks

    def require_sound(self) -> None:
        if self.fault:
            raise self.fault

    def refresh(self, progress: Progress | None = None) -> bool:
        """Reads what other processes have added, and says whether anything may have changed."""
        with self.lock:
            if self._current and not self.source.changed():
                return False
            fingerprint = self.source.fingerprint() if isinstance(self.source, Database) else None
            fresh, self._current = not self._current or self.fault is not None, False
            self.source.mark_read()
            went_on = self._resume(fingerprint, fresh=fresh)
            pin_came_late = self.pin is None
            self._read_on(progress)
            if went_on and self.fault:
                # It may not be the first fault, or may be a gap that has been admitted since.
                self._start_over()
                self._read_on(progress)
                pin_came_late = True
            if pin_came_late and self.events_behind and not self.fault and not self.is_archive:
                # The pin must be read before the file, or a commit in between looks like a loss.
                self._read_on(progress)
            self._compare_with_pin()
            if self.fault and self.state.size >= self.fault.seq:
                sound = self._prefix(self.fault.seq - 1)
                self.history.state, self.history.topics = sound.state, sound.topics
            self._current = True
            if self._snapshots and not self.fault:
                if not self.source.changed() and not self._snapshots.stamped(fingerprint):
                    self._snapshots.stamp(fingerprint)
                if fresh and self.chain.size > self._saved[0]:
                    self._save_snapshot()
            return True

    def before_fork(self) -> None:
        """Detaches the file, which a child process must not inherit."""

    def in_child(self) -> None:
        """Resets the state that belongs to the parent process after a fork."""

    def state_at(self, seq: int) -> State:
        """The state just after that event."""
        with self.lock:
            self._require_seq(seq)
            earlier = self._prefix(seq)
            if earlier.state.size != seq or not self.chain.extends(earlier.chain.head):
                raise Fault("intact", seq, "the file changed while it was open")
            return earlier.state

    def events(self, first: int, last: int) -> list[Event]:
        return [events.parse_event(line) for line in self.event_lines(first, last)]

    def event_lines(self, first: int, last: int) -> list[bytes]:
        with self.lock:
            self._require_seq(first)
            last = min(last, self.state.size)
            lines = self.source.event_lines(first, last)
            for at, seq in enumerate(range(first, last + 1)):
                if at >= len(lines) or leaf_hash(lines[at]) != self.chain.tree.leaf(seq):
                    raise Fault("intact", seq, "the file changed while it was open")
        return lines

    def lines(self) -> Iterator[bytes]:
        """The archive of the events read so far, checked again as it is read."""
        self.require_sound()
        return (line for line, _ in self.read_again())

    def lines_after(self, seq: int) -> Iterator[bytes]:
        """The rest of a ledger's archive, for a reader who has that event and checks the rest."""
        assert isinstance(self.source, Database) and self.chain.checkpoint is not None
        batches = self.source.count_batches(seq)
        count = self.chain.size - seq + self.chain.batches - batches
        yield from islice(self.source.lines(seq, batches), count)
        yield self.chain.checkpoint.line

    def entries(self) -> Iterator[Entry[Body]]:
        """Each event with its evidence, checked again as it is read."""
        self.require_sound()
        return (entry for _, entry in self.read_again() if entry)

    def evidence_store(self) -> EvidenceStore:
        """For another pass over the same history, which then keeps no second copy of it."""
        return EvidenceStore(self.source)

    def read_again(self) -> Iterator[tuple[bytes, Entry[Body] | None]]:
        final, again = self.chain.checkpoint, Chain(self.evidence_store())
        assert final is not None
        for line in self.source.lines():
            if line.startswith(checkpoint.PREFIX):
                break
            entry = again.read(line, self._was_read)
            yield line, entry
            if entry and entry.seq == final.size:
                break
        again.read(final.line, never_vouched)
        yield final.line, None

    def _start_over(self) -> None:
        self.history = History(self.evidence_store())
        self.pin: Pin | None = None
        self._saved = 0, 0
        """How many events and bytes of evidence the snapshot covers."""

    def _resume(self, fingerprint: object, *, fresh: bool) -> bool:
        """Goes on from the last reading or the snapshot, if the file still holds all of that."""
        if fresh:
            self._start_over()
            store, lines = self.evidence_store(), self.source.lines
            if self._snapshots and (saved := self._snapshots.load(store, lines)):
                self.history, self.pin = saved, Pin(self.home, saved.chain.ledger_id)
                self._saved = self.chain.size, self.chain.evidence_total
        if self.chain.size and self._snapshots:
            assert isinstance(self.source, Database)
            self.source.expect(
                untouched=(untouched := self._untouched(self._snapshots, fingerprint))
            )
            with suppress(Fault):
                if untouched or self.chain.begins(self.source.lines()):
                    return True
            self._start_over()
        return self.chain.size > 0

    def _untouched(self, snapshots: Snapshots, fingerprint: object) -> bool:
        """Whether only this machine's writers have changed the file since it was checked."""
        if snapshots.stamped(fingerprint):
            return True
        assert isinstance(self.source, Database)
        if (
            not self._has_write_lock
            and self.chain.evidence_total + self.chain.size * 1000 > 1 << 20
        ):
            # One may be at work, and will stamp the file before it lets go of the lock.
            with suppress(OSError, Busy), write_lock(self.path, create=False):
                return snapshots.stamped(self.source.fingerprint())
        return False

    def _save_snapshot(self) -> None:
        assert self._snapshots is not None
        self._snapshots.save(self.history)
        self._saved = self.chain.size, self.chain.evidence_total

    def _read_on(self, progress: Progress | None) -> None:
        if self.pin:
            self.pin.load()
        lines = self.source.lines(self.chain.size, self.chain.batches)
        self.history.read(lines, self._vouched, progress=progress)

    def _vouched(self, seq: int, leaf: bytes) -> bool:
        if self.pin is None:
            self.pin = Pin(self.home, leaf.hex())
            self.pin.load()
        return not self._thorough and self.pin.vouches(seq, leaf)

    def _was_read(self, seq: int, leaf: bytes) -> bool:
        return self.chain.tree.leaf(seq) == leaf

    def _prefix(self, size: int) -> History:
        earlier = History(self.evidence_store())
        earlier.read(self.source.lines(), self._was_read, until=size)
        return earlier

    def _compare_with_pin(self) -> None:
        broken = self.history.broken
        if broken is None:
            self.history.broken = self._pin_fault()
        elif broken.seq > self.chain.size and self.events_behind and not self.is_archive:
            written = f"This machine wrote {self.chain.size + self.events_behind} events."
            advice = f"{broken.reason}. {written} Put back a sound copy. {_WAY_ON}"
            self.history.broken = Fault("intact", broken.seq, advice)

    def _pin_fault(self) -> Fault | None:
        if self.pin is None:
            return None
        if seq := self.pin.fork(self.chain.tree):
            return Fault(
                "intact", seq, f"it forks from the history that this machine wrote. {_WAY_ON}"
            )
        if self.events_behind and self.pin.path == self.path:
            return Fault(
                "intact",
                self.chain.size + 1,
                f"the ledger was rolled back: this machine wrote {self.pin.size} events to it, and"
                f" it holds {self.chain.size}. Put back the newer file, with its .wal. {_WAY_ON}",
            )
        return None

    def _require_seq(self, seq: int) -> None:
        if not 1 <= seq <= self.state.size:
            raise BadInput(
                f"There is no event {seq}: the checked events are 1 to {self.state.size}."
            )


def open_source(path: Path) -> Storage:
    if not path.is_file():
        but = ", which is a folder" if path.is_dir() else ""
        raise BadInput(f"There is no ledger at {path}{but}.")
    try:
        with touching(path), path.open("rb") as file:
            start = file.read(16)
    except PermissionError:
        if os.name != "nt":
            raise
        return Database(path)  # Windows lets nobody read a file while DuckDB writes to it.
    if start[8:12] == b"DUCK":
        return Database(path)
    if start.startswith(GZIP_MAGIC):
        return Archive(path, packed=True)
    if start.removeprefix(codecs.BOM_UTF8).startswith(events.PREFIX) or path.suffix == ".jsonl":
        return Archive(path, packed=False)
    raise BadInput(f"{path} is neither a ledger nor an archive. It was left as it is.")
