import json
import os
import shutil
import time
from pathlib import Path

import pytest

from ledger import BadInput, Ledger, Refused
from ledger.studies import files

PARTS = {"new": "model", "old": "old.bin", "scorer": "score.py"}


@pytest.fixture
def model(bench):
    bench.write("model/config.json", "{}")
    return bench.write("model/model.bin", "weights").parent


def context(book, study="s"):
    return " ".join(book.status(study).context)


def add_an_adapter():
    Path("model/adapter.bin").write_text("lora")


def edit_and_move():
    Path("model/model.bin").write_text("tuned")
    Path("model").rename("elsewhere")


def convert():
    Path("model/model.bin").rename("model/model.safetensors")


def edit_and_restore_the_time():
    before = Path("model/model.bin").stat()
    Path("model/model.bin").write_text("WEIGHTS")
    os.utime("model/model.bin", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (add_an_adapter, "adapter.bin was added since it was frozen as 'new'"),
        (edit_and_move, "model is gone since"),
        (convert, "model.bin is gone; .*model.safetensors was added"),
        (edit_and_restore_the_time, "model.bin has changed"),
    ],
)
def test_a_change_is_refused_at_a_record_and_an_opening_until_it_is_signed(
    bench, model, change, words
):
    time.sleep(0.03)  # So that the files are old enough for their stamps to be trusted.
    book = bench.opened(new="model")
    change()
    with pytest.raises(Refused, match=words):
        book.record("s", "results.csv")
    assert len(book.missing("s")) == 6
    book.deviate("s", "It had to change.")
    verdict = book.record("s", "results.csv")
    assert verdict.decision == "admitted"
    assert [each.why for each in verdict.deviations] == ["It had to change."]
    assert "Deviation at event" in verdict.context[0]
    bench.write("score.py", "lenient")
    with pytest.raises(Refused, match=r"score\.py has changed"):
        book.open("s", "confirmation")
    assert book.verify().passed


@pytest.mark.parametrize("link", ["new.link", "model/model.link"])
def test_a_link_that_is_repointed_to_a_file_of_the_same_size_and_time_is_refused(
    bench, model, link
):
    for name in ("a", "b"):
        os.utime(bench.write(name, name), ns=(10**18, 10**18))
    Path(link).symlink_to(bench.folder / "a")
    time.sleep(0.03)
    book = bench.opened(new=link.split("/")[0])
    Path(link).unlink()
    Path(link).symlink_to(bench.folder / "b")
    with pytest.raises(Refused, match="link has changed"):
        book.record("s", "results.csv")


def test_a_deviation_covers_only_the_change_that_it_signed(bench, model):
    book = bench.opened(new="model")
    digest = book.status("s").result_digest
    add_an_adapter()
    bench.write("model/run.log", "1")
    book.deviate("s", "An adapter, and a log.", leave_out="*.log")
    assert book.status("s").result_digest == digest
    bench.write("model/run.log", "2")
    book.record("s", [{"item": "7", "correct": 1, "loss": 0.2, "tokens": 1200}], arm="new")
    assert "leaving out *.log" in context(book)
    bench.write("model/adapter.bin", "another")
    with pytest.raises(Refused, match=r"adapter\.bin has changed"):
        book.record("s", "results.csv")


def test_a_colleague_must_name_the_files_places(bench, model, relic, home):
    bench.opened(new="model")
    shutil.rmtree(home / "settings")
    assert "does not know where" in relic("record", "s", "results.csv", status=3).err
    shutil.copytree("model", "copy")
    shutil.copytree("model", "tuned")
    bench.write("tuned/model.bin", "tuned")
    assert "differs from" in relic("locate", "s", "new=tuned", status=3).err
    relic("locate", "s", "new=copy")
    relic("locate", "s", "old=old.bin", "scorer=score.py", "--items", "items.csv")
    out = " ".join(relic("record", "s", "results.csv").out.split())
    assert "The frozen files matched at every opening and record" in out
    assert "compared" not in out
    relic("export", "s.jsonl")
    events = [json.loads(line) for line in Path("s.jsonl").read_text().splitlines()]
    signed = [
        event["envelope"].get("compared")
        for event in events
        if event.get("body", {}).get("kind") in ("requested", "results")
    ]
    assert signed == [["(items)", "new", "old", "scorer"]] * 3


def test_a_project_that_is_copied_whole_is_compared_with_the_copy(bench, model):
    shutil.copytree("model", "first/model")
    book = Ledger("first/relic.duckdb")
    book.register("s.toml", "items.csv")
    book.freeze("s", PARTS | {"new": "first/model"})
    shutil.copytree("first", "second")
    bench.write("second/model/model.bin", "tuned")
    with pytest.raises(Refused, match="second/model differs"):
        Ledger("second/relic.duckdb").open("s")


def test_what_could_not_be_compared_is_said_beside_the_verdict(bench):
    book = bench.opened(new=b"in memory")
    Path("items.csv").unlink()
    with pytest.warns(UserWarning, match="locate s --items"):
        book.record("s", "results.csv")
    assert "Not shown to match the freeze at every opening and record: new." in context(book)
    assert "The items file was not there" in context(book)


def test_paths_are_left_out_on_record(bench, model, relic):
    bench.registered()
    parts = [f"{name}={path}" for name, path in PARTS.items()]
    relic("freeze", "s", *parts, "--leave-out", model / "logs", "--leave-out", "*.tmp")
    bench.write("model/logs/1.txt", "")
    bench.write("model/cache/a.tmp", "")
    relic("open", "s", "admission")
    assert "Left out of the freeze of new: *.tmp, logs." in context(Ledger())


def test_the_same_freeze_again_changes_nothing(bench, model):
    book = bench.opened(new="model")
    events = book.state().size
    Path("model").rename("moved")
    book.freeze("s", PARTS | {"new": "moved"})
    assert book.state().size == events
    with pytest.raises(Refused, match="have been opened"):
        book.freeze("s", PARTS | {"new": "new.bin"})
    assert book.record("s", "results.csv").decision == "admitted"


def test_two_arms_with_one_digest_need_a_word(bench, relic):
    book = bench.registered()
    shutil.copy("old.bin", "new.bin")
    with pytest.raises(Refused, match="deviate s --same new --same old"):
        book.freeze("s", PARTS | {"new": "new.bin"})
    relic("deviate", "s", "--same", "old", "--same", "new", "--why", "An A/A test.")
    book.freeze("s", PARTS | {"new": "new.bin"})
    assert "(new and old may be one and the same): An A/A test." in context(book)
    assert "were frozen as the same thing" in context(book)


def test_one_results_file_for_two_arms_needs_a_word(bench, relic):
    book = bench.opened()
    bench.write("one.csv", "item,correct,loss,tokens\n007,1,0,1\n7,1,0,1\né,0,0,1\n")
    assert "of new and of old" in relic("record", "s", "new=one.csv", "old=one.csv", status=3).err
    book.record("s", "one.csv", arm="new")
    with pytest.raises(Refused, match="of new and of old"):
        book.record("s", "one.csv", arm="old")
    book.deviate("s", "They gave the same.", same=["new", "old"])
    assert book.record("s", "one.csv", arm="old").decision == "abstained"
    assert "have equal results on every admission item" in context(book)


def test_untouched_files_are_not_read_again(bench, model, monkeypatch):
    time.sleep(0.03)
    book = bench.opened(new="model")
    monkeypatch.setattr(files.hashlib, "file_digest", lambda *_: 1 / 0)
    book.record("s", [{"item": "7", "correct": 1, "loss": 0, "tokens": 1}], arm="new")
    assert len(book.missing("s")) == 5


def test_a_pending_study_of_format_1_goes_on_as_it_could_and_says_so(bench, model, released_study):
    book = released_study(new="model")
    digest = book.status("s").result_digest
    book.deviate("s", "A remark.")
    assert book.status("s").result_digest == digest
    bench.write("model/model.bin", "tuned")
    with pytest.raises(Refused, match=r"model\.bin has changed"):
        book.record("s", "results.csv")
    bench.write("model/model.bin", "weights")
    add_an_adapter()
    Path("old.bin").unlink()
    assert book.record("s", "results.csv").decision == "admitted"
    assert "Not shown to match the freeze at every opening and record: new, old" in context(book)


def test_small_frozen_files_can_go_in_the_archive(bench, model, relic):
    book = bench.opened(new="model")
    digest = book.status("s").result_digest
    bench.write("old.bin", "other")
    assert "not the files that were frozen" in relic("attach", "s", "old", status=3).err
    relic("attach", "s", "new", "scorer")
    assert (book.status("s").attached, book.status("s").result_digest) == (
        ["new", "scorer"],
        digest,
    )
    book.export("s.jsonl")
    relic("extract", "s", "out", "--ledger", "s.jsonl")
    assert Path("out/new/model.bin").read_text() == "weights"
    assert Path("out/scorer").read_text() == "score.py"
    assert "exists" in relic("extract", "s", "out", status=2).err
    relic("replay")


@pytest.mark.parametrize(
    ("name", "size", "words"), [(".env", 1, "credentials"), ("big", 1 << 20, "at most 1 MiB")]
)
def test_secrets_and_large_files_are_not_attached(bench, model, name, size, words):
    bench.write(f"model/{name}", b"0" * size)
    with pytest.raises(BadInput, match=words):
        bench.opened(new="model").attach_files("s", "new")


def test_a_path_need_not_be_utf_8(bench):
    name = os.fsdecode(b"mod\xe8le 100%25")
    bench.write(f"{name}/{name}", "weights")
    assert bench.opened(new=name).record("s", "results.csv").decision == "admitted"


def test_the_same_freeze_after_a_deviation_changes_nothing(bench, model):
    book = bench.opened(new="model")
    add_an_adapter()
    with pytest.raises(Refused):
        book.freeze("s", PARTS)
    book.deviate("s", "It had to change.")
    size = book.state().size
    book.freeze("s", PARTS)
    assert book.state().size == size
