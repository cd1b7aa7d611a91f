"""An archive: a ledger's lines, each event followed by its evidence, and last the checkpoint."""

import codecs
import gzip
import tempfile
import threading
import weakref
import zlib
from array import array
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from io import FileIO, IOBase
from itertools import takewhile
from pathlib import Path

from ledger.errors import BadInput, Fault
from ledger.format import events
from ledger.format.canonical import MAX_LINE_BYTES
from ledger.store.files import replacing

MAX_UNPACKED_BYTES = 4 << 30
MAX_PACKING = 200
"""How many times its own size a compressed archive may unpack to, beyond `_ALWAYS_UNPACKED`."""
_ALWAYS_UNPACKED = 8 << 20
_TOO_BIG = f"The archive is larger than the limit of {MAX_UNPACKED_BYTES >> 30} GiB, unpacked."
GZIP_MAGIC = b"\x1f\x8b"


def read_lines(stream: IOBase) -> Iterator[bytes]:
    """The lines of an archive, without the line ends or byte order mark that it was saved with."""
    total = seq = 0
    try:
        # One that is too long arrives cut, but still long enough for the chain to refuse it.
        while line := stream.readline(MAX_LINE_BYTES + 8):
            if not total:
                line = line.removeprefix(codecs.BOM_UTF8)
            total += len(line)
            if total > MAX_UNPACKED_BYTES:
                raise BadInput(_TOO_BIG)
            seq += line.startswith(events.PREFIX)
            yield line.removesuffix(b"\n").removesuffix(b"\r")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Fault("intact", seq + 1, f"the compressed file is damaged: {error}") from None


def write_archive(path: Path, lines: Iterable[bytes]) -> None:
    with replacing(path) as made, made.open("wb") as file:
        # No name or time in the gzip header, so that one ledger always exports the same bytes.
        packed = path.suffix == ".gz"
        with gzip.GzipFile("", "wb", 6, file, mtime=0) if packed else nullcontext(file) as stream:
            for line in lines:
                stream.write(line + b"\n")


class _SmallReads(FileIO):
    """Keeps gzip from reading far ahead, so that `tell` says how much it has unpacked from."""

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size and min(size, 8192))


class Spool:
    """Lines by number, in a temporary file: gzip cannot seek, and memory would not hold them."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._offsets = array("Q", [0])
        self._file = tempfile.SpooledTemporaryFile(_ALWAYS_UNPACKED)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def keep(self, number: int, line: bytes) -> None:
        with self.lock:
            if number == len(self._offsets):
                self._file.seek(self._offsets[-1])
                self._offsets.append(self._offsets[-1] + self._file.write(line))

    def fetch(self, numbers: Iterable[int]) -> Iterator[bytes]:
        for number in takewhile(len(self._offsets).__gt__, numbers):
            with self.lock:
                self._file.seek(start := self._offsets[number - 1])
                line = self._file.read(self._offsets[number] - start)
            yield line


class Archive(Spool):
    def __init__(self, path: Path, packed: bool) -> None:
        super().__init__()
        self.path = path
        self._packed = packed
        self._events: Spool | None = None

    def changed(self) -> bool:
        return False

    def mark_read(self) -> None:
        """An archive never grows."""

    def lines(self, events: int = 0, batches: int = 0) -> Iterator[bytes]:
        assert not events, "an archive never grows"
        if self.path.stat().st_size > MAX_UNPACKED_BYTES:
            raise BadInput(_TOO_BIG)
        with _SmallReads(self.path) if self._packed else self.path.open("rb") as file:
            unpacked = 0
            for line in read_lines(gzip.GzipFile(fileobj=file) if self._packed else file):
                unpacked += len(line)
                if unpacked > _ALWAYS_UNPACKED and unpacked > MAX_PACKING * file.tell():
                    raise BadInput(
                        f"{self.path.name} unpacks to more than the limit of {MAX_PACKING} times"
                        " its size. If you trust it not to fill your memory, gunzip it first."
                    )
                yield line

    def event_lines(self, first: int, last: int) -> list[bytes]:
        if self._events is None:
            self._events = Spool()
            with suppress(Fault):
                lines = (line for line in self.lines() if line.startswith(events.PREFIX))
                for seq, line in enumerate(lines, 1):
                    self._events.keep(seq, line)
        return list(self._events.fetch(range(first, last + 1)))
