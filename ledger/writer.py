"""A ledger, opened to write: each step is checked, signed and committed as one transaction."""

import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ledger.errors import BadInput, Fault, Refused
from ledger.format.bodies import Created, Gap
from ledger.format.checkpoint import sign_checkpoint
from ledger.format.events import FORMAT, Draft, Envelope, now, sign_event
from ledger.format.signing import Signer
from ledger.history import History, always_vouched
from ledger.record import Record
from ledger.rules.state import State
from ledger.store.database import Database
from ledger.store.home import Home
from ledger.store.locks import POLL_SECONDS, write_lock

_BURST_SECONDS = 0.8

Step = Sequence[Draft] | Callable[[State], Sequence[Draft]]
"""Drafts, or a quick function that works them out from the state that they will follow."""


class Writer(Record):
    def __init__(self, path: str | os.PathLike[str], home: Home | None = None) -> None:
        self._turn: ExitStack | None = None
        self._bursts = 0
        self._rested_at = 0.0
        self._signer: Signer | None = None
        super().__init__(path, home)
        if not isinstance(self.source, Database):
            raise BadInput(f"{self.path} is an archive, which takes no writes. Import it first.")
        self._database = self.source

    @classmethod
    def create_if_missing(cls, path: str | os.PathLike[str], home: Home | None = None) -> "Writer":
        path, home = Path(path).resolve(), home or Home()
        if not path.exists():
            if not path.parent.is_dir():
                raise BadInput(f"There is no folder {path.parent} to make the ledger in.")
            with write_lock(path):
                if not path.exists():
                    first = Draft(Created()).carrying(format=FORMAT, nonce=secrets.token_hex(32))
                    Database(path).create(_sign_into(History(), [first], home.author()))
        return cls(path, home)

    def append(self, step: Step) -> None:
        """Returns once the events are durable. If it raises, none or all of them are there."""
        with self.lock:
            try:
                if self._turn is None:
                    self._take_turn(self.require_writable)
                if drafts := step(self.state) if callable(step) else step:
                    self._commit(drafts)
            except BaseException:
                self._end_turn()
                raise
            if not self._bursts:
                self._end_turn()

    @contextmanager
    def burst(self) -> Iterator[None]:
        """Keeps the file attached between appends, letting go of it within every second.

        Do not open or copy the file by other means meanwhile.
        """
        with self.lock:
            self._bursts += 1
        try:
            yield
        finally:
            with self.lock:
                self._bursts -= 1
                self._end_turn()

    def refresh(self, progress: Callable[[int], None] | None = None) -> bool:
        with self.lock:
            return self._turn is None and super().refresh(progress)

    def admit_gap(self, why: str) -> None:
        """Goes on from a ledger that has lost events, and puts the loss on record for good."""

        def require_gap() -> None:
            if self.pin is None or not (self.events_behind or self.pin.fork(self.chain.tree)):
                self.require_sound()
                raise Refused("This ledger has lost nothing that this machine knows of.")
            # Only what the pin objects to is forgiven; the file must be sound in itself.
            self.history = History()
            self.history.read(self.source.lines())
            self.require_sound()

        with self.lock:
            try:
                self._take_turn(require_gap)
                assert self.pin is not None
                self._commit([Draft(Gap(why)).carrying(lost=self.pin.head)])
            finally:
                self._end_turn()
                self._current = False
                self.refresh()

    def require_writable(self) -> None:
        self.require_sound()
        if self.pin and self.events_behind:
            raise Refused(
                f"{self.path.name} is an older copy: this machine has written {self.events_behind}"
                f" more events to {self.pin.path}, and writing here would fork the ledger. Use that"
                " file or, if it is lost for good, `relic-ledger admit-gap`."
            )
        self.signer()

    def signer(self) -> Signer:
        """The newest of the ledger's keys that this machine holds."""
        if self._signer is None or self._signer.key != self.chain.keys[-1]:
            held = self.home.signers()
            self._signer = next((held[key] for key in self.chain.keys[::-1] if key in held), None)
        if self._signer is None:
            raise BadInput(
                f"The key that signs {self.path.name} is not in {self.home.folder}. To go on with"
                " its studies, copy that folder from the machine that wrote it. Without the key you"
                " can still read, verify, replay, export and report it."
            )
        return self._signer

    def _take_turn(self, require: Callable[[], None]) -> None:
        if self._bursts:
            # Waiting processes poll, so they need a moment to notice that the file is free.
            time.sleep(max(0.0, self._rested_at - time.monotonic()))
        with ExitStack() as turn:
            turn.enter_context(write_lock(self.path))
            # Read-only first: opening to write deletes a damaged log, and the evidence with it.
            if not self.refresh() and self.pin:
                self.pin.load()
                self.history.broken = self.history.broken or self._pin_fault()
            require()
            turn.enter_context(self._database.writing())
            self._turn = turn.pop_all()
        if self._bursts:
            timer = threading.Timer(_BURST_SECONDS, self._end_burst_turn, [self._turn])
            timer.daemon = True
            timer.start()

    def _end_burst_turn(self, turn: ExitStack) -> None:
        with self.lock:
            if self._turn is turn:
                self._end_turn()
                self._rested_at = time.monotonic() + 4 * POLL_SECONDS

    def _end_turn(self) -> None:
        turn, self._turn = self._turn, None
        if turn:
            turn.close()
        if not self._current:
            self.refresh()

    def _commit(self, drafts: Sequence[Draft]) -> None:
        events, batches = self.chain.size, self.chain.batches
        signer = self.signer()
        # From here on the history is ahead of the file, and is read anew if anything fails.
        self._current = False
        self._database.append(_sign_into(self.history, drafts, signer), events, batches)
        self._current = True
        assert self.pin is not None
        # The events are safe, and a ledger may be ahead of its pin.
        with suppress(OSError):
            self.pin.move(self.chain.tree, self.path)


def _sign_into(history: History, drafts: Sequence[Draft], signer: Signer) -> list[bytes]:
    """Signs the drafts and reads them back as an audit would, so that no audit refuses them."""
    chain, lines, signed_at = history.chain, [], now()
    chain.reopen()
    for draft in drafts:
        prev = chain.head.hash if chain.size else None
        envelope = Envelope(chain.size + 1, signed_at, signer.key, prev, **draft.envelope)
        for line in (sign_event(draft.body, envelope, signer), *draft.batches):
            lines.append(line)
            try:
                entry = chain.read(line, always_vouched)
            except Fault as fault:
                raise BadInput(f"This cannot be recorded: {fault.reason}.") from None
        assert entry is not None
        history.admit(entry)
    chain.checkpoint = sign_checkpoint(chain.ledger_id, chain.size, chain.tree.root(), signer)
    return [*lines, chain.checkpoint.line]
