"""Digests of files and folders. Their paths stay on this machine, and never reach a ledger."""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.store.home import Home

MAX_FILES = 200_000
_ALWAYS_LEFT_OUT = {".git", "__pycache__", ".ipynb_checkpoints", ".DS_Store", "Thumbs.db"}

Marks = dict[str, list[Any]]
"""By path: a file's digest, then what `stat` said, so that an untouched file is not read again."""


class Files:
    """Hashes files. A file listed in `known` is read again only if `stat` shows a change."""

    def __init__(self, ledger: Path, home: Home, known: Marks | None = None) -> None:
        file = os.path.realpath(ledger)
        self._own = {os.path.realpath(home.folder), file, f"{file}.wal", f"{file}.lock"}
        self._known = known or {}
        self.marks: Marks = {}

    def bind(self, path: Path, leave_out: Sequence[str] = ()) -> dict[str, Any]:
        """What a freeze records of a file or folder. A file's digest is that of `sha256sum`."""
        if not path.is_dir():
            return {"kind": "file", "sha256": self.digest(path)}
        listing = self.listing(path, leave_out)
        bound = folder_binding({name: self._digest(file) for name, file in listing.items()})
        return {**bound, "without": list(leave_out)} if leave_out else bound

    def listing(self, folder: Path, leave_out: Sequence[str] = ()) -> dict[str, str]:
        """The path of each file that a folder's digest covers, by its relative name."""
        top = str(folder.absolute())
        walk = self._walk(top, "", (os.path.realpath(top),), leave_out)
        found = dict(islice(walk, MAX_FILES + 1))
        if not 0 < len(found) <= MAX_FILES:
            raise BadInput(f"A folder must hold 1 to {MAX_FILES:,} files, and {folder} does not.")
        return found

    def digest(self, path: Path) -> str:
        if not path.is_file():
            raise BadInput(f"There is no file at {path}.")
        if os.path.realpath(path) in self._own:
            raise BadInput(f"{path} is the ledger itself, which changes with every step.")
        return self._digest(str(path.absolute()))

    def _digest(self, path: str) -> str:
        key = _text(path)
        if key not in self.marks:
            if len(self.marks) > MAX_FILES:
                raise BadInput(f"There are more files than the limit of {MAX_FILES:,}.")
            self.marks[key] = mark(path, self._known.get(key))
        return str(self.marks[key][0])

    def _walk(
        self, folder: str, prefix: str, above: tuple[str, ...], leave_out: Sequence[str]
    ) -> Iterator[tuple[str, str]]:
        """`above` holds the real paths of this folder and those that lead to it, against loops."""
        for entry in list(os.scandir(folder)):
            name = prefix + normalize("NFC", _text(entry.name))
            if entry.name in _ALWAYS_LEFT_OUT or (leave_out and _matches(name, leave_out)):
                continue
            linked = entry.is_symlink()
            real = os.path.realpath(entry) if linked else above[-1] + os.sep + entry.name
            if real in self._own or real in above or (linked and not Path(real).exists()):
                continue
            if entry.is_file():
                yield name, entry.path
            elif entry.is_dir() and not Path(entry, "pyvenv.cfg").exists():
                yield from self._walk(entry.path, f"{name}/", (*above, real), leave_out)


def folder_binding(digests: dict[str, str]) -> dict[str, Any]:
    listed = canonical.digest_of(sorted(digests.items()))
    return {"kind": "folder", "files": len(digests), "sha256": listed}


def mark(path: str, known: list[Any] | None = None) -> list[Any]:
    """A file's digest and stamp. `known` is returned if its stamp still fits."""
    # This follows links. Size and mtime can be set at will, but the inode and ctime cannot.
    found = os.stat(path)  # noqa: PTH116
    stamp = f"{found.st_dev} {found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
    if known and known[1:] == [stamp]:
        return known
    # A write within the same tick of the file system's clock would leave the stamp as it is.
    tick_ns = 20_000_000 if found.st_ctime_ns % 1_000_000_000 else 2_000_000_000
    settled = abs(time.time_ns() - found.st_ctime_ns) > tick_ns
    with Path(path).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return [digest, stamp] if settled else [digest]


def patterns_for(folder: Path, leave_out: Sequence[str]) -> list[str]:
    """The patterns as they go on record: one that is a path into the folder is made relative."""
    patterns = set()
    for given in map(Path, leave_out):
        if len(given.parts) > 1 and given.absolute().is_relative_to(folder.absolute()):
            patterns.add(given.absolute().relative_to(folder.absolute()).as_posix())
        elif not given.is_absolute():
            patterns.add(given.as_posix())
    return sorted(patterns)


def _matches(name: str, patterns: Sequence[str]) -> bool:
    last = name.rpartition("/")[2]
    return any(fnmatchcase(name, pattern) or fnmatchcase(last, pattern) for pattern in patterns)


def _text(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")
