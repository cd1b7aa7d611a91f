"""The user's own folder: keys, pins and local settings. None of it is ever in a ledger."""

import os
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import msgspec
import orjson

from ledger.errors import BadInput
from ledger.format.signing import Signer
from ledger.store import openssh
from ledger.store.files import expanded, replacing

_SEED_BYTES = 32


class Home:
    def __init__(self, folder: Path | None = None) -> None:
        if folder is None and os.environ.get("RELIC_HOME"):
            folder = Path(os.environ["RELIC_HOME"])
        if folder is None:
            from platformdirs import user_data_path

            folder = user_data_path("relic-ledger", appauthor=False)
        self.folder = expanded(folder).absolute()

    def author(self) -> Signer:
        """The key that new ledgers are created with."""
        return Signer(self.secret("author.key"))

    def signers(self) -> dict[str, Callable[[], Signer]]:
        """The author's keys held here: each public key, and how to unlock it. Makes none."""
        held: dict[str, Callable[[], Signer]] = {
            key: partial(openssh.unlock, path) for key, path in self.openssh_keys().items()
        }
        if self.has_secret("author.key"):
            held[self.author().key] = self.author
        return held

    def openssh_keys(self) -> dict[str, Path]:
        named = "[0-9a-f]" * 64
        return {path.stem: path for path in sorted((self.folder / "keys").glob(f"{named}.ssh"))}

    def keep_openssh_key(self, key: str, file: bytes) -> None:
        """Keeps the file as it is, so that a passphrase goes on protecting it."""
        with replacing(self.subfolder("keys") / f"{key}.ssh", private=True) as made:
            made.write_bytes(file)

    def has_secret(self, name: str) -> bool:
        return (self.folder / "keys" / name).exists()

    def secret(self, name: str, seed: bytes | None = None) -> bytes:
        """The secret of that name; on first use it is made, from `seed` or at random."""
        path = self.folder / "keys" / name
        if not path.exists():
            self.subfolder("keys")
            # Of two processes that race, the first one's secret stands.
            with suppress(FileExistsError), replacing(path, private=True, overwrite=False) as made:
                made.write_text((seed or secrets.token_bytes(_SEED_BYTES)).hex() + "\n")
        with suppress(ValueError):
            if len(found := bytes.fromhex(path.read_text())) == _SEED_BYTES:
                return found
        raise BadInput(f"{path} is damaged. Restore it from a backup.")

    def subfolder(self, name: str) -> Path:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / name).mkdir(mode=0o700, exist_ok=True)
        return self.folder / name

    def require_writable(self) -> None:
        """Refuses a read-only or full folder, before anything is signed that it must remember."""
        try:
            for name in ("pins", "settings"):
                probe = self.subfolder(name) / f".probe-{os.getpid()}-{threading.get_ident()}"
                try:
                    probe.write_bytes(b"\n")
                finally:
                    probe.unlink(missing_ok=True)
        except OSError as error:
            raise self.unusable(error) from None

    def unusable(self, error: OSError) -> BadInput:
        where = f" ({error.filename})" if error.filename else ""
        return BadInput(
            f"Nothing was written, because {self.folder} cannot keep the ledger's pin:"
            f" {error.strerror}{where}. Without the pin a rollback would go unnoticed. Make that"
            " folder writable, or copy it and name the copy in RELIC_HOME."
        )

    def setting(self, name: str) -> dict[str, Any]:
        path = _setting_path(self.folder, name)
        try:
            # Not orjson: on some Xeons the code after each of its reads runs a tenth slower.
            return msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        except FileNotFoundError, NotADirectoryError:
            return {}
        except msgspec.DecodeError, UnicodeError, RecursionError:
            raise BadInput(f"{path} is not a JSON object. Mend or delete it.") from None

    def save_setting(self, name: str, value: dict[str, Any]) -> None:
        with replacing(self.subfolder("settings") / f"{name}.json", private=True) as made:
            made.write_bytes(orjson.dumps(value, option=orjson.OPT_INDENT_2))


@lru_cache
def _setting_path(folder: Path, name: str) -> Path:
    """Each recorded row reads settings, and building a path costs more than reading its file."""
    return folder / "settings" / f"{name}.json"
