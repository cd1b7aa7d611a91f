"""The bound on a mean, written again from docs/format.md; and odd scores, which must not crash."""

from decimal import Decimal
from fractions import Fraction
from math import floor, inf, log10

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.format.declaration import Arm, Declaration, MarginGate
from ledger.rules.gates import Columns, Scores, figures, rule_of

Z = 1.644854


def specified_low(totals, m, limited, over=None, approximate=False):
    """With the limits 0 and 1, or none."""
    totals = totals if over is None else totals - over
    mean, most = totals.sum() / m.sum(), m.max()
    least = (0 if over is None else -1) if limited else -inf
    r, h = totals - mean * m, (m**3).sum() / (m.sum() * (m @ m))
    u, gamma = min(len(m), 4 / h), max(0, -(r**3).sum() / (r @ r) ** 1.5)
    lacking, worst = max(0, 100 - u), (mean - least) * most
    if limited:
        w = (mean - least) * (1 / most if approximate else (m**3).sum() / (m @ m)) / np.sqrt(r @ r)
        d, k = worst * min(1, max(lacking / 50, w * max(0.5, (1 + Z**2) / 7) + gamma / 2)), 1
    else:
        b = max(0, min(1 - 2 * (r < 0).mean(), 4 * (r[r < 0] ** 2).sum() / (r @ r) - 2))
        v = np.sort(r * np.sqrt(most / m))
        d = min(-7 * v[0] * b**2, -v[0] + 3 * (v[4] - v[0]))
        d, k = d + (2 + 4 * b) * (lacking / 80) ** 2 * abs(v).max(), min(4, 25 * b)
    z = Z + (1 - d / worst) * (h * Z * (Z**2 + 5) / 4 + k * gamma * (Z**2 + 2) / 6)

    def exceeded(theta):
        a = np.append(totals - theta * m, (mean - theta) * most - d)
        g = min(0, (a**3).sum()) / (3 * (a @ a) ** 1.5)
        s = -(z + g)
        return a.sum() + np.sqrt(a @ a) * s * (1 + g * s + (g * s) ** 2 / 3) > 0

    e = np.sqrt(r @ r + d**2) / m.sum()
    step = Fraction(10) ** (floor(log10(e)) - 3)
    i, j = floor(max(least, mean - 100 * e) / step), floor(mean / step) + 1
    while j - i > 1:
        i, j = ((i + j) // 2, j) if exceeded(float((i + j) // 2 * step)) else (i, (i + j) // 2)
    return i * step


@pytest.mark.parametrize("limited", [True, False])
@pytest.mark.parametrize("units", [25, 70, 300])
def test_the_manual_gives_the_same_bound(units, limited):
    chance = np.random.default_rng(units)
    sizes = chance.integers(1, 12, units)
    groups = np.repeat(np.arange(units), sizes)
    right = chance.random(len(groups)) < chance.beta(4, 0.5, units)[groups]
    scores = right.astype(int) if limited else 1 - chance.lognormal(size=len(groups))
    limits = figures.SHARE if limited else None
    found = figures.Mean(list(map(Decimal, scores.tolist())), None, groups.tolist(), limits)
    expected = specified_low(np.bincount(groups, scores), sizes, limited)
    assert found.bound(1, Fraction(19, 20)) == expected


@pytest.mark.parametrize("caution", ["tapered", "approximate"])
@pytest.mark.parametrize(("units", "accuracy"), [(30, 0.7), (150, 0.7), (150, 0.996)])
def test_the_manual_gives_the_same_paired_bound(units, accuracy, caution):
    chance = np.random.default_rng(units)
    sizes = chance.integers(1, 12, units)
    groups = np.repeat(np.arange(units), sizes)
    arms = (chance.random((2, len(groups))) < accuracy).astype(int)
    found = figures.Mean(*arms.tolist(), groups.tolist(), figures.SHARE, 1, caution)
    new, old = (np.bincount(groups, arm) for arm in arms)
    for side, ours, theirs in ((1, new, old), (-1, old, new)):
        low = specified_low(ours, sizes, True, theirs, caution == "approximate")
        assert found.bound(side, Fraction(19, 20)) == side * low


ODD = st.sampled_from(["0", "1", "-1", "0.5", "1e-120", "3e-120", "1e-390", "1e89", "-1e399"])
FIGURES = [
    {"of": "mean"},
    {"of": "sum", "range": (0, 1)},
    {"of": "mean", "range": (-1, "0." + "0" * 39 + "1")},
    {"of": "median"},
    {"of": "auc", "label": "y"},
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(ODD, min_size=1, max_size=3), st.sampled_from(FIGURES), st.randoms(), st.data())
def test_odd_scores_end_in_an_outcome_that_a_simulation_shares(palette, figure, chance, data):
    size, groups = data.draw(st.sampled_from([(1, 1), (3, 1), (30, 10**6), (120, 40)]))
    gate = MarginGate(
        name="g", arm="a", over="b", metric="m", at_least="-0.3", confidence="0.95", **figure
    )
    declaration = Declaration("s", {}, {"a": Arm(), "b": Arm()}, {"m": "decimal"}, (gate,))
    kinds = ("group", groups), ("y", 2)
    rng = np.random.default_rng(chance.getrandbits(8))
    arms = {arm: Columns({"m": list(map(Decimal, rng.choice(palette, size)))}) for arm in "ab"}
    columns = {n: list(map(str, rng.integers(0, k, size))) for n, k in kinds}
    scores = Scores(declaration, size, arms, columns)
    found = rule_of(gate).measure(scores)
    assert found.passed == rule_of(gate).passes(scores)
    assert found.low is None or found.low <= found.figure + abs(found.figure) / 10**12
