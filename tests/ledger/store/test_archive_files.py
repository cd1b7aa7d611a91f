"""Export, import, the limits on what is read, and fuzzing of the readers."""

import codecs
import gzip
import json
import random
import subprocess
import sys

import pytest
from forging import edit, first, loosen, read, resign, save
from small_study import DECLARATION

from ledger.errors import BadInput, LedgerError
from ledger.format import canonical
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.toml import read_declaration


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_export_import_export_gives_the_same_bytes(finished, relic, tmp_path, name):
    relic("export", name)
    relic("import", name, "--ledger", "copy.duckdb")
    relic("export", f"b{name}", "--ledger", "copy.duckdb")
    assert (tmp_path / name).read_bytes() == (tmp_path / f"b{name}").read_bytes()
    relic("note", "small", "The copy goes on.", "--ledger", "copy.duckdb")


def test_import_creates_nothing_from_a_bad_archive(lines, relic, tmp_path):
    save(tmp_path / "cut.jsonl", lines[:-1])
    before = set(tmp_path.iterdir())
    relic("import", "cut.jsonl", "--ledger", "new.duckdb", status=1)
    save(tmp_path / "cut.jsonl", lines)
    relic("import", "cut.jsonl", "--ledger", "nowhere/new.duckdb", status=2)
    assert "never overwritten" in relic("import", "cut.jsonl", status=2).err
    assert set(tmp_path.iterdir()) == before


def test_export_replaces_only_an_archive(finished, relic, tmp_path):
    (tmp_path / "results.jsonl").write_text('{"mine": 1}\n')
    for name in ("results.jsonl", "relic.duckdb", "nowhere/a.jsonl"):
        assert name in relic("export", name, status=2).err
    assert (tmp_path / "results.jsonl").read_text() == '{"mine": 1}\n'


def limited(tmp_path, limit, size, *words):
    code = (
        f"import resource; resource.setrlimit(resource.RLIMIT_{limit}, ({size}, {size}));"
        " from tui.cli import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-Bc", code, *words], cwd=tmp_path, capture_output=True, text=True
    )
    assert "Traceback" not in done.stderr
    return done.returncode, done.stdout + done.stderr


def test_an_export_that_fails_leaves_the_earlier_archive(finished, relic, tmp_path):
    relic("export", "a.jsonl")
    before = (tmp_path / "a.jsonl").read_bytes()
    status, said = limited(tmp_path, "FSIZE", 4096, "export", "a.jsonl")
    assert (status, "a.jsonl: File too large" in said) == (2, True)
    assert (tmp_path / "a.jsonl").read_bytes() == before
    assert not list(tmp_path.glob(".relic-*"))


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: data.rstrip(b"\n"),
    ],
    ids=["crlf", "bom", "no final newline"],
)
def test_an_archive_as_a_checkout_saves_it_is_the_same(lines, tmp_path, saved):
    archive = save(tmp_path / "a.jsonl", lines)
    archive.write_bytes(saved(archive.read_bytes()))
    assert list(Reader(archive, thorough=True).lines()) == lines


def test_oversized_input_is_refused_under_a_memory_cap(lines, path, tmp_path):
    def refusal(name):
        status, said = limited(tmp_path, "DATA", 700 << 20, "verify", name)
        assert status in (1, 2)
        return said

    endless = gzip.compress(b'{"body":"') + gzip.compress(b"x" * (16 << 20)) * 200
    (tmp_path / "line.jsonl.gz").write_bytes(endless)
    assert "limit of 4 MiB" in refusal("line.jsonl.gz")

    events = loosen(lines)
    proposal = first(events, "frozen")
    batch = canonical.encode({"evidence": {"x": [[]] * 1_000_000}})
    cited = {"ranking": [canonical.digest(batch)] * 80}
    proposal.body = {"kind": "proposed", "study": "small", "name": "p", "evidence": cited}
    start = b"\n".join(resign(events[: events.index(proposal) + 1], Home())[:-1]) + b"\n"
    (tmp_path / "bomb.jsonl.gz").write_bytes(
        gzip.compress(start) + gzip.compress(batch + b"\n") * 80
    )
    assert "200 times its size" in refusal("bomb.jsonl.gz")

    with save(tmp_path / "huge.jsonl", lines).open("ab") as file:
        file.truncate(5 << 30)
    assert "limit of 4 GiB" in refusal("huge.jsonl")

    edit(path, """UPDATE events SET line = '{"body":' || repeat('x', 5000000) WHERE seq > 2""")
    assert "Event 3: a line is longer than the limit of 4 MiB" in refusal(path.name)


@pytest.mark.parametrize("depth", [100, 300_000])
def test_deep_nesting_in_a_row_is_refused(finished, path, relic, depth):
    deep = f"""'"version":' || repeat('[', {depth}) || repeat(']', {depth})"""
    edit(path, f"""UPDATE events SET line = replace(line, '"version":"a"', {deep})""")
    assert "limit of 64 levels" in relic("verify", status=1).out


TOKENS = [
    *(b"\" \\ { } [ ] , : = . - # ' null true 1e999 1.5 -0 nan inf \\u0000 \\ud800 [[ ]]".split()),
    *(b"\xff", b"\x00", b"\n", b"\r", b"9" * 5000, b"[" * 3000, "🙂".encode(), b"1979-05-27"),
]


def scrambled(data, chance):
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randrange(len(data)), chance.randrange(len(data))
        put = chance.choice([b"", data[other : other + 30], chance.choice(TOKENS)])
        data = data[:at] + put + data[at + chance.choice([0, 1, 1, 4, 20]) :]
    return data


@pytest.mark.parametrize("times", [400, pytest.param(4000, marks=pytest.mark.slow)])
def test_fuzzed_archives_end_in_clean_errors(lines, tmp_path, times):
    archive, chance = save(tmp_path / "a.jsonl", lines), random.Random(0)
    plain = archive.read_bytes()
    for data in [plain, gzip.compress(plain, mtime=0)] * (times // 2):
        archive.write_bytes(scrambled(data, chance))
        try:
            survived = list(Reader(archive, thorough=True).lines())
        except LedgerError:
            continue
        assert survived == lines


@pytest.mark.parametrize("times", [400, pytest.param(10_000, marks=pytest.mark.slow)])
def test_fuzzed_declarations_end_in_clean_errors(tmp_path, times):
    file, chance, refused = tmp_path / "study.toml", random.Random(0), 0
    for _ in range(times):
        file.write_bytes(scrambled(DECLARATION.format(name="s", margin=2).encode(), chance))
        try:
            read_declaration(file)
        except BadInput:
            refused += 1
    assert 0 < refused < times


def test_an_event_has_one_spelling(lines):
    events = loosen(lines)
    events[-1].body["exploratory"] = False
    assert "not canonical" in read(resign(events, Home())).broken.reason
    spaced = json.dumps(json.loads(lines[0])).encode()
    assert "not canonical" in read([spaced, *lines[1:]]).broken.reason
