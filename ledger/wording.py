"""What many messages share: counts, and commands that work as printed."""

import os
import shlex
from pathlib import Path

DEFAULT_LEDGER = Path("relic.duckdb")


def counted(count: int, noun: str, plural: str = "") -> str:
    plural = plural or noun + ("es" if noun.endswith(("s", "ch")) else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def command_line(path: Path, *words: object) -> str:
    """A command on this ledger, for the current folder and environment."""
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    implied = path == DEFAULT_LEDGER and not os.environ.get("RELIC_LEDGER")
    return shlex.join(map(str, ("relic-ledger", *words, *(() if implied else ("--ledger", path)))))
