"""RFC 3161 timestamps. A token's imprint is the event's hash, so `openssl ts` can check it too."""

import queue
import threading
from collections.abc import Sequence
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

import rfc3161_client
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from pyasn1.codec.ber.decoder import decode
from pyasn1.codec.der.encoder import encode
from pyasn1.error import PyAsn1Error
from pyasn1_modules.rfc3161 import TimeStampResp
from pyasn1_modules.rfc5652 import SignedData

from ledger.errors import BadInput
from ledger.format.tree import leaf_hash

MAX_TOKEN_BYTES = 256 << 10
MAX_ROOTS_BYTES = 1 << 20
_GRANTED, _GRANTED_WITH_MODS = 0, 1

Roots = Sequence[x509.Certificate]


class Dated(NamedTuple):
    time: str
    authority: str


def read_roots(path: Path) -> Roots:
    with path.open("rb") as file:
        data = file.read(MAX_ROOTS_BYTES + 1)
    try:
        if len(data) > MAX_ROOTS_BYTES:
            raise BadInput("it is larger than the limit of 1 MiB")
        return parse_roots(data)
    except BadInput as error:
        raise BadInput(f"{path} cannot be used as a root: {error}.") from None


def parse_roots(pem: bytes) -> Roots:
    try:
        return x509.load_pem_x509_certificates(pem)
    except ValueError, x509.InvalidVersion:
        raise BadInput(
            "it holds no PEM certificate (`openssl x509 -inform der` converts a binary one)"
        ) from None


def as_pem(roots: Roots) -> str:
    return "".join(root.public_bytes(Encoding.PEM).decode() for root in roots)


def check(token: bytes, event_hash: bytes, roots: Roots, nonce: int | None = None) -> Dated:
    """Verifies a reply offline, and returns its time and signer. Raises `BadInput` otherwise."""
    try:
        response = rfc3161_client.decode_timestamp_response(_normalised(token))
    except ValueError, OverflowError, RecursionError, PyAsn1Error:
        raise BadInput("its reply is not an RFC 3161 timestamp") from None
    try:
        verifier = rfc3161_client.VerifierBuilder(roots=list(roots), nonce=nonce).build()
        verifier.verify(response, event_hash)
        (signer,) = response.signed_data.signer_infos
        certificate = next(
            each
            for each in map(x509.load_der_x509_certificate, response.signed_data.certificates)
            if (each.issuer, each.serial_number) == (signer.issuer, signer.serial_number)
        )
        time = response.tst_info.gen_time.astimezone(UTC)
        return Dated(f"{time:%Y-%m-%dT%H:%M:%SZ}", certificate.subject.rfc4514_string())
    except (rfc3161_client.VerificationError, ValueError, x509.InvalidVersion) as error:
        reason = str(error).rstrip(".")[:200]
        raise BadInput(f"its reply does not hold for this event and root ({reason})") from None


def fetch(url: str, event_line: bytes, roots: Roots, timeout: float) -> bytes:
    """Requests a timestamp and verifies it. The authority sees only the event's hash."""
    request = rfc3161_client.TimestampRequestBuilder(
        b"\x00" + event_line, rfc3161_client.HashAlgorithm.SHA256
    ).build()
    # A socket's timeout starts anew with each byte, so only a thread bounds the whole wait.
    replies: queue.SimpleQueue[bytes | BadInput] = queue.SimpleQueue()
    threading.Thread(
        target=lambda: replies.put(_post(url, request.as_bytes(), 2 * timeout)), daemon=True
    ).start()
    try:
        token = replies.get(timeout=timeout)
    except queue.Empty:
        raise BadInput(f"it did not reply within {timeout:g} s") from None
    if isinstance(token, BadInput):
        raise token
    check(token, leaf_hash(event_line), roots, request.nonce)
    return token


def _normalised(token: bytes) -> bytes:
    """Returns the reply in the only form that rfc3161-client accepts. No signed part changes.

    Authorities send their certificates in chain order, and encoding them as DER sorts them.
    """
    reply, _ = decode(token, asn1Spec=TimeStampResp())
    status = reply["status"]["status"]
    if status not in (_GRANTED, _GRANTED_WITH_MODS):
        raise BadInput(f"it refused the request, with the status {status.prettyPrint()}")
    reply["status"]["status"] = _GRANTED
    signed, _ = decode(bytes(reply["timeStampToken"]["content"]), asn1Spec=SignedData())
    reply["timeStampToken"]["content"] = encode(signed)
    return bytes(encode(reply))


def _post(url: str, query: bytes, timeout: float) -> bytes | BadInput:
    from http.client import HTTPException
    from urllib import request

    if not url.lower().startswith(("http://", "https://")):
        return BadInput("an authority's address starts with http:// or https://")
    # Without the usual handlers: no redirect may lead to a host that the user did not name.
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(handler)
    try:
        asked = request.Request(url, query, {"Content-Type": "application/timestamp-query"})
        with opener.open(asked, timeout=timeout) as response:
            if response.status != 200:
                return BadInput(f"it replied with HTTP status {response.status}")
            token: bytes = response.read(MAX_TOKEN_BYTES + 1)
    except (OSError, HTTPException, ValueError) as error:
        return BadInput(f"it could not be reached ({getattr(error, 'reason', error)})")
    if len(token) > MAX_TOKEN_BYTES:
        return BadInput(f"its reply is longer than the limit of {MAX_TOKEN_BYTES >> 10} KiB")
    return token
