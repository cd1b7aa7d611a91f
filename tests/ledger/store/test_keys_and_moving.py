import shutil
import stat
import subprocess

import pytest
import small_study

from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.store.writer import Writer


@pytest.fixture
def keygen(tmp_path):
    if not shutil.which("ssh-keygen"):
        pytest.skip("no ssh-keygen here")

    def make(name, passphrase="", kind="ed25519"):
        words = ["ssh-keygen", "-q", "-a", "1", "-t", kind, "-N", passphrase, "-f", tmp_path / name]
        subprocess.run(words, check=True)
        return tmp_path / name

    return make


def signers(path):
    record = Reader(path, thorough=True)
    record.require_sound()
    return [event.envelope.key for event in record.events(1, record.state.size)]


def test_key_shows_public_halves_only(registered, home, relic):
    shown = {held["role"]: held["key"] for held in relic("key", "--json").json["keys"]}
    assert shown["author"] == registered.chain.keys[0]
    assert shown["evaluator"] == registered.state.study("small").evaluator
    for file in (home / "keys").iterdir():
        assert file.read_text().strip() not in relic("key").out
        assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_new_key_joins_by_an_event_that_the_old_one_signs(registered, path, home, relic, keygen):
    file = keygen("lab")
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    new = relic("key", "add", file, "--json").json["key"]
    assert file.with_suffix(".pub").read_text().split()[1] in relic("key").out
    assert "already" in relic("key", "add", file, status=2).err
    (home / "keys" / "author.key").unlink()
    file.unlink()
    relic("note", "small", "signed by the new key")
    assert signers(path)[-2:] == [registered.chain.keys[0], new]


def test_a_passphrase_goes_on_protecting_its_key(
    registered, path, home, relic, keygen, monkeypatch
):
    file = keygen("lab", "sesame")
    assert "RELIC_KEY_PASSPHRASE" in relic("key", "add", file, status=2).err
    monkeypatch.setenv("RELIC_KEY_PASSPHRASE", "wrong")
    assert "not the passphrase" in relic("key", "add", file, status=2).err
    assert len(signers(path)) == 4
    monkeypatch.setenv("RELIC_KEY_PASSPHRASE", "sesame")
    new = relic("key", "add", file, "--json").json["key"]
    relic("note", "small", "x")
    assert signers(path)[-1] == new
    kept = home / "keys" / f"{new}.ssh"
    assert kept.read_bytes() == file.read_bytes()
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    monkeypatch.delenv("RELIC_KEY_PASSPHRASE")
    assert "passphrase" in relic("note", "small", "x", status=2).err
    relic("key")
    relic("verify")


def test_a_public_key_lets_another_machine_write(registered, path, tmp_path, relic, monkeypatch):
    with monkeypatch.context() as there:
        there.setenv("RELIC_HOME", str(tmp_path / "colleague"))
        [theirs] = relic("key", "--json").json["keys"]
    (tmp_path / "theirs.pub").write_text(theirs["openssh"])
    relic("key", "add", "theirs.pub")
    relic("note", "small", "ours")
    monkeypatch.setenv("RELIC_HOME", str(tmp_path / "colleague"))
    relic("note", "small", "theirs")
    assert signers(path)[-2:] == [registered.chain.keys[0], theirs["key"]]


def test_other_key_files_are_refused(registered, path, tmp_path, relic, keygen):
    other = keygen("other", kind="ecdsa")
    for file in (other, other.with_suffix(".pub")):
        assert "not an Ed25519 key" in relic("key", "add", file, status=2).err
    whole = keygen("whole").read_bytes()
    for content in (b"", b"\xff" * 99, whole[:200], whole[:120] + whole[160:], b"ssh-ed25519 AAAA"):
        (tmp_path / "bad").write_bytes(content)
        assert "OpenSSH" in relic("key", "add", "bad", status=2).err
    relic("key", "add", "missing", status=2)
    assert len(signers(path)) == 4


def test_a_half_done_study_moves_with_its_ledger_and_home(registered, path, home, tmp_path, relic):
    small_study.freeze(registered)
    there = tmp_path / "there"
    shutil.copytree(home, there / "home")
    moved = Writer(shutil.copy(path, there), Home(there / "home"))
    for writer in (moved, registered):
        small_study.decide(writer, "admission", new=4, old=0)
    assert moved.state.study("small").decision == "admitted"
    assert moved.state.study("small").result_digest == registered.state.study("small").result_digest
    assert Reader(moved.path, moved.home, thorough=True).pin.path == moved.path


def test_without_the_keys_the_message_says_what_still_works(registered, home, relic):
    shutil.rmtree(home)
    said = relic("note", "small", "x", status=2).err
    assert str(home) in said
    assert "can still read, verify, replay, export" in said
    for command in (["status"], ["verify"], ["replay"], ["export", "a.jsonl"]):
        relic(*command)
    assert not (home / "keys").exists()


def test_a_damaged_key_is_named_and_not_replaced(registered, home, relic):
    (home / "keys" / "author.key").write_bytes(b"\xff")
    assert "author.key is damaged" in relic("note", "small", "x", status=2).err
    assert (home / "keys" / "author.key").read_bytes() == b"\xff"
