"""Timestamps from a real `openssl ts`, behind a loopback server."""

import shutil
import subprocess
from base64 import b64decode, b64encode
from pathlib import Path

import pytest
import small_study
from pyasn1.codec.ber.decoder import decode
from pyasn1_modules.rfc3161 import TimeStampResp, TSTInfo
from pyasn1_modules.rfc5652 import SignedData

from ledger.errors import BadInput, Waiting
from ledger.format import bodies
from ledger.format.events import Draft, Head, Timestamp
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.trust import rfc3161
from ledger.trust.attestations import timestamps


@pytest.fixture
def dated(relic, authority):
    relic("timestamp", authority.url, "--tsa-root", authority.root, "--timeout", 1)
    return Writer("relic.duckdb")


def test_registration_freeze_and_decision_are_dated_at_once_and_replay(relic, dated, authority):
    relic("register", "b5")
    relic("run", "b5")
    record = Reader("relic.duckdb")
    study = record.state.study("b5")
    events = [study.registered, study.freeze, *study.decisions.values()]
    assert [stamp.of.seq for stamp in timestamps(study)] == [event.seq for event in events]
    assert [entry.seq for entry in study.timestamps] == [event.seq + 1 for event in events]
    for stamp in timestamps(study):
        Path("reply").write_bytes(b64decode(stamp.token))
        check = ["ts", "-verify", "-in", "reply", "-digest", stamp.of.hash]
        subprocess.run(["openssl", *check, "-CAfile", authority.root], check=True)

    authority.stop()
    (found,) = relic("verify", "--tsa-root", authority.root, "--json").json["witnesses"]
    assert {each["according_to"] for each in found["milestones"]} == {"CN=Clock"}
    relic("export", "ledger.jsonl")
    relic("replay", "--out", "again.jsonl")
    assert Path("again.jsonl").read_bytes() == Path("ledger.jsonl").read_bytes()


def test_replay_takes_timestamps_and_cosignatures_between_any_two_steps(relic, author, authority):
    relic("register", "b5", "--evaluator", "lab")
    writer, taken = author.writer, True
    while taken:
        writer.refresh()
        author.carry("b5")
        stamp = Timestamp(writer.chain.head, "")
        writer.append([Draft(bodies.Requested(study="b5"))])
        writer.append([Draft(bodies.Timestamped(study="b5")).carrying(timestamp=stamp)])
        author.carry("b5")
        taken = relic("step", "b5", "--json").json.get("step", True)
    relic("replay")
    relic("verify", "--trust", "lab")


def test_only_the_readers_root_counts(relic, dated, authority, authority_folders):
    small_study.register(dated)
    other = authority_folders[1] / "root.pem"
    assert "only the author's clock" in relic("verify").out
    assert "your roots: 0 of 1" in relic("verify", "--tsa-root", other, status=1).out
    found = relic("verify", "--tsa-root", other, "--tsa-root", authority.root, "--json").json
    assert "1 of 1" in found["witnessed"]["detail"] and found["witnessed"]["ok"] is False
    assert "no PEM certificate" in relic("verify", "--tsa-root", "relic.duckdb", status=2).err


def test_an_old_or_damaged_token_dates_nothing(relic, dated, authority):
    small_study.register(dated)
    (old,) = timestamps(dated.state.study("small"))
    small_study.freeze(dated)
    token = b64decode(old.token)
    cut = [b64encode(token[:size]).decode() for size in (0, 9, len(token) - 1)]
    for text in (old.token, "not base64 é", *cut):
        forged = Timestamp(Head(dated.chain.size, dated.chain.head.hash), text)
        dated.append([Draft(bodies.Timestamped(study="small")).carrying(timestamp=forged)])
    found = relic("verify", "--tsa-root", authority.root, "--json").json
    assert "1 of 6" in found["witnessed"]["detail"]
    registered, frozen = found["witnesses"][0]["milestones"]
    assert registered["existed_by"] and frozen["existed_by"] is None


MISBEHAVIOUR = {
    "could not be reached": lambda server, folders: server.stop(),
    "did not reply within 1 s": lambda server, folders: lambda query: server.closing.wait(30),
    "HTTP status 503": lambda server, folders: lambda query: (503, b""),
    "HTTP status 307": lambda server, folders: lambda query: (307, b""),
    "not an RFC 3161": lambda server, folders: lambda query: (200, b"<html>"),
    "longer than the limit": lambda server, folders: lambda query: (200, bytes(300_000)),
    "status rejection": lambda server, folders: lambda query: server.honestly(b"junk"),
    "Nonce mismatch": lambda server, folders: lambda query: server.honestly(server.queries[0]),
    "verifying certificates": lambda server, folders: lambda q: server.honestly(q, folders[1]),
}


@pytest.mark.parametrize("said", MISBEHAVIOUR)
def test_an_authority_that_is_down_slow_or_wrong(relic, dated, authority, authority_folders, said):
    small_study.register(dated)
    small_study.freeze(dated)
    authority.respond = MISBEHAVIOUR[said](authority, authority_folders)
    failed = relic("open", "small", "admission", status=2)
    assert failed.err.startswith("Waiting: ") and said in failed.err
    assert Reader("relic.duckdb").chain.head == dated.chain.head
    assert f"waiting for {authority.url} to date event" in relic("status").out


def test_no_step_passes_an_undated_freeze_until_the_author_says_so(relic, dated, authority):
    relic("register", "b5")
    authority.respond = lambda query: (503, b"")
    for _ in range(2):
        relic("run", "b5", status=2)
        record = Reader("relic.duckdb")
        assert record.state.study("b5").freeze.seq == record.state.size
    relic("timestamp", "--off")
    asked = len(authority.queries)
    relic("run", "b5")
    assert len(authority.queries) == asked


def test_a_registration_is_sealed_once_its_authority_is_back(relic, dated, authority):
    authority.respond = lambda query: (503, b"")
    with pytest.raises(Waiting):
        small_study.register(dated)
    assert not dated.state.study("small").seals
    authority.respond = authority.honestly
    assert relic("timestamp", "--json").json["dated"] == {"small": [2]}
    relic("step", "small")
    assert Reader("relic.duckdb").state.study("small").seals


def test_no_other_ledger_and_no_reader_contacts_the_authority(relic, dated, authority):
    small_study.register(dated)
    small_study.freeze(dated)
    asked = len(authority.queries)
    small_study.register(Writer.create_if_missing("other.duckdb"))
    for command in (["status"], ["verify", "--tsa-root", authority.root], ["checkpoint"]):
        relic(*command)
    assert len(authority.queries) == asked


def test_a_wrong_address_or_root_is_not_saved(relic, authority, authority_folders):
    other = authority_folders[1] / "root.pem"
    for url, root in [(authority.url, other), (authority.root.as_uri(), authority.root)]:
        assert "Nothing was set up" in relic("timestamp", url, "--tsa-root", root, status=2).err
    relic("timestamp", authority.url, status=2)
    assert relic("timestamp", "--json").json["authority"] is None


def test_a_real_digicert_reply_holds_for_its_own_digest_only():
    reply = Path(__file__).parents[4] / "shared" / "timestamps" / "digicert.tsr"
    root = Path("/etc/ssl/certs/DigiCert_Trusted_Root_G4.pem")
    if not (reply.exists() and root.exists()):
        pytest.skip("needs a DigiCert reply in ../shared/timestamps, and Debian's ca-certificates")
    token, roots = reply.read_bytes(), rfc3161.read_roots(root)
    imprint = imprint_of(token)
    assert "DigiCert" in rfc3161.check(token, imprint, roots).authority
    with pytest.raises(BadInput, match="does not hold"):
        rfc3161.check(token, bytes(len(imprint)), roots)


def imprint_of(token):
    reply, _ = decode(token, asn1Spec=TimeStampResp())
    signed, _ = decode(bytes(reply["timeStampToken"]["content"]), asn1Spec=SignedData())
    info, _ = decode(bytes(signed["encapContentInfo"]["eContent"]), asn1Spec=TSTInfo())
    return bytes(info["messageImprint"]["hashedMessage"])


@pytest.mark.parametrize("chain", [("middle", "root"), ("root", "middle")])
@pytest.mark.parametrize("status", [b"\x00", b"\x01"], ids=["granted", "grantedWithMods"])
def test_a_reply_with_an_intermediate_in_any_order(authority_folders, tmp_path, chain, status):
    folder = shutil.copytree(authority_folders[0], tmp_path / "authority")
    new = "req -x509 -config config -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"

    def openssl(line):
        return subprocess.check_output(["openssl", *line.split()], cwd=folder)

    for name, kind, issuer in [("middle", "root", "root"), ("signer", "signer", "middle")]:
        files = f"-keyout {name}.key -out {name}.pem -CA {issuer}.pem -CAkey {issuer}.key"
        openssl(f"{new} -extensions {kind} -subj /CN={name} {files}")
    (folder / "chain").write_text("".join((folder / f"{n}.pem").read_text() for n in chain))
    openssl(f"ts -query -digest {'ab' * 32} -sha256 -cert -out query")
    token = openssl("ts -reply -config config -queryfile query -chain chain")
    assert token[4:9] == b"\x30\x03\x02\x01\x00"
    token = token[:8] + status + token[9:]
    ours, other = (rfc3161.read_roots(each / "root.pem") for each in authority_folders)
    assert rfc3161.check(token, b"\xab" * 32, ours).authority == "CN=signer"
    with pytest.raises(BadInput, match="does not hold"):
        rfc3161.check(token, b"\xab" * 32, other)


def test_a_report_names_an_authority_only_under_a_root(relic, dated, authority):
    small_study.register(dated)
    assert "| CN=Clock |" in relic("report", "small").out
    relic("timestamp", "--off")
    assert "CN=Clock" not in relic("report", "small").out
    assert "| CN=Clock |" in relic("report", "small", "--tsa-root", authority.root).out
