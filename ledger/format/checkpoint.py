"""A checkpoint: a C2SP signed note that commits to every event up to a size."""

import re
from base64 import b64decode, b64encode
from hashlib import sha256
from typing import NamedTuple

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.format.signing import Signer, holds

PREFIX = b'{"checkpoint":'

_NOTE = re.compile(
    r"(relic-ledger/[0-9a-f]{64})\n([1-9][0-9]{0,15})\n([A-Za-z0-9+/]{43}=)\n"
    r"\n— \1 ([A-Za-z0-9+/]{91}=)\n"
)


class Checkpoint(NamedTuple):
    origin: str
    size: int
    root: bytes
    key_hint: bytes
    signature: bytes

    @property
    def ledger_id(self) -> str:
        return self.origin.partition("/")[2]

    @property
    def text(self) -> str:
        """The lines that are signed."""
        return _text(self.origin, self.size, self.root)

    @property
    def note(self) -> str:
        signed = b64encode(self.key_hint + self.signature).decode()
        return f"{self.text}\n— {self.origin} {signed}\n"

    @property
    def line(self) -> bytes:
        return canonical.encode({"checkpoint": self.note})

    def names_signer(self, key: str) -> bool:
        return self.key_hint == _hint(self.origin, key)

    def signed_by(self, key: str) -> bool:
        return self.names_signer(key) and holds(key, self.signature.hex(), self.text.encode())

    def verifier_key(self, key: str) -> str:
        """Returns `key` in the format that other signed-note tools use."""
        encoded = b64encode(b"\x01" + bytes.fromhex(key)).decode()
        return f"{self.origin}+{_hint(self.origin, key).hex()}+{encoded}"


def sign_checkpoint(ledger_id: str, size: int, root: bytes, signer: Signer) -> Checkpoint:
    origin = f"relic-ledger/{ledger_id}"
    signature = bytes.fromhex(signer.sign(_text(origin, size, root).encode()))
    return Checkpoint(origin, size, root, _hint(origin, signer.key), signature)


def parse_note(note: str) -> Checkpoint:
    if match := _NOTE.fullmatch(note):
        signed = b64decode(match[4])
        found = Checkpoint(match[1], int(match[2]), b64decode(match[3]), signed[:4], signed[4:])
        # Base64 has spare bits, so only the spelling that we would write counts.
        if found.note == note:
            return found
    raise BadInput("not a relic-ledger checkpoint")


def parse_line(line: bytes) -> Checkpoint:
    match canonical.decode(line):
        case {"checkpoint": str(note), **rest} if not rest:
            return parse_note(note)
    raise BadInput("not a relic-ledger checkpoint")


def _text(origin: str, size: int, root: bytes) -> str:
    return f"{origin}\n{size}\n{b64encode(root).decode()}\n"


def _hint(origin: str, key: str) -> bytes:
    return sha256(origin.encode() + b"\n\x01" + bytes.fromhex(key)).digest()[:4]
