"""Commands for messages to quote."""

import os
import shlex

from ledger.record import Record


def command_on(record: Record, *words: str) -> str:
    """It works as printed, in the current folder."""
    return shlex.join(["relic-ledger", *words, "--ledger", os.path.relpath(record.path)])
