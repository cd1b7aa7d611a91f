"""OpenSSH Ed25519 key files. A passphrase is asked for when it is needed, and never stored."""

import codecs
import os
import sys
import threading
from getpass import getpass
from pathlib import Path
from typing import NamedTuple

from ledger.errors import BadInput
from ledger.format.signing import Signer, public_key

PASSPHRASE_VARIABLE = "RELIC_KEY_PASSPHRASE"

_MAX_FILE_BYTES = 64 << 10


class KeyFile(NamedTuple):
    key: str
    private: bytes | None = None
    """The file's own bytes, if it holds the private half."""
    signer: Signer | None = None
    protected: bool = False


def read_key(path: Path) -> KeyFile:
    """A private key file, or a public one."""
    from cryptography.exceptions import UnsupportedAlgorithm

    with path.open("rb") as file:
        data = file.read(_MAX_FILE_BYTES).removeprefix(codecs.BOM_UTF8).strip() + b"\n"
    try:
        found = _private(path, data) if b"PRIVATE KEY" in data else _public(data)
    except (ValueError, UnsupportedAlgorithm) as error:
        raise BadInput(f"{path} cannot be read as an OpenSSH key: {error}") from None
    if found is None:
        raise BadInput(f"{path} is not an Ed25519 key. `ssh-keygen -t ed25519` makes one.")
    return found


def unlock(path: Path) -> Signer:
    """The signer in a file that is named after its public key."""
    signer = read_key(path).signer
    if signer is None or signer.key != path.stem:
        raise BadInput(f"{path} is not the key that its name says. Restore it from a backup.")
    return signer


def public_line(key: str) -> str:
    """Returns `key` in the format of a .pub file."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    public = Ed25519PublicKey.from_public_bytes(public_key(key))
    return public.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def _public(data: bytes) -> KeyFile | None:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_ssh_public_key

    found = load_ssh_public_key(data)
    # A security key's public half loads as Ed25519 too, but it signs other bytes.
    if not isinstance(found, Ed25519PublicKey) or data.startswith(b"sk-"):
        return None
    return KeyFile(found.public_bytes_raw().hex())


def _private(path: Path, data: bytes) -> KeyFile | None:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import load_ssh_private_key

    try:
        found, protected = load_ssh_private_key(data, None), False
    except TypeError:
        try:
            found, protected = load_ssh_private_key(data, _passphrase(path)), True
        except ValueError:
            raise BadInput(f"That is not the passphrase of {path}.") from None
    if not isinstance(found, Ed25519PrivateKey):
        return None
    signer = Signer(found.private_bytes_raw())
    return KeyFile(signer.key, data, signer, protected)


def _passphrase(path: Path) -> bytes:
    given = os.environ.get(PASSPHRASE_VARIABLE)
    # Other threads work for a full-screen interface, which owns the terminal.
    if not given and sys.stdin.isatty() and threading.current_thread() is threading.main_thread():
        given = getpass(f"Passphrase of {path}: ")
    if not given:
        raise BadInput(
            f"{path} is protected by a passphrase. Type it when a command asks at a terminal,"
            f" or set {PASSPHRASE_VARIABLE}."
        )
    return os.fsencode(given)
