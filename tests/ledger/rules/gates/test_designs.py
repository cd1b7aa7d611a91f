"""Groups, confidence and figures in whole studies: what is refused, drawn, signed and shown."""

from fractions import Fraction

import numpy as np
import pytest
from released import as_format_1
from sklearn.metrics import f1_score, roc_auc_score

from ledger import Ledger
from ledger.errors import BadInput
from ledger.format import canonical
from ledger.format.declaration import BoundGate, Partition
from ledger.rules.gates import Columns, Scores
from ledger.toml import declaration_of, parse_declaration
from ledger.views.estimates import mean_and_interval
from relic_engine.declarations.templates import successor_text

BETTER = {"kind": "margin", "over": "old", "metric": "right", "of": "mean", "at_least": 0}
BETTER["confidence"] = 0.95
APPROXIMATE = BETTER | {"metric": "score", "approximate": True}
SIGNS = {"kind": "sign_test", "over": "old", "utility": "u", "at_most": 0.05}
AUC = {"kind": "bound", "metric": "score", "of": "auc", "label": "Label", "at_least": 0.5}


@pytest.fixture
def book(tmp_path):
    return Ledger(tmp_path / "relic.duckdb")


def declared(*gates, name="s", size="all", repeats=1, later=None, **admission):
    partitions = {"admission": {"size": size, "arms": ["new", "old"], **admission}}
    gates = [{"name": f"g{n}", "arm": "new", **gate} for n, gate in enumerate(gates)]
    if later:
        partitions["confirmation"] = {"size": later, "arms": ["new", "old"]}
        gates.append(gates[0] | {"name": "again", "partition": "confirmation"})
    return {
        "name": name,
        "metrics": {"right": "truth", "score": "decimal"},
        "utilities": {"u": ["right"]},
        "arms": {"new": {}, "old": {"repeats": repeats}},
        "partitions": partitions,
        "gates": gates,
    }


def items(count=120, group=None, **columns):
    rows = [
        {"id": str(n), "text": f"question {n}", "label": n % 2, "lang": "de" if n < 30 else "en"}
        for n in range(count)
    ]
    if group:
        columns["group"] = lambda n: f"g{n // group}"
    return [row | {key: make(n) for key, make in columns.items()} for n, row in enumerate(rows)]


def classifying(**keys):
    gate = {"kind": "bound", "metric": "said", "of": "macro_f1", "label": "label"}
    return declared(gate | {"at_least": 0.5} | keys) | {
        "metrics": {"said": "whole"},
        "utilities": {},
    }


def animal(n):
    return ["dog", "cat", "bird"][n % 3]


def run(book, name="s", partition="admission", new=lambda n: True, old=lambda n: n % 2 == 0):
    if partition == "admission":
        book.freeze(name, new=name.encode(), old=b"old")
    drawn, repeats = book.open(name, partition), book.study(name).declaration.arms["old"].repeats
    for arm, right, count in (("new", new, 1), ("old", old, repeats)):
        rows = [
            {"item": item, "right": right(int(item)), "score": int(item) % 2 + int(item) / 100}
            | ({"repeat": repeat} if count > 1 else {})
            for item in drawn
            for repeat in range(count)
        ]
        verdict = book.record(name, rows, arm=arm)
    return list(map(int, drawn)), verdict


def test_a_margin_passes_only_if_its_bound_clears_the_threshold(book):
    both = {"at_least": -0.2, "at_most": 0.2}
    gates = [BETTER | limits for limits in ({}, {"at_least": 0.04}, both, both | {"at_most": 0.06})]
    book.register(declared(*gates), items(100))
    _, verdict = run(book, new=lambda n: n < 76, old=lambda n: n < 70)
    assert [gate.passed for gate in verdict.gates] == [True, False, True, False]
    signed = book.study("s").gates["g0"].body
    # Six wins, one added loss and 94 ties, with random weights.
    weights = np.random.default_rng(0).dirichlet([6, 1, 94], 400_000)
    low = np.quantile(weights[:, 0] - weights[:, 1], 0.05)
    assert (signed.figure, Fraction(signed.low)) == ("3/50", pytest.approx(low, abs=3e-4))
    assert verdict.gates[0].comparison == "one-sided 95% lower bound 0.01175"
    [partition] = verdict.partitions
    assert partition.estimates[0].words == "76.0% (66.4% to 84.0%)"
    assert partition.differences[0].words.startswith("+6.0 points (+0.")
    assert book.verify().passed


def test_draws_keep_groups_together_and_tests_count_them(book):
    book.register(declared(SIGNS, size=65, later=50), items(group=10))
    first, verdict = run(book, old=lambda n: False)
    second, _ = run(book, partition="confirmation")
    assert (len(first), len(second)) == (65, 50)
    assert {n // 10 for n in first}.isdisjoint(n // 10 for n in second)
    assert (verdict.gates[0].paired, verdict.partitions[0].units) == ((7, 0, 0), 7)


def test_a_verdict_counts_the_items_whose_group_was_seen(book):
    book.register(declared(SIGNS, size=65), items(group=10))
    run(book)
    book.register(declared(SIGNS, name="next"), items(group=10))
    context = " ".join(run(book, "next")[1].context)
    assert "5 of the 55 admission items belong to a group of which other items" in context


def test_a_further_try_says_what_tries_do_to_the_confidence(book):
    for name in "abc":
        book.register(declared(BETTER, name=name, exposed="allowed"), items(20))
        context = " ".join(run(book, name)[1].context)
        assert ("This is try" in context) == (name != "a")
    assert "try 3 on this set" in context and "pass 14% of the time" in context


def test_classes_may_be_text(book):
    book.register(classifying(classes=["dog", "bird", "cat"]), items(label=animal))
    book.freeze("s", new=b"new", old=b"old")
    drawn = list(map(int, book.open("s", "admission")))
    said = ["-1" if n < 4 else animal(n if n % 5 else 0) for n in drawn]
    with pytest.raises(BadInput, match=r"'Cat'.*Did you mean 'cat'"):
        book.record("s", {"item": drawn, "said": ["Cat", *said[1:]]}, arm="new")
    book.record("s", {"item": drawn, "said": said}, arm="new")
    verdict = book.record("s", {"item": drawn, "said": ["cat"] * 120}, arm="old")
    expected = f1_score(list(map(animal, drawn)), said, average="macro")
    assert float(Fraction(verdict.gates[0].exact)) == pytest.approx(expected)
    [shown] = verdict.partitions[0].estimates
    assert (shown.metric, shown.arm) == ("macro-F1 of said against label", "new")
    assert shown.low < shown.estimate == pytest.approx(expected) and book.verify().passed


def test_a_rehearsal_advises_no_size_that_registration_refuses(book):
    pilot = [
        {"item": n, "arm": arm, "right": True, "score": gain + n * (gain + 3) % 7}
        for n in range(40)
        for arm, gain in (("new", 50), ("old", 0))
    ]
    found = book.rehearse(declared(APPROXIMATE, size=120), pilot=pilot, draws=10)
    assert 100 <= found.items_for_power <= 105


def test_auc_takes_one_class_against_the_rest(book):
    book.register(declared(AUC | {"positive": "cat"}), items(label=animal))
    drawn, verdict = run(book)
    expected = roc_auc_score([n % 3 == 1 for n in drawn], [n % 2 + n / 100 for n in drawn])
    assert float(Fraction(verdict.gates[0].exact)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gate", "group", "words"),
    [
        (BETTER, None, ""),
        (BETTER, 10, ""),
        (BETTER, 2, ""),
        (BETTER | {"approximate": True}, 2, "60 groups can miss what happens to 1 in 21."),
        (BETTER | {"approximate": True}, None, ""),
        ({**APPROXIMATE, "kind": "bound", "over": None}, None, "120 items can miss"),
        (APPROXIMATE | {"of": "median", "at_least": -2}, None, "spread smoothly"),
        (SIGNS, None, ""),
        (SIGNS, 10, "no better on average"),
    ],
)
def test_a_pass_stands_beside_what_it_assumes(book, gate, group, words):
    book.register(declared({k: v for k, v in gate.items() if v is not None}), items(group=group))
    verdict = run(book)[1]
    said = [line for line in verdict.context if line.startswith("The gate 'g0'")]
    assert verdict.decision == "admitted"
    assert [words in line for line in said] == [True] * bool(words)


@pytest.mark.parametrize("group", [lambda n: "", lambda n: n // 2], ids=["single", "pairs"])
def test_large_groups_that_the_draw_missed_count_against_the_claim(book, group):
    rows = [row | {"group": "large" if n < 300 else group(n)} for n, row in enumerate(items(2000))]
    book.register(declared(BETTER, BETTER | {"approximate": True}, size=200), rows, seed=1)
    drawn, verdict = run(book, old=lambda n: n % 6 > 0)
    assert min(drawn) >= 300
    assert [gate.passed for gate in verdict.gates] == [False, True]
    assert verdict.partitions[0].differences[0].low < 0

    book.correct("s", "A slip.", name="again")
    for arm in ("new", "old"):
        results = [{"item": str(n), "right": arm == "new" or n % 6 > 0, "score": 0} for n in drawn]
        corrected = book.record("again", results, arm=arm)
    assert corrected.gates[0].low == verdict.gates[0].low


def test_a_successor_keeps_a_bound_that_is_not_tapered(book):
    ranged = BETTER | {"range": [0, 1]}
    book.register(declared(ranged, ranged | {"tapered": False}), items(group=2))
    gates = parse_declaration(successor_text(book.study("s")), "").gates
    assert [gate.tapered for gate in gates] == [True, False]


def test_a_shown_interval_uses_the_declared_range(book):
    gate = {"kind": "bound", "metric": "score", "of": "mean", "at_least": 0, "range": [-50, 3]}
    book.register(declared(gate | {"confidence": 0.975}), items())
    verdict = run(book)[1]
    shown = next(each for each in verdict.partitions[0].estimates if each.metric == "score")
    assert shown.low == float(Fraction(book.study("s").gates["g0"].body.low)) < 0


def test_a_shown_interval_of_a_few_counts_is_not_negative():
    counts = Columns({"score": [1, 2, 4, 6, 8, 11, 13, 16]})
    scores = Scores(declaration_of(declared(SIGNS), ""), 8, {"new": counts})
    assert mean_and_interval(scores, "score", ("new",))[:2] == (Fraction(61, 8), 0)


def test_figures_and_subgroups(book):
    median = {"kind": "bound", "metric": "score", "of": "median", "at_most": 1}
    german = BETTER | {"where": {"Lang": "de", "label": True}}
    book.register(declared(AUC | {"confidence": 0.9}, median, german), items())
    auc, median, german = run(book)[1].gates
    assert (auc.passed, Fraction(auc.exact)) == (True, 1 - Fraction(45, 3600))
    assert (median.passed, median.figure) == (False, "1.095")
    assert (german.figure, german.low) == ("1", "0.6379")


@pytest.mark.parametrize(
    ("gate", "reason"),
    [
        (APPROXIMATE | {"at_least": -1}, "the scores do not vary"),
        (BETTER | {"metric": "score", "range": [0, 1]}, "outside its range"),
    ],
)
def test_a_gate_that_cannot_be_computed_fails_with_its_reason(book, gate, reason):
    book.register(declared(gate), items())
    [found] = run(book)[1].gates
    assert not found.passed and reason in found.comparison


@pytest.mark.parametrize(
    ("declaration", "table", "words"),
    [
        (declared(SIGNS, repeats=5), items(), 'kind = "margin"'),
        (declared(SIGNS), items(group=30), "4 groups: too few"),
        (declared(BETTER), items(group=30), "at least 5 groups"),
        (declared(APPROXIMATE), items(group=15), "at least 100 groups"),
        (declared(APPROXIMATE), items(99), "rare large loss"),
        (declared(BETTER | {"metric": "score"}), items(), "approximate = true"),
        (declared(BETTER | {"tapered": False}), items(), "needs `confidence` and a `range`"),
        (
            declared(BETTER),
            items(300, group=1)[:100] + items(300, group=1000)[100:],
            "uneven sizes",
        ),
        (declared(BETTER | {"where": {"tongue": "de"}}), items(), "tongue.*: id, label, lang"),
        (declared(BETTER | {"range": [0, 100]}), items(), "can only be"),
        (declared(BETTER | {"at_least": 1}), items(), "cannot pass"),
        (declared(BETTER | {"confidence": 95}), items(), "such as 0.95"),
        (declared(BETTER | {"of": "quantile", "quantile": 0.99}), items(), "at least 368 items"),
        (declared(BETTER | {"of": "pass@k", "k": 2}, repeats=5), items(), "'new' has 1 repeat"),
        (declared(BETTER | {"where": {"lang": "fr"}}), items(), "empty subgroup"),
        (declared(AUC), items(label=lambda n: 1), "two classes"),
        (declared(AUC), items(label=lambda n: "ab"[n % 2]), '`positive`.*"a", "b"'),
        (declared(AUC | {"positive": "c"}), items(label=lambda n: "ab"[n % 2]), "`positive`"),
        (declared(AUC), items(label=lambda n: n % 2 or ""), "one has no 'label'"),
        (declared(BETTER | {"positive": "a"}), items(), 'goes with of = "auc"'),
        (classifying(), items(label=animal), r'classes = \["bird", "cat", "dog"\]'),
        (classifying(classes=["cat", "dog"]), items(label=animal), "no 'bird'"),
        (classifying(classes=["cat", "cat"]), items(label=animal), "must all differ"),
        (declared(AUC | {"confidence": 0.9}), items(label=lambda n: n < 5), "each class in at"),
        (declared({"kind": "bound", "metric": "right", "at_least": 0.8}), items(), 'of = "mean"'),
        (declared(BETTER, size=65, later=55), items(group=10), "up to 5 stay behind"),
        (
            declared(BETTER, splits=["test"]),
            items(group=10, split=lambda n: "test" if n > 4 else "train"),
            "cut the group 'g0'",
        ),
        (declared(BETTER) | {"metrics": {"right": "bool"}}, items(), "mean 'truth'"),
        (declared(BETTER) | {"metrics": {"right": "float"}}, items(), "mean 'decimal'"),
    ],
)
def test_registration_refuses(book, declaration, table, words):
    with pytest.raises(BadInput, match=words):
        book.register(declaration, table)
    assert not book.path.exists()


def test_a_study_of_format_1_finishes_by_its_rules_and_says_what_they_ignored(book, monkeypatch):
    with monkeypatch.context() as old_release:
        old_release.setattr("ledger.rules.design.check_gates", lambda *design: None)
        book.register(declared(SIGNS, repeats=5), items(group=30), seed=1)
    as_format_1(book.writer())
    _, verdict = run(Ledger(book.path.with_name("old.duckdb")))
    assert (verdict.decision, verdict.gates[0].paired) == ("admitted", (60, 0, 60))
    context = " ".join(verdict.context)
    assert "ignored groups" in context and "unequal repeats, 1 against 5" in context


def test_equal_values_have_one_encoding(book):
    never, total = "".join("never"), "".join(["s", "um"])
    assert canonical.encode(Partition(1, exposed=never)) == b'{"size":1}'
    assert b"sum" not in canonical.encode(BoundGate(name="g", arm="a", metric="m", of=total))
    spelt = (declared(AUC | {"positive": each}) for each in (True, 1, "1.0"))
    assert {book.declaration(each).gates[0].positive for each in spelt} == {"1"}
    assert book.declaration(classifying(classes=[2.50, "cat"])).gates[0].classes == ("2.5", "cat")
    padded = declared(BETTER | {"confidence": "0.950"})
    assert book.declaration(padded) == book.declaration(declared(BETTER))
