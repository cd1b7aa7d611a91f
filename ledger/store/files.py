"""Text files of a bounded size, and files that appear whole or not at all."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ledger.errors import BadInput

MAX_TEXT_BYTES = 1 << 20
_SCRATCH = re.compile(r"\.relic-([0-9]{1,9})-[0-9a-f]{8}\.part(\.wal)?")


def expanded(path: str | Path) -> Path:
    """With its ~ filled in. Unlike pathlib, this leaves `~name` alone where no user has it."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        # A pipe has no size to ask for.
        if (size := path.stat().st_size) <= limit:
            with path.open(encoding="utf-8-sig") as file:
                size = len(text := file.read() if path.is_file() else file.read(limit + 1))
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as that, and a table as CSV.") from None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}.") from None
    if size > limit:
        raise BadInput(f"{path} is larger than the limit of {limit >> 20:,} MiB.")
    return text


@contextmanager
def replacing(
    path: Path, *, private: bool = False, overwrite: bool = True, durable: bool = True
) -> Iterator[Path]:
    """Gives a scratch path beside `path`, and puts it in place if all goes well."""
    scratch = path.with_name(f".relic-{os.getpid()}-{secrets.token_hex(4)}.part")
    if os.name == "posix":
        _sweep(path.parent)
    try:
        if private:
            scratch.touch(mode=0o600)
        yield scratch
        if durable:
            _sync(scratch)
        if overwrite:
            scratch.replace(path)
        else:
            path.hardlink_to(scratch)
        if durable and os.name == "posix":
            _sync(path.parent)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def _sweep(folder: Path) -> None:
    """Removes the scratch files of processes that were killed."""
    for left in folder.glob(".relic-*"):
        if found := _SCRATCH.fullmatch(left.name):
            with suppress(OSError):
                try:
                    os.kill(int(found[1]), 0)  # Sends nothing; asks whether it lives.
                except ProcessLookupError:
                    left.unlink()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
