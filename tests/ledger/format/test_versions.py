"""A ledger of format 1 goes on under format 2, and a later format is never called damage."""

import pytest
import small_study
from forging import Loose, edit, loosen, read, resign, save
from released import as_format_1

from ledger.format import bodies
from ledger.format.events import FORMAT
from ledger.format.signing import Signer
from ledger.format.versions import require_format_1
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.store.writer import Writer


def raised(lines, at, to):
    events = loosen(lines)
    envelope = {name: events[0].envelope[name] for name in ("key", "time")}
    events.insert(at, Loose({"kind": "upgraded"}, {**envelope, "format": to}, {}))
    return events


def test_a_pending_study_of_format_1_finishes_and_nothing_before_is_rewritten(path, relic):
    registered = Writer.create_if_missing(path)
    small_study.register(registered, seed=1)
    before = as_format_1(registered)
    writer = Writer(registered.path.with_name("old.duckdb"))
    small_study.freeze(writer)
    small_study.decide(writer, "admission", new=1, old=1)
    small_study.register(writer, "next", size=30)
    after = Reader(writer.path, thorough=True)
    assert list(after.lines())[: len(before) - 1] == before[:-1]
    assert [(s.format, s.decision) for s in after.state.studies.values()] == [
        (1, "abstained"),
        (2, "pending"),
    ]
    assert len(relic("log", "--kind", "upgraded", "--ledger", writer.path, "--json").json) == 1


@pytest.mark.parametrize("first", [True, False])
def test_a_newer_format_is_refused_by_name_at_any_event(first, lines, path, relic, tmp_path):
    events = raised(lines, 5, FORMAT + 1)
    events[0 if first else 5].envelope.update(format=FORMAT + 1, novelty=1)
    newer = resign(events, Home())
    said = relic("verify", save(tmp_path / "newer.jsonl", newer), status=2).err
    assert "needs a newer release" in said and f"format version {FORMAT + 1}" in said
    line = next(line for line in newer if b"novelty" in line).decode()
    seq = 1 if first else 6
    edit(path, f"UPDATE events SET line = '{line}' WHERE seq = {seq}; CREATE TABLE later (n INT)")
    assert "needs a newer release" in relic("status", status=2).err


def test_a_stranger_cannot_pass_damage_off_as_a_newer_format(lines):
    stranger = Signer(bytes(32))
    events = raised(lines, 1, FORMAT + 1)
    events[1].envelope["key"] = stranger.key
    forged = resign(events, Home(), stranger)[1]
    assert read([lines[0], forged, *lines[1:]]).broken.seq == 2


def test_a_format_is_never_lowered(lines):
    assert "above 2" in read(resign(raised(lines, 1, 1), Home())).broken.reason


def test_format_1_holds_no_later_kind_or_field():
    class Later(bodies.StudyBody, tag="note"):
        text: str
        pinned: bool = False

    require_format_1(Later("x", study="s"))
    with pytest.raises(Exception, match="no field 'pinned'"):
        require_format_1(Later("x", True, study="s"))
    with pytest.raises(Exception, match="no 'upgraded'"):
        require_format_1(bodies.Upgraded())
