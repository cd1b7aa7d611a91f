import csv
import io
import json
import math
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger import BadInput, LedgerError, Refused
from ledger.outside import results, tables
from ledger.outside.cells import decimal_text, decimal_texts
from ledger.store.reader import Reader


def rows(text):
    return list(csv.reader(io.StringIO(text)))


def as_json(text):
    kinds = {"correct": json.loads, "loss": float, "tokens": int}
    objects = csv.DictReader(io.StringIO(text))
    return [{key: kinds.get(key, str)(cell) for key, cell in row.items()} for row in objects]


def joined(lines, separator=","):
    return "".join(separator.join(line) + "\n" for line in lines)


SAVINGS = {
    "tabs": lambda t: t.replace(",", "\t"),
    "decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "BOM and CRLF": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "mixed line ends": lambda t: t.replace("\n", "\r\n", 2).rstrip(),
    "blank rows": lambda t: t.replace("\n", "\n\n,,,,\n  \n"),
    "title": lambda t: "Results, by item\nitem\n\n" + t,
    "order": lambda t: joined(row[::-1] for row in [rows(t)[0], *rows(t)[:0:-1]]),
    "case": lambda t: t.upper().replace("É", "é"),
    "ones": lambda t: t.replace("true", "1").replace("false", "0.0"),
    "pandas": lambda t: joined([str(n - 1) if n else "", *r] for n, r in enumerate(rows(t))),
    "pandas twice": lambda t: ",Unnamed: 0," + t.strip().replace("\n", "\n1,1,"),
    "quotes and spaces": lambda t: joined(([f'"{c}"' for c in r] for r in rows(t)), ", "),
    "extra column": lambda t: t.replace("\n", ",note\n"),
    "exponent": lambda t: t.replace("0.00001", "1E-05"),
    "every digit": lambda t: t.replace("0.1,", "1.000000000000000056e-01,"),
    "accents apart": lambda t: unicodedata.normalize("NFD", t),
    "JSON Lines": lambda t: "\ufeff" + "\r\n\r\n".join(map(json.dumps, as_json(t))),
    "JSON array": lambda t: json.dumps(as_json(t), indent=1),
}  # fmt: skip


def recorded(study, source):
    drafts, _ = results.result_drafts(study, [results.Batch(source)])
    return {draft.body.arm: draft.tables["results"] for draft in drafts}


def test_results_give_one_digest_however_they_were_saved(bench):
    study = Reader(bench.opened().path).state.study("s")
    clean = recorded(study, "results.csv")
    new = dict(zip(clean["new"]["loss"], clean["new"]["tokens"], strict=True))
    assert new == {"0.1": 3, "0.2": 1200, "0": -1}
    for name, saved in SAVINGS.items():
        path = bench.write(f"r [*].{'json' if 'array' in name else 'txt'}", saved(bench.results))
        assert recorded(study, path) == clean, name
    listed = as_json(bench.results)
    columns = {key: np.array([row[key] for row in listed]) for key in listed[0]}
    for table in (listed, iter(listed), columns, columns | {"loss": columns["loss"].astype("f4")}):
        assert recorded(study, table) == clean


def test_batches_give_the_same_digest_and_no_decision_falls_before_the_last(bench, relic):
    book, listed = bench.opened(), as_json(bench.results)
    for row in listed[:0:-1]:
        assert book.record("s", [row]).decision == "pending"
    assert book.missing("s") == [{"arm": "new", "item": "007", "repeat": 0}]
    assert "new lacks 1 result: 007" in relic("status", "s").out
    relic("open", "s", "confirmation", status=3)
    del listed[0]["arm"]
    last = book.record("s", listed[:1], arm="new")
    assert (last.decision, last.gates[1].exact) == ("admitted", "3/10")
    assert last.result_digest == bench.opened().record("s", "results.csv").result_digest
    other = bench.write("other.csv", bench.results.replace(",5\n", ",4\n"))
    assert last.result_digest != bench.opened().record("s", other).result_digest


BAD = [
    ("7,old,false", "007,old,false", 2, "row 6: 'old' already has a result on '007'. bad"),
    ("é,old", "q,old", 2, "row 7: 's' has no item 'q'"),
    ("007,old", "07,old", 2, "Ids are text"),
    ("é,old", ",old", 2, "row 7: the cell under 'item' is empty"),
    ("é,old", "é,odl", 3, "row 7: 'odl' is no arm"),
    ("-1.5", "", 2, "row 5: the cell under 'loss' is empty"),
    ("-1.5", "NaN", 2, "row 5: loss is 'NaN'"),
    ("-1.5", "inf", 2, "row 5: loss is 'inf'"),
    ("-1.5", "1e999", 2, "row 5: loss is '1e999'"),
    ("\n007,old,true,-1.5", "\n\n,,\n007,old,true,n/a", 2, "row 7: loss is 'n/a'"),
    ("-1.5", "-1,5", 2, "row 5: '0' stands in a column with no name"),
    ("-1.5", "1,2,3,4,5,6", 2, "row 5: '3' stands in a column with no name"),
    ("\n007,old,true,-1.5", "\n\n\n007,old,true,1,2,3,4,5,6", 2, "row 7: '3' stands in a column"),
    ("-1.5", '"1,234"', 2, "Use one decimal mark"),
    ("-1.5", '"-1.5', 2, "row 5 cannot be read. A quote is not closed"),
    ("007,new", '"007,new', 2, "row 2 cannot be read. A quote is not closed"),
    ("7,old,false", '"7,old,false', 2, "row 6 cannot be read. A quote is not closed"),
    ("1200", "1.200", 2, "row 3: tokens is '1.200'"),
    ("1200", "2.5", 2, "row 3: tokens is '2.5'"),
    ("1200", str(2**53), 2, "row 3: tokens is"),
    ("é,old,false", "é,old,2", 2, "row 7: correct is '2'"),
    ("loss", "los", 2, "no column 'loss'. Did you mean 'los'?"),
    ("tokens", "Loss", 2, "two columns called 'Loss'"),
    ("item", "game", 2, "needs a header with a column 'item' or 'id'"),
    (",arm", ",model", 2, "no column 'arm'"),
]  # fmt: skip


def test_a_bad_row_is_refused_by_its_number_and_nothing_is_recorded(bench):
    book = bench.opened()
    for old, new, status, words in BAD:
        bench.write("bad.csv", bench.results.replace(old, new))
        with pytest.raises(LedgerError) as refusal:
            book.record("s", "bad.csv")
        assert words in str(refusal.value) and refusal.value.exit_status == status, new
    lines = [json.dumps(row) for row in as_json(bench.results)]
    for content, words in [
        ("\n\n".join(lines).replace("-1.5", "NaN"), "row 7: loss is 'NaN'"),
        ("\n".join(lines).replace("-1.5", "null"), "row 4: the cell under 'loss' is empty"),
        ("\n".join(lines).replace("-1.5", '1, "loss": 2'), "row 4 has a key twice"),
        ("\n".join(lines).replace("-1.5", "oops"), "row 4 cannot be read"),
        ("\n".join([*lines, "3"]), "row 7 is not a JSON object"),
        ("", "has no rows"),
        ("\n".join(lines).encode("utf-16"), "not UTF-8"),
    ]:
        with pytest.raises(BadInput, match=words):
            book.record("s", bench.write("bad.jsonl", content))
    listed = as_json(bench.results)
    with pytest.raises(BadInput, match="row 6: loss is 'nan'"):
        book.record("s", [*listed[:5], listed[5] | {"loss": np.nan}])
    with pytest.raises(BadInput, match="decimals or thousands"):
        book.record("s", [listed[0] | {"loss": "1,234"}])
    assert len(book.missing("s")) == 6


def test_a_result_stands_and_several_files_are_one_transaction(bench, relic):
    book = bench.opened()
    header, *lines = bench.results.replace("arm,", "").splitlines(keepends=True)
    bench.write("a.csv", header + "".join(lines[:3]).replace("new,", ""))
    bench.write("b.csv", header + "".join(lines[3:]).replace("old,", ""))
    relic("record", "s", "new=a.csv", "old=absent.csv", status=2)
    assert len(book.missing("s")) == 6
    relic("record", "s", "a.csv", "--arm", "new")
    bench.write("other.csv", bench.results.replace("0.2,", "0.25,"))
    assert "row 3: 'new' already has" in relic("record", "s", "other.csv", status=3).err
    assert relic("record", "s", "old=b.csv", "--json").json["studies"][0]["decision"] == "admitted"
    with pytest.raises(Refused, match="still sealed"):
        book.record("s", "other.csv")


def test_repeats_are_averaged(bench):
    book = bench.opened(bench.declaration.replace("new = {}", "new = { repeats = 2 }"))
    listed = [row | {"repeat": 0} for row in as_json(bench.results)]
    with pytest.raises(BadInput, match="no column 'repeat'"):
        book.record("s", "results.csv")
    with pytest.raises(BadInput, match="row 1: 'new' has no repeat 2"):
        book.record("s", [listed[0] | {"repeat": 2}])
    again = [row | {"repeat": 1, "correct": False} for row in listed[:3]]
    decided = book.record("s", listed + again)
    assert (decided.decision, decided.gates[0].exact) == ("abstained", "0")


def test_what_is_too_big_for_one_event_is_split_and_limits_refuse(bench, monkeypatch):
    whole = bench.opened()
    digest = whole.record("s", "results.csv").result_digest
    book = bench.opened()
    with monkeypatch.context() as patch:
        patch.setattr(tables, "MAX_TABLE_BYTES", 50)
        with pytest.raises(BadInput, match="larger than the limit"):
            book.record("s", "results.csv")
    with pytest.raises(BadInput, match="has more rows than the limit of 5"):
        tables.read_rows("results.csv", ["item"], 5)
    monkeypatch.setattr(results, "MAX_EVENT_EVIDENCE_BYTES", 1100)
    assert book.record("s", "results.csv").result_digest == digest
    assert book.verify().events == whole.verify().events + 2 and book.verify().passed


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("-0.0", "0"), ("-0", "0"), ("+.50", "0.5"), ("1e3", "1000"), ("100", "100"), ("007", "7"),
        ("0.10000000000000001", "0.1"), ("0.30000000000000004", "0.30000000000000004"),
        ("0.1000000000000000000001", "0.1000000000000000000001"), ("\u22122,5", "-2.5"),
        ("1_000", None), ("1 000", None), ("50%", None), (".", None), ("\uff11", None),
    ],
)  # fmt: skip
def test_a_decimal_has_one_spelling(cell, text):
    assert decimal_text(cell) == decimal_texts([cell])[0] == text


@given(st.floats(), st.sampled_from(["{!r}", "{:.3f}", "{:.17g}", "{:.18e}", "{:.25f}"]))
def test_the_fast_reading_of_decimals_is_the_plain_one(value, form):
    cell = form.format(value)
    assert decimal_texts([cell, cell.replace(".", ",")]) == [decimal_text(cell)] * 2
    if math.isfinite(value) and form in ("{:.17g}", "{:.18e}") and abs(value) < 2**53:
        assert decimal_text(cell) == decimal_text(repr(value))
