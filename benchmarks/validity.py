"""How often the gates admit a candidate at its null boundary, and their power.

    python benchmarks/validity.py [TRIALS] [WORD]

Prints the tables of docs/statistics.md, or the cells whose names hold WORD. Each design
goes through the checks of registration and the real gates. Each mean of bounded scores is also
tried at its hardest null, where a rare unit is lost outright, and in groups with `approximate`.
"""

import sys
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


def bound(of="mean", **keys):
    return {"kind": "bound", "metric": "m", "of": of, "confidence": "0.95", **keys}


def margin(of="mean", at_least=0, **keys):
    return bound(of, kind="margin", over="old", at_least=at_least, **keys)


def accuracies(new, old, related=0.0, repeats=(1, 1)):
    """Each arm has its own accuracy in each group, with this intraclass correlation."""

    def draw(chance, groups, effect):
        def arm(accuracy, n, correlation):
            weight = 1 / correlation - 1 if correlation else 1e9
            rates = chance.beta(accuracy * weight, (1 - accuracy) * weight, groups[-1] + 1)
            return chance.binomial(n, rates[groups])

        return tuple(map(arm, (new, old - effect), repeats, np.broadcast_to(related, 2)))

    return draw


def shared_difficulty(accuracy):
    """Both arms find the same groups and items hard, as two models on one benchmark do."""

    def draw(chance, groups, effect):
        def noise(in_groups, in_items):
            by_group = in_groups**0.5 * normal(chance, groups[-1] + 1)[groups]
            return by_group + in_items**0.5 * normal(chance, len(groups))

        shared = noise(0.3, 0.3)
        return tuple(
            (shared + noise(0.1, 0.3) < stats.norm.ppf(each)).astype(int)
            for each in (accuracy, accuracy - effect)
        )

    return draw


def one_accuracy(accuracy, related=0.0):
    return lambda chance, groups, effect: accuracies(accuracy + effect, 0.5, related)(
        chance, groups, 0
    )


def only_losses(chance, groups, effect):
    """The baseline is always right, and the candidate fails 2% of the groups outright."""
    return (chance.random(groups[-1] + 1) > 0.02)[groups].astype(int), np.ones_like(groups)


def crashes(accuracy, share, repeats=1):
    """The candidate is a little better, but fails this share of the units outright."""

    def draw(chance, groups, effect):
        rates = accuracy * (chance.random(groups[-1] + 1) > share)[groups]
        old = chance.binomial(repeats, accuracy * (1 - share), len(groups))
        return chance.binomial(repeats, rates), old

    return draw


def worse_on_large_groups(chance, groups, effect):
    """The candidate gains on the small groups just what it loses on the large ones."""
    large = np.bincount(groups)[groups] == 50
    rates = np.where(large, 0.1, 0.8 + 0.7 * large.sum() / (~large).sum())
    return chance.binomial(1, rates), chance.binomial(1, 0.8, len(groups))


def rare_zeros(chance, groups, effect):
    """Scores near 0.9, of which 1 in 100 is 0."""
    scores = chance.uniform(0.88, 0.92, len(groups)) * (chance.random(len(groups)) > 0.01)
    return scores, scores


def rare_losses(chance, size):
    """With mean 0. Three in 100 lie 20 standard deviations below the rest."""
    return normal(chance, size) + 0.6 - 20 * (chance.random(size) < 0.03)


def numbers(new, old=None, related=0.0):
    def draw(chance, groups, effect):
        def arm(shape):
            return shape(chance, len(groups)) + related * chance.normal(size=groups[-1] + 1)[groups]

        return arm(new) + effect, arm(old or new)

    return draw


def normal(chance, size):
    return chance.normal(size=size)


def heavy(chance, size):
    return chance.standard_t(3, size)


def lognormal(sigma):
    """With mean 1."""
    return lambda chance, size: chance.lognormal(-(sigma**2) / 2, sigma, size)


def pareto(chance, size):
    return 1.5 * chance.pareto(2.5, size)


def rare_costs(chance, size):
    return 20 * (chance.random(size) < 0.05) * lognormal(1)(chance, size)


def latencies(chance, groups, effect):
    shared = chance.normal(size=groups[-1] + 1)[groups]
    new, old = (np.exp(0.8 * shared + 0.6 * normal(chance, len(groups))) for _ in range(2))
    return new * (1 + effect), old


def kinked(chance, groups, effect):
    """Correlated arms with equal medians, skewed in opposite ways."""
    shared = 3 * normal(chance, len(groups))
    new, old = (shared + normal(chance, len(groups)) for _ in range(2))
    return new + 5 * np.maximum(new, 0), old + 5 * np.minimum(old, 0)


def tokens(chance, groups, effect):
    """Whole numbers whose median is 3 by a hair."""
    shared = chance.poisson(3, len(groups))
    return tuple(shared + chance.poisson(0.66, len(groups)) for _ in range(2))


def ranking(area, positives):
    def draw(chance, groups, effect):
        labels = (chance.random(len(groups)) < positives).astype(int)
        shared = chance.normal(size=groups[-1] + 1)[groups] * (2 * labels - 1)
        new, old = (
            labels * 2**0.5 * stats.norm.ppf(each)
            + 0.6 * shared
            + 0.8 * normal(chance, len(groups))
            for each in (area + effect, area)
        )
        return new, old, labels

    return draw


def classes(shares, accuracy):
    """A wrong prediction is a class drawn as the labels are, and so is sometimes right."""

    def draw(chance, groups, effect):
        labels = chance.choice(len(shares), len(groups), p=shares)
        new, old = (
            np.where(chance.random(len(groups)) < each, labels, chance.permutation(labels))
            for each in (accuracy + effect, accuracy)
        )
        return new, old, labels

    f1 = np.mean([accuracy + (1 - accuracy) * share for share in shares])
    return draw, f"{f1:.6f}"


UNEVEN = [1, 2, 3, 5, 8, 13, 25, 50]
LAYOUTS = {
    "20 items": [1] * 20,
    "100 items": [1] * 100,
    "400 items": [1] * 400,
    "2,000 items": [1] * 2000,
    "8 groups of 50": [50] * 8,
    "8 groups of 1 to 50": UNEVEN,
    "40 groups of 10": [10] * 40,
    "100 groups of 10": [10] * 100,
    "104 groups of 1 to 50": UNEVEN * 13,
    "10 groups of 50, 90 of 1": [50] * 10 + [1] * 90,
    "400 groups of 1 to 8": [1, 2, 3, 5, 8] * 80,
    "300 items from 1,000 groups of 2 and 8 of 50": [2] * 1000 + [50] * 8,
}
FEW, SOME, MORE, MANY, EIGHT, RAGGED, FORTY, HUNDRED, MIXED, LOPSIDED, SMALL, POOL = LAYOUTS


def designs():
    def each(what, effects, draw, gate, **options):
        for layout, effect in effects.items():
            yield Design(f"{what} | {layout}", LAYOUTS[layout], draw, gate, effect, **options)

    grouped = dict.fromkeys([EIGHT, RAGGED, FORTY, HUNDRED, MIXED, LOPSIDED], 0)
    single = dict.fromkeys([FEW, SOME, MORE, MANY], 0)
    signs = {"kind": "sign_test", "over": "old", "utility": "u", "at_most": "0.05"}
    yield from each("Accuracy 50%", {FEW: 0, SOME: 0.12}, one_accuracy(0.5), bound(at_least="0.5"))
    yield from each(
        "Accuracy 99%", {MORE: 0, MANY: 0.005}, one_accuracy(0.99), bound(at_least="0.99")
    )
    powered = grouped | {HUNDRED: 0.05, MIXED: 0.06}
    yield from each("Accuracy 70%", powered, one_accuracy(0.7, 0.2), bound(at_least="0.7"))
    yield from each(
        "Accuracy 95%", {HUNDRED: 0, MIXED: 0}, one_accuracy(0.95, 0.3), bound(at_least="0.95")
    )
    yield from each(
        "Margin at 70%", single | {SOME: 0.17, MANY: 0.035}, accuracies(0.7, 0.7), margin()
    )
    powered = grouped | {FORTY: 0.17, HUNDRED: 0.085, MIXED: 0.1}
    yield from each("Margin at 70%", powered, accuracies(0.7, 0.7, 0.2), margin())
    for accuracy, powered in (
        (0.5, {HUNDRED: 0.06, MIXED: 0.07, SMALL: 0.04}),
        (0.9, {HUNDRED: 0.04, MIXED: 0.05, SMALL: 0.03}),
    ):
        what = f"Margin at {accuracy:.0%}, shared difficulty"
        yield from each(what, powered, shared_difficulty(accuracy), margin())
    yield from each("Margin at 99%", {SOME: 0.08, MANY: 0.01}, accuracies(0.99, 0.99), margin())
    powered = {EIGHT: 0, HUNDRED: 0.03, MIXED: 0.04}
    yield from each("Margin at 99%", powered, accuracies(0.99, 0.99, 0.2), margin())
    for accuracy, repeats, effect in (
        (0.7, (5, 5), 0.07),
        (0.7, (1, 5), 0.12),
        (0.99, (5, 5), 0.025),
        (0.99, (1, 5), 0),
        (0.95, (1, 50), 0),
        (0.01, (5, 1), 0),
    ):
        what = f"Margin at {accuracy:.0%}, {repeats[0]} against {repeats[1]} repeats"
        draw = accuracies(accuracy, accuracy, repeats=repeats)
        yield from each(what, {FEW: 0, SOME: effect, MORE: 0}, draw, margin(), repeats=repeats)
    worse = margin(at_least="-0.05")
    yield from each(
        "85% against 90%, margin -5", {SOME: 0.11, MORE: 0.06}, accuracies(0.85, 0.9), worse
    )
    yield from each(
        "94% against 99%, margin -5",
        {SOME: 0, HUNDRED: 0, MIXED: 0},
        accuracies(0.94, 0.99, 0.3),
        worse,
    )
    yield from each(
        "98% against 100%, margin -2",
        {MORE: 0, HUNDRED: 0, MIXED: 0},
        only_losses,
        margin(at_least="-0.02"),
    )
    draw = accuracies(0.9, 0.9, (0.8, 0.05))
    yield from each(
        "Margin at 90%, failing by whole groups", {HUNDRED: 0, MIXED: 0}, draw, margin()
    )
    draw = crashes(0.97, 0.015)
    yield from each("Margin at 96%, 1.5% of groups lost", {HUNDRED: 0, MIXED: 0}, draw, margin())
    draw, what = crashes(0.95, 0.01, 20), "Margin at 94%, 20 repeats, 1% of items lost"
    yield from each(what, {SOME: 0, MORE: 0}, draw, margin(), repeats=(20, 20))
    what = f"Margin at 80%, worse on large groups | {POOL}"
    yield PartlyDrawn(what, LAYOUTS[POOL], worse_on_large_groups, margin())
    yield from each("Sign test at 70%", {EIGHT: 0, FORTY: 0}, accuracies(0.7, 0.7, 0.2), signs)
    yield from each(
        "Sign test, 1 against 5 repeats",
        {SOME: 0},
        accuracies(0.9, 0.9, repeats=(1, 5)),
        signs,
        repeats=(1, 5),
    )
    draw = accuracies(0.5, 0.5, 1 / 3, (5, 5))
    yield from each(
        "pass@2 of 5",
        {FEW: 0, SOME: 0, MORE: 0},
        draw,
        bound("pass@k", k=2, at_least="2/3"),
        repeats=(5, 5),
    )

    decimal, unbounded = {"metric": "decimal"}, margin(approximate=True)
    powered = {FEW: 0, SOME: 0.39, EIGHT: 0, FORTY: 0, HUNDRED: 0.2, MIXED: 0.26, LOPSIDED: 0}
    yield from each("Normal, margin", powered, numbers(normal, related=0.5), unbounded, **decimal)
    yield from each("t(3), margin", {FEW: 0, SOME: 0.55}, numbers(heavy), unbounded, **decimal)
    yield from each(
        "Log-normal 1, margin", {FEW: 0, SOME: 0.42}, numbers(lognormal(1)), unbounded, **decimal
    )
    draw = numbers(lognormal(0.5), lognormal(1))
    yield from each("Log-normal 0.5 against 1, margin", single, draw, unbounded, **decimal)
    for what, shape in (
        ("Log-normal 1", lognormal(1)),
        ("Log-normal 2", lognormal(2)),
        ("Pareto 2.5", pareto),
        ("95% zeros", rare_costs),
    ):
        gate = bound(at_most=1, approximate=True)
        yield from each(f"{what}, upper bound", single, numbers(shape), gate, **decimal)

    layouts = {FEW: 0, SOME: 0, MORE: 0}
    draw = numbers(rare_losses, normal)
    yield from each("Normal, 3% far below, margin", layouts, draw, unbounded, **decimal)
    for what, keys in (("no range", {"approximate": True}), ("with a range", {"range": [0, 1]})):
        gate = bound(at_least="0.891", **keys)
        yield from each(f"Near 0.9, 1% zeros, {what}", layouts, rare_zeros, gate, **decimal)
    draw, gate = numbers(lambda chance, size: chance.beta(2, 2, size)), margin(range=[0, "1.1"])
    layouts = {FEW: 0, SOME: 0.08, MORE: 0.04}
    yield from each("Beta(2, 2), margin with a range", layouts, draw, gate, **decimal)

    draw = numbers(lambda chance, size: chance.beta(0.5, 2, size))
    yield from each("Beta(0.5, 2), margin with a range", layouts, draw, gate, **decimal)

    layouts = {FEW: 0, SOME: 0, MORE: 0, FORTY: 0, MIXED: 0}
    yield from each("Median", layouts, latencies, bound("median", at_most=1), **decimal)
    yield from each("Median, margin", layouts, latencies, margin("median"), **decimal)
    for what, keys in (("margin", {}), ("approximate margin", {"approximate": True})):
        gate = margin("median", **keys)
        yield from each(
            f"Median, opposite skews, {what}", {SOME: 0, MORE: 0}, kinked, gate, **decimal
        )
    yield from each(
        "Median of counts, margin", {SOME: 0, MORE: 0}, tokens, margin("median"), metric="whole"
    )
    gate = bound("quantile", quantile="0.95", at_most="5.180252")
    yield from each(
        "0.95 quantile", {FEW: 0, SOME: 0, MORE: 0, HUNDRED: 0}, latencies, gate, **decimal
    )
    yield from each(
        "0.95 quantile, margin",
        {SOME: 0, MORE: 0},
        latencies,
        margin("quantile", quantile="0.95"),
        **decimal,
    )
    for area, positives in ((0.8, 0.5), (0.95, 0.1)):
        what, draw = f"AUC {area}, {positives:.0%} positive", ranking(area, positives)
        layouts = {SOME: 0, MORE: 0, MANY: 0, FORTY: 0}
        yield from each(what, layouts, draw, bound("auc", label="y", at_least=str(area)), **decimal)
        yield from each(
            f"{what}, margin", {MORE: 0, FORTY: 0}, draw, margin("auc", label="y"), **decimal
        )
    for shares, accuracy in (([0.7, 0.2, 0.1], 0.7), ([0.7, 0.2, 0.1], 0.95), ([0.05] * 20, 0.7)):
        (draw, f1), what = classes(shares, accuracy), f"Macro-F1 of {len(shares)} classes"
        what, layouts = f"{what}, {float(f1):.2f}", {MORE: 0, MANY: 0}
        yield from each(
            what, layouts, draw, bound("macro_f1", label="y", at_least=f1), metric="whole"
        )
        yield from each(
            f"{what}, margin", {MORE: 0}, draw, margin("macro_f1", label="y"), metric="whole"
        )


def print_table(title, found, places):
    """`found` maps a design's name to the gate's rate and the standard test's."""

    def cell(rates):
        if rates is None:
            return "refused"
        ours, standard = (None if rate is None else f"{100 * rate:.{places}f}" for rate in rates)
        return f"{ours} ({standard})" if standard else ours

    cells = {tuple(name.split(" | ")): cell(rates) for name, rates in found.items()}
    layouts = [layout for layout in LAYOUTS if any(layout == key[1] for key in cells)]
    print(f"\n| {title}, % | {' | '.join(layouts)} |\n|---|{'--:|' * len(layouts)}")
    for what in dict.fromkeys(what for what, _ in cells):
        row = " | ".join(cells.get((what, each), "") for each in layouts)
        print(f"| {what} | {row} |", flush=True)


def main(trials="1000", word=""):
    chosen, count = [design for design in designs() if word in design.name], int(trials)
    powered = [design for design in chosen if design.effect]
    bounded = [design for design in powered if design.limits]
    approximate = [each.approximate() for each in bounded if max(each.sizes) > 1]
    for title, tried in (
        ("False admissions", chosen),
        ("The same with lost units", map(Design.with_lost_units, bounded)),
        ("False admissions with `approximate`", approximate),
        ("The same with lost units", map(Design.with_lost_units, approximate)),
    ):
        print_table(title, {design.name: design.rates(count) for design in tried}, 1)
    for title, tried in (("Power", powered), ("Power with `approximate`", approximate)):
        print_table(title, {design.name: design.rates(count, design.effect) for design in tried}, 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
