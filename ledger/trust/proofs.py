"""A proof as a file: one event in a checkpoint, or one checkpoint in a later one."""

import json
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from ledger.errors import BadInput, CheckFailed
from ledger.format import canonical, events
from ledger.format.canonical import Digest, Shape
from ledger.format.checkpoint import Checkpoint, parse_note
from ledger.format.events import Event, Seq
from ledger.format.signing import PublicKey, holds
from ledger.format.tree import leaf_hash
from ledger.store.reader import Reader
from ledger.trust import merkle
from ledger.trust.checkpoints import disagreement, refuse_miscopied, signer_of

MAX_PROOF_BYTES = 4 * canonical.MAX_LINE_BYTES


class BaseProof(Shape, tag_field="proof", kw_only=True):
    checkpoint: str
    key: PublicKey
    """The key that signed the checkpoint."""
    hashes: Annotated[tuple[Digest, ...], msgspec.Meta(max_length=64)]


class Inclusion(BaseProof, tag="inclusion", kw_only=True):
    seq: Seq
    event: str
    """Its signed line."""


class Consistency(BaseProof, tag="consistency", kw_only=True):
    earlier: str


class Proven(NamedTuple):
    checkpoint: Checkpoint
    event: Event | None = None
    earlier: Checkpoint | None = None


def prove_event(record: Reader, seq: int, published: Checkpoint | None = None) -> Inclusion:
    """Proves an event's inclusion in the given checkpoint, or else in the newest."""
    line = canonical.encode(record.events(seq, seq)[0])
    within, key = _own(record, published)
    if seq > within.size:
        raise BadInput(f"That checkpoint ends at event {within.size}, before event {seq}.")
    hashes = tuple(map(bytes.hex, merkle.inclusion(record.chain.tree, seq, within.size)))
    return Inclusion(checkpoint=within.note, key=key, hashes=hashes, seq=seq, event=line.decode())


def prove_growth(record: Reader, published: Checkpoint) -> Consistency:
    (earlier, _), (newest, key) = _own(record, published), _own(record, None)
    hashes = tuple(map(bytes.hex, merkle.consistency(record.chain.tree, earlier.size, newest.size)))
    return Consistency(checkpoint=newest.note, key=key, hashes=hashes, earlier=earlier.note)


def read_proof(path: Path) -> Inclusion | Consistency:
    with path.open("rb") as file:
        data = file.read(MAX_PROOF_BYTES + 1)
    if len(data) > MAX_PROOF_BYTES:
        raise BadInput(f"{path} is larger than the limit of {MAX_PROOF_BYTES >> 20} MiB.")
    try:
        proof: Inclusion | Consistency = msgspec.convert(json.loads(data), Inclusion | Consistency)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise BadInput(f"{path} is not a proof as `relic-ledger prove` writes: {error}.") from None
    return proof


def check_proof(proof: Inclusion | Consistency, published: Checkpoint | None = None) -> Proven:
    """Raises `CheckFailed` unless it holds, and is about any checkpoint that is given."""
    try:
        newest = parse_note(proof.checkpoint)
        if not newest.signed_by(proof.key):
            raise BadInput("its checkpoint's signature does not hold")
        hashes = list(map(bytes.fromhex, proof.hashes))
        if isinstance(proof, Inclusion):
            proven = Proven(newest, event=_included(proof, newest, hashes))
        else:
            proven = Proven(newest, earlier=_extended(proof, newest, hashes))
        if published and published not in (newest, proven.earlier):
            raise BadInput("it is about another checkpoint than the one that you gave")
    except (BadInput, UnicodeEncodeError) as error:
        raise CheckFailed(f"The proof does not hold: {error}.") from None
    return proven


def _included(proof: Inclusion, newest: Checkpoint, hashes: list[bytes]) -> Event:
    line = proof.event.encode()
    if not merkle.includes(newest.root, newest.size, leaf_hash(line), proof.seq, hashes):
        raise BadInput(f"this is not event {proof.seq} of its checkpoint")
    event = events.parse_event(line)
    signed = holds(event.envelope.key, event.signature, events.signed_message(line))
    if event.envelope.seq != proof.seq or not signed:
        raise BadInput(f"it is not signed as event {proof.seq}")
    return event


def _extended(proof: Consistency, newest: Checkpoint, hashes: list[bytes]) -> Checkpoint:
    earlier = parse_note(proof.earlier)
    grew = merkle.extends(newest.root, newest.size, earlier.root, earlier.size, hashes)
    if earlier.origin != newest.origin or not grew:
        raise BadInput("the later checkpoint does not extend the earlier one")
    return earlier


def _own(record: Reader, published: Checkpoint | None) -> tuple[Checkpoint, str]:
    found = published or record.chain.checkpoint
    assert found is not None
    refuse_miscopied(record.chain, found)
    if reason := disagreement(record.chain, found):
        raise CheckFailed(f"The ledger does not extend that checkpoint: {reason}.")
    key = signer_of(record.chain, found)
    assert key is not None
    return found, key
