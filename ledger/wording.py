"""What many messages share: counts, and commands that work as printed."""

import json
import os
import re
import shlex
from pathlib import Path

DEFAULT_LEDGER = Path("relic.duckdb")


def counted(count: int, noun: str, plural: str = "") -> str:
    plural = plural or noun + ("es" if noun.endswith(("s", "ch")) else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def sentence(words: str) -> str:
    """Returns the words with a capital first letter, and the others as they are."""
    return words[:1].upper() + words[1:]


def quoted(name: str) -> str:
    """Returns a user's name for something, in quotes if it could be read as our own words."""
    bare = re.fullmatch(r"(?![A-Z][a-z])\w[\w.+@/-]*", name, re.ASCII)
    return name if bare else json.dumps(name, ensure_ascii=False)


def command_line(path: Path, *words: object) -> str:
    """A command on this ledger, for the current folder and environment."""
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    implied = path == DEFAULT_LEDGER and not os.environ.get("RELIC_LEDGER")
    return shlex.join(map(str, ("relic-ledger", *words, *(() if implied else ("--ledger", path)))))
