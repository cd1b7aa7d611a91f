"""Checks a ledger's lines and applies them to the state. Every reader of a ledger uses it."""

from collections.abc import Callable, Iterable

from ledger.errors import BadInput, Fault, LedgerError, Violation
from ledger.format.bodies import Body, study_of
from ledger.format.chain import Chain
from ledger.format.citations import EvidenceStore
from ledger.format.events import Entry
from ledger.rules.check import check
from ledger.rules.evolve import evolve
from ledger.rules.state import State

Vouched = Callable[[int, bytes], bool]
Progress = Callable[[int], None]


def never_vouched(seq: int, leaf: bytes) -> bool:
    return False


def always_vouched(seq: int, leaf: bytes) -> bool:
    return True


class History:
    def __init__(self, store: EvidenceStore | None = None) -> None:
        self.chain = Chain(store)
        self.state = State()
        self.broken: Fault | None = None
        self.unlawful: Fault | None = None
        self.topics: list[tuple[str, str | None]] = []
        """The kind and study of each event in the state, to find events without reading them."""
        self._topics: dict[tuple[str, str | None], tuple[str, str | None]] = {}

    @property
    def fault(self) -> Fault | None:
        if self.broken and self.unlawful and self.unlawful.seq < self.broken.seq:
            return self.unlawful
        return self.broken or self.unlawful

    def admit(self, entry: Entry[Body]) -> None:
        check(self.state, entry, self.chain)
        evolve(self.state, entry)
        topic = entry.body.kind, study_of(entry.body)
        self.topics.append(self._topics.setdefault(topic, topic))

    def read(
        self,
        lines: Iterable[bytes],
        vouched: Vouched = never_vouched,
        *,
        until: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Reads on to the checkpoint, or the event `until`, noting the first fault of each kind.

        After an unlawful event the state stays as it was, and only the chain is read further.
        """
        self.chain.reopen()
        try:
            self._read(lines, vouched, until, progress)
        except Fault as fault:
            self.broken = fault
        except MemoryError:
            raise BadInput(f"Memory ran out while reading event {self.state.size + 1}.") from None
        if self.broken and self.unlawful and self.unlawful.seq >= self.broken.seq:
            self.unlawful = None

    def _read(
        self, lines: Iterable[bytes], vouched: Vouched, until: int | None, progress: Progress | None
    ) -> None:
        if until == 0:
            return
        for line in lines:
            entry = self.chain.read(line, vouched)
            if entry is None:
                continue
            if self.unlawful is None:
                try:
                    self.admit(entry)
                except Fault:
                    raise
                except LedgerError as error:
                    reason = error.finding if isinstance(error, Violation) else str(error)
                    self.unlawful = Fault("lawful", entry.seq, reason)
            if entry.seq == until:
                return
            if progress and entry.seq % 1024 == 0:
                progress(entry.seq)
        self.chain.check_end()
