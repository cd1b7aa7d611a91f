"""Files and folders by digest. Their paths stay on this machine, and never reach a ledger."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.store.home import Home

MAX_FILES = 200_000
_LITTER = {".git", "__pycache__", ".ipynb_checkpoints", ".DS_Store", "Thumbs.db"}

Marks = dict[str, list[Any]]
"""By path: a file's digest, then what `stat` said, so that an untouched file is not read again."""


class Files:
    """Digests files, and keeps marks by which to tell later whether they have changed."""

    def __init__(self, ledger: Path, home: Home) -> None:
        ledger = ledger.resolve()
        self._own = {home.folder.resolve(), *(Path(f"{ledger}{e}") for e in ("", ".wal", ".lock"))}
        self.marks: Marks = {}
        self.folders: list[str] = []

    def bind(self, path: Path) -> dict[str, Any]:
        """What a freeze records of a file or folder. A file's digest is that of `sha256sum`."""
        if not path.is_dir():
            return {"kind": "file", "sha256": self.digest(path)}
        found = list(islice(self._walk(path, frozenset()), MAX_FILES + 1))
        if not 0 < len(found) <= MAX_FILES:
            raise BadInput(f"A folder must hold 1 to {MAX_FILES:,} files, and {path} does not.")
        self.folders.append(_text(str(path.absolute())))
        listing = sorted(
            (normalize("NFC", _text(file.relative_to(path).as_posix())), self.digest(file))
            for file in found
        )
        return {"kind": "folder", "files": len(found), "sha256": canonical.digest_of(listing)}

    def added(self, folders: list[str], marks: Marks) -> list[Path]:
        """The files that these folders hold now, and did not when they were marked."""
        walks = (self._walk(path, frozenset()) for path in map(Path, folders) if path.is_dir())
        found = islice(chain.from_iterable(walks), 2 * MAX_FILES)
        return sorted(file for file in found if _text(str(file)) not in marks)

    def digest(self, path: Path) -> str:
        if not path.is_file():
            raise BadInput(f"There is no file at {path}.")
        if path.resolve() in self._own:
            raise BadInput(f"{path} is the ledger itself, which changes with every step.")
        key = _text(str(path.absolute()))
        if key not in self.marks:
            if len(self.marks) > MAX_FILES:
                raise BadInput(f"There are more files than the limit of {MAX_FILES:,}.")
            stamp = _stamp(path)
            self.marks[key] = [_sha256(path), *stamp]
        return str(self.marks[key][0])

    def _walk(self, folder: Path, above: frozenset[Path]) -> Iterator[Path]:
        above |= {folder.resolve()}
        for path in folder.iterdir():
            if path.name in _LITTER or not path.exists() or path.resolve() in self._own | above:
                continue
            if path.is_file():
                yield path
            elif path.is_dir() and not (path / "pyvenv.cfg").exists():
                yield from self._walk(path, above)


def compare(marks: Mapping[str, list[Any]]) -> tuple[list[Path], list[Path]]:
    """The files that have other content now, and those that are gone."""
    changed, gone = [], []
    for name, (digest, *stamp) in marks.items():
        path = Path(name)
        if not path.is_file():
            gone.append(path)
        elif _stamp(path) != stamp and _sha256(path) != digest:
            changed.append(path)
    return changed, gone


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stamp(path: Path) -> list[int]:
    found = path.stat()
    return [found.st_size, found.st_mtime_ns, found.st_ctime_ns]


def _text(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
