"""The one place where gates and decisions are computed."""

from collections.abc import Callable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction
from functools import lru_cache
from operator import gt, lt
from typing import Any, NamedTuple

from ledger.format.bodies import Decided, GateOutcome, Outcome
from ledger.format.declaration import (
    ADMISSION,
    AgreementGate,
    BoundGate,
    FactGate,
    FigureGate,
    Gate,
    MarginGate,
    PairedGate,
    arms_of,
)
from ledger.rules.results import Sheet
from ledger.rules.state import Study

_SMALLEST_P = Decimal("1e-100")


class Paired(NamedTuple):
    wins: int
    losses: int
    ties: int


def judge(study: Study, gate: Gate) -> GateOutcome:
    """The outcome of a gate whose partition has all its results."""
    figure = paired = None
    if isinstance(gate, FactGate):
        passed = study.facts[gate.fact].body.holds
    elif all(arm in study.sheets[gate.partition] for arm in arms_of(gate)):
        figure, paired = _measure(study, gate)
        passed = meets(gate, figure)
    else:
        passed = False
    return GateOutcome(
        study=study.name,
        partition=gate.partition,
        name=gate.name,
        passed=passed,
        figure=None if figure is None else str(figure),
        paired=None if paired is None else (paired.wins, paired.losses, paired.ties),
    )


def decide(study: Study, partition: Any) -> Decided:
    """The decision on a partition whose gates are all on record."""
    gates = study.declaration.gates_of(partition)
    failed = tuple(gate.name for gate in gates if not study.gates[gate.name].body.passed)
    outcome: Outcome
    if partition == ADMISSION:
        outcome = "abstained" if failed else "admitted"
    else:
        outcome = "not confirmed" if failed else "confirmed"
    return Decided(study=study.name, partition=partition, outcome=outcome, failed=failed)


def gates_due(study: Study, partition: str) -> list[Gate]:
    return [gate for gate in study.declaration.gates_of(partition) if gate.name not in study.gates]


def meets(gate: FigureGate, figure: Fraction) -> bool:
    return (gate.at_least is None or figure >= Fraction(gate.at_least)) and (
        gate.at_most is None or figure <= Fraction(gate.at_most)
    )


def utility_key(utility: Sequence[str], value: Callable[[str], Any]) -> tuple[Any, ...]:
    """Sorts higher for the better of two things, given each one's value of a metric."""
    return tuple(-value(term[1:]) if term[0] == "-" else value(term) for term in utility)


def compare(ours: Sheet, theirs: Sheet, utility: Sequence[str]) -> Paired:
    def keys(first: Sheet, second: Sheet) -> Sequence[Any]:
        # Where less is better the sides swap, since negating a Decimal would round it.
        columns = (
            second.values(term[1:]) if term[0] == "-" else first.values(term) for term in utility
        )
        return next(columns) if len(utility) == 1 else list(zip(*columns, strict=True))

    left, right = keys(ours, theirs), keys(theirs, ours)
    wins, losses = sum(map(gt, left, right)), sum(map(lt, left, right))
    return Paired(wins, losses, len(left) - wins - losses)


@lru_cache(maxsize=1024)
def sign_test(wins: int, losses: int) -> Fraction:
    """The chance of at least this many wins from a fair coin, to 12 significant digits.

    Whole-number binomials would cost quadratic time at a million items. Sixty digits hold them
    exactly up to about 190 items, and far beyond the twelfth digit after that.
    """
    tosses = wins + losses
    with localcontext(Context(prec=60, Emax=MAX_EMAX, Emin=MIN_EMIN)) as context:
        ways = total = Decimal(1)
        for tails in range(1, losses + 1):
            ways = ways * (tosses - tails + 1) / tails
            total += ways
        chance = total / Decimal(2) ** tosses
        context.prec = 12
        return Fraction(max(+chance, _SMALLEST_P))


def _measure(study: Study, gate: Gate) -> tuple[Fraction, Paired | None]:
    assert not isinstance(gate, FactGate)
    sheets = study.sheets[gate.partition]
    ours = sheets[gate.arm]
    if isinstance(gate, BoundGate):
        figure = ours.total(gate.metric)
        if isinstance(gate, MarginGate):
            figure -= sheets[gate.over].total(gate.metric)
        return (figure / len(ours.positions) if gate.of == "mean" else figure), None
    paired = compare(ours, sheets[gate.over], study.declaration.utilities[gate.utility])
    if isinstance(gate, PairedGate):
        return Fraction(paired.wins - paired.losses), paired
    if isinstance(gate, AgreementGate):
        return Fraction(paired.wins + paired.losses), paired
    return sign_test(paired.wins, paired.losses), paired
