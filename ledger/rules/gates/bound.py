"""The `bound` gate: a figure of one arm, or its confidence bound, against thresholds."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from math import ceil, expm1, floor, inf, log

from ledger.format.declaration import BoundGate, Declaration
from ledger.rules.gates import figures
from ledger.rules.gates.bounds import (
    DECIMALS,
    FEW_UNITS,
    MANY_UNITS,
    Caution,
    effective_units,
    power_sums,
)
from ledger.rules.gates.figures import LEAST_IN_CLASS, Figure, NotComputable
from ledger.rules.gates.rule import FigureRule, KnownRanges, Measured, Range
from ledger.rules.gates.scores import Number, Scores
from ledger.wording import counted

_CLASSIFIERS = {"auc": figures.auc, "macro_f1": figures.macro_f1}
_NEEDS = {"quantile": ("quantile",), "k": ("pass@k",), "label": tuple(_CLASSIFIERS)}
"""The keys that belong to certain figures."""
_WITHOUT_RANGE = (
    ", since so few can miss a rare large loss. Or give the least and most that an item can score,"
    ' as range = [0, 100], or use of = "median"'
)
_TAPERED = "has `tapered`, which needs `confidence` and a `range`, such as [0, 1]."
_OPTIONAL = {"positive": "auc", "classes": "macro_f1"}
_CLASSES_SHOWN = 30
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")


class BoundRule[B: BoundGate](FigureRule[B]):
    def __init__(self, gate: B) -> None:
        super().__init__(gate)
        if gate.confidence is not None:
            self.confidence = Fraction(gate.confidence)
            self.error_rate = 1 - self.confidence

    def describe(self) -> str:
        gate = self.gate
        where = " and ".join(f"{name} is {value}" for name, value in sorted(gate.where.items()))
        return f"{self._name}, {' minus '.join(self.arms)}" + f", where {where}" * bool(where)

    def measure(self, scores: Scores) -> Measured:
        value = None
        try:
            figure = self.figure(scores)
            value = figure.value
            if self.confidence is None:
                return Measured(self.meets(value), value)
            figure.require_enough()
            low, high = (figure.bound(side, self.confidence) for side in (1, -1))
        except NotComputable as problem:
            return Measured(False, value, reason=problem.reason)
        margins = [
            None if bound is None else side * (bound - limit)
            for side, limit, bound in ((1, self.at_least, low), (-1, self.at_most, high))
            if limit is not None
        ]
        passed = all(margin is not None and margin > 0 for margin in margins)
        return Measured(
            passed, value, None, low, high, "too few units" if None in margins else None
        )

    def passes(self, scores: Scores) -> bool:
        if self.confidence is None:
            return self.measure(scores).passed
        try:
            figure = self.figure(scores)
            figure.require_enough()
            return all(
                figure.beyond(side, limit, self.confidence)
                for side, limit in ((1, self.at_least), (-1, self.at_most))
                if limit is not None
            )
        except NotComputable:
            return False

    def figure(self, scores: Scores, arms: Sequence[str] = ()) -> Figure:
        gate, scores = self.gate, scores.where(self.gate.where)
        if not scores.size:
            raise NotComputable("no items")
        ours, *others = (self._values(scores, arm) for arm in arms or self.arms)
        theirs, groups = others[0] if others else None, scores.groups
        care = self._caution, scores.missed(self._caution)
        if gate.label:
            labels = self._labels(scores)
            return figures.ClassifierFigure(
                _CLASSIFIERS[gate.of], ours, theirs, labels, groups, *care
            )
        if level := self._level:
            own = figures.Quantile(ours, level, groups, *care)
            if theirs is None:
                return own
            return figures.QuantileMargin(own, figures.Quantile(theirs, level, groups, *care))
        scale = scores.size if gate.of == "sum" else 1
        limits = self._limits(scores.declaration)
        return figures.Mean(ours, theirs, groups, limits, scale, *care)

    def range(self, declaration: Declaration, size: int, known: KnownRanges) -> Range:
        low, high = self._range_on_item(declaration, known)
        if self.gate.of != "sum":
            return low, high
        low, high = low * size, high * size
        return (min(0, low), max(0, high)) if self.gate.where else (low, high)

    def step(self, declaration: Declaration, size: int) -> Fraction | None:
        gate = self.gate
        repeated = any(declaration.arms[arm].repeats > 1 for arm in self.arms)
        if repeated or declaration.metrics[gate.metric] == "decimal" or gate.where:
            return None
        return {"sum": Fraction(1), "mean": Fraction(1, size)}.get(gate.of)

    def scaled(self, factor: Fraction) -> B:
        return super().scaled(factor) if self.gate.of == "sum" else self.gate

    def on_mean(self, metric: str, size: int) -> list[Fraction]:
        gate = self.gate
        if gate.metric != metric or gate.where or gate.of not in ("sum", "mean"):
            return []
        return [limit / (size if gate.of == "sum" else 1) for limit in self.thresholds]

    def other_figures(self, scores: Scores) -> Iterator[tuple[str, tuple[str, ...], Figure]]:
        if self.gate.of not in ("sum", "mean") and not self.gate.where:
            for arms in dict.fromkeys([*((arm,) for arm in self.arms), self.arms]):
                yield self._name, arms, self.figure(scores, arms)

    def declared_range(self, metric: str) -> tuple[Fraction, Fraction] | None:
        gate = self.gate
        if gate.range is None or gate.metric != metric:
            return None
        return Fraction(gate.range[0]), Fraction(gate.range[1])

    def caution(self, metric: str) -> Caution | None:
        return self._caution if self.confidence and self.gate.metric == metric else None

    def assumption(self, scores: Scores) -> str | None:
        gate, declaration = self.gate, scores.declaration
        if not self.error_rate or self._caution != "approximate":
            return None
        if self._level and len(self.arms) == 2:
            return (
                "asks for an approximate bound, which assumes that both arms' scores are spread"
                " smoothly around the quantile, with no gap, and that no rare group is far worse."
            )
        scores = scores.where(gate.where)
        unbounded = not (self._level or self._limits(declaration))
        missed = scores.missed("tapered")
        if not (unbounded or missed or (scores.groups and scores.units > FEW_UNITS)):
            return None
        unit = declaration.group_column if scores.groups or missed else "item"
        # So rare a unit is absent from the sample as often as the gate may be wrong.
        rarity = max(2, round(1 / -expm1(log(self.error_rate) / scores.units)))
        return (
            f"asks for an approximate bound, which assumes that no rare {unit} is far worse than"
            f" those drawn: {counted(scores.units, unit)} can miss what happens to 1 in {rarity:,}."
        )

    def names(self) -> Iterator[tuple[str, str]]:
        yield self.gate.metric, "metric"

    def check(self, declaration: Declaration) -> None:
        super().check(declaration)
        gate, kind = self.gate, declaration.metrics[self.gate.metric]
        for key, owners in _NEEDS.items():
            if getattr(gate, key) is None and gate.of in owners:
                raise self.refusal(f'has of = "{gate.of}", which needs the key `{key}`.')
            if getattr(gate, key) is not None and gate.of not in owners:
                raise self.refusal(f'has `{key}`, which goes with of = "{owners[0]}".')
        for key, owner in _OPTIONAL.items():
            if getattr(gate, key) not in (None, ()) and gate.of != owner:
                raise self.refusal(f'has `{key}`, which goes with of = "{owner}".')
        if len(set(gate.classes)) < len(gate.classes) or (gate.classes and kind != "whole"):
            raise self.refusal('has `classes`, which must all differ, and need a "whole" metric.')
        if gate.predictions().items() - declaration.predictions().items():
            raise self.refusal(f"and another list different `classes` for {gate.metric!r}.")
        repeats = {arm: declaration.arms[arm].repeats for arm in self.arms}
        if gate.k and kind != "truth":
            raise self.refusal(f"takes pass@k of {gate.metric!r}, which is not a truth value.")
        if gate.k and gate.k > min(repeats.values()):
            arm = min(repeats, key=repeats.__getitem__)
            has = counted(repeats[arm], "repeat")
            raise self.refusal(f"takes pass@{gate.k}, but the arm {arm!r} has {has}.")
        if gate.of == "macro_f1" and (kind == "decimal" or max(repeats.values()) > 1):
            raise self.refusal(
                "takes macro-F1, which needs one predicted class for each item:"
                " a whole or truth metric, and no repeats."
            )
        if gate.range and gate.of not in ("sum", "mean", "pass@k"):
            raise self.refusal("has `range`, which is for a sum, a mean or pass@k.")
        if gate.tapered and not (gate.range and gate.confidence):
            raise self.refusal(_TAPERED)
        low, high = map(Fraction, gate.range or (0, 1))
        if kind == "truth" and (low, high) != figures.SHARE:
            raise self.refusal("has a `range` on truth values, which can only be [0, 1].")
        # Bounds are worked out in floats, which a range far from zero would swamp.
        if high - low <= abs(low) / 10**6:
            raise self.refusal("has a `range` that is empty or too narrow: give [least, most].")

    def check_written(self, declaration: Declaration, keys: set[str]) -> None:
        counts = declaration.metrics[self.gate.metric] != "decimal"
        if counts and "of" not in keys and self.fractional_threshold():
            raise self.refusal(
                f"holds the sum of {self.gate.metric!r}, a count, against a fraction."
                ' Write of = "mean" for a share or an average, or of = "sum" if you mean that.'
            )
        gate = self.gate
        if "tapered" in keys and not (gate.range and gate.confidence):
            raise self.refusal(_TAPERED)
        unbounded = gate.of in ("sum", "mean") and not self._limits(declaration)
        if gate.confidence and unbounded and not gate.approximate:
            raise self.refusal(
                f"bounds the {gate.of} of {gate.metric!r}, which a rare large loss can make wrong"
                " at any size. Give the least and most that an item can score, as range = [0, 100],"
                ' or use of = "median". If there are no such limits, approximate = true accepts a'
                " bound that assumes no such loss, and the verdict says so."
            )

    def check_design(self, eligible: Scores, share: Fraction) -> None:
        gate, subgroup = self.gate, eligible.where(self.gate.where)
        if not subgroup.size:
            raise self.refusal(f"has an empty subgroup: no eligible item fits {gate.where}.")
        if gate.label:
            self._check_classes(subgroup, share)
        if self.confidence is None:
            return
        units, note = floor(subgroup.units * share), ""
        even = units
        if not (self._level or self._limits(subgroup.declaration)):
            sums = power_sums(list(subgroup.group_sizes.elements()))
            even = floor(Fraction(effective_units(subgroup.units, sums)) * share)
        elif self._caution != "approximate":
            # The bound allows for losing the largest group, whether it is drawn or not.
            even = subgroup.size // max(subgroup.group_sizes)
        if even < units:
            units, note = even, ", allowing for their uneven sizes"
        needed, advice = self._least_units(subgroup.declaration, subgroup.size * share)
        if needed == inf:
            raise self.refusal("cannot pass: no confidence bound can lie beyond its thresholds.")
        if units < needed:
            unit = "item" if subgroup.groups is None else "group"
            raise self.refusal(
                f"needs at least {counted(int(needed), unit)} for {gate.confidence} confidence, and"
                f" {gate.partition} would draw about {units:,}{note}. Draw more{advice}."
            )

    @property
    def _name(self) -> str:
        gate = self.gate
        figure = {
            "quantile": f"{gate.quantile} quantile",
            "pass@k": f"pass@{gate.k}",
            "auc": "AUC",
            "macro_f1": "macro-F1",
        }.get(gate.of, gate.of)
        against = f" against {gate.label}" if gate.label else ""
        against += "" if gate.positive is None else f" = {gate.positive}"
        return f"{figure} of {gate.metric}{against}"

    @property
    def _caution(self) -> Caution:
        gate = self.gate
        if gate.range and not gate.tapered:
            return "full"
        return "approximate" if gate.approximate else "tapered"

    @property
    def _level(self) -> Fraction | None:
        level = "0.5" if self.gate.of == "median" else self.gate.quantile
        return Fraction(level) if level else None

    def _limits(self, declaration: Declaration) -> tuple[Fraction, Fraction] | None:
        share = self.gate.label or declaration.metrics[self.gate.metric] == "truth"
        return figures.SHARE if share else self.declared_range(self.gate.metric)

    def _values(self, scores: Scores, arm: str) -> Sequence[Number]:
        gate, values = self.gate, scores.arms[arm].values(self.gate.metric)
        if gate.range and not (
            Fraction(gate.range[0]) <= min(values) and max(values) <= Fraction(gate.range[1])
        ):
            raise NotComputable("out of range")
        if gate.k:
            return figures.pass_at(gate.k, scores.declaration.arms[arm].repeats, values)
        return values

    def _range_of_arm(self, declaration: Declaration, known: KnownRanges, arm: str) -> Range:
        found = None if self.gate.label else known(arm, self.gate.metric)
        return found or self._limits(declaration) or (-inf, inf)

    def _range_on_item(self, declaration: Declaration, known: KnownRanges) -> Range:
        return self._range_of_arm(declaration, known, self.gate.arm)

    def _labels(self, scores: Scores) -> list[int]:
        """Each item's class, as a number."""
        gate, cells = self.gate, scores.columns[self.gate.label or ""]
        if gate.positive is not None:
            return [int(cell == gate.positive) for cell in cells]
        places = {name: at for at, name in enumerate(gate.classes)}
        return list(map(places.__getitem__ if places else int, cells))

    def _check_classes(self, subgroup: Scores, share: Fraction) -> None:
        gate, found = self.gate, sorted(set(subgroup.columns[self.gate.label or ""]))
        listed = ", ".join(json.dumps(name, ensure_ascii=False) for name in found[:_CLASSES_SHOWN])
        listed += ", ..." * (len(found) > _CLASSES_SHOWN)
        if "" in found:
            raise self.refusal(f"needs a class for each item, and one has no {gate.label!r}.")
        if len(found) < 2:
            raise self.refusal(f"needs two classes, and every item's {gate.label!r} is {listed}.")
        if gate.of == "auc":
            if not (found == ["0", "1"] if gate.positive is None else gate.positive in found):
                raise self.refusal(
                    f"takes AUC, so `positive` must name the class that scores high: {listed}."
                )
        elif not gate.classes:
            if not all(map(_WHOLE.fullmatch, found)):
                raise self.refusal(f"has labels that are text. Add classes = [{listed}]")
        elif unlisted := set(found).difference(gate.classes):
            raise self.refusal(f"has no {min(unlisted)!r} in its `classes`, but an item has.")
        labels = self._labels(subgroup)
        rarest = floor(figures.rarest_class(labels, subgroup.groups) * share)
        if self.confidence and rarest < LEAST_IN_CLASS:
            unit = "items" if subgroup.groups is None else "groups"
            raise self.refusal(
                f"needs each class in at least {LEAST_IN_CLASS} {unit} for a confidence bound, and"
                f" {gate.partition} would draw about {rarest} with the rarest. Draw more."
            )

    def _least_units(self, declaration: Declaration, items: Fraction) -> tuple[float, str]:
        """The fewest with which the bound is sound, and the best possible results could pass."""
        if level := self._level:
            lower = [1 - level] * (self.at_least is not None)
            upper = [level] * (self.at_most is not None)
            rest = max(lower + upper) if len(self.arms) == 1 else max(level, 1 - level)
        else:
            low, high = self._range_on_item(declaration, lambda arm, metric: None)
            if high == inf:
                return MANY_UNITS, _WITHOUT_RANGE
            least, most = (limit / (items if self.gate.of == "sum" else 1) for limit in self.needed)
            room = min(high, most) - max(low, least)
            if room <= 0:
                return inf, ""
            rest = 1 - Fraction(room) / Fraction(high - low)
        assert self.error_rate is not None
        shared = self._level and len(self.arms) == 2 and self._caution != "approximate"
        error_rate = self.error_rate / 2 if shared else self.error_rate
        # The least n at which `rest` to the power n is no more than the error rate.
        with localcontext(DECIMALS):
            top, bottom = ((Decimal(x.numerator) / x.denominator).ln() for x in (error_rate, rest))
            return ceil(top / bottom - Decimal("1e-9")) if bottom else inf, ", or ask for less"
