"""Where an event was made: the commit and the package versions, and nothing private."""

import platform
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Any

from ledger.format import canonical

_PACKAGES = ("relic-ledger", "duckdb")


def provenance() -> dict[str, Any]:
    found: dict[str, Any] = {"python": platform.python_version(), "packages": _versions()}
    if commit := _git("rev-parse", "HEAD"):
        found["commit"] = commit.decode().strip()
        # Only a digest, since a diff could hold anything.
        if changes := _git("diff", "--no-ext-diff", "--no-textconv", "HEAD"):
            found["uncommitted"] = canonical.digest(changes)
    return found


@cache
def _versions() -> dict[str, str]:
    versions = {}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _git(*arguments: str) -> bytes:
    try:
        command = ["git", "-c", "core.fsmonitor=false", *arguments]
        return subprocess.run(command, capture_output=True, check=True, timeout=20).stdout
    except (OSError, subprocess.SubprocessError):
        return b""
