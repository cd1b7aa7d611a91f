"""Signed events, the rules of a study, and the audit. Knows nothing of ALFWorld.

`Ledger` is the way in for a study of your own.
"""

from typing import TYPE_CHECKING

from ledger.errors import BadInput, CheckFailed, LedgerError, Refused, Waiting

if TYPE_CHECKING:
    from ledger.api import Ledger

__all__ = ["BadInput", "CheckFailed", "Ledger", "LedgerError", "Refused", "Waiting"]


def __getattr__(name: str) -> type[Ledger]:
    # Every command imports this package, and most never need DuckDB's readers.
    if name != "Ledger":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ledger.api import Ledger

    return Ledger
