"""What this machine has audited of a ledger, saved in the home so that commands need not redo it.

A snapshot is safe to lose or damage: a command audits the ledger again. `verify` never reads one.
"""

import mmap
import os
import pickle
import sys
import time
import weakref
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Any

from ledger.errors import Fault
from ledger.format.citations import EvidenceStore
from ledger.format.events import Head
from ledger.rules.deferred import Deferred
from ledger.rules.history import History, always_vouched
from ledger.rules.studies import Studies
from ledger.store.files import replacing
from ledger.store.home import Home

_COMPRESSED_BYTES = 512 << 10
"""A larger part is kept as it is, in a file of its own, which most commands never read."""
_UNUSED_SECONDS = 600
_PLAIN_DATA = {
    *("builtins.range", "builtins.bytearray", "collections.Counter", "fractions.Fraction"),
    *("array.array", "array._array_reconstructor", "decimal.Decimal", "msgspec._utils.rebuild"),
}


class Snapshots:
    """The snapshot of the ledger at one path, and the stamp of its file."""

    def __init__(self, home: Home, path: Path) -> None:
        self.folder = home.folder / "snapshots" / sha256(os.fsencode(path)).hexdigest()[:32]

    def stamped(self, fingerprint: object) -> bool:
        """Whether the file is as it was when this machine last checked or wrote all of it."""
        with suppress(OSError):
            return (self.folder / "stamp").read_bytes() == repr(fingerprint).encode()
        return False

    def stamp(self, fingerprint: object) -> None:
        with suppress(OSError):
            (self._made_folder() / "stamp").write_bytes(repr(fingerprint).encode())

    def load(self, store: EvidenceStore, lines: Callable[[], Iterable[bytes]]) -> History | None:
        """`lines` gives the ledger, from which a part that proves damaged is worked out again."""
        try:
            data = memoryview((self.folder / "state").read_bytes())
            if data[:36] != _header(data[36:]):
                return None
            shared: dict[str, Any] = {"store": store, "folder": self.folder}
            history = _Unpickler(data[36:], shared).load()
        except OSError, pickle.UnpicklingError:
            return None
        assert isinstance(history, History)
        shared["studies"] = history.state.studies
        shared["mended"] = cache(partial(self._mend, store, lines, history.chain.head))
        return history

    def save(self, history: History) -> None:
        with suppress(OSError):
            folder = self._made_folder()
            shared = {"store": history.chain.store, "studies": history.state.studies}
            pickler = _Pickler({**shared, "folder": folder}, whole=True)
            data = pickler.dumps(history)
            with replacing(folder / "state", durable=False) as made, made.open("wb") as file:
                file.writelines([_header(data), data])
            # Another process may be about to open a part of the snapshot that this one replaced.
            for part in folder.glob("*.part-*"):
                if part.name not in pickler.files and _age(part) > _UNUSED_SECONDS:
                    part.unlink()

    def _mend(
        self, store: EvidenceStore, lines: Callable[[], Iterable[bytes]], head: Head
    ) -> list[Deferred[Any]]:
        """Audits the ledger up to `head`, saves that, and returns its parts in saved order."""
        history = History(EvidenceStore(store.source))
        history.read(lines(), always_vouched, until=head.seq)
        if history.fault or not history.chain.extends(head):
            raise Fault("intact", head.seq, "the file changed while it was open")
        with suppress(OSError):
            for part in self.folder.glob("*.part-*"):
                part.unlink()
        self.save(history)
        (lister := _Lister()).dumps(history)
        return lister.parts

    def _made_folder(self) -> Path:
        """Raises where there is no home, since reading a ledger must not create one."""
        for folder in (self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, exist_ok=True)
        return self.folder


class _Part:
    """A deferred value as saved: compressed bytes, or the name of a file that holds it."""

    def __init__(self, saved: bytes | str, shared: dict[str, Any], place: int = -1) -> None:
        """`place` counts the parts before it, in a snapshot that was loaded."""
        self.saved, self._shared, self._place = saved, shared, place
        if isinstance(saved, str):
            # Opened now, so that it does no harm if the snapshot is deleted meanwhile.
            self._file = (shared["folder"] / saved).open("rb")
            weakref.finalize(self, self._file.close)

    def __call__(self) -> Any:
        data = zlib.decompress(self.saved) if isinstance(self.saved, bytes) else self._read()
        return _Unpickler(data, self._shared).load()

    def _read(self) -> bytes:
        # A mapping has no position, which forked processes would share.
        with suppress(ValueError), mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as m:
            if _file_name(data := m[:]) == self.saved:
                return data
        return _Pickler({}).dumps(self._shared["mended"]()[self._place].get())


class _Pickler(pickle.Pickler):
    def __init__(self, shared: dict[str, Any], *, whole: bool = False) -> None:
        self._out, self._shared, self._whole = BytesIO(), shared, whole
        self.files: set[str] = set()
        super().__init__(self._out, pickle.HIGHEST_PROTOCOL)

    def dumps(self, value: object) -> bytes:
        self.dump(value)
        return self._out.getvalue()

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is Deferred:
            return _deferred, (self._saved(value),)
        if kind is EvidenceStore:
            return _shared, ("store",)
        if kind is Studies and not self._whole:
            return _shared, ("studies",)
        return NotImplemented

    def _saved(self, value: Deferred[Any]) -> bytes | str:
        folder = self._shared["folder"]
        part = value.saved
        if not isinstance(part, _Part) or (
            isinstance(part.saved, str) and not (folder / part.saved).exists()
        ):
            data = _Pickler(self._shared).dumps(value.get())
            saved = zlib.compress(data, 1) if len(data) <= _COMPRESSED_BYTES else _put(folder, data)
            part = value.saved = _Part(saved, self._shared)
        if isinstance(part.saved, str):
            self.files.add(part.saved)
        return part.saved


class _Lister(_Pickler):
    """Finds the deferred values in the order in which a snapshot holds them."""

    def __init__(self) -> None:
        super().__init__({}, whole=True)
        self.parts: list[Deferred[Any]] = []

    def _saved(self, value: Deferred[Any]) -> bytes:
        self.parts.append(value)
        return b""


class _Unpickler(pickle.Unpickler):
    """Builds the state's own classes and plain data only, so that no file can run code."""

    def __init__(self, data: bytes | memoryview, shared: dict[str, Any]) -> None:
        super().__init__(BytesIO(data))
        self._shared, self._places = shared, count()

    def find_class(self, module: str, name: str) -> Any:
        shared = self._shared
        if (module, name) == (__name__, "_shared"):
            return shared.__getitem__
        if (module, name) == (__name__, "_deferred"):
            places = self._places
            return lambda saved: Deferred(saved=_Part(saved, shared, next(places)))
        if f"{module}.{name}" in _PLAIN_DATA:
            return super().find_class(module, name)
        if module.startswith(("ledger.format.", "ledger.rules.")):
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"a snapshot cannot hold {module}.{name}")


def _shared() -> None:
    """Marks, in a pickle, an object that all parts share. `_Unpickler` supplies it."""


def _deferred() -> None:
    """Marks, in a pickle, a part that is loaded on first use."""


def _put(folder: Path, data: bytes) -> str:
    with replacing(folder / (name := _file_name(data)), durable=False) as made:
        made.write_bytes(data)
    return name


def _file_name(data: bytes) -> str:
    return f"{len(data)}.part-{sha256(data).hexdigest()[:32]}"


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _header(data: bytes | memoryview) -> bytes:
    return _rules_digest() + zlib.crc32(data).to_bytes(4)


@cache
def _rules_digest() -> bytes:
    """Hashes the rules' source code, so that a snapshot made by other code is ignored."""
    digest, package = sha256(sys.version.encode()), Path(__file__).parent.parent
    sources = [*package.glob("format/**/*.py"), *package.glob("rules/**/*.py"), Path(__file__)]
    for path in sorted(sources):
        digest.update(path.read_bytes())
    return digest.digest()
