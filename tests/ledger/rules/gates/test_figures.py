"""Figures and bounds against scikit-learn, SciPy and their definitions."""

from decimal import Decimal
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from ledger.rules.gates import figures
from ledger.rules.gates.bounds import Counts, normal_quantile
from ledger.rules.gates.comparison import _wins_and_losses
from ledger.rules.gates.scores import DecimalTexts, exact_sum

SURE = Fraction(19, 20)


def accuracy(values, groups=None):
    return figures.Mean(values, None, groups, figures.SHARE)


@pytest.mark.parametrize(("right", "of"), [(0, 20), (20, 20), (1, 300), (70, 100), (7000, 10_000)])
def test_an_accuracy_gets_clopper_and_pearsons_bounds(right, of):
    found = accuracy([True] * right + [False] * (of - right))
    exact = stats.binomtest(right, of).proportion_ci(0.9)
    assert [found.bound(1, SURE), found.bound(-1, SURE)] == pytest.approx(exact, abs=2e-6)


def test_a_margin_clears_zero_exactly_where_mcnemars_test_is_significant():
    for wins, losses in [*np.ndindex(25, 12), (260, 220), (255, 220)]:
        significant = stats.binom.sf(wins - 1, wins + losses, 0.5) <= 0.05
        assert (Counts(wins, 60, losses, -1).lower_bound(SURE) > 0) == significant


@pytest.mark.parametrize("margin", [Fraction(-1, 10), Fraction(1, 10)])
def test_a_margin_other_than_zero_keeps_its_error_at_every_rate_of_disagreement(margin):
    size = 40
    outcomes = [(w, lost, size - w - lost) for w in range(size + 1) for lost in range(size + 1 - w)]
    passing = [
        (w, lost, t) for w, lost, t in outcomes if Counts(w, t, lost, -1).exceeds(margin, SURE)
    ]
    errors = [
        stats.multinomial.pmf(passing, size, [(d + margin) / 2, (d - margin) / 2, 1 - d]).sum()
        for d in np.linspace(0.1, 0.99, 30)
    ]
    assert 0.03 < max(errors) <= 0.05


def test_auc_and_macro_f1_are_scikit_learns():
    chance = np.random.default_rng(0)
    labels, scores = chance.integers(0, 2, 300), chance.integers(0, 30, 300)
    found = figures.auc(scores.tolist(), labels.tolist())
    assert found.value == pytest.approx(metrics.roc_auc_score(labels, scores), abs=1e-12)
    labels, said = chance.integers(0, 5, 300), chance.integers(1, 7, 300)
    found = figures.macro_f1(said.tolist(), labels.tolist())
    assert found.value == pytest.approx(metrics.f1_score(labels, said, average="macro"), abs=1e-12)


@pytest.mark.parametrize("level", ["0.5", "0.1", "0.95"])
def test_a_quantile_and_its_bounds_are_scipys(level):
    values = np.random.default_rng(1).lognormal(size=120)
    found = figures.Quantile(list(map(Decimal, values)), Fraction(level), None)
    assert found.value == pytest.approx(stats.quantile(values, float(level)))
    exact = stats.quantile_test(values, p=float(level)).confidence_interval(0.9)
    assert (found.bound(1, SURE), found.bound(-1, SURE)) == tuple(exact)


def test_pass_at_k_is_the_share_of_subsets_that_hold_a_success():
    for right in range(6):
        subsets = list(combinations([True] * right + [False] * (5 - right), 3))
        share = Fraction(sum(map(any, subsets)), len(subsets))
        assert figures.pass_at(3, 5, [Fraction(right, 5)]) == [share]


def test_copies_of_an_item_add_no_certainty():
    values = [True, False, True, True] * 10
    once, often = accuracy(values), accuracy(values * 9, list(range(40)) * 9)
    assert often.bound(1, SURE) == pytest.approx(once.bound(1, SURE), abs=0.001)
    perfect = accuracy([True] * 400, list(range(8)) * 50)
    assert 0.67 < perfect.bound(1, SURE) <= 0.05 ** (1 / 8)


def test_a_large_normal_sample_gets_students_bound():
    values = np.random.default_rng(2).normal(size=1000)
    found = figures.Mean(list(map(Decimal, values)), None, None, None)
    exact = stats.ttest_1samp(values, 0).confidence_interval(0.9)
    assert [found.bound(1, SURE), found.bound(-1, SURE)] == pytest.approx(exact, abs=0.001)


def test_no_confidence_has_a_normal_quantile_that_rounding_could_split():
    levels = np.arange(50_001, 100_000) / 100_000
    assert np.abs(stats.norm.ppf(levels) * 1e6 % 1 - 0.5).min() > 1e-6
    assert normal_quantile(SURE) == 1.644854


def test_a_long_column_of_decimals_is_compared_and_summed_exactly():
    ours = DecimalTexts(["0.1", "0.10000000000000000001", "0.1", "2", "-3", "1" + "0" * 350])
    theirs = DecimalTexts(["0.1", "0.1", "0.10000000000000000001", "1", "3", "1" + "0" * 349])
    assert _wins_and_losses(ours, theirs) == _wins_and_losses([*ours], [*theirs]) == (3, 2)
    assert exact_sum(ours) == sum(map(Fraction, ours.texts))
