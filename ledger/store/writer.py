"""A ledger, opened to write: each step is checked, signed and committed as one transaction."""

import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ledger.errors import BadInput, Fault, LedgerError, Refused
from ledger.format.bodies import Created, Gap, Upgraded
from ledger.format.checkpoint import sign_checkpoint
from ledger.format.events import FORMAT, Draft, Envelope, now, sign_event
from ledger.format.signing import Signer
from ledger.rules.history import History, Progress, always_vouched
from ledger.rules.state import State
from ledger.rules.steps import judgements
from ledger.store.database import Database
from ledger.store.home import Home
from ledger.store.locks import POLL_SECONDS, write_lock
from ledger.store.reader import Reader
from ledger.store.seen import remember_exposed
from ledger.store.snapshots import Snapshots
from ledger.wording import counted

_BUSY_SECONDS = 0.8
_REST_SECONDS = 4 * POLL_SECONDS
# These are cheap to judge again, or are followed at once by another step.
_UNSAVED_KINDS = ("note", "attempt", "results", "registered", "requested", "gate")
_UNSAVED_BYTES = 256 << 10

Step = Sequence[Draft] | Callable[[State], Sequence[Draft]]
"""Drafts, or a quick function that works them out from the state that they will follow."""


class Writer(Reader):
    def __init__(
        self,
        path: str | os.PathLike[str],
        home: Home | None = None,
        *,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        self._turn: ExitStack | None = None
        self._turn_pid = 0
        self._appending = False
        self._bursts = 0
        self._busy_since = self._free_since = 0.0
        self._signer: Signer | None = None
        self._signer_chosen_among = 0
        super().__init__(path, home, progress=progress)
        if not isinstance(self.source, Database):
            raise BadInput(f"{self.path} is an archive, which is read-only. Import it first.")
        self._database = self.source

    @classmethod
    def create_if_missing(cls, path: str | os.PathLike[str], home: Home | None = None) -> Writer:
        path, home = Path(path).resolve(), home or Home()
        if not path.exists():
            Database(path).require_folder()
            home.require_writable()
            with write_lock(path):
                if not path.exists():
                    first = Draft(Created()).carrying(format=FORMAT, nonce=secrets.token_hex(32))
                    database, history, snapshots = Database(path), History(), Snapshots(home, path)
                    database.create(sign_into(history, [first], home.author()))
                    # Or opening it would search it for foreign macros, which is slow.
                    snapshots.save(history)
                    snapshots.stamp(database.fingerprint())
        return cls(path, home)

    def append(self, step: Step) -> None:
        """Returns once the events are durable. If it raises, none or all of them are there."""
        with self.lock:
            if self._turn and self._turn_pid != os.getpid():
                raise Refused("This process was forked during a write. Open the ledger anew in it.")
            try:
                if self._turn is None:
                    self._take_turn(self.require_writable)
                self._appending = True
                if drafts := step(self.state.upgraded()) if callable(step) else step:
                    self._commit(drafts)
            except BaseException:
                self._end_turn()
                raise
            finally:
                self._appending = False
            if not self._bursts:
                self._end_turn()

    @contextmanager
    def burst(self) -> Iterator[None]:
        """Keeps the file attached between appends, releasing it at least once a second.

        Do not open or copy the file by other means meanwhile.
        """
        with self.lock:
            self._bursts += 1
        try:
            yield
        finally:
            with self.lock:
                self._bursts = max(0, self._bursts - 1)
                self._end_turn()

    def refresh(self, progress: Progress | None = None) -> bool:
        with self.lock:
            return self._turn is None and super().refresh(progress)

    def before_fork(self) -> None:
        if not self._appending:
            with suppress(LedgerError):
                self._end_turn()

    def in_child(self) -> None:
        self._bursts = 0

    def admit_gap(self, why: str) -> None:
        """Goes on from a ledger that has lost events, and puts the loss on record for good."""
        if not why.strip():
            raise BadInput("Say how the events were lost.")
        with self.lock:
            self._end_turn()
            try:
                self._take_turn(self._require_gap)
                assert self.pin is not None
                batches, size = self.chain.batches, self.chain.size
                gap = Draft(Gap(why)).carrying(lost=self.pin.head)
                lines = []
                # Giving up never replaces a decision that the remaining results already make.
                for study in self.state.studies.unfinished():
                    while due := judgements(study):
                        lines += sign_into(self.history, due, self.signer())[:-1]
                lines += sign_into(self.history, [gap], self.signer())
                with self.pin.moving(self.chain.tree, self.path):
                    self._database.clear_after(batches)
                    self._database.append(lines, size, batches)
            finally:
                self._current = False
                self._end_turn()

    def require_writable(self) -> None:
        with self.lock:
            self.require_sound()
            if self.pin and self.pin.unreadable:
                raise self.home.unusable(self.pin.unreadable)
            if self.pin and self.events_behind:
                more = counted(self.events_behind, "more event")
                raise Refused(
                    f"{self.path.name} is an older copy: this machine has written {more}"
                    f" to {self.pin.path}, and writing here would fork the ledger. Use that"
                    " file or, if it is lost for good, `relic-ledger admit-gap`."
                )
            self.signer()

    def signer(self) -> Signer:
        """The newest of the ledger's keys that this machine holds."""
        keys = self.chain.keys
        if self._signer is None or self._signer_chosen_among != len(keys):
            held = self.home.signers()
            newest = next((key for key in keys[::-1] if key in held), None)
            if newest is None:
                raise BadInput(
                    f"The key that signs {self.path.name} is not in {self.home.folder}. To go on"
                    " with its studies, copy that folder from the machine that wrote it. Without"
                    " the key you can still read, verify, replay, export and report it."
                )
            if self._signer is None or self._signer.key != newest:
                self._signer = held[newest]()
            self._signer_chosen_among = len(keys)
        return self._signer

    def _require_gap(self) -> None:
        """Only the last events may be missing: every event still in the file must be valid."""
        self._current, self.history = False, History(self.evidence_store())
        self.history.read(self.source.lines())
        fault = self.fault
        cut = fault and fault.seq > self.state.size == self._database.count_events()
        if self.pin is None or not (self.events_behind or self.pin.fork(self.chain.tree)):
            self.require_sound()
            raise Refused("This ledger has lost nothing that this machine knows of.")
        if fault and not cut:
            advice = "A gap covers lost events, not altered ones: start from a backup."
            raise Fault(fault.question, fault.seq, f"{fault.reason}. {advice}")
        if self.pin.path and self.pin.path != self.path and self._is_whole(self.pin.path):
            raise Refused(f"Nothing is lost: {self.pin.path} holds every event. Use that file.")
        self.signer()
        self._database.keep_log()
        self.history.broken = None

    def _is_whole(self, path: Path) -> bool:
        with suppress(BadInput):
            other = Reader(path, self.home)
            return not other.fault and other.chain.ledger_id == self.chain.ledger_id
        return False

    def _take_turn(self, require: Callable[[], None]) -> None:
        self._give_way()
        # Catch up, and ask for any passphrase, before others have to wait for it.
        if self.refresh() or self._signer is None:
            with suppress(Fault, Refused):
                self.require_writable()
        while self._turn is None:
            with ExitStack() as turn:
                turn.enter_context(write_lock(self.path))
                self._has_write_lock = True
                turn.callback(setattr, self, "_has_write_lock", False)
                # Read-only first: opening to write deletes a damaged log, and the evidence with it.
                if not self.refresh() and self.pin:
                    self.pin.load()
                    self._compare_with_pin()
                require()
                self.home.require_writable()
                turn.push(self._stamp)
                stored = turn.enter_context(self._database.writing())
                if self._current and self.chain.checkpoint and stored != self.chain.checkpoint.line:
                    # The file's times hid a commit, as they can on a coarse or remote file system.
                    self._current = False
                else:
                    self._turn, self._turn_pid = turn.pop_all(), os.getpid()
        if self._bursts:
            timer = threading.Timer(_BUSY_SECONDS, self._end_burst_turn, [self._turn])
            timer.daemon = True
            timer.start()

    def _stamp(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._snapshots and self._current and not failure:
            self._snapshots.stamp(self._database.fingerprint())

    def _give_way(self) -> None:
        """Waiting processes poll, so a busy writer must leave the file free for long enough."""
        moment = time.monotonic()
        rest = _REST_SECONDS - (moment - self._free_since)
        if rest <= 0 or moment - self._busy_since >= _BUSY_SECONDS:
            time.sleep(max(0.0, rest))
            self._busy_since = time.monotonic()

    def _end_burst_turn(self, turn: ExitStack) -> None:
        # A failure here loses nothing, and the next append meets it again.
        with self.lock, suppress(LedgerError):
            if self._turn is turn:
                self._end_turn()

    def _end_turn(self) -> None:
        if self._turn and self._turn_pid != os.getpid():
            return
        turn, self._turn = self._turn, None
        if turn:
            turn.close()
            self._free_since = time.monotonic()
        if not self._current:
            self.refresh()
        elif not self._bursts and not self.fault and self._snapshot_due():
            self._save_snapshot()

    def _snapshot_due(self) -> bool:
        events, evidence = self._saved
        return (
            self.chain.size - events > 32 + events // 32
            or self.chain.evidence_total - evidence > _UNSAVED_BYTES
            or (self.chain.size > events and self.history.topics[-1][0] not in _UNSAVED_KINDS)
        )

    def _commit(self, drafts: Sequence[Draft]) -> None:
        events, batches = self.chain.size, self.chain.batches
        if self.state.format < FORMAT:
            drafts = [Draft(Upgraded()).carrying(format=FORMAT), *drafts]
        signer, undo = self.signer(), self.chain.undo_point()
        # From here on the history is ahead of the file, and is read anew if anything fails.
        self._current = False
        try:
            with self._database.signing():
                lines = sign_into(self.history, drafts, signer)
        except LedgerError:
            if self.state.size == events:
                undo()
                self._current = True
            raise
        # First, so that no item is shown which this machine has failed to remember.
        remember_exposed(self.home, self.chain.ledger_id, self.state, drafts)
        self.chain.store.trim()  # Committing a large table takes the most memory.
        assert self.pin is not None
        with self.pin.moving(self.chain.tree, self.path):
            self._database.append(lines, events, batches)
        self._current = True


def sign_into(history: History, drafts: Sequence[Draft], signer: Signer) -> list[bytes]:
    """Signs the drafts and reads them back as an audit would, so that no audit refuses them."""
    chain, lines, signed_at = history.chain, [], now()
    chain.reopen()
    for draft in drafts:
        prev = chain.head.hash if chain.size else None
        envelope = Envelope(chain.size + 1, signed_at, signer.key, prev, **draft.envelope)
        for line in (
            sign_event(draft.body, envelope, signer),
            *chain.follows(draft.body, draft.batches),
        ):
            lines.append(line)
            try:
                entry = chain.read(line, always_vouched)
            except Fault as fault:
                raise BadInput(f"This cannot be recorded: {fault.reason}.") from None
        assert entry is not None
        history.admit(entry)
    chain.checkpoint = sign_checkpoint(chain.ledger_id, chain.size, chain.tree.root(), signer)
    return [*lines, chain.checkpoint.line]
