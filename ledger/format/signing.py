"""Ed25519 keys and signatures, written as lower-case hex."""

from functools import lru_cache
from typing import Annotated

import msgspec
from nacl.bindings import crypto_sign, crypto_sign_open, crypto_sign_seed_keypair
from nacl.exceptions import BadSignatureError

from ledger.errors import BadInput
from ledger.format.canonical import Digest

PublicKey = Digest
Signature = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{128}\Z")]

_PRIME = 2**255 - 19
_CURVE_D = -121665 * pow(121666, -1, _PRIME)


class Signer:
    def __init__(self, seed: bytes) -> None:
        public, self._private = crypto_sign_seed_keypair(seed)
        self.key = public.hex()

    def sign(self, message: bytes) -> str:
        return crypto_sign(message, self._private)[:64].hex()


@lru_cache(maxsize=256)
def public_key(key: str) -> bytes:
    raw = bytes.fromhex(key)
    y = int.from_bytes(raw, "little") % 2**255
    # The roots are the points of order 4, of order 1 and 2, and of order 8.
    if y * (y**2 - 1) * (_CURVE_D * y**4 + 2 * y**2 - 1) % _PRIME == 0:
        raise BadInput(f"the key {key} has small order, so anyone could sign for it")
    return raw


def holds(key: str, signature: str, message: bytes) -> bool:
    signed, public = bytes.fromhex(signature), public_key(key)
    if (len(signed), len(public)) != (64, 32):
        return False
    try:
        crypto_sign_open(signed + message, public)
    except BadSignatureError:
        return False
    return True
