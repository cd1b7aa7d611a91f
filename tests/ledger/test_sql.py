import csv
import io
import re
from pathlib import Path

import pytest
import small_study

from ledger.errors import BadInput
from ledger.rules import steps
from ledger.sql import all_views, query
from ledger.store.reader import Reader
from ledger.studies import operations
from ledger.toml import parse_declaration


def test_the_views_agree_with_the_verdicts(demo_ledger, relic):
    record, studies = Reader(demo_ledger), relic("status", "--json").json["studies"]

    def rows(text):
        return query(record, text).rows

    assert rows("SELECT name, decision, result_digest, context FROM studies") == [
        (s["name"], s["decision"], s["result_digest"], " ".join(s["context"])) for s in studies
    ]
    assert rows("SELECT study, name, passed FROM gates WHERE partition = 'admission'") == [
        (s["name"], gate["name"], gate["passed"]) for s in studies for gate in s["gates"]
    ]
    assert set(rows("SELECT study, partition, arm, sum(success) FROM episodes GROUP BY ALL")) == {
        (s["name"], partition["name"], arm["name"], int(arm["totals"]["success"]))
        for s in studies
        for partition in s["partitions"]
        for arm in partition["arms"]
    }
    [(searched, counted)] = rows(
        "SELECT (SELECT count(*) FROM steps WHERE stage = 'LocateTarget'), sum(search_steps)"
        " FROM episodes"
    )
    assert searched == counted > 0
    assert set(rows("SELECT item FROM exposure WHERE held_out")) == set(
        rows("SELECT item FROM episodes")
    )
    assert rows("SELECT max(seq), count(*), count(time) FROM events") == [(record.state.size,) * 3]
    assert rows("SELECT study FROM events WHERE body.outcome::TEXT = '\"admitted\"'") == [
        (s["name"],) for s in studies if s["decision"] == "admitted"
    ]
    assert rows("SELECT count(*) FROM evidence WHERE name = 'results'") == rows(
        "SELECT count(*) FROM episodes"
    )


def test_an_archive_gives_the_same_answers(finished, relic):
    relic("export", "a.jsonl.gz")
    for view in all_views():
        text = f"FROM {view}"
        assert relic("sql", text, "--ledger", "a.jsonl.gz").out == relic("sql", text).out


def test_only_the_views_that_a_query_names_are_loaded(finished, monkeypatch):
    monkeypatch.delattr(Reader, "event_lines")
    monkeypatch.delattr(Reader, "lines")
    text = """WITH e AS (FROM main."GATES") SELECT 'events' AS evidence, count(*) FROM e"""
    assert query(finished, text).rows == [("events", 2)]
    assert query(finished, "SHOW TABLES").rows == [(name,) for name in sorted(all_views())]


def test_a_query_can_neither_write_nor_reach_outside(finished, path, tmp_path):
    secret, out, before = tmp_path / "secret.csv", tmp_path / "out.csv", path.read_bytes()
    secret.write_text("password\nhunter2\n")
    for text in (
        *("DELETE FROM events", "DROP VIEW gates", "CREATE TABLE t (n INT)", "SELECT 1; SELECT 2"),
        "WITH gone AS (DELETE FROM derived.gates RETURNING *) FROM gone",
        "EXPLAIN ANALYZE DELETE FROM derived.gates",
        *(f"COPY gates TO '{out}'", f"EXPORT DATABASE '{out}'", f"ATTACH '{path}' AS raw"),
        *(f"FROM '{secret}'", f"FROM read_text('{secret}')", f"FROM glob('{tmp_path}/*')"),
        *(f"FROM '{path}'", f"DESCRIBE '{secret}'", f"SUMMARIZE '{secret}'"),
        *("FROM query('FROM gates')", "FROM enable_logging()", "FROM duckdb_settings()"),
        *(
            "FROM duckdb_settings",
            "FROM pg_settings",
            "SELECT current_setting('threads')",
            "SET threads = 1",
            "PRAGMA version",
        ),
        *("LOAD json", "CALL checkpoint()", "FROM record", "", "SELEC 1", "SELECT '\ud800'"),
        *("SELECT " + "(" * 5000 + "1" + ")" * 5000, "SELECT 1" + "+1" * 900),
    ):
        with pytest.raises(BadInput) as refusal:
            query(finished, text)
            pytest.fail(text)
        assert "hunter2" not in str(refusal.value)
    assert not out.exists()
    assert path.read_bytes() == before


def test_text_stays_text_in_a_terminal_and_a_spreadsheet(registered, relic):
    notes = ["=1+1", " @SUM(A1)", "-2+3", "\t+1", "\x1b[2Jgone", 'two\nlines, "quoted"', "-2.5"]
    with registered.burst():
        for text in notes:
            operations.note(registered, "small", text)
    text = """SELECT body ->> 'text' AS "=x", -seq AS n FROM events WHERE kind = 'note'"""
    assert [row["=x"] for row in relic("sql", text, "--json").json] == notes
    table = relic("sql", text).out
    assert "\x1b" not in table
    assert len(table.splitlines()) == len(notes) + 1
    header, *rows = csv.reader(io.StringIO(relic("sql", text, "--csv").out))
    assert header == ["'=x", "n"]
    assert [row[0] for row in rows] == [
        *("'=1+1", "' @SUM(A1)", "'-2+3", "'\\t+1", "\\x1b[2Jgone", 'two\nlines, "quoted"', "-2.5")
    ]
    assert rows[0][1] == "-5"


def test_json_keeps_types_and_repeated_names(finished, relic):
    text = "SELECT 1 AS n, 2.5 AS n, NULL AS z, body, 'x'::BLOB AS b FROM events WHERE seq = 1"
    assert relic("sql", text, "--json").json == [
        {"n": 1, "n_1": 2.5, "z": None, "body": {"kind": "created"}, "b": "eA=="}
    ]
    for form in ((), ("--csv",), ("--json",)):
        relic("sql", "SELECT *, INTERVAL 1 DAY, [1], {'a': 1}, 'nan'::DOUBLE FROM events", *form)
        relic("sql", "SELECT now(), '1e999'::JSON", *form, status=None)
        relic("sql", "FROM gates WHERE false", *form)


def test_metrics_with_awkward_names_or_types_keep_their_values(finished):
    text = """
    name = "odd"
    metrics = { right = "decimal", study = "whole", 'x" y' = "truth" }
    arms.new = {}
    partitions.admission = { size = 1, arms = ["new"] }
    gates = [{ name = "g", kind = "bound", arm = "new", metric = "right", at_least = 0 }]
    """
    declared, items = parse_declaration(text, "odd"), small_study.catalogue()
    with finished.burst():
        operations.register(
            finished, lambda s: steps.registration(s, declared, items, source="n"), {}
        )
        finished.append([steps.freeze(finished.state.study("odd"), {"new": {}})])
        small_study.open_partition(finished, "odd", "admission", {})
        study = finished.state.study("odd")
        table = {"right": ["0.25"], "study": [7], 'x" y': [True]}
        drawn = {"item": study.draws["admission"].items}
        finished.append([steps.results(study, "admission", "new", table | drawn)])
    totals = "SELECT study, sum(\"right\"), max(result ->> 'study') FROM episodes GROUP BY 1"
    assert sorted(query(finished, totals).rows) == [("odd", 0.25, "7"), ("small", 7.0, None)]


def test_the_manual_lists_every_column(finished):
    manual = (Path(__file__).parents[2] / "docs" / "ledger.md").read_text()
    for view in all_views():
        [listed] = re.findall(rf"^\| `{view}`[ :].*", manual, re.MULTILINE)
        columns = set(query(finished, f"FROM {view}").columns) - {"right"}
        assert columns <= set(re.findall(r"`(\w+)`", listed)), view
