"""Simulated studies that go through the checks of registration and the real gates."""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from zlib import crc32

import numpy as np
from scipy import stats

from ledger.errors import BadInput
from ledger.rules.gates import Columns, Scores, rule_of
from ledger.toml import declaration_of


@dataclass
class Design:
    name: str
    sizes: list[int]
    """Of the groups; all 1 for independent items."""
    draw: Callable
    """From a generator, each item's group and an effect: the arms' scores, and any labels."""
    gate: dict
    effect: float = 0
    """The true gain at which power is measured, if it is."""
    metric: str = "truth"
    repeats: tuple[int, int] = (1, 1)
    groups: np.ndarray = field(init=False)

    def __post_init__(self):
        self.groups = np.repeat(np.arange(len(self.sizes)), self.sizes)
        arms = ["new", "old"]
        self.declaration = declaration_of(
            {
                "name": "simulated",
                "metrics": {"m": self.metric},
                "utilities": {"u": ["m"]},
                "arms": {arm: {"repeats": n} for arm, n in zip(arms, self.repeats, strict=True)},
                "partitions": {"admission": {"size": "all", "arms": arms}},
                "gates": [{"name": "g", "arm": "new", **self.gate}],
            },
            self.name,
        )
        self.rule = rule_of(self.declaration.gates[0])

    def scores(self, drawn):
        arms = {}
        for arm, values, n in zip(("new", "old"), drawn, self.repeats, strict=False):
            if self.metric == "decimal":
                arms[arm] = Columns({"m": list(map(Decimal, values.tolist()))})
            else:
                exact = {k: Fraction(k, n) if n > 1 else k for k in set(values.tolist())}
                arms[arm] = Columns({"m": list(map(exact.get, values.tolist()))})
        columns = {"group": (self.groups + 1).tolist()}
        if len(drawn) > 2:
            columns["y"] = list(map(str, drawn[2].tolist()))
        return Scores(self.declaration, len(self.groups), arms, columns)

    @property
    def limits(self):
        """Those of a score, where the figure is a mean that has some."""
        if self.gate.get("of") == "mean" and "at_least" in self.gate:
            return (0, 1) if self.metric == "truth" else self.gate.get("range")
        return None

    def with_lost_units(self):
        """The candidate gains a little everywhere, and loses it all on one large unit on average.

        There it scores the least possible, and the baseline the most.
        """
        sizes, (low, high) = np.array(self.sizes), map(float, self.limits)
        largest = sizes == sizes.max()
        share = sizes.max() / sizes.sum()
        worst = low - high if len(self.rule.arms) == 2 else low
        gain = (float(self.rule.at_least) - worst) * share / (1 - share)

        def draw(chance, groups, effect):
            lost = (largest & (chance.random(len(sizes)) * largest.sum() < 1))[groups]
            drawn, ends = self.draw(chance, groups, gain), (low, high * self.repeats[1])
            return [
                np.where(lost, end, arm).astype(arm.dtype)
                for end, arm in zip(ends, drawn, strict=True)
            ]

        return replace(self, draw=draw)

    def approximate(self):
        return replace(self, gate=self.gate | {"approximate": True})

    def standard_passes(self, drawn):
        side, limit = (
            (1, self.rule.at_least) if self.rule.at_most is None else (-1, self.rule.at_most)
        )
        values = drawn[0] / self.repeats[0]
        if len(self.rule.arms) == 2:
            values = values - drawn[1] / self.repeats[1]
        units, limit = len(self.sizes), float(limit)
        if self.metric == "truth" and units == len(values) and self.repeats == (1, 1):
            if len(self.rule.arms) == 1:
                return stats.binom.sf(values.sum() - 1, units, limit) <= 0.05
            if limit == 0:
                return stats.binom.sf((values > 0).sum() - 1, (values != 0).sum(), 0.5) <= 0.05
        residuals = np.bincount(self.groups, values - values.mean())
        error = np.sqrt((residuals**2).sum() * units / (units - 1)) / len(values)
        return side * (values.mean() - limit) > stats.t.ppf(0.95, units - 1) * error

    def rates(self, trials, effect=0):
        """How often the gate and the standard test pass; None if registration refuses."""
        chance, ours, theirs = np.random.default_rng(crc32(self.name.encode())), 0, 0
        try:
            self.rule.check_design(self.scores(self.draw(chance, self.groups, 0)), Fraction(1))
        except BadInput:
            return None
        comparable = self.gate.get("of") == "mean"
        for _ in range(trials):
            drawn = self.draw(chance, self.groups, effect)
            ours += self.rule.passes(self.scores(drawn))
            theirs += comparable and self.standard_passes(drawn)
        return ours / trials, theirs / trials if comparable else None


@dataclass
class PartlyDrawn(Design):
    """The groups are a catalogue, from which each study draws 300 items."""

    def rates(self, trials, effect=0):
        chance, admitted = np.random.default_rng(crc32(self.name.encode())), 0
        pool = self.scores(self.draw(chance, self.groups, 0))
        for _ in range(trials):
            order = np.argsort(chance.permutation(len(self.sizes))[self.groups], kind="stable")
            rows, results = order[:300], self.draw(chance, self.groups, effect)
            part = replace(self, sizes=np.unique_counts(self.groups[rows]).counts)
            drawn = part.scores([arm[np.sort(rows)] for arm in results])
            admitted += self.rule.passes(replace(drawn, pool=pool))
        return admitted / trials, None
