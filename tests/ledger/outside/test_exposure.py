import json
import random
import shutil
import unicodedata
from pathlib import Path

import pytest

from ledger import Ledger, Refused
from ledger.outside import recognition
from ledger.outside.respelling import plain
from ledger.studies.freezing import setting_name

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DECLARATION = """
name = "s"
metrics = { correct = "truth" }
arms = { new = {} }
partitions.admission = { size = "all", arms = ["new"] }
gates = [{ name = "good", kind = "bound", arm = "new", metric = "correct", at_least = 1 }]
"""
REUSING = DECLARATION.replace('"all",', '"all", exposed = "allowed",')
SYSTEM = "You are a careful assistant. Answer in one word."


def quiz(start=0):
    return [
        {
            "question": f"Café {n}:\nis it open on day {n * 7}?",
            "answer": "true" if n % 3 else "false",
            "asked": f"2024-03-{n % 20 + 9:02}",
        }
        for n in range(start, start + 12)
    ]


def reading(start=0):
    return [
        {
            "system": SYSTEM,
            "passage": f"The river number {n} runs past the old mill.",
            "question": f"What is fact {n + start} about the river?",
            "choices": [f"a mill {n + start}", "a café"],
            "label": "ABCD"[n % 4],
        }
        for n in range(12)
    ]


def measurements(seed=0):
    draw = random.Random(seed).randrange
    return [
        {f"x{k}": draw(100) for k in range(6)} | {"ok": n % 2 == 0, "day": f"2024-05-{n + 9:02}"}
        for n in range(12)
    ]


def terse():
    return [{"q": f"q{n}?", "label": n % 2} for n in range(12)]


def each(change):
    return lambda rows: [change(dict(row), n) for n, row in enumerate(rows)]


def texts(change):
    def within(cell):
        if isinstance(cell, list):
            return list(map(within, cell))
        return change(cell) if isinstance(cell, str) else cell

    return each(lambda row, n: {name: within(cell) for name, cell in row.items()})


def without(*names):
    return each(lambda row, n: {name: cell for name, cell in row.items() if name not in names})


def renamed(**names):
    return each(lambda row, n: {names.get(name, name): cell for name, cell in row.items()})


def german(cell):
    words = {"true": "WAHR", "false": "FALSCH"}
    return words.get(cell) or (".".join(cell.split("-")[::-1]) if cell[:5] == "2024-" else cell)


ADDED = each(lambda row, n: row | {"source": "v2"})
ANNOTATED = each(lambda row, n: row | {"rationale": f"Because of reason {n}, surely.", "k": n % 2})
SPACED = texts(lambda cell: cell.replace("?", " ?"))
RESAVED = texts(german)
CRLF = texts(lambda cell: cell.replace("\n", "\r\n"))
DECOMPOSED = texts(lambda cell: unicodedata.normalize("NFD", cell))


def saved(rows, prefix):
    """As JSON Lines with escapes, under ids of their own and in another order."""
    lines = [json.dumps({"id": f"{prefix}{n}", **row}) for n, row in enumerate(rows)]
    Path(f"{prefix}.jsonl").write_text("\n".join(sorted(lines, key=hash)))
    return f"{prefix}.jsonl"


def spent(rows, path="relic.duckdb"):
    book = Ledger(path)
    with book.writer(create=True).burst():
        book.register(DECLARATION, saved(rows, "a"), seed=1)
        book.freeze("s", new=b"new")
        book.open("s")
        book.abandon("s", "It looked bad.")
    return book


def fresh(book, rows):
    try:
        return len(book.preview(DECLARATION, saved(rows, "b"), name="t").eligible["admission"])
    except Refused as refusal:
        assert "exposed" in str(refusal)
        return 0


@pytest.mark.parametrize(
    ("rows", "changes"),
    [
        (quiz(), [without("asked"), without("answer", "asked"), renamed(question="p", answer="g")]),
        (reading(), [without("system"), without("choices", "label"), renamed(passage="context")]),
        (measurements(), [without("ok"), without("x3"), renamed(x0="z", x1="y", x5="a")]),
        (terse(), [without("label"), renamed(q="prompt")]),
    ],
    ids=["quiz", "reading", "measurements", "terse"],
)
def test_a_spent_test_set_stays_spent(bench, rows, changes):
    book = spent(rows)
    for change in [*changes, ADDED, ANNOTATED, SPACED, RESAVED, CRLF, DECOMPOSED]:
        assert fresh(book, change(rows)) == 0, change(rows)[0]
    for change in (changes[0], changes[-1], ADDED):
        assert fresh(book, CRLF(DECOMPOSED(SPACED(RESAVED(change(rows)))))) == 0, change(rows)[0]


@pytest.mark.parametrize(
    ("before", "after", "still_fresh"),
    [
        ("{}200", "{},200", 0),
        ("{},200", "{}200", 0),
        ("{}.2", "{},200", 0),
        ("{}200", "{},300", 9),
        ("{}200", "{},2", 9),
    ],
)
def test_a_comma_before_three_digits_may_set_off_thousands(bench, before, after, still_fresh):
    def prices(form):
        return [{"price": form.format(n), "rooms": n % 3} for n in range(1, 10)]

    book = spent(prices(before))
    assert fresh(book, prices(after)) == fresh(book, ADDED(prices(after))) == still_fresh


@pytest.mark.parametrize(
    ("clean", "respelled", "other"),
    [
        ("1234.5", ["1,234.50", "1.234,5", "1\u202f234,5", "1'234.5"], ["1.2345", "1,23.45"]),
        ("1234567", ["1,234,567", "1.234.567"], ["1234.567", "1,234.567"]),
        ("-3", ["(3)", "3-", "(3.00)", "\u22123"], ["3", "(3, 0)"]),
        ("12.5", ["\uff11\uff12\uff0e\uff15\uff10"], ["125"]),
        ("It's x2 - or...", ["It\u2019s x2 \u2013 or\u2026"], ["It's x\u00b2 - or..."]),
    ],
)
def test_spellings_of_one_value(clean, respelled, other):
    assert set(plain(respelled)) == set(plain([clean]))
    assert plain([clean])[0] not in plain(other)


def test_only_the_spent_items_of_a_larger_table_are_recognised(bench):
    book = spent(quiz())
    mixed = renamed(question="prompt")(ADDED(without("asked")([*quiz()[:5], *quiz(100)])))
    assert fresh(book, mixed) == 12
    book.register(REUSING, "b.jsonl", name="t")
    book.freeze("t", new=b"new")
    book.open("t")
    context = " ".join(book.status("t").context)
    assert "5 had been used before" in context and "s (abandoned)" in context
    events = book.state().size
    book.register(REUSING, "b.jsonl", name="t")
    assert book.state().size == events
    saved(mixed[::-1], "b")
    rows = [{"item": item, "correct": True} for item in book.open("t")]
    assert book.record("t", rows).decision == "admitted"
    assert book.verify().passed


def sums(pairs):
    return [{"a": a, "b": b, "sum": a + b} for a, b in pairs]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (quiz(), quiz(100)),
        (reading(), reading(100)),
        (reading(), renamed(question="query")(without("choices")(reading(100)))),
        (reading(), each(lambda row, n: row | {"passage": f"Another tale, part {n}."})(reading())),
        (measurements(), measurements(1)),
        (sums((n, n + 5) for n in range(12)), sums((n + 5, n) for n in range(12))),
        (
            [
                {"text": f"A long review, number {n}.", "ask": "What is its topic?"}
                for n in range(12)
            ],
            [
                {"text": f"A long review, number {n}.", "ask": "Who wrote this one?"}
                for n in range(12)
            ],
        ),
        (
            [{"q": f"a{n}", "answer": f"The capital of land {n}"} for n in range(12)],
            [{"q": f"b{n}", "answer": f"The capital of land {n}"} for n in range(12)],
        ),
    ],
    ids=["labels", "passages", "renamed", "questions", "numbers", "swapped", "template", "answers"],
)
def test_other_items_are_not_mistaken_for_spent_ones(bench, first, second):
    book = spent(first)
    assert fresh(book, second) == 12
    book.register(DECLARATION, "b.jsonl", name="t")
    assert "going by their cells; reworded ones would pass" in " ".join(book.status("t").context)


def test_a_renamed_label_does_not_confuse_rows_with_the_same_numbers(bench):
    pairs = [(a, b) for a in range(4) for b in range(4)]
    book = spent(sums(pairs[:10]))
    assert fresh(book, renamed(sum="total")(sums(pairs))) == 6


@pytest.mark.parametrize("names", [("x", "y", "z"), ("lhs", "rhs", "answer"), ("p", "o", "n")])
def test_renamed_columns_of_small_numbers_are_told_apart(bench, names):
    pairs = [(a, b) for a in range(8) for b in range(8)]
    random.Random(0).shuffle(pairs)
    book = spent(sums(pairs[:30]))
    rename = renamed(**dict(zip(("a", "b", "sum"), names, strict=True)))
    assert fresh(book, rename(sums(pairs))) == 34
    assert fresh(book, rename(sums(pairs[:30]))) == 0
    if names == ("x", "y", "z"):
        assert fresh(book, rename(sums(pairs[25:]))) == 34


def test_few_spent_rows_of_a_renamed_table_are_found(bench):
    rename = renamed(**{f"x{k}": f"feature {9 - k}" for k in range(6)}, ok="good", day="date")
    assert fresh(spent(measurements()), rename([*measurements()[:2], *measurements(1)])) == 12


NUMBERED = each(lambda row, n: row | {"row": n + 100})


def word_problems():
    return [
        {"question": f"Ann has {n} pears. How many?", "answer": f"She has just {n} pears."}
        for n in range(12)
    ]


def chats(start=0, system=SYSTEM, **metadata):
    return [
        {
            "messages": [
                {"role": "system", "content": system},
                {"role": "user", "content": f"Is the café open on day {n}?"},
            ],
            "metadata": {"topic": "opening hours", "hard": n % 2 == 0, **metadata},
        }
        for n in range(start, start + 12)
    ]


def aspects(*words):
    pairs = [(n, word) for n in range(12) for word in words if n % 2 or word == words[0]]
    return [{"text": f"A long review, number {n}.", "aspect": w, "label": n % 3} for n, w in pairs]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (terse(), NUMBERED(without("label")(terse()))),
        (measurements(), each(lambda row, n: row | {"k": n % 3})(without("ok")(measurements()))),
        (word_problems(), ANNOTATED(without("answer")(word_problems()))),
        (reading(), each(lambda row, n: row | {"system": "Think, then answer."})(reading())),
        (quiz(), each(lambda row, n: row | {"asked": 45360 + n})(quiz())),
        (chats(), chats(version=2)),
        (chats(), chats(system="Think hard, and then answer.")),
        (chats(), [{"prompt": chat["messages"][1]["content"]} for chat in chats()]),
        (aspects("food", "price"), without("label")(aspects("food", "price"))),
        (aspects("food", "price"), renamed(label="stars")(aspects("food", "price"))),
    ],
)
def test_a_replaced_column_or_system_prompt_leaves_an_item_spent(bench, first, second):
    assert fresh(spent(first), second) == 0


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (aspects("food"), aspects("price")),
        (chats(), chats(100)),
        (sums((n, 3) for n in range(12)), [{"a": n, "b": 3, "gap": n - 3} for n in range(12)]),
        (sums((n, 20) for n in range(12)), renamed(a="x")(sums((20, n) for n in range(12)))),
        (
            word_problems(),
            each(lambda row, n: {"topic": "ab"[n % 2], "answer": row["answer"]})(word_problems()),
        ),
    ],
)
def test_a_shared_text_or_answer_with_another_task_is_another_item(bench, first, second):
    assert fresh(spent(first), second) == 12


def test_a_respelled_copy_cannot_be_registered_beside_an_unfinished_study(bench):
    book = Ledger()
    book.register(DECLARATION, saved(quiz(), "a"))
    with pytest.raises(Refused, match="may still draw 12"):
        book.register(DECLARATION, saved(SPACED(ADDED(quiz())), "b"), name="t")


def test_studies_on_the_same_items_have_the_same_catalogue_and_labels_stay_hidden(bench):
    book = spent(quiz())
    book.register(REUSING, saved(quiz(), "a"), name="t")
    catalogue = book.study("t").catalogue
    assert catalogue == book.study("s").catalogue
    assert all(len(set(cells)) == 12 for cells in catalogue.values())


def test_an_index_rules_out_other_items_and_not_spent_ones(bench, home, monkeypatch):
    monkeypatch.setattr(recognition, "_INDEXED_FROM_ITEMS", 1)
    book = spent(measurements())
    assert len(list((home / "indexes").iterdir())) == 1
    assert fresh(book, ANNOTATED(measurements())[:1]) == 0
    monkeypatch.setattr(recognition, "matching_rows", None)
    assert fresh(book, measurements(1)) == 12


@pytest.mark.parametrize(
    ("before", "changes"),
    [
        (list, [ANNOTATED, renamed(question="frage"), lambda r: ADDED(CRLF(SPACED(RESAVED(r))))]),
        (lambda rows: DECOMPOSED(CRLF(RESAVED(rows))), [SPACED]),
    ],
    ids=["clean", "respelled"],
)
def test_items_of_format_1_are_recognised_as_far_as_their_digests_allow(
    bench, released_study, before, changes
):
    book = released_study(DECLARATION, saved(before(quiz()), "a"))
    book.abandon("s", "It looked bad.")
    for change in changes:
        assert fresh(book, change(quiz())) == 0, change(quiz())[0]
    assert fresh(book, quiz(100)) == 12
    book.register(DECLARATION, "b.jsonl", name="t")
    assert "1 earlier study have only exact digests" in " ".join(book.status("t").context)


def test_a_label_dropped_since_format_1_is_guessed(bench, released_study):
    book = released_study(DECLARATION, saved(reading(), "a"))
    book.abandon("s", "It looked bad.")
    assert fresh(book, ADDED(without("label")(reading()))) == 0
    assert fresh(book, without("label")(reading(100))) == 12


def test_the_items_file_of_format_1_is_compared_where_it_still_is(bench, released_study):
    book = released_study(DECLARATION, saved(quiz(), "a"))
    book.abandon("s", "It looked bad.")
    place = {"path": str(Path("a.jsonl").absolute())}
    book.home.save_setting(setting_name(book.study("s"), "items"), place)
    change = renamed(question="frage", answer="antwort")
    assert fresh(book, change(without("asked")([*quiz(), *quiz(100)]))) == 12
    saved(quiz(100), "a")
    assert fresh(book, ADDED([*quiz(), *quiz(100)])) == 12
    Path("a.jsonl").write_bytes(b"\xff")
    assert fresh(book, ADDED(quiz())) == 0


def test_items_opened_in_another_ledger_are_counted_and_change_no_draw(bench, home):
    def run(path):
        book = Ledger(path)
        book.register(DECLARATION, saved(ADDED([*quiz()[:5], *quiz(100)]), "b"), seed=1)
        book.freeze("s", new=b"new")
        drawn = book.open("s")
        return drawn, book.record("s", [{"item": item, "correct": 1} for item in drawn])

    clean_draw, clean = run("clean.duckdb")
    shutil.rmtree(home / "seen")
    spent(quiz(), "scratch.duckdb")
    Path("scratch.duckdb").unlink()
    assert (
        "5 had already been opened in another ledger"
        in Ledger("later.duckdb").check(DECLARATION, "b.jsonl")[0]
    )
    drawn, verdict = run("later.duckdb")
    assert (drawn, verdict.result_digest) == (clean_draw, clean.result_digest)
    assert "another ledger" not in " ".join(clean.context)
    Ledger("later.duckdb").export("later.jsonl")
    for_a_stranger = Ledger("later.jsonl", home="stranger").status("s")
    assert "5 had already been opened in another ledger" in " ".join(for_a_stranger.context)


def test_a_peek_between_registration_and_opening_is_counted(bench):
    book = Ledger()
    book.register(DECLARATION, saved(quiz(), "b"))
    spent(quiz(), "scratch.duckdb")
    book.freeze("s", new=b"new")
    book.open("s")
    assert "12 had already been opened in another ledger" in " ".join(book.status("s").context)


def test_warnings_at_registration_are_signed_and_shown(bench):
    book = Ledger()
    book.register(DECLARATION.replace("at_least = 1", "at_least = 0"), [{"id": 1}, {"id": 2}])
    book.abandon("s", "A weak gate.")
    book.register(DECLARATION, name="t", parent="s")
    first, second = (" ".join(book.status(name).context) for name in "st")
    assert "Warning at registration: The gate 'good' cannot fail" in first
    assert "only their ids are bound" in first and "only their ids are bound" in second
