"""docs/format.md against the code: its vectors, its fields and its limits."""

import json
import re
from base64 import b64decode
from hashlib import sha256
from pathlib import Path
from typing import get_args

import msgspec
import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ledger.format import bodies, canonical, declaration, events, evidence
from ledger.format.checkpoint import sign_checkpoint
from ledger.format.signing import Signer
from ledger.rules import draws, gates, registration, results
from ledger.store import archive
from ledger.store.reader import Reader

DOCS = Path(__file__).parents[3] / "docs"
MANUAL = (DOCS / "format.md").read_text()
VECTORS = json.loads(re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL)[-1])
LINES = (DOCS / "format-vector.jsonl").read_bytes().splitlines()


def test_the_vectors_are_what_the_code_gives():
    record = Reader(DOCS / "format-vector.jsonl", thorough=True)
    record.require_sound()
    study, chain = record.state.study("small"), record.chain
    secret = draws.rehearsal_secret(7, "small", "partition:admission")
    author = Signer(sha256(b"author").digest())
    assert {
        "value": VECTORS["value"],
        "value_digest": canonical.digest_of(VECTORS["value"]),
        "author_key": author.key,
        "events": chain.size,
        "ledger_id": chain.ledger_id,
        "root": chain.tree.root().hex(),
        "admission_secret": secret,
        "admission_commitment": draws.commitment(secret),
        "first_item_drawn": draws.ranked(secret, study.eligible["admission"])[0],
        "result_digest": study.result_digest,
        "sign_test": [
            [w, lost, str(gates.sign_test(w, lost))] for w, lost, _ in VECTORS["sign_test"]
        ],
    } == VECTORS
    first = json.loads(LINES[0])
    assert events.sign_event(first["body"], first["envelope"], author) == LINES[0]
    assert sign_checkpoint(chain.ledger_id, chain.size, chain.tree.root(), author).line == LINES[-1]


def root(leaves):
    if len(leaves) == 1:
        return leaves[0]
    half = 1 << (len(leaves) - 1).bit_length() - 1
    return sha256(b"\x01" + root(leaves[:half]) + root(leaves[half:])).digest()


def test_the_vectors_follow_from_the_manual_without_this_package():
    def digest(value):
        return sha256(rfc8785.dumps(value)).hexdigest()

    def check(key, signature, message):
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(signature, message)

    leaves, tables, step_digests = [], [], []
    for line in LINES[:-1]:
        value = json.loads(line)
        if "evidence" in value:
            tables.append(value["evidence"])
            continue
        signature, envelope = bytes.fromhex(value.pop("signature")), value["envelope"]
        check(envelope["key"], signature, b"relic-ledger event\n" + rfc8785.dumps(value))
        if statement := envelope.get("statement"):
            said = b"relic-ledger statement\n" + rfc8785.dumps(statement["answer"])
            check(statement["answer"]["key"], bytes.fromhex(statement["signature"]), said)
        leaves.append(sha256(b"\x00" + line).digest())
        if value["body"]["kind"] not in ("created", "requested", "results"):
            step_digests.append(digest(value["body"]))
    text, signed = json.loads(LINES[-1])["checkpoint"].split("\n\n")
    check(VECTORS["author_key"], b64decode(signed.split()[-1])[4:], f"{text}\n".encode())
    assert b64decode(text.split()[2]).hex() == root(leaves).hex() == VECTORS["root"]

    catalogue, drawn, new, old = tables
    secret = digest(["relic-ledger rehearsal", 7, "small", "partition:admission"])
    assert digest(["relic-ledger seal", secret, None]) == VECTORS["admission_commitment"]
    ranked = sorted(catalogue["id"], key=lambda item: sha256(f"{secret}{item}".encode()).digest())
    assert ranked[:4] == drawn["id"]
    sheets = {"new": digest({"right": new["right"]}), "old": digest({"right": old["right"]})}
    assert digest([step_digests, {"admission": sheets}]) == VECTORS["result_digest"]
    assert digest(VECTORS["value"]) == VECTORS["value_digest"]


def test_every_kind_and_field_is_described():
    for kind in (*get_args(bodies.Body), *get_args(declaration.Gate)):
        rows = re.findall(rf"^\| `{kind.__struct_config__.tag}` \|.*", MANUAL, re.MULTILINE)
        common = (
            declaration.BaseGate.__struct_fields__ if kind in get_args(declaration.Gate) else ()
        )
        for field in set(kind.__struct_fields__) - {"study", "at_least", "at_most", *common}:
            assert f"`{field}`" in " ".join(rows), (kind, field)
    shapes = [events.Envelope, events.Answer, events.Timestamp, events.Head, bodies.Parent]
    shapes += [declaration.Declaration, declaration.Partition, declaration.Arm, declaration.Claims]
    for shape in shapes:
        for field in msgspec.structs.fields(shape):
            assert f"`{field.name}`" in MANUAL, (shape, field.name)


def test_the_limits_are_the_codes():
    for limit in (
        f"version {events.FORMAT}",
        f"{canonical.MAX_LINE_BYTES >> 20} MiB",
        f"{canonical.MAX_DEPTH} levels",
        f"{evidence.MAX_EVENT_EVIDENCE_BYTES >> 20} MiB",
        f"{archive.MAX_UNPACKED_BYTES >> 30} GiB",
        f"{archive.MAX_PACKING} times",
        f"{registration.MAX_ITEMS:,} items",
        f"{results.MAX_RESULTS:,} results",
        f"{results.MAX_DECIMAL_CHARACTERS} characters",
    ):
        assert limit in MANUAL
