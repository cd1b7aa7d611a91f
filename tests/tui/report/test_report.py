import hashlib
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from ledger import Ledger
from ledger.store.reader import Reader

HOSTILE = "<script>alert(1)</script> ![x](http://example.invalid/x.png) | `` ``` **b** \x1b[2J"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def read(path):
    text = Path(path).read_text(encoding="utf-8")
    return Page(text if path.endswith(".html") else MarkdownIt().enable("table").render(text))


@pytest.mark.parametrize("name", ["page.html", "page.md"])
def test_the_page_holds_claim_gates_lineage_and_checkpoint(relic, demo_ledger, name):
    relic("note", "b5.2", "a lower margin would pass too", "--exploratory")
    relic("report", "b5.2", "--out", name)
    text, record = read(name).text, Reader(demo_ledger)
    claims = record.state.study("b5.2").declaration.claims
    for expected in (
        claims.admitted,
        claims.boundary,
        "0 lost",
        record.state.study("b5.2").result_digest,
    ):
        assert expected in text
    assert "b5.1 (its parent, abstained)" in text
    assert record.chain.checkpoint.note in text
    assert "(exploratory) a lower margin would pass too" in text
    order = ["Question", "admitted", "beats rival", "Dates", "Deviations", "The declaration"]
    order += ["Digests", "duckdb ", "Sample episodes", "go to ", "Check it yourself"]
    assert sorted(order, key=text.index) == order
    assert "`" not in text


def test_the_two_commands_on_the_page_work(relic, demo_ledger):
    printed = relic("report").out
    note, commands = printed.split("```text\n")[-2:]
    Path("checkpoint.txt").write_text(note.partition("```")[0], encoding="utf-8")
    outcomes = [relic(*line.split()[1:]).out for line in commands.splitlines()[:2]]
    assert "Intact" in outcomes[0]
    assert "Reproduced" in outcomes[1]


@pytest.mark.parametrize("name", ["page.html", "page.md"])
def test_users_text_stays_text_and_nothing_is_fetched(relic, name):
    relic("register", "b5", "--as", HOSTILE, "--seed", 1)
    relic("note", HOSTILE, f"1. {HOSTILE}\n# heading")
    relic("run", HOSTILE)
    relic("report", "--out", name)
    page = read(name)
    assert not page.tags & {"script", "img", "a", "link", "iframe"}
    assert not page.attributes & {"src", "href"}
    assert "\x1b" not in page.text
    assert page.text.count(HOSTILE.replace("\x1b", "\\x1b")) >= 4


def test_a_comparison_shows_only_what_differs(relic, demo_ledger):
    printed = relic("report", "--compare", "b5", "b5.1").out
    assert "| partitions.admission.size | 8 | 12 |" in printed
    assert "runner.horizon" not in printed


def test_no_report_is_made_from_a_ledger_that_fails_its_audit(relic, demo_ledger):
    relic("export", "a.jsonl")
    Path("a.jsonl").write_bytes(Path("a.jsonl").read_bytes().replace(b"abstained", b"admitted"))
    relic("report", "--ledger", "a.jsonl", "--out", "page.html", status=1)
    assert not Path("page.html").exists()


def test_a_report_replaces_only_a_report(relic, demo_ledger):
    Path("README.md").write_text("mine")
    relic("report", "--out", "README.md", status=2)
    assert Path("README.md").read_text() == "mine"
    relic("report", "--out", "page.md")
    relic("report", "--out", "page.md")


def test_the_page_of_a_ledger_lists_every_study(relic, demo_ledger):
    relic("register", "b5", "--as", "dropped")
    relic("abandon", "dropped", "--why", "second thoughts")
    assert "| dropped | withdrawn unseen |" in relic("report").out
    assert "| Abandoned | second thoughts |" in relic("report", "dropped").out
    assert "and 4 studies" in relic("report", "b5").out


def test_latex_tables_escape_every_special_character(relic):
    name = r"[a] 5% & $x_1^2$ #{~} \input --"
    relic("register", "b5", "--as", name, "--seed", 1)
    relic("run", name)
    for _ in range(2):
        relic("report", "--out", "tables.tex")
    text = Path("tables.tex").read_text(encoding="utf-8")
    escaped = (
        r"{[}a{]} 5\% \& \$x\_1\textasciicircum{}2\$ \#\{\textasciitilde{}\}"
        r" \textbackslash{}input {-}{-}"
    )
    assert rf"\caption{{{escaped}, admission: the registered gates.}}" in text
    assert r"Gate & Outcome & Figure & Needs \\" in text


def test_a_difference_is_plotted_with_its_interval_before_the_dates(relic, demo_ledger):
    [verdict] = relic("status", "b5.2", "--json").json["studies"]
    admission = next(each for each in verdict["partitions"] if each["name"] == "admission")
    relic("report", "b5.2", "--out", "page.html")
    top = Path("page.html").read_text(encoding="utf-8").partition("<h2>Dates")[0]
    assert admission["differences"][0]["words"] in top
    assert 'class="interval"' in top


@pytest.fixture
def corrected(relic):
    """An outside study with a deviation, which is retracted and then corrected."""
    gate = {"name": "g", "kind": "bound", "arm": "a", "metric": "correct", "at_least": 1}
    declaration = {
        "name": "my study",
        "title": "Is `a` right?",
        "metrics": {"correct": "truth"},
        "arms": {"a": {}, "b": {}},
        "partitions": {"admission": {"size": "all", "arms": ["a", "b"]}},
        "gates": [gate],
    }
    book = Ledger()
    name = book.register(declaration, [{"id": n, "text": f"question {n}"} for n in range(4)])
    Path("a.txt").write_text("first")
    book.freeze(name, a="a.txt", b={"temperature": 0.7})
    rows = [{"item": item, "ok": True} for item in book.open(name)]
    Path("a.txt").write_text("second")
    book.deviate(name, "It failed on `None`.")
    for arm in "ab":
        book.record(name, rows, arm=arm, columns={"correct": "ok"})
    return name, book.correct(name, "The wrong key.")


@pytest.mark.parametrize("page", ["page.html", "page.md"])
def test_a_deviation_and_a_correction_are_shown_whole(relic, corrected, page):
    relic("report", corrected[0], "--out", page)
    text = read(page).text
    assert hashlib.sha256(b"second").hexdigest() in text
    assert text.count("when recording") == 1 and "Chosen for a and b on admission" in text
    assert not any(noise in text for noise in ("`", ".decimal", "Why", "Rests on"))
    relic("report", corrected[1], "--out", page)
    text = read(page).text.partition("Deviations, retr")[2]
    assert "Of my study: The wrong key." in text and "{}" not in text


def test_each_latex_table_of_a_retracted_study_says_so(relic, corrected):
    relic("report", corrected[0], "--out", "tables.tex")
    text = Path("tables.tex").read_text(encoding="utf-8")
    assert text.count(r"\caption{my study (retracted), ") == text.count(r"\caption") > 1
    assert r"\texttt{None}" in text and "``my study{-}corrected''" in text and "`ok'" in text
