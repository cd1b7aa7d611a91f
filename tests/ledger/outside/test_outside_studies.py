import gzip
import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ledger import BadInput, Ledger, Refused
from ledger.outside.items import read_items
from ledger.outside.tables import read_rows
from ledger.store.home import Home
from ledger.studies import operations
from ledger.studies.files import Files
from ledger.studies.provenance import provenance

PARTS = ("new=new.bin", "old=old.bin", "scorer=score.py")


def ids(source):
    catalogue = read_items(source, Files(Path("none"), Home())).catalogue
    return dict(zip(catalogue["name"], catalogue["id"], strict=True))


def reworded(items):
    for word in ("two", "three", "four", "five", "six", "seven"):
        items = items.replace(word, f"{word} again")
    return items


def test_a_whole_study_on_the_command_line(bench, relic, home):
    assert "--items" in relic("register", "s.toml", status=2).err
    relic("register", "s.toml", "--items", "items.csv", "--check")
    assert not Path("relic.duckdb").exists()
    relic("register", "s.toml", "--items", "items.csv")
    relic("open", "s", "admission", status=3)
    relic("record", "s", "results.csv", status=3)
    assert "Freeze exactly: new, old, scorer" in relic("freeze", "s", *PARTS[:2], status=3).err
    frozen = relic("freeze", "s", *PARTS, "--json").json["studies"][0]["frozen"]
    assert frozen["scorer"]["sha256"] == hashlib.sha256(b"score.py").hexdigest()
    drawn = relic("open", "s", "admission").out
    assert sorted(drawn.split()) == ["007", "7", "é"]
    events = relic("status", "--json").json["events"]
    assert relic("open", "s", "admission").out == drawn
    assert relic("status", "--json").json["events"] == events
    assert "admitted" in relic("record", "s", "results.csv").out
    later = relic("open", "s", "confirmation", "--json").json["items"]
    bench.write("c.csv", "item,correct,loss,tokens\n" + "".join(f"{i},1,0,0\n" for i in later))
    assert "admitted, confirmed" in relic("record", "s", "c.csv").out
    relic("record", "s", "c.csv")
    relic("verify")
    assert "the experiment was not run again" in relic("replay").out
    relic("export", "s.jsonl.gz")
    archive = gzip.decompress(Path("s.jsonl.gz").read_bytes()).decode()
    for private in (str(bench.folder), "items.csv", "score.py", "one, two"):
        assert private not in archive


def test_an_abstention_keeps_confirmation_sealed(bench):
    book = bench.opened()
    lost = bench.write("lost.csv", bench.results.replace("7,new,true", "7,new,false"))
    assert book.record("s", lost).decision == "abstained"
    with pytest.raises(Refused, match="stays sealed"):
        book.open("s", "confirmation")
    book.note("s", "A tie.")
    book.export("s.jsonl")
    assert Ledger("s.jsonl").status("s").notes == 1
    assert Ledger("s.jsonl").open("s") == book.open("s")


def test_a_decision_that_a_crash_left_undone_is_made_by_the_next_call(bench, monkeypatch):
    book = bench.opened()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(operations, "judge", lambda *_: 1 / 0)
        book.record("s", "results.csv")
    assert book.status("s").decision == "pending"
    assert len(book.open("s", "confirmation")) == 2


def test_a_study_that_the_runner_plays_takes_nothing_from_outside(bench, relic, demo_ledger):
    assert "takes nothing from outside" in relic("record", "b5", "results.csv", status=3).err
    relic("freeze", "b5", *PARTS, status=3)
    assert "takes no items" in relic("register", "b5", "--items", "items.csv", status=2).err


def test_an_item_is_its_content_however_it_is_named_or_saved(bench):
    clean = ids("items.csv")
    resaved = (
        "Set 2\n;LABEL;Question;ID;split\n0;1,0;one, two;a;x\n1;0,50;three;b;x\n2;TRUE;four;c;x"
    )
    assert list(ids(bench.write("b.csv", resaved)).values()) == [
        item for name, item in clean.items() if name in ("007", "7", "é")
    ]
    assert ids([{"id": 1, "label": np.float32(0.5), "question": "three"}])["1"] == clean["7"]
    assert ids([{"id": "7", "label": 0.6, "question": "three"}])["7"] != clean["7"]
    nested = bench.write("n.jsonl", '{"id": 1, "x": {"b": [1.0, 2], "a": "é"}}')
    assert ids(nested) == ids([{"id": 1, "x": {"a": "é", "b": np.array([1, 2])}}])


def test_exposure_survives_renaming_and_changed_labels_are_pointed_out(bench):
    book = bench.opened()
    book.abandon("s", "A test.")
    renamed = bench.write("again.csv", bench.items.replace("007", "a").replace("\n7", "\nb"))
    with pytest.raises(Refused, match="exposed"):
        book.register("s.toml", renamed, name="t")
    relabelled = bench.write("again.csv", bench.items.replace("three,0.5", "three,0.7"))
    assert (
        "'s' exposed 1 id, such as '7', with other content"
        in book.check("s.toml", relabelled, name="t")[0]
    )


def test_splits_that_look_mistaken_are_pointed_out(bench):
    typed = bench.write("typed.csv", bench.items.replace("007,test", "007,Test"))
    assert Ledger().check("s.toml", typed) == [
        "No partition draws from the split 'Test'. Is it meant as 'test'?"
    ]
    anywhere = bench.declaration.replace('size = 2, splits = ["later"]', "size = 2")
    assert "draws from all of: later, test" in Ledger().check(anywhere, "items.csv")[0]


def test_an_item_that_points_to_a_file_is_bound_by_that_file(bench):
    for name, content in {"a": "1", "b": "2", "moved": "1"}.items():
        bench.write(f"data/{name}.png", content)
    first = ids(bench.write("data/i.csv", "id,image_file\n1,a.png\n2,b.png\n"))
    assert ids([{"id": 1, "image_file": Path("data/moved.png")}])["1"] == first["1"] != first["2"]
    as_text = read_items([{"id": 1, "image": "data/a.png"}], Files(Path("none"), Home()))
    assert "'image_file'" in as_text.warnings[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id,x\n1,a\n2,b\n1,c\n", "row 4: the id '1' is in row 2 too"),
        ("id,x\n1,a\n2,b\n3,a\n", r"row 4 has the same content \(x\) as row 2"),
        ("id,x\n1,a\n,b\n", "row 3: the cell under 'id' is empty"),
        ("id,x\n1,a\n2\n", "row 3 has an id and nothing else"),
        ("id,x\n1,2\nTotal,3\n", "row 3 looks like a row of totals"),
        ('id,x\n"1\n2",a\n', "row 2: an id, split or group is one line"),
        ("id,file\n1,absent.png\n", "row 2: There is no file"),
        ("id,x\n", "has no rows"),
        ("name,x\n1,2\n", "needs a header with a column 'id'"),
    ],
)
def test_bad_items_are_refused_with_their_row(bench, text, words):
    with pytest.raises(BadInput, match=words):
        ids(bench.write("bad.csv", text))


def test_changed_files_and_labels_are_refused_until_they_are_put_back(bench):
    book = bench.opened()
    for name, changed, words in [
        ("score.py", "score.pY", "score.py has changed since it was frozen as 'scorer'"),
        ("items.csv", bench.items.replace("0.5", "0.7"), "no longer holds the item '7'"),
    ]:
        before = Path(name).read_bytes()
        bench.write(name, changed)
        with pytest.raises(Refused, match=words):
            book.record("s", "results.csv")
        bench.write(name, before)
    bench.write("items.csv", bench.items.replace("\n", "\r\n") + "more,test,eight,1\r\n")
    assert book.record("s", "results.csv").decision == "admitted"


def test_a_frozen_folder_may_hold_the_ledger(bench):
    def digest():
        return Files(Path("relic.duckdb"), Home()).bind(Path())["sha256"]

    bench.write("model/weights", "1")
    before = digest()
    for litter in (".git/HEAD", "model/__pycache__/a.pyc", "env/pyvenv.cfg"):
        bench.write(litter, "")
    Path("model/loop").symlink_to(bench.folder)
    book = bench.opened(new=".")
    assert book.status("s").frozen["new"]["sha256"] == before
    assert book.record("s", "results.csv").decision == "admitted"
    bench.write("run.log", "written after the freeze")
    assert digest() != before


def test_a_hosted_model_is_asserted_and_a_fact_is_stated(bench, relic):
    gate = '[[gates]]\nname = "clean"\nkind = "fact"\nfact = "no_leak"\n'
    book = bench.registered(bench.declaration + gate)
    with pytest.raises(BadInput, match="looks like a credential"):
        book.freeze("s", new={"api_key": "k"}, old=b"bytes", scorer="score.py")
    with pytest.raises(BadInput, match="the ledger itself"):
        book.freeze("s", new="relic.duckdb", old=b"bytes", scorer="score.py")
    bench.write("m.toml", 'model = "m-1"\ntemperature = 0.7\nmax_tokens = 9')
    words = ("freeze", "s", *PARTS[1:], "--asserted", "new=m.toml")
    assert "needs the fact" in relic(*words, status=3).err
    relic(*words, "--fact", "no_leak=perhaps", status=2)
    out = relic(*words, "--fact", "no_leak=false").out
    assert "temperature = 0.7" in out and "on the author's word, not by content: new" in out
    book.open("s")
    assert book.record("s", "results.csv").decision == "abstained"


def test_provenance_names_the_commit_and_digests_changes_without_showing_them(bench):
    def git(*words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        return subprocess.check_output(["git", *identity, *words], text=True).strip()

    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "All")
    ledger = bench.write("book", "the ledger is no change")
    clean = provenance(ledger)
    assert clean["commit"] == git("rev-parse", "HEAD") and "uncommitted" not in clean
    assert clean["packages"]["numpy"] == np.__version__
    seen = []
    for name, text in [("secret name", "hunter2"), ("secret name", "hunter3"), ("new.bin", "2")]:
        bench.write(name, text)
        seen.append(provenance(ledger))
    assert len({each["uncommitted"] for each in seen}) == 3
    assert [each["uncommitted_files"] for each in seen] == [1, 1, 2]
    assert not any(word in json.dumps(seen) for word in ("secret", "hunter", "/"))


def test_importing_the_package_loads_nothing_heavy():
    check = "import sys, ledger; assert not {'duckdb', 'msgspec'} & set(sys.modules); ledger.Ledger"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_retry_with_other_content_under_the_same_ids_shows_beside_the_verdict(bench):
    book = bench.opened()
    book.abandon("s", "it looked bad")
    bench.write("again.csv", reworded(bench.items))
    with pytest.warns(UserWarning, match="3 ids"):
        book.register(bench.declaration, "again.csv", name="retry")
    context = " ".join(book.status("retry").context)
    assert "3 ids of its items" in context and "drawn by s (abandoned)" in context
    assert "No earlier study" not in context


def test_a_row_that_holds_the_word_item_is_no_header(bench):
    words = bench.write("words.csv", ",id,word\n0,a,one\n1,b,item\n2,c,three\n")
    assert read_rows(words, ("id", "item"), 10).columns["id"] == ["a", "b", "c"]


def test_an_items_id_keeps_its_recipe(bench):
    """A change would make every exposed item of every ledger fresh again."""
    table = bench.write("one.csv", 'ID,split,Text,n,ok,none\n007,a, é ,"1,50",TRUE,\n')
    [found] = read_items(table, Files(bench.folder / "l.duckdb", Home())).catalogue["id"]
    assert found == hashlib.sha256('[["n","1.5"],["ok","1"],["text","é"]]'.encode()).hexdigest()


def test_a_burst_is_on_record_and_a_published_checkpoint_binds_it(bench, relic):
    book = bench.opened()
    shutil.copy("relic.duckdb", "earlier.duckdb")
    with book.burst():
        book.note("s", "first")
        assert book.record("s", "results.csv").decision == "admitted"
    published = bench.write("published.txt", relic("checkpoint").out)
    assert book.verify(checkpoint=published).passed
    assert not Ledger("earlier.duckdb").verify(checkpoint=published).passed


def test_copies_that_were_registered_beforehand_do_not_hide_a_try(bench):
    book = bench.registered()
    bench.write("again.csv", reworded(bench.items))
    book.register(bench.declaration, "again.csv", name="retry")
    for study in ("s", "retry"):
        book.freeze(study, new=b"new", old=b"old", scorer=b"exact")
        book.open(study)
    assert "drawn by s (pending)" in " ".join(book.status("retry").context)
