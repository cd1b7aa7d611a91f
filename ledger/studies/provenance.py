"""Where an event was made: the commit and the package versions, and nothing private."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ledger.format import canonical

_INSTALLED = re.compile(r"([\w.]+)-(\d[\w.!+]*?)(?:-py[\d.]+)?\.(?:dist|egg)-info", re.ASCII)
_READ_BYTES = 32 << 20
# The fields before the path, in a changed, an unmerged and an untracked entry of `git status`.
_FIELDS = {b"1": 8, b"u": 10, b"?": 1}


def provenance(ledger: Path | None = None) -> dict[str, Any]:
    """Returns the git state and package versions. The ledger's own files are not changes."""
    found: dict[str, Any] = {"python": sys.version.split()[0], "packages": _versions()}
    if not (root := _git("rev-parse", "--show-toplevel").removesuffix(b"\n")):
        return found
    status = ["status", "--porcelain=v2", "-z", "--branch", "--untracked-files=all", "--no-renames"]
    own = [Path(f"{ledger}{ending}") for ending in ("", ".wal", ".lock")]
    changes = {}
    for entry in _git(*status).split(b"\0"):
        if commit := re.fullmatch(rb"# branch\.oid ([0-9a-f]+)", entry):
            found["commit"] = commit[1].decode()
        elif fields := _FIELDS.get(entry[:1]):
            name = entry.split(b" ", fields)[-1]
            if (path := Path(os.fsdecode(root), os.fsdecode(name))) not in own:
                changes[name] = path
    if changes:
        # Only a digest and a count, since a file's name or text could hold anything.
        found |= {"uncommitted": _digest(changes), "uncommitted_files": len(changes)}
    return found


def _digest(changes: dict[bytes, Path]) -> str:
    """Hashes names and contents. Beyond 32 MiB in all, a file counts by its size alone."""
    parts, allowance = [], _READ_BYTES
    for name, path in sorted(changes.items()):
        content = "absent"
        with suppress(OSError):
            content = str(size := path.stat().st_size)
            # Closing a database file would drop this process's lock on it.
            if path.is_file() and size <= allowance and path.suffix != ".duckdb":
                allowance -= max(size, 4096)
                content = canonical.digest(path.read_bytes())
        parts.append([name.hex(), content])
    return canonical.digest_of(parts)


def _versions() -> dict[str, str]:
    """All that is installed, since the command line cannot know what an experiment imports.

    The names of the metadata folders say it, a hundred times faster than their contents.
    """
    versions = {}
    for folder in reversed(sys.path):
        with suppress(OSError):
            for entry in os.listdir(folder or "."):  # noqa: PTH208
                if entry.endswith("-info") and (found := _INSTALLED.fullmatch(entry)):
                    versions[re.sub(r"[_.]+", "-", found[1]).lower()] = found[2]
    return versions


def _git(*arguments: str) -> bytes:
    import subprocess

    try:
        command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
        return subprocess.run(command, capture_output=True, check=True, timeout=20).stdout
    except OSError, subprocess.SubprocessError:
        return b""
