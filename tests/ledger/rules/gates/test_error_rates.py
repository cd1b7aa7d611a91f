"""A sample of the simulation whose whole table is in docs/statistics.md."""

import sys
from fractions import Fraction
from pathlib import Path
from runpy import run_path
from unittest.mock import patch

import numpy as np
import pytest
from scipy import stats

from ledger.rules.gates.bounds import Sample

BENCHMARKS = Path(__file__).parents[4] / "benchmarks"
with patch.object(sys, "path", [str(BENCHMARKS), *sys.path]):
    SIMULATION = run_path(str(BENCHMARKS / "validity.py"))
DESIGNS = {design.name: design for design in SIMULATION["designs"]()}
TRIALS = 400
TOO_OFTEN = stats.binom.ppf(0.995, TRIALS, 0.05) / TRIALS


@pytest.mark.parametrize(
    "name",
    [
        "Margin at 99%, 1 against 5 repeats | 100 items",
        "Log-normal 2, upper bound | 100 items",
        "95% zeros, upper bound | 100 items",
        "Near 0.9, 1% zeros, with a range | 100 items",
        "Margin at 94%, 20 repeats, 1% of items lost | 100 items",
        pytest.param("98% against 100%, margin -2 | 104 groups of 1 to 50", marks=pytest.mark.slow),
        pytest.param("94% against 99%, margin -5 | 104 groups of 1 to 50", marks=pytest.mark.slow),
    ],
)
def test_the_error_holds_where_the_t_tests_does_not(name):
    ours, standard = DESIGNS[name].rates(TRIALS)
    assert ours <= TOO_OFTEN < standard


@pytest.mark.parametrize(
    "name",
    [
        "Margin at 70% | 40 groups of 10",
        "Sign test at 70% | 40 groups of 10",
        "pass@2 of 5 | 20 items",
        "Median, margin | 100 items",
        "Median, opposite skews, margin | 100 items",
        "Margin at 80%, worse on large groups | 300 items from 1,000 groups of 2 and 8 of 50",
        "AUC 0.8, 50% positive | 100 items",
        "Macro-F1 of 3 classes, 0.80, margin | 400 items",
    ],
)
def test_each_figure_keeps_its_error(name):
    assert DESIGNS[name].rates(TRIALS)[0] <= TOO_OFTEN


@pytest.mark.parametrize(
    "name",
    [
        "Margin at 99%, 5 against 5 repeats | 100 items",
        "Margin at 99% | 100 groups of 10",
        "Margin at 90%, shared difficulty | 104 groups of 1 to 50",
    ],
)
def test_the_error_holds_where_a_rare_unit_is_lost(name):
    ours, standard = DESIGNS[name].with_lost_units().rates(TRIALS)
    assert ours <= TOO_OFTEN < standard


@pytest.mark.parametrize(
    "design",
    [
        DESIGNS["Normal, margin | 100 items"],
        DESIGNS["Margin at 70% | 100 groups of 10"],
        DESIGNS["Beta(2, 2), margin with a range | 100 items"],
        DESIGNS["Margin at 99% | 104 groups of 1 to 50"].approximate(),
    ],
    ids=lambda design: design.name,
)
def test_power_is_within_five_points_of_the_t_tests(design):
    ours, standard = design.rates(TRIALS, design.effect)
    assert ours > standard - 0.05 > 0.6


@pytest.mark.slow
def test_a_lower_confidence_holds_where_one_large_group_is_often_lost():
    chance, sizes, passed = np.random.default_rng(0), [1] * 999 + [15], 0
    for _ in range(10_000):
        totals = [*chance.normal(7.5 / 999, 0.237, 999).tolist(), -15 * (chance.random() < 0.5)]
        passed += Sample(totals, sizes, -1, 1).exceeds(Fraction(0), Fraction(9, 10))
    assert passed <= stats.binom.ppf(0.995, 10_000, 0.1)
