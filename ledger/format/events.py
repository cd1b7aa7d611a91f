"""An event: a body, the envelope that places it in a ledger, and a signature over both."""

import time
from collections.abc import Mapping
from typing import Annotated, Any, Self

import msgspec

from ledger.format import canonical, evidence
from ledger.format.bodies import Body, Text
from ledger.format.canonical import Count, Digest, Name, Shape
from ledger.format.evidence import Table
from ledger.format.signing import PublicKey, Signature, Signer, holds

FORMAT = 2
"""The format that this release writes. It reads every earlier one too."""
PREFIX = b'{"body":'

_EVENT_DOMAIN = b"relic-ledger event\n"
_STATEMENT_DOMAIN = b"relic-ledger statement\n"
_SIGNATURE_FIELD_BYTES = len(b',"signature":""}') + 128

Time = Annotated[str, msgspec.Meta(pattern=r"^[0-9]{4}(-[0-9]{2}){2}T([0-9]{2}:){2}[0-9]{2}Z\Z")]
Seq = Annotated[int, msgspec.Meta(ge=1)]


class Head(Shape):
    """The number and hash of a history's last event."""

    seq: Seq
    hash: Digest


class Answer(Shape):
    request: Digest
    head: Head
    sealed: Count
    """How many studies the evaluator has sealed for this author."""
    time: Time
    key: PublicKey
    values: dict[str, Digest] = {}
    """By purpose: commitments for a registration, secrets for an opening."""
    kept: dict[str, Any] = {}
    """By purpose: the sequestered values that this opening reveals."""


class Statement(Shape):
    """An evaluator's signed answer to one request."""

    answer: Answer
    signature: Signature

    @classmethod
    def sign(cls, answer: Answer, signer: Signer) -> Self:
        return cls(answer, signer.sign(_STATEMENT_DOMAIN + canonical.encode(answer)))

    def holds(self) -> bool:
        message = _STATEMENT_DOMAIN + canonical.encode(self.answer)
        return holds(self.answer.key, self.signature, message)


class Timestamp(Shape):
    of: Head
    token: str
    """An RFC 3161 reply over that event's hash, in base64."""


class SeenElsewhere(Shape):
    """Counts a study's unexposed items that the author had opened outside this ledger."""

    opened: Count = 0
    rehearsed: Count = 0


class Envelope(Shape):
    seq: Seq
    time: Time
    key: PublicKey
    prev: Digest | None = None
    provenance: dict[str, Any] = {}
    format: int | None = None
    nonce: Digest | None = None
    evaluator: PublicKey | None = None
    statement: Statement | None = None
    timestamp: Timestamp | None = None
    joins: PublicKey | None = None
    lost: Head | None = None
    compared: tuple[Name, ...] = ()
    """The parts that matched their digests on the author's machine, as this was signed."""
    seen: SeenElsewhere | None = None
    warnings: Annotated[tuple[Text, ...], msgspec.Meta(max_length=1000)] = ()


class Event(Shape):
    body: Body
    envelope: Envelope
    signature: Signature


_EVENT = canonical.decoder(Event)


class Entry[B_co: Body](msgspec.Struct, frozen=True):
    """A body in its place in a history, with the evidence that it cites."""

    seq: int
    body: B_co
    tables: Mapping[str, Table]
    hash: str = ""
    envelope: Envelope | None = None
    """None in a rehearsal that is folded in memory and never signed."""

    @property
    def digest(self) -> str:
        return canonical.digest_of(self.body)


class Draft(msgspec.Struct, frozen=True):
    """A body that is not signed yet, with its evidence and what its envelope must carry."""

    body: Body
    tables: Mapping[str, Table] = {}
    batches: tuple[bytes, ...] = ()
    envelope: Mapping[str, Any] = {}

    def carrying(self, **envelope: Any) -> Self:
        return msgspec.structs.replace(self, envelope={**self.envelope, **envelope})


def citing(body: Body, **tables: Table) -> Draft:
    packed = {name: evidence.pack(tables[name]) for name in sorted(tables)}
    cited = {name: tuple(map(canonical.digest, lines)) for name, lines in packed.items()}
    batches = tuple(line for lines in packed.values() for line in lines)
    return Draft(msgspec.structs.replace(body, evidence=cited), tables, batches)


def sign_event(body: object, envelope: object, signer: Signer) -> bytes:
    unsigned = canonical.encode({"body": body, "envelope": envelope})
    signature = signer.sign(_EVENT_DOMAIN + unsigned)
    return b'%s,"signature":"%s"}' % (unsigned[:-1], signature.encode())


def signed_message(line: bytes) -> bytes:
    return _EVENT_DOMAIN + line[:-_SIGNATURE_FIELD_BYTES] + b"}"


def parse_event(line: bytes) -> Event:
    return canonical.decode_with(_EVENT, line)


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
