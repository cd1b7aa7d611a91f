"""A study's results by kind of item, with intervals that allow for related items."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

import msgspec

from ledger.rules.gates import Scores
from ledger.rules.gates.scores import columns_of
from ledger.rules.judging import scores_of
from ledger.rules.state import Study
from ledger.views.estimates import mean_and_interval, plotted, unit_name

EVERYTHING = "all"

_MOST_KINDS = 12
_Z = NormalDist().inv_cdf(0.975)


class Estimate(msgspec.Struct, frozen=True):
    """A mean and its 95% interval."""

    mean: float
    low: float | None
    high: float | None

    def words(self, share: bool) -> str:
        def shown(value: float) -> str:
            return (
                percent(value) if share else f"{value:.1f}" if abs(value) >= 10 else f"{value:.3g}"
            )

        if self.low is None or self.high is None:
            return shown(self.mean)
        return f"{shown(self.mean)} ({shown(self.low)} to {shown(self.high)})"


@dataclass(frozen=True)
class Group:
    name: str
    items: int
    clusters: int
    arms: dict[str, dict[str, Estimate]]
    """By arm, then by metric. An arm that lacks results is left out."""


class Breakdown(msgspec.Struct, frozen=True):
    partition: str
    by: str
    cluster: str
    """The catalogue's column that relates items, or "item" where it has none."""
    groups: list[Group]
    """In the order of their names, and last `EVERYTHING`."""

    @property
    def method(self) -> str:
        return f"95% intervals, clustered by {self.cluster}. They inform, and no gate uses them."

    def table(self, metric: str, share: bool) -> tuple[list[str], list[list[str]]]:
        """Headers and rows: an arm to a row, and a kind, with its size, to a column."""
        headers = [f"{group.name.replace('_', ' ')} ({group.items})" for group in self.groups]
        rows = [
            [arm, *(group.arms[arm][metric].words(share) for group in self.groups)]
            for arm in self.groups[0].arms
        ]
        return ["Arm", *headers], rows


def breakdowns(study: Study, by: Sequence[str] = (), cluster: str | None = None) -> list[Breakdown]:
    """For each partition with a finished arm, one for each column that has a few kinds of item.

    The columns are `by` and those that a gate's `where` names. `cluster` relates the items of a
    study that has no groups of its own.
    """
    catalogue, declaration = study.labels, study.declaration
    if declaration.metrics.keys() == declaration.predictions().keys():
        return []
    subgroups = (name for gate in declaration.gates for name in getattr(gate, "where", ()))
    columns = [
        name
        for name in dict.fromkeys([*by, *subgroups])
        if 2 <= len(set(catalogue.get(name, ()))) <= _MOST_KINDS
    ]
    if declaration.group_column not in catalogue:
        declaration = msgspec.structs.replace(declaration, cluster=cluster)
    found = []
    for partition in study.sheets if columns else ():
        items = study.draws[partition].items
        known = columns_of(catalogue, [declaration.group_column, *columns], items)
        scores = replace(scores_of(study, partition), declaration=declaration, columns=known)
        for name in columns if scores.arms else ():
            kinds = [_group(kind, scores.where({name: kind})) for kind in sorted(set(known[name]))]
            kinds.append(_group(EVERYTHING, scores))
            found.append(Breakdown(partition, name, unit_name(scores), kinds))
    return found


def wilson(share: float, trials: float) -> Estimate:
    """Wilson's 95% interval for a share of independent trials."""
    pull = _Z**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    margin = sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull)
    return Estimate(
        share, 0.0 if share == 0 else centre - margin, 1.0 if share == 1 else centre + margin
    )


def percent(share: float) -> str:
    """Never rounds to 0% or 100%."""
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def _group(name: str, scores: Scores) -> Group:
    def estimate(arm: str, metric: str) -> Estimate:
        mean, *ends = mean_and_interval(scores, metric, (arm,))
        return Estimate(plotted(mean), *(None if at is None else plotted(at) for at in ends))

    metrics = scores.declaration.metrics
    arms = {arm: {metric: estimate(arm, metric) for metric in metrics} for arm in scores.arms}
    return Group(name, scores.size, scores.units, arms)
