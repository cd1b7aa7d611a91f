"""How often the gates admit a candidate at its null boundary, and their power.

    python benchmarks/validity.py [TRIALS] [WORD]

Prints the tables of docs/statistics.md, or the cells whose names hold WORD. Each design
goes through the checks of registration and the real gates. Each mean of bounded scores is also
tried at its hardest null, where a rare unit is lost outright, and in groups with `approximate`.
"""

import sys

from distributions import (
    accuracies,
    classes,
    crashes,
    heavy,
    kinked,
    latencies,
    lognormal,
    normal,
    numbers,
    one_accuracy,
    only_losses,
    pareto,
    ranking,
    rare_costs,
    rare_losses,
    rare_zeros,
    shared_difficulty,
    tokens,
    worse_on_large_groups,
)
from simulation import Design, PartlyDrawn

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


def bound(of="mean", **keys):
    return {"kind": "bound", "metric": "m", "of": of, "confidence": "0.95", **keys}


def margin(of="mean", at_least=0, **keys):
    return bound(of, kind="margin", over="old", at_least=at_least, **keys)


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
        layouts = {SOME: 0, MORE: 0, MANY: 0, FORTY: 0, HUNDRED: 0, SMALL: 0}
        yield from each(what, layouts, draw, bound("auc", label="y", at_least=str(area)), **decimal)
        yield from each(
            f"{what}, margin",
            {MORE: 0, FORTY: 0, SMALL: 0},
            draw,
            margin("auc", label="y"),
            **decimal,
        )
    for shares, accuracy in (([0.7, 0.2, 0.1], 0.7), ([0.7, 0.2, 0.1], 0.95), ([0.05] * 20, 0.7)):
        (draw, f1), what = classes(shares, accuracy), f"Macro-F1 of {len(shares)} classes"
        what, layouts = f"{what}, {float(f1):.2f}", {MORE: 0, MANY: 0, SMALL: 0}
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
