import numpy as np
import pytest
from scipy import stats

from ledger import Ledger
from ledger.errors import BadInput
from relic_engine.declarations.templates import blank_text

BLANK = blank_text("mine")


def mcnemar_power(size, wins, losses):
    differing = np.arange(size + 1)
    least = stats.binom.isf(0.05, differing, 0.5)
    passes = stats.binom.sf(least, differing, wins / (wins + losses))
    return stats.binom.pmf(differing, size, wins + losses) @ passes


def pilot(prefix="p"):
    """The candidate alone is right on 20% of the items, and the baseline alone on 5%."""
    return [
        {"item": f"{prefix}{n}", "arm": arm, "correct": right}
        for n in range(40)
        for arm, right in (("candidate", n < 32), ("baseline", 8 <= n < 34))
    ]


@pytest.fixture
def book(tmp_path):
    return Ledger(tmp_path / "relic.duckdb")


def test_assumed_accuracies_give_the_exact_tests_power(book):
    found = book.rehearse(BLANK, 400, accuracy=0.7, difference=0.1, correlation=0.3)
    both = 0.8 * 0.7 + 0.3 * (0.8 * 0.2 * 0.7 * 0.3) ** 0.5
    rates = 0.8 - both, 0.7 - both
    assert found.admitted.mean == pytest.approx(mcnemar_power(100, *rates), abs=0.06)
    assert mcnemar_power(found.items_for_power, *rates) == pytest.approx(0.8, abs=0.06)
    assert 0 < found.no_edge.mean < 0.07
    assert not book.path.exists()


def test_a_pilot_is_resampled(book):
    found = book.rehearse(BLANK, 300, pilot=pilot())
    assert found.admitted.mean == pytest.approx(mcnemar_power(100, 0.2, 0.05), abs=0.06)
    assert found.no_edge.mean < 0.07


def test_groups_cost_power_and_a_pilot_may_not_use_held_out_items(book):
    book.register(BLANK, [{"id": f"i{n}", "text": n, "group": n // 5} for n in range(200)])
    alone, grouped = (book.rehearse(s, 60, accuracy=0.6, difference=0.2) for s in (BLANK, "mine"))
    assert grouped.items_for_power > 1.5 * alone.items_for_power
    with pytest.raises(BadInput, match="40 items that the study would hold out"):
        book.rehearse("mine", pilot=pilot("i"))


def test_a_pilot_in_groups_has_no_edge_once_its_arms_are_swapped(book):
    rows = [row | {"group": int(row["item"][1:]) % 20} for row in pilot()]
    found = book.rehearse(BLANK.replace("size = 100", "size = 300"), 200, pilot=rows)
    assert found.no_edge.mean < 0.08 < 0.9 < found.admitted.mean


def test_it_says_what_an_approximate_bound_would_gain(book):
    sizes = [1, 2, 3, 5, 8, 13, 25, 50] * 13
    groups = [group for group, size in enumerate(sizes) for _ in range(size)]
    items = [{"id": f"i{n}", "text": f"item {n}", "group": each} for n, each in enumerate(groups)]
    declared = BLANK.replace("size = 100", 'size = "all"')
    found = book.rehearse(declared, 20, items=items, accuracy=0.94, difference=0.05)
    assert found.admitted.mean < 0.5
    assert found.sentences[-1].startswith("With approximate = true the power is")


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, "--pilot FILE"),
        ({"accuracy": 70}, "0.7 for 70%"),
        ({"accuracy": 0.9, "difference": 0.09, "correlation": 0.9}, "between 0 and 0.302"),
        ({"pilot": pilot()[:-1]}, "0 results of 'baseline' on the item 'p39'"),
    ],
)
def test_bad_input_is_named(book, given, words):
    with pytest.raises(BadInput, match=words):
        book.rehearse(BLANK, **given)


def test_the_command_line_rehearses_an_outside_study(relic):
    relic("new", "mine.toml")
    said = relic(
        "rehearse", "mine.toml", "--accuracy", "0.6", "--difference", "0.2", "--draws", "50"
    )
    assert "items give 80% power" in said.out and "Admission items" in said.out
