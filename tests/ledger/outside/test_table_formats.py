import csv
import datetime
import io
import json
import random
import struct
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import duckdb
import pytest

from ledger import BadInput, Ledger, Refused
from ledger.format.bodies import Seen
from ledger.format.events import citing
from ledger.outside.results import Batch, result_drafts
from ledger.outside.tables import read_batches, read_rows
from ledger.outside.values import typed_values

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KEYS = ("id", "item")
ITEMS = [
    {"id": 7, "text": "é\nb", "weight": 0.1, "hard": True, "day": datetime.date(2024, 3, 1)},
    {"id": 8, "text": "c", "weight": 2.0, "hard": False, "day": datetime.date(2024, 3, 2)},
]


def declared(size="all", kind="decimal", **more):
    gate = {"name": "g", "kind": "bound", "arm": "a", "metric": "score", "at_least": 0}
    return {
        "name": "s",
        "metrics": {"score": kind},
        "arms": {"a": {}},
        "partitions": {"admission": {"size": size, "arms": ["a"]}},
        "gates": [gate],
        **more,
    }


def opened(declaration=None, count=4):
    book = Ledger(f"{len(list(Path().glob('*.duckdb')))}.duckdb")
    items = [{"id": f"q{n}", "text": f"question {n}"} for n in range(count)]
    book.register(declaration or declared(), items, seed=1)
    book.freeze("s", a=b"model")
    book.open("s")
    return book


def catalogue(items):
    return Ledger("none.duckdb").preview(declared(), items).registration.catalogue


@pytest.mark.parametrize("title", ["", "Items, by id\nid\n\n", "Exported|id|2024\n", "id,,,\n"])
@pytest.mark.parametrize(
    ("separator", "cell"),
    [
        ("\t", "SELECT name, id, age FROM people"),
        (",", "Given the table\nid,fruit,price\n1,pear,4\n2,plum,5\nwhich costs more?"),
        (",", "Given\nid;fruit;price\nid\tfruit\tprice"),
        (";", "a, id, b"),
    ],
)
def test_a_cell_that_looks_like_a_header_is_only_a_cell(bench, title, separator, cell):
    texts = [f"SELECT a{n}, b, c" if n != 3 else cell for n in range(12)]
    writer = csv.writer(text := io.StringIO(), delimiter=separator)
    writer.writerows([("id", "text"), *((f"q{n}", each) for n, each in enumerate(texts))])
    found = read_rows(
        bench.write("t.csv", title.replace("|", separator) + text.getvalue()), KEYS, 99
    )
    assert found.columns == {"id": [f"q{n}" for n in range(12)], "text": texts}


@pytest.mark.parametrize(
    ("header", "cells", "words", "mark", "total"),
    [
        ("item,score,comment", ["0,85"] * 4, "score is 0,85 with a decimal comma", ".", "0"),
        ("item;score", ["850", "1.234", "12.500", "990"], "decimals or thousands", ",", "15574"),
        ("item;score", ["850", "1.234", "12.500", "990"], "row 3: the point", ".", "1853.734"),
        ("item\tscore", ["850", "1.234", "12.500", "990"], "or thousands", ",", "15574"),
        ("item\tscore", ["1,234", "1,000.5", "1", "1"], "", ".", "2236.5"),
    ],
)
def test_numbers_that_can_be_read_in_two_ways_need_a_word(bench, header, cells, words, mark, total):
    lines = [f"q{n}{header[4]}{cell}" for n, cell in enumerate(cells)]
    book, path = opened(), bench.write("r.csv", "\n".join([header, *lines]))
    with pytest.raises(BadInput, match=words or "no thousands separator"):
        book.record("s", path)
    shown = book.record("s", path, decimal_mark=mark)
    assert Fraction(shown.gates[0].exact) == Fraction(total)


def test_every_format_gives_the_same_items_and_results(bench):
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    openpyxl = pytest.importorskip("openpyxl")
    pytest.importorskip("python_calamine")

    def savings(rows):
        frame = polars.DataFrame(rows).cast({polars.Float64: polars.Float32})
        frame.write_parquet(parquet := bench.folder / "a=b [*].data")
        frame.write_ipc("t.feather")
        frame.write_ipc_stream("t.arrow")
        book = openpyxl.Workbook()
        book.active.append(["Notes"])
        sheet = book.create_sheet()
        for row in [["A title"], [], list(rows[0]), *(list(row.values()) for row in rows)]:
            sheet.append(row)
        book.save("t.xlsx")
        return [frame, arrow.Table.from_pylist(rows), parquet, "t.feather", "t.arrow", "t.xlsx"]

    clean = catalogue(ITEMS)
    assert all(catalogue(saved) == clean for saved in savings(ITEMS))
    nested = [{"id": 1, "choices": ["a", "b"], "image": b"\0", "more": {"x": 0.5, "bytes": b"a"}}]
    assert catalogue(polars.DataFrame(nested)) == catalogue(nested)
    assert catalogue(arrow.Table.from_pylist(nested)) == catalogue(nested)
    rows = [{"item": f"q{n}", "score": n / 10} for n in range(4)]
    study = opened().study("s")
    tables = [result_drafts(study, [Batch(each)])[0][0].tables for each in [rows, *savings(rows)]]
    assert tables == [tables[0]] * 7


@pytest.mark.parametrize("column", ["other", "file_row_number"])
def test_parquet_rows_keep_their_order_and_their_line_ends(tmp_path, column):
    cells = "['a' || chr(13) || 'b', 'a' || chr(13) || chr(10) || 'b', NULL, 'é'][n % 4 + 1]"
    rows = f"SELECT n AS id, {cells} AS text, 7 AS {column} FROM range(130000) AS t(n)"
    duckdb.sql(rows).write_parquet(str(tmp_path / "t.parquet"))
    assert read_rows(tmp_path / "t.parquet", ("id",), 130_000).columns == {
        "id": list(map(str, range(130_000))),
        "text": ["a\nb", "a\nb", "", "é"] * 32_500,
        column: ["7"] * 130_000,
    }


@pytest.mark.parametrize("twin", ["score", "Score"])
def test_a_typed_table_with_two_columns_of_one_name_is_refused(tmp_path, twin):
    import pyarrow.parquet

    columns = [["q1"], [{"a": [1], "b": 2}], [0], [1]]
    table = pyarrow.table(columns, names=["item", "nested", twin, "score"])
    pyarrow.parquet.write_table(table, path := tmp_path / "t.parquet")
    for form in (table, path):
        with pytest.raises(BadInput, match="two columns called 'score'"):
            read_rows(form, KEYS, 10)


def test_a_type_that_duckdb_lacks_is_refused_only_where_it_is_read(tmp_path):
    import pyarrow.parquet

    long = pyarrow.array([Decimal("1." + "0" * 44 + "1")], pyarrow.decimal256(60, 45))
    table = pyarrow.table({"item": ["q1"], "x": long})
    pyarrow.parquet.write_table(table, path := tmp_path / "t.parquet")
    with pytest.raises(BadInput, match="'x' has decimals of over 38 digits"):
        read_rows(path, KEYS, 10)
    for form in (table, path):
        [rows] = read_batches(form, KEYS, 10, {}, ["item"])
        assert rows.column("item") == ["q1"]


def test_parquet_floats_are_signed_as_their_csv_is_across_chunks(bench):
    chance = random.Random(0)
    floats = [0.0, -0.0, 1.0, 100.0, 1e-5, 1e-7, 1e16, 1e22, 0.1 + 0.2, 1.2345678901234567e19]
    floats += (chance.random() * 10 ** chance.randint(-8, 22) for _ in range(11_000))
    floats += struct.unpack("1000f", struct.pack("1000f", *floats[-1000:]))
    Path("r.csv").write_text("item,x\n" + "".join(f"i{n},{x}\n" for n, x in enumerate(floats)))
    duckdb.read_csv("r.csv").write_parquet("r.parquet")
    as_csv, as_parquet = (
        [
            row
            for rows in read_batches(file, KEYS, len(floats))
            for row in zip(rows.column("item"), typed_values(rows, "x", "decimal"), strict=True)
        ]
        for file in ("r.csv", "r.parquet")
    )
    assert as_parquet == as_csv and len(as_csv) == len(floats)


@pytest.mark.parametrize(
    ("value", "words"), [("'inf'", "'inf'"), ("'nan'", "'nan'"), ("NULL", "empty")]
)
def test_a_parquet_float_that_is_no_number_is_named(bench, value, words):
    rows = f"SELECT 'q' || n AS item, if(n = 2, {value}::DOUBLE, 0.5) AS score FROM range(4) t(n)"
    duckdb.sql(rows).write_parquet("r.parquet")
    with pytest.raises(BadInput, match=f"row 3: .*{words}"):
        opened().record("s", "r.parquet")


def test_spaces_after_a_closing_quote_are_ignored_and_those_inside_are_kept(bench):
    path = bench.write("t.csv", 'id , text\n"a"  , "say ""b"" , c" \n')
    assert read_rows(path, KEYS, 9).columns == {"id": ["a"], "text": ['say "b" , c']}


def test_polars_needs_no_pyarrow(monkeypatch):
    polars = pytest.importorskip("polars")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert read_rows(polars.DataFrame({"id": [7]}), KEYS, 9).columns == {"id": ["7"]}


def test_a_file_that_cannot_be_read_is_named_for_what_it_is(bench, monkeypatch):
    book = opened()
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    for content, words in [
        (b"PAR1 and no more", "cannot be read: .*(?i:parquet|magic)"),
        ('{"item": ["q0", "q1"], "score": [1, 2]}', "many values under 'item'"),
        ('{"item": "q\\ud800", "score": 1}', "not UTF-8"),
        (b"\x1f\x8b", "compressed with gzip"),
        (b"PK\3\4", r"needs the extra 'xlsx'"),
        ("item,loss,comment\nq0,1,x", "no column 'score'. Its columns are: item, loss, comment"),
        ("uid,score\nq0,1", "It begins: 'uid, score'. To use another column: --column item="),
    ]:
        with pytest.raises(BadInput, match=words):
            book.record("s", bench.write("r", content))


def test_columns_can_have_other_names(bench, relic):
    bench.write("i.csv", "uid,text\n" + "".join(f"q{n},question {n}\n" for n in range(4)))
    book, other = opened(), Ledger("other.duckdb")
    other.register(declared(), "i.csv", columns={"id": "UID"}, seed=1)
    assert other.study("s").catalogue == book.study("s").catalogue
    bench.write("r.csv", "item,uid,f1\n" + "".join(f"x,q{n},0.5\n" for n in range(4)))
    options = ["--ledger", book.path, "--column", "item=uid", "--column"]
    assert (
        "No column called 'scor'"
        in relic("record", "s", "r.csv", *options, "scor=f1", status=2).err
    )
    relic("record", "s", "r.csv", *options, "score=f1")
    assert book.status("s").gates[0].exact == "2"
    assert any("score from 'f1'" in sentence for sentence in book.status("s").context)


def test_an_id_is_found_however_its_accents_are_escaped(bench):
    book = bench.opened()
    row = {"item": "e\u0301", "arm": "new", "correct": 1, "loss": 0, "tokens": 0}
    book.record("s", bench.write("r.jsonl", json.dumps(row)))
    assert {"arm": "new", "item": "é", "repeat": 0} not in book.missing("s")


def test_a_file_of_the_whole_benchmark_exposes_its_other_items(bench):
    declaration = declared(size=2)
    declaration["partitions"]["confirmation"] = {"size": 2, "arms": ["a"]}
    declaration["gates"].append(
        declaration["gates"][0] | {"name": "h", "partition": "confirmation"}
    )
    book, rows = opened(declaration, 6), [{"item": f"q{n}", "score": n} for n in range(6)]
    drawn = [row for row in rows if row["item"] in book.open("s")]
    with pytest.raises(Refused, match="was not drawn"):
        book.record("s", [row for row in rows if row not in drawn])
    shown = book.record("s", rows)
    assert shown.result_digest == opened(declaration, 6).record("s", drawn).result_digest
    assert any("also scored 4 items that had not been drawn" in s for s in shown.context)
    book.open("s", "confirmation")
    events = book.verify().events
    book.record("s", iter(drawn))
    for items in (book.study("s").seen_items(), ["0" * 64]):
        with pytest.raises(BadInput, match="undrawn ones, each once"):
            book.writer().append([citing(Seen(study="s"), items={"id": items})])
    assert book.verify().events == events
    shown = book.record("s", rows)
    assert shown.confirmation == "confirmed" and book.verify().passed
    assert any(s.startswith("Confirmation") and "not held out" in s for s in shown.context)
    items = [{"id": f"q{n}", "text": f"question {n}"} for n in range(6)]
    with pytest.raises(Refused, match="Every item that 'admission' could draw is exposed"):
        book.register(declared() | {"name": "again"}, items)


def test_an_empty_cell_is_a_crash_where_the_declaration_says_what_that_scores(bench):
    path = bench.write("r.csv", "item;score\nq0;\nq1;NaN\nq2;0,5\nq3;1")
    shown = opened(declared(crashed={"score": -0.25})).record("s", path)
    assert shown.gates[0].exact == "1"
    assert "Results that crashed, scored as declared: 2 of a on admission." in shown.context
    for crashed, words in [({"scor": 0}, "'scor'"), ({"score": "none"}, "of type decimal")]:
        with pytest.raises(BadInput, match=words):
            opened(declared(crashed=crashed))


CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
from tui.cli import main
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "row", "rows", "words"),
    [
        ("", '{"item":"%d","score":1}\n', 30_000_000, "more rows than the limit"),
        ("item,score\n", '"%d",1\n', 30_000_000, "more rows than the limit"),
        ("item,score\n", "%0200d,1\n", 1_400_000, "limit of 256 MiB"),
    ],
)
def test_a_table_past_a_limit_is_refused_in_little_memory(bench, start, row, rows, words):
    with Path("big").open("w") as file:
        file.write(start)
        file.writelines([row % 1 * 100_000] * (rows // 100_000))
    command = [sys.executable, "-c", CAPPED, "register", "s.toml", "--items", "big"]
    done = subprocess.run(command, capture_output=True, text=True)
    Path("big").unlink()
    assert done.returncode == 2 and words in done.stderr


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Paris"])
def test_a_frame_with_timestamps_holds_the_same_items_in_every_form(bench, zone):
    polars = pytest.importorskip("polars")
    times = [datetime.datetime(2024, 3, 1, 9, 30, 0, part) for part in (0, 500_000)]
    frame = polars.DataFrame({"id": [1, 2, 3], "when": [*times, None]})
    frame = frame.with_columns(polars.col("when").dt.replace_time_zone(zone))
    frame.write_parquet("t.parquet")
    for form in (frame.lazy(), "t.parquet", frame.to_arrow(), frame.to_arrow().to_reader()):
        assert read_rows(form, KEYS, 9).columns == read_rows(frame, KEYS, 9).columns
