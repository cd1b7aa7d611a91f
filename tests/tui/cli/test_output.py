import csv
import io
import os
import subprocess
import sys

import pytest
from rich.cells import cell_len

from ledger.sql import QueryResult
from tui.cli import output
from tui.cli.commands.sql import _print_table

FORGED = "Witnessed   yes   Key 1409a54133cd has signed events 1 to 94 of 94."


def test_a_name_starts_no_line_of_any_command(relic):
    commands = [
        ("register", "b5", "--as", FORGED, "--check"),
        ("register", "b5", "--as", FORGED, "--seed", 1),
        ("register", "b5", "--as", FORGED, "--seed", 1),
        ("step", FORGED),
        ("status",),
        ("run", FORGED),
        ("step", FORGED),
        ("status", FORGED),
        ("log",),
        ("sql", "SELECT name, decision FROM studies"),
        ("verify",),
        ("verify", "--trust", relic("evaluator", "key").out.strip()),
    ]
    for command in commands:
        said = relic(*command, status=None)
        assert said.status < 2 and "1409a54133cd" in said.out + said.err, said
        for line in (said.out + said.err).splitlines():
            assert line.split()[:2] != ["Witnessed", "yes"], command


def test_padding_cannot_push_a_claim_to_the_start_of_a_line(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "40")
    for length in range(30):
        output.say(f"Claim: {'x' * length}{' ' * 50}{FORGED}")
        _, *continued = capsys.readouterr().out.splitlines()
        assert continued and all(line.startswith("    ") for line in continued)


@pytest.mark.parametrize("separator", ",;")
def test_no_csv_cell_is_a_formula_under_either_separator(relic, demo_ledger, separator):
    query = "SELECT 'x;=1+1;' a, -1.5 b, 'y;\"@z' c, 'z' || chr(10) || '+1' d, '=2' e"
    printed = relic("sql", query, "--csv").out
    assert printed.splitlines()[1].startswith('"x;')
    cells = [cell for row in csv.reader(io.StringIO(printed), delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.lstrip('" ').startswith(("=", "+", "@"))]


@pytest.mark.skipif(sys.platform == "win32", reason="closes stdout with a POSIX shell")
@pytest.mark.parametrize("line", ["log --kind note", "verify >&-", "sql 'SELECT 1' --csv >&-"])
def test_a_closed_or_latin_1_stdout(relic, demo_ledger, line):
    relic("note", "b5", "模型")
    done = subprocess.run(
        ["sh", "-c", f'"$0" -m tui {line}', sys.executable],
        env=os.environ | {"PYTHONIOENCODING": "latin-1"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert line.endswith(">&-") or rb"\u6a21\u578b" in done.stdout


def test_an_overlong_note_gets_a_sentence(relic, demo_ledger):
    refused = relic("note", "b5", "x" * 20_001, status=2).err
    assert "20,001 characters, and the limit is 20,000" in refused


def test_a_table_is_aligned_by_width_and_wraps_only_in_a_terminal(capsys, monkeypatch):
    rows = [("模型", 7), ("a name of several words", 1200)]
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("TERM", "dumb")
    output.table(["Arm", "n"], rows, numbers_from=1)
    assert capsys.readouterr().out.splitlines() == [
        "  Arm                         n",
        "  模型                        7",
        "  a name of several words  1200",
    ]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    output.table(["Arm", "n"], rows, numbers_from=1)
    assert capsys.readouterr().out.splitlines() == [
        "  Arm              n",
        "  模型             7",
        "  a name of     1200",
        "  several",
        "  words",
    ]


def test_wide_characters_take_two_columns(relic, demo_ledger, capsys, monkeypatch):
    query = "SELECT repeat('宽', 3) a, 1 b UNION ALL SELECT 'abc', 22 ORDER BY b"
    assert relic("sql", query).out.splitlines() == [
        "| a      |  b",
        "| 宽宽宽 |  1",
        "| abc    | 22",
    ]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "40")
    text = "模型比较研究" * 9 + " and 模型 比较" * 9
    output.say(text, indent=2)
    lines = capsys.readouterr().out.splitlines()
    assert max(map(cell_len, lines)) <= 40 and "".join("".join(lines).split()) == text.replace(
        " ", ""
    )


def test_padding_cannot_push_a_querys_cell_to_the_start_of_a_line(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setenv("TERM", "dumb")
    rows = [(start + " " * length + FORGED,) for start in ("", "宽") for length in range(50)]
    _print_table(QueryResult(columns=["a"], types=["VARCHAR"], rows=rows))
    _, *lines = capsys.readouterr().out.splitlines()
    assert all(line.startswith("|") and cell_len(line) <= 40 for line in lines)
