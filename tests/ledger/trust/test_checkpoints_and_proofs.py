import json
import os
import shutil
import subprocess
import textwrap
from pathlib import Path

import msgspec
import pytest
from parties import Author, publish

from ledger.errors import CheckFailed
from ledger.format.checkpoint import sign_checkpoint
from ledger.format.tree import Tree, leaf_hash
from ledger.studies import operations
from ledger.trust import merkle, proofs

GO_LIBRARIES = Path("/usr/share/gocode")
COSIGNATURE = f"— witness.example/1 {'B' * 102}==\n"


@pytest.fixture(scope="session")
def go_check(tmp_path_factory):
    if not (shutil.which("go") and (GO_LIBRARIES / "src/golang.org/x/mod/sumdb").is_dir()):
        pytest.skip("needs Go and its sumdb packages (Debian: golang-go golang-golang-x-mod-dev)")
    folder = tmp_path_factory.mktemp("go")
    offline = {"GO111MODULE": "off", "GOPATH": str(GO_LIBRARIES), "GOPROXY": "off", "GOFLAGS": ""}
    subprocess.run(
        ["go", "build", "-o", folder / "check", Path(__file__).parent / "gocheck" / "main.go"],
        env=os.environ | offline | {"GOCACHE": str(folder / "cache")},
        check=True,
    )

    def check(cases):
        text = "\n".join(map(json.dumps, cases))
        done = subprocess.run([folder / "check"], input=text, capture_output=True, text=True)
        return done.stdout.splitlines()

    return check


def flipped(text, at=0):
    return text[:at] + ("1" if text[at] == "0" else "0") + text[at + 1 :]


def every_proof(author):
    """For each size that the ledger has had: each event in it, and its growth to the newest."""
    writer, tree = author.writer, author.writer.chain.tree
    for size in range(1, tree.size + 1):
        root = tree.subtree(0, size)
        published = sign_checkpoint(writer.chain.ledger_id, size, root, author.home.author())
        yield proofs.prove_growth(writer, published)
        yield from (proofs.prove_event(writer, seq, published) for seq in range(1, size + 1))


def spoiled(proof):
    def changed(**fields):
        return msgspec.structs.replace(proof, **fields)

    hashes = proof.hashes
    for at, each in enumerate(hashes):
        yield changed(hashes=(*hashes[:at], flipped(each), *hashes[at + 1 :]))
        yield changed(hashes=hashes[:at] + hashes[at + 1 :])
    yield changed(hashes=(*hashes, "0" * 64))
    yield changed(checkpoint=flipped(proof.checkpoint, -20))
    if isinstance(proof, proofs.Inclusion):
        yield changed(event=flipped(proof.event, -10))
        yield changed(seq=proof.seq + 1)


def test_go_and_we_accept_every_proof_and_no_spoiled_one(relic, author, go_check):
    author.abstain()
    key = {"verifier_key": relic("checkpoint", "--json").json["verifier_key"]}
    good = list(every_proof(author))
    bad = [each for proof in good for each in spoiled(proof)]
    assert len(good) > 100
    assert go_check(msgspec.to_builtins(p) | key for p in good) == ["ok"] * len(good)
    assert go_check([relic("prove", "small").json | key]) == ["ok"]
    refusals = go_check(msgspec.to_builtins(p) | key for p in bad)
    assert len(refusals) == len(bad) and "ok" not in refusals
    for proof in good:
        proofs.check_proof(proof)
    for proof in bad:
        with pytest.raises(CheckFailed):
            proofs.check_proof(proof)


def test_a_proof_holds_for_its_own_place_and_size_only():
    tree = Tree()
    for number in range(19):
        tree.append(leaf_hash(b"%d" % number))
    roots = {size: tree.subtree(0, size) for size in range(1, 20)}
    for size, root in roots.items():
        for seq in range(1, size + 1):
            path, growth = merkle.inclusion(tree, seq, size), merkle.consistency(tree, seq, size)
            for claimed in roots:
                right = claimed == seq
                assert merkle.includes(root, size, tree.leaf(seq), claimed, path) == right
                assert merkle.extends(root, size, roots[claimed], claimed, growth) == right
                assert merkle.extends(root, size, roots[claimed], seq, growth) == right


def test_a_registration_is_shown_without_the_rest_of_the_ledger(relic, author):
    author.register()
    paper = publish(relic)
    operations.note(author.writer, "small", "Private.")
    later = publish(relic, "later.txt")
    Path("event.json").write_text(relic("prove", "small", "--checkpoint", paper).out, "utf-8")
    Path("growth.json").write_text(relic("prove", "--checkpoint", paper).out, "utf-8")
    assert "before event 5" in relic("prove", 5, "--checkpoint", paper, status=2).err
    author.path.unlink()

    shown = relic("prove", "--check", "event.json", "--checkpoint", paper, "--json").json
    assert shown["event"]["body"]["declaration"]["gates"][0]["at_least"] == 2
    assert "its own checkpoint" in relic("prove", "--check", "event.json").out
    relic("prove", "--check", "event.json", "--checkpoint", later, status=1)
    grown = relic("prove", "--check", "growth.json", "--checkpoint", paper).out
    assert "of 5 events" in grown and "extends the one of 4" in grown
    assert "Private" not in Path("growth.json").read_text("utf-8")
    assert "not a proof" in relic("prove", "--check", paper, status=2).err


@pytest.mark.parametrize(
    "pasted",
    [
        lambda note: "\ufeff" + note.replace("\n", "\r\n"),
        lambda note: f"Our checkpoint is\n\n```\n{note}```\n\nas of today.",
        lambda note: textwrap.indent(note, "> "),
        lambda note: textwrap.fill(note.replace("—", "--"), 40),
        lambda note: note.replace("\n\n— ", "\n").strip(),
        lambda note: json.dumps({"checkpoint": note}),
        lambda note: textwrap.indent(note, "# "),
        lambda note: "-\n".join(textwrap.wrap(note, 30)),
        lambda note: f"Our ledger is {note.split()[0]}, and its checkpoint:\n{note}",
        lambda note: note + COSIGNATURE,
        lambda note: note.replace("\n\n", f"\n\n{COSIGNATURE}"),
        lambda note: note.replace("\n\n", f"\n\n— {note.split()[0]} {'A' * 91}=\n"),
    ],
)
def test_a_checkpoint_is_read_as_it_comes_out_of_a_paper(relic, author, pasted):
    author.register()
    Path("paper.txt").write_bytes(pasted(relic("checkpoint").out).encode())
    author.freeze()
    assert "extends the checkpoint of 4" in relic("verify", "--checkpoint", "paper.txt").out


def test_a_checkpoint_that_is_cut_miscopied_or_of_another_ledger(relic, author, tmp_path):
    note = relic("checkpoint").out
    other = Author(tmp_path / "other.duckdb", author.operator).writer.chain.checkpoint.note
    for text, status, said in [
        (note.partition("\n\n")[0], 2, "damaged or cut"),
        ("x" * (2 << 20), 2, "limit"),
        (flipped(note, -20), 2, "its own signature does not hold"),
        (flipped(note, -90), 1, "signed by none of its keys"),
        (other, 1, "another ledger"),
        (note + other, 1, "another ledger"),
    ]:
        Path("paper.txt").write_text(text, encoding="utf-8")
        found = relic("verify", "--checkpoint", "paper.txt", status=status)
        assert said in found.out + found.err


@pytest.mark.parametrize(
    "damage",
    [
        lambda note: note.partition("\n\n")[0],
        lambda note: note[:80],
        lambda note: note[:-93] + "Z" + note[-92:-10],
        # Cut, a signature that starts with a digit looks like the size in a further checkpoint.
        lambda note: note[:-93] + "7" + note[-92:-10],
        lambda note: note[:30] + note[31:],
        lambda note: note.replace("=\n\n", "\n\n"),
        lambda note: textwrap.indent(textwrap.fill(note, 40), "// "),
        lambda note: note.replace(note.split()[0], f"{note[:25]}…"),
        lambda note: "".join(f"{line[:40]}\n" for line in note.splitlines()),
        lambda note: f"As of today, {note[:17]}… has 4 events.",
        lambda note: note.splitlines()[0],
        lambda note: note.splitlines()[-1],
        lambda note: note.splitlines()[-1][:-93] + "Z" * 80,
    ],
)
def test_a_damaged_checkpoint_beside_a_sound_one_is_named(relic, author, damage):
    earlier = relic("checkpoint").out
    author.register()
    Path("paper.txt").write_text(f"{earlier}\n{damage(relic('checkpoint').out)}", "utf-8")
    assert "line 7 of paper.txt" in relic("verify", "--checkpoint", "paper.txt", status=2).err


@pytest.mark.parametrize("command", [["verify"], ["prove", "1"]])
def test_a_miscopied_checkpoint_is_not_held_against_the_ledger(relic, author, command):
    author.abstain()
    note = relic("checkpoint").out
    size, root = note.splitlines()[1:3]
    for right, wrong in [(f"\n{size}\n", "\n99\n"), (root, flipped(root, 9)), (root, root[1:])]:
        Path("paper.txt").write_text(note.replace(right, wrong), encoding="utf-8")
        assert "is damaged" in relic(*command, "--checkpoint", "paper.txt", status=2).err


def test_decisions_past_the_newest_checkpoint_are_named(relic, author):
    before = publish(relic)
    author.abstain()
    assert "cover them: small (abstained, event" in relic("verify", "--checkpoint", before).out
    Path("after.json").write_text(relic("checkpoint", "--json").out, "utf-8")
    both = relic("verify", "--checkpoint", before, "--checkpoint", "after.json")
    assert "Decided after" not in both.out


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_an_archive_is_not_its_own_checkpoint_and_one_file_is_verified(relic, author, name):
    relic("export", name)
    assert "cannot vouch for itself" in relic("verify", name, "--checkpoint", name, status=2).err
    assert "not both" in relic("verify", name, "--ledger", "relic.duckdb", status=2).err
