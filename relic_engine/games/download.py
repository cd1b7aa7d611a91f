"""Fetches a release of the official games: the whole file with the right hash, or nothing."""

import hashlib
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from ledger.errors import BadInput, CheckFailed
from ledger.store.files import expanded
from relic_engine.games.releases import LATEST, RELEASES

MAX_DOWNLOAD_BYTES = 200_000_000

Progress = Callable[[int, int | None], None]
"""Called with the bytes received so far, and the total if the server states one."""


def download(
    destination: Path,
    progress: Progress = lambda received, total: None,
    url: str | None = None,
    sha256: str | None = None,
    version: str = LATEST,
) -> Path:
    """Save the zip as `destination`, or inside it unless that ends in .zip; return its path.

    A file that is already there is never replaced, and is not fetched again if its hash is right.
    """
    release = RELEASES[version]
    url, expected = url or release.url, (sha256 or release.sha256).lower()
    is_file = destination.suffix.lower() == ".zip"
    target = expanded(destination if is_file else destination / release.file_name)
    try:
        if target.exists():
            if _file_digest(target) != expected:
                raise BadInput(
                    f"{target} exists and is not release {version}. Move it, or name another."
                )
            return target
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".download-") as scratch:
            unchecked = Path(scratch) / target.name
            unchecked.write_bytes(_fetch(url, progress))
            if (found := _file_digest(unchecked)) != expected:
                raise CheckFailed(f"{url} has SHA-256 {found}, not {expected}. Nothing was saved.")
            unchecked.replace(target)
    except OSError as error:
        raise BadInput(f"Cannot save {target}: {error.strerror}.") from None
    return target


def _fetch(url: str, progress: Progress) -> bytearray:
    data = bytearray()
    try:
        with urlopen(url, timeout=30) as response:
            stated = response.headers.get("Content-Length")
            total = int(stated) if stated else None
            while chunk := response.read(1 << 16):
                data += chunk
                if max(len(data), total or 0) > MAX_DOWNLOAD_BYTES:
                    raise BadInput(f"{url} is over the limit of {MAX_DOWNLOAD_BYTES:,} bytes.")
                progress(len(data), total)
    except (OSError, HTTPException, ValueError) as error:
        raise BadInput(
            f"Cannot download {url}: {error}. Try again, or fetch it another way and use --data."
        ) from None
    if total is not None and len(data) < total:
        raise BadInput(f"{url} stopped after {len(data):,} of {total:,} bytes. Try again.")
    return data


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
