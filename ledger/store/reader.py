"""A ledger or an archive, opened to read. It shows only what has passed the check."""

import codecs
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from ledger.errors import BadInput, Fault
from ledger.format import checkpoint, events
from ledger.format.chain import Chain
from ledger.format.events import Event
from ledger.format.tree import leaf_hash
from ledger.rules.history import History, Progress, never_vouched
from ledger.rules.state import State
from ledger.store.archive import GZIP_MAGIC, Archive
from ledger.store.home import Home
from ledger.store.locks import touching
from ledger.store.pins import Pin
from ledger.wording import counted

_WAY_ON = "If the last events are really lost, `relic-ledger admit-gap` puts that on record."


class Storage(Protocol):
    def changed(self) -> bool: ...

    def mark_read(self) -> None: ...

    def lines(self, events: int = 0, batches: int = 0) -> Iterator[bytes]: ...

    def event_lines(self, first: int, last: int) -> list[bytes]: ...


class Reader:
    """Safe to share between threads; hold `lock` while reading `state`, which changes in place.

    Signatures are checked beyond this machine's pin, or all of them if `thorough`. A fault is
    raised by `require_sound`, not by opening; until then `state` is what came before it.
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
        self.lock = threading.RLock()
        self.source = open_source(self.path)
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
            if self.fault or not self._current:
                self._start_over()
            self._current = False
            pin_came_late, went_on = self.pin is None, self.chain.size > 0
            self._read_on(progress)
            if pin_came_late and self.events_behind and not self.fault and not self.is_archive:
                # The pin must be read before the file, or a commit in between looks like a loss.
                self._read_on(progress)
            self._compare_with_pin()
            if self.fault and self.state.size >= self.fault.seq:
                sound = self._prefix(self.fault.seq - 1)
                self.history.state, self.history.topics = sound.state, sound.topics
            # A fault met on the way from an earlier reading may not be the first, or may be a
            # gap that has been admitted since, so the next refresh reads from the start.
            self._current = not (self.fault and went_on)
            return True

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
        final, again = self.chain.checkpoint, Chain()
        assert final is not None
        for line in self.source.lines():
            if line.startswith(checkpoint.PREFIX):
                break
            entry = again.read(line, self._was_read)
            yield line
            if entry and entry.seq == final.size:
                break
        again.read(final.line, never_vouched)
        yield final.line

    def _start_over(self) -> None:
        self.history = History()
        self.pin: Pin | None = None
        self._current = False

    def _read_on(self, progress: Progress | None) -> None:
        if self.pin:
            self.pin.load()
        self.source.mark_read()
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
        earlier = History()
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
        raise BadInput(f"There is no ledger at {path}.")
    with touching(path), path.open("rb") as file:
        start = file.read(16)
    if start[8:12] == b"DUCK":
        from ledger.store.database import Database

        return Database(path)
    if start.startswith(GZIP_MAGIC):
        return Archive(path, packed=True)
    if start.removeprefix(codecs.BOM_UTF8).startswith(events.PREFIX) or path.suffix == ".jsonl":
        return Archive(path, packed=False)
    raise BadInput(f"{path} is neither a ledger nor an archive. It was left as it is.")
