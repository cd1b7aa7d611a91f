"""Every arm's mean and every difference, with a 95% interval by the gates' own method."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from math import floor, log10

import msgspec

from ledger.rules.gates import Scores, rule_of
from ledger.rules.gates.figures import SHARE, Figure, Mean, NotComputable
from ledger.rules.gates.scores import Number
from ledger.views.gauge import Gauge, gauge
from ledger.wording import counted

_EACH_SIDE = Fraction(39, 40)
_LEAST_UNITS_SHOWN = 5
_LARGEST_SHOWN = Fraction(10**300)


class Interval(msgspec.Struct, frozen=True):
    arm: str
    over: str | None
    """The arm that is subtracted, in a difference."""
    metric: str
    """Its name for a mean, and otherwise words such as "median of seconds"."""
    share: bool
    repeats: int
    estimate: float
    low: float | None
    high: float | None
    words: str
    thresholds: tuple[float, ...]
    """Those of the gates on this very figure."""
    gauge: Gauge

    @property
    def label(self) -> str:
        return self.arm if self.over is None else f"{self.arm} - {self.over}"


def estimates(scores: Scores, partition: str, metrics: list[str]) -> tuple[Interval, ...]:
    means = (_mean(scores, partition, m, (arm,)) for arm in scores.arms for m in metrics)
    return (*means, *_other_figures(scores, partition, 1))


def differences(scores: Scores, partition: str, metrics: list[str]) -> tuple[Interval, ...]:
    """Of each pair that a gate compares or, if none does, of the first arm and each other."""
    declaration = scores.declaration
    compared = (rule_of(gate).arms for gate in declaration.gates_of(partition))
    first, *others = declaration.partitions[partition].arms
    pairs = [arms for arms in compared if len(set(arms)) == 2] or [(first, b) for b in others]
    pairs = [pair for pair in dict.fromkeys(pairs) if set(pair) <= scores.arms.keys()]
    means = (_mean(scores, partition, m, pair) for pair in pairs for m in metrics)
    return (*means, *_other_figures(scores, partition, 2))


def unit_name(scores: Scores) -> str:
    return "item" if scores.groups is None else scores.declaration.group_column


def method(scores: Scores) -> str:
    """The caption of a table of intervals."""
    units = counted(scores.units, unit_name(scores))
    paired = " Differences are paired." * (len(scores.arms) > 1)
    return f"Means with two-sided 95% intervals, from {units}.{paired}"


def mean_and_interval(
    scores: Scores, metric: str, arms: tuple[str, ...]
) -> tuple[Fraction, Fraction | None, Fraction | None]:
    """Numbers get no interval from very few units, or where they do not vary."""
    ours, *others = (scores.arms[arm].values(metric) for arm in arms)
    share = scores.declaration.metrics[metric] == "truth"
    limits = SHARE if share else _declared_range(scores, metric, [ours, *others])
    cautions = (rule_of(gate).caution(metric) for gate in scores.declaration.gates)
    caution = next(filter(None, cautions), None) or "tapered"
    missed = scores.missed(caution)
    mean = Mean(ours, others[0] if others else None, scores.groups, limits, 1, caution, missed)
    low, high = _ends(mean) if limits or scores.units >= _LEAST_UNITS_SHOWN else (None, None)
    if low and low < 0 and not (limits or others) and min(ours) >= 0:
        low = Fraction(0)  # Such as a count of steps.
    return mean.value, low, high


def _declared_range(
    scores: Scores, metric: str, columns: list[Sequence[Number]]
) -> tuple[Fraction, Fraction] | None:
    """That of a gate, if the scores keep to it, so that the interval agrees with the gate."""
    ranges = (rule_of(gate).declared_range(metric) for gate in scores.declaration.gates)
    for low, high in filter(None, ranges):
        if low <= min(map(min, columns)) and max(map(max, columns)) <= high:
            return low, high
    return None


def plotted(value: Fraction) -> float:
    return float(max(-_LARGEST_SHOWN, min(_LARGEST_SHOWN, value)))


def _other_figures(scores: Scores, partition: str, arm_count: int) -> Iterable[Interval]:
    """Those that gates take of all the items, such as a median or AUC."""
    found = {}
    for rule in map(rule_of, scores.declaration.gates_of(partition)):
        with suppress(NotComputable):
            ready = set(rule.arms) <= scores.arms.keys()
            for name, arms, figure in rule.other_figures(scores) if ready else ():
                if len(arms) == arm_count and (name, arms) not in found:
                    ends = _ends(figure, strict=True)
                    found[name, arms] = _interval(name, arms, figure.value, *ends)
    return found.values()


def _ends(figure: Figure, strict: bool = False) -> tuple[Fraction | None, Fraction | None]:
    """With `strict`, there are none where a gate would find too few units."""
    with suppress(NotComputable):
        if strict:
            figure.require_enough()
        low, high = figure.bound(1, _EACH_SIDE), figure.bound(-1, _EACH_SIDE)
        if low is not None and high is not None:
            return low, high
    return None, None


def _mean(scores: Scores, partition: str, metric: str, arms: tuple[str, ...]) -> Interval:
    declaration, found = scores.declaration, mean_and_interval(scores, metric, arms)
    rules = (rule for rule in map(rule_of, declaration.gates_of(partition)) if rule.arms == arms)
    thresholds = [at for rule in rules for at in rule.on_mean(metric, scores.size)]
    share = declaration.metrics[metric] == "truth"
    repeats = max(declaration.arms[arm].repeats for arm in arms)
    return _interval(metric, arms, *found, share, repeats, thresholds)


def _interval(
    metric: str,
    arms: tuple[str, ...],
    value: Fraction,
    low: Fraction | None,
    high: Fraction | None,
    share: bool = False,
    repeats: int = 1,
    thresholds: Sequence[Fraction] = (),
) -> Interval:
    figures = [plotted(at) for at in (value, low, high) if at is not None]
    return Interval(
        arm=arms[0],
        over=arms[1] if arms[1:] else None,
        metric=metric,
        share=share,
        repeats=repeats,
        estimate=figures[0],
        low=None if low is None else figures[1],
        high=None if high is None else figures[2],
        words=_words(figures, share, len(arms) > 1),
        thresholds=tuple(map(plotted, thresholds)),
        gauge=gauge(value, low, high, list(thresholds)),
    )


def _words(figures: list[float], share: bool, signed: bool) -> str:
    """A figure and its interval, to the second digit of the interval's width."""
    figures = [100 * figure for figure in figures] if share else figures
    width = figures[-1] - figures[1] if figures[1:] else 0
    places = max(int(share), 1 - floor(log10(width))) if width else 0
    readable = width and places < 9 and abs(figures[0]) < 1e15
    style = "+" * signed + "z" + (f",.{places}f" if readable else ",.6g")
    value, *ends = (format(at, style) + "%" * (share and not signed) for at in figures)
    value += " points" * (share and signed)
    return f"{value} ({' to '.join(ends)})" if ends else value
