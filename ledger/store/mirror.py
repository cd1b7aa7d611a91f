"""A copy of someone else's ledger, which grows by the lines that its author sends."""

from collections.abc import Iterable

from ledger.rules.history import History
from ledger.store.database import Database
from ledger.store.reader import Reader


class Mirror(Reader):
    """Only one process may use it at a time."""

    def audit(self, lines: Iterable[bytes]) -> History:
        """The history with these lines after it. The file is unchanged until `commit`."""
        assert isinstance(self.source, Database)
        self._before, self._lines = (self.chain.size, self.chain.batches), list(lines)
        with self.source.signing():
            self.history.read(self._lines)
        return self.history

    def commit(self) -> None:
        assert isinstance(self.source, Database) and self._snapshots and not self.fault
        with self.source.writing():
            self.source.append(self._lines, *self._before)
        self._snapshots.stamp(self.source.fingerprint())
        self._save_snapshot()
