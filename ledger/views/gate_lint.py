"""Gates that cannot fail or cannot pass, found from the declaration alone."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations
from math import ceil, inf
from typing import Any

from ledger.format.declaration import HELD_OUT, Declaration
from ledger.rules.design import Eligible, drawn_at_least
from ledger.rules.gates import Rule, rule_of
from ledger.rules.gates.rule import KnownRanges
from ledger.rules.registration import MAX_ITEMS
from ledger.views.gates import gate_view, number


def gate_warnings(
    declaration: Declaration, eligible: Eligible, known: KnownRanges = lambda arm, metric: None
) -> Iterator[str]:
    """A sentence for each such gate."""
    for partition in HELD_OUT:
        rules = [rule for rule in map(rule_of, declaration.gates_of(partition)) if rule.thresholds]
        sizes = _sizes(declaration, partition, eligible) if rules else ()
        for rule in rules:
            found = [_fault(declaration, rule, size, known) or "" for size in sizes]
            if all(found) and len({fault.partition(":")[0] for fault in found}) == 1:
                yield f"The gate {rule.gate.name!r} {found[-1]}."
        for first, second in combinations(rules, 2):
            (low, high), (other_low, other_high) = first.needed, second.needed
            if first.describe() == second.describe() and (low > other_high or other_low > high):
                yield f"The gates {first.gate.name!r} and {second.gate.name!r} cannot both pass."


def _sizes(declaration: Declaration, name: str, eligible: Eligible) -> list[int]:
    """The fewest and the most items that a partition can draw."""
    if isinstance(size := declaration.partitions[name].size, int):
        return [size]
    if not eligible:
        return [1, MAX_ITEMS]
    return [drawn_at_least(declaration, name, eligible), len(eligible[name])]


def _fault(declaration: Declaration, rule: Rule[Any], size: int, known: KnownRanges) -> str | None:
    (low, high), (least, most) = rule.range(declaration, size, known), rule.needed
    needs = gate_view(rule.gate).threshold
    span = (
        f"is always {_words(low)}" if low == high else f"runs from {_words(low)} to {_words(high)}"
    )
    why = f"it needs {needs}, and on {size:,} items its figure {span}"
    if least > most:
        return f"cannot pass: nothing is {needs}"
    # A confidence bound must lie strictly beyond its threshold.
    if least <= low and high <= most and not (rule.confidence and {low, high} & {*rule.thresholds}):
        return f"cannot fail: {why}"
    if high < least or most < low:
        return f"cannot pass: {why}"
    step = None if rule.confidence else rule.step(declaration, size)
    if step and least != -inf and ceil(least / step) * step > most:
        return f"cannot pass: it needs {needs}, and its figure moves in steps of {step}"
    return None


def _words(end: Fraction | float) -> str:
    return str(end) if end in (inf, -inf) else number(Fraction(end))
