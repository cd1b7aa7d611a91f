"""Ed25519 keys and signatures, written as lower-case hex."""

from functools import lru_cache
from typing import Annotated

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ledger.errors import BadInput
from ledger.format.canonical import Digest

PublicKey = Digest
Signature = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{128}\Z")]

_PRIME = 2**255 - 19
_CURVE_D = -121665 * pow(121666, -1, _PRIME)


class Signer:
    def __init__(self, seed: bytes) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self.key = self._private.public_key().public_bytes_raw().hex()

    def sign(self, message: bytes) -> str:
        return self._private.sign(message).hex()


@lru_cache(maxsize=256)
def public_key(key: str) -> Ed25519PublicKey:
    raw = bytes.fromhex(key)
    y = int.from_bytes(raw, "little") % 2**255
    # The roots are the points of order 4, of order 1 and 2, and of order 8.
    if y * (y**2 - 1) * (_CURVE_D * y**4 + 2 * y**2 - 1) % _PRIME == 0:
        raise BadInput(f"the key {key} has small order, so anyone could sign for it")
    return Ed25519PublicKey.from_public_bytes(raw)


def holds(key: str, signature: str, message: bytes) -> bool:
    try:
        public_key(key).verify(bytes.fromhex(signature), message)
    except InvalidSignature:
        return False
    return True
