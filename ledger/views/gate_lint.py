"""Gates that cannot fail or cannot pass, told from the declaration alone."""

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from itertools import combinations
from math import ceil, inf

from ledger.format.declaration import (
    HELD_OUT,
    AgreementGate,
    BoundGate,
    Declaration,
    FigureGate,
    MarginGate,
    PairedGate,
    SignTestGate,
    arms_of,
    phase,
)
from ledger.rules.gates import sign_test
from ledger.rules.registration import MAX_ITEMS
from ledger.views.gates import gate_view, number

Measured = BoundGate | PairedGate | SignTestGate | AgreementGate
Range = tuple[Fraction | float, Fraction | float]
"""Exact at both ends, unless an end is infinite."""
Ranges = Callable[[str, str], Range | None]
"""The least and most that an arm can score on a metric on one item, if that is known."""
Eligible = Mapping[str, list[str]]
"""Each partition's eligible items; empty where the items are not known yet."""


def gate_warnings(
    declaration: Declaration, eligible: Eligible, known: Ranges = lambda arm, metric: None
) -> Iterator[str]:
    """A sentence for each such gate."""
    for partition in HELD_OUT:
        gates = [gate for gate in declaration.gates_of(partition) if isinstance(gate, FigureGate)]
        sizes = _sizes(declaration, partition, eligible) if gates else ()
        for gate in gates:
            found = [_fault(declaration, gate, size, known) or "" for size in sizes]
            if all(found) and len({fault.partition(":")[0] for fault in found}) == 1:
                yield f"The gate {gate.name!r} {found[-1]}."
        for first, second in combinations(gates, 2):
            (low, high), (other_low, other_high) = _needed(first), _needed(second)
            same = gate_view(first).measure == gate_view(second).measure
            if same and (low > other_high or other_low > high):
                yield f"The gates {first.name!r} and {second.name!r} cannot both pass."


def _sizes(declaration: Declaration, name: str, eligible: Eligible) -> list[int]:
    """The fewest and the most items that a partition can draw."""
    if isinstance(size := declaration.partitions[name].size, int):
        return [size]
    if not eligible:
        return [1, MAX_ITEMS]
    own, taken = set(eligible[name]), 0
    for other, declared in declaration.partitions.items():
        if phase(other) < phase(name):
            shared = len(own.intersection(eligible[other]))
            taken += shared if declared.size == "all" else min(shared, declared.size)
    return [max(1, len(own) - taken), len(own)]


def _fault(declaration: Declaration, gate: Measured, size: int, known: Ranges) -> str | None:
    (low, high), (least, most) = _possible(declaration, gate, size, known), _needed(gate)
    needs = gate_view(gate).threshold
    span = (
        f"is always {_words(low)}" if low == high else f"runs from {_words(low)} to {_words(high)}"
    )
    why = f"it needs {needs}, and on {size:,} items its figure {span}"
    if least > most:
        return f"cannot pass: nothing is {needs}"
    if least <= low and high <= most:
        return f"cannot fail: {why}"
    if high < least or most < low:
        return f"cannot pass: {why}"
    step = _step(declaration, gate, size)
    if step and least != -inf and ceil(least / step) * step > most:
        return f"cannot pass: it needs {needs}, and its figure moves in steps of {step}"
    return None


def _possible(declaration: Declaration, gate: FigureGate, size: int, known: Ranges) -> Range:
    itself = getattr(gate, "over", None) == gate.arm
    if isinstance(gate, BoundGate):
        widest = (0, 1) if declaration.metrics[gate.metric] == "truth" else (-inf, inf)
        low, high = known(gate.arm, gate.metric) or widest
        if isinstance(gate, MarginGate):
            other_low, other_high = known(gate.over, gate.metric) or widest
            low, high = (0, 0) if itself else (low - other_high, high - other_low)
        return (low, high) if gate.of == "mean" else (low * size, high * size)
    differing = 0 if itself else size
    if isinstance(gate, PairedGate):
        return -differing, differing
    return (0, differing) if isinstance(gate, AgreementGate) else (sign_test(differing, 0), 1)


def _step(declaration: Declaration, gate: FigureGate, size: int) -> Fraction | None:
    """What every possible figure is a multiple of, if there is such a thing."""
    if not isinstance(gate, BoundGate):
        return Fraction(1) if isinstance(gate, PairedGate | AgreementGate) else None
    repeated = any(declaration.arms[arm].repeats > 1 for arm in arms_of(gate))
    if repeated or declaration.metrics[gate.metric] == "decimal":
        return None
    return Fraction(1, size if gate.of == "mean" else 1)


def _needed(gate: FigureGate) -> Range:
    return (
        -inf if gate.at_least is None else Fraction(gate.at_least),
        inf if gate.at_most is None else Fraction(gate.at_most),
    )


def _words(end: Fraction | float) -> str:
    return str(end) if end in (inf, -inf) else number(Fraction(end))
