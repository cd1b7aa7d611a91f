"""`Record`: a ledger or an archive that has passed its checks, for `ledger.sql.query`."""

import os

from ledger.store.home import Home
from ledger.store.reader import Reader


class Record(Reader):
    """A `Reader` that raises `CheckFailed` on opening, instead of showing the valid events."""

    def __init__(self, path: str | os.PathLike[str], home: Home | None = None) -> None:
        super().__init__(path, home)
        self.require_sound()
