"""The game files under a folder or in a zip, listed without reading them."""

import lzma
import os
import zipfile
import zlib
from collections import deque
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from ledger.errors import BadInput
from relic_engine.games.gamefile import GAME_SUFFIX, GameFile, check_size, read_game, read_game_at

MAX_ENTRIES = 200_000
MAX_UNPACKED_BYTES = 4_000_000_000

# zipfile reports an unknown compression method as a kind of RuntimeError.
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


class StoredGame(NamedTuple):
    names: tuple[str, ...]
    """Its folders and file name, those above the path that the user named included."""
    read: Callable[[], GameFile]


def list_games(path: Path) -> list[StoredGame]:
    """The games under a folder or in a zip, in no particular order."""
    try:
        if path.is_dir():
            return _list_folder(path)
        if not path.is_file():
            raise BadInput(f"There is no folder or file of games at {path}.")
        if path.suffix == GAME_SUFFIX:
            return [StoredGame(path.parts, partial(read_game_at, path))]
        return _Zip(path).games()
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _is_hidden(name: str) -> bool:
    return name == "__MACOSX" or (name.startswith(".") and name != ".")


def _check_count(entries: int, path: Path) -> None:
    if entries > MAX_ENTRIES:
        raise BadInput(
            f"{path} holds more than the limit of {MAX_ENTRIES:,} files and folders. "
            "Name the ALFWorld data itself."
        )


def _list_folder(root: Path) -> list[StoredGame]:
    games: list[StoredGame] = []
    entries = 0
    # Links are followed, since people link splits in from other disks, but never back upwards.
    pending: deque[tuple[str, tuple[str, ...], tuple[str, ...]]] = deque()
    pending.append((str(root), root.parts, (os.path.realpath(root),)))
    while pending:
        folder, names, real_folders = pending.popleft()
        with os.scandir(folder) as listing:
            found = [entry for entry in listing if not _is_hidden(entry.name)]
        entries += len(found)
        _check_count(entries, root)
        for entry in found:
            if entry.is_dir():
                real = f"{real_folders[-1]}{os.sep}{entry.name}"
                real = os.path.realpath(real) if entry.is_symlink() else real
                # A full ALFRED download keeps hundreds of images below each trial.
                if real not in real_folders and entry.name != "raw_images":
                    pending.append((entry.path, (*names, entry.name), (*real_folders, real)))
            elif entry.name.endswith(GAME_SUFFIX):
                if not entry.is_file():
                    raise BadInput(f"{entry.path} is a broken link or not a regular file.")
                read = partial(read_game_at, Path(entry.path))
                games.append(StoredGame((*names, entry.name), read))
    return games


class _Zip:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._opened: dict[int, zipfile.ZipFile] = {}
        # A study comes back to a game in several steps, and unpacking costs as much as playing.
        self._unpacked = lru_cache(128)(self._unpack)

    def games(self) -> list[StoredGame]:
        members = self._archive().infolist()
        _check_count(len(members), self._path)
        games, unpacked = [], 0
        for member in members:
            # Windows PowerShell writes backslashes.
            names = member.filename.replace("\\", "/").split("/")
            if names[-1].endswith(GAME_SUFFIX) and not any(map(_is_hidden, names)):
                label = f"{member.filename} in {self._path}"
                check_size(member.file_size, label)
                unpacked += member.file_size
                # A zip of one folder's contents is named after that folder.
                place = (*self._path.parent.parts, self._path.stem, *names)
                games.append(StoredGame(place, partial(self._read, member, label)))
        if unpacked > MAX_UNPACKED_BYTES:
            raise BadInput(
                f"The games in {self._path} unpack to {unpacked:,} bytes, "
                f"over the limit of {MAX_UNPACKED_BYTES:,}."
            )
        return games

    def _archive(self) -> zipfile.ZipFile:
        # A forked worker would share the parent's file offset, so each process opens its own.
        process = os.getpid()
        if process not in self._opened:
            try:
                self._opened[process] = zipfile.ZipFile(self._path)
            except zipfile.BadZipFile, ValueError, NotImplementedError:
                raise BadInput(
                    f"{self._path} is not a zip file, or is cut short. "
                    "Name the release zip or a folder of games."
                ) from None
        return self._opened[process]

    def _read(self, member: zipfile.ZipInfo, label: str) -> GameFile:
        """Unpacks the game again if the zip has been written to since."""
        found = os.fstat(self._archive().fp.fileno())  # type: ignore[union-attr]
        return self._unpacked(member, label, (found.st_size, found.st_mtime_ns, found.st_ctime_ns))

    def _unpack(self, member: zipfile.ZipInfo, label: str, stamp: object) -> GameFile:
        if member.flag_bits & 1:
            raise BadInput(f"{label} is protected by a password. Unpack it and name the folder.")
        try:
            with self._archive().open(member) as file:
                data = file.read(member.file_size)
        except _ZIP_ERRORS as error:
            raise BadInput(f"Cannot unpack {label}: {error}.") from None
        return read_game(data, label)
