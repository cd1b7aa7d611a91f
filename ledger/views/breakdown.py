"""A study's results by kind of item, with intervals that allow for related items."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import fsum, sqrt
from statistics import NormalDist

from ledger.errors import BadInput
from ledger.rules.declarations import hint
from ledger.rules.state import Study

EVERYTHING = "all"

_CLUSTERINGS = ("task", "group")
_TELLING_CLUSTERS = 5
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% interval, which one cluster alone cannot give."""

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


@dataclass(frozen=True)
class Breakdown:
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


def breakdowns(study: Study, by: str = "task_type") -> list[Breakdown]:
    """One for each partition with a finished arm, if the catalogue has several such kinds."""
    if len(set(study.registered.tables["catalogue"].get(by, ()))) < 2:
        return []
    return [
        breakdown(study, partition, by)
        for partition, sheets in study.sheets.items()
        if not all(sheet.missing for sheet in sheets.values())
    ]


def breakdown(study: Study, partition: str, by: str = "task_type") -> Breakdown:
    """The figures of an open held-out partition, grouped by a column of the catalogue."""
    catalogue = study.registered.tables["catalogue"]
    if by not in catalogue:
        raise BadInput(f"The items of {study.name!r} have no {by!r}. {hint(by, catalogue)}")
    cluster = next((name for name in _CLUSTERINGS if name in catalogue), None)
    positions = study.draws[partition].positions
    kinds: dict[str, list[tuple[int, str]]] = defaultdict(list)
    columns = catalogue["id"], catalogue[by], catalogue[cluster or "id"]
    for item, kind, related in zip(*columns, strict=True):
        if item in positions:
            kinds[kind].append((positions[item], related))
    everything = [member for members in kinds.values() for member in members]
    groups = [
        _group(study, partition, name, members)
        for name, members in [*sorted(kinds.items()), (EVERYTHING, everything)]
    ]
    return Breakdown(partition, by, cluster or "item", groups)


def estimate(values: Sequence[float], clusters: Sequence[Hashable], share: bool) -> Estimate:
    """The mean, with an interval from its cluster-robust variance and Student's t.

    A share gets Wilson's interval at the number of independent items that would be as precise
    (Korn and Graubard). Where the rarer outcome is in too few clusters to show how it clusters,
    each cluster counts as one item at most, so that a near-perfect score is not shown as certain.
    """
    count, mean = len(values), fsum(values) / len(values)
    residuals: dict[Hashable, list[float]] = defaultdict(list)
    for value, cluster in zip(values, clusters, strict=True):
        residuals[cluster].append(value - mean)
    freedom = len(residuals) - 1
    if not freedom:
        return Estimate(mean, None, None)
    variance = fsum(fsum(own) ** 2 for own in residuals.values()) * (1 + 1 / freedom) / count**2
    if not share:
        margin = _student(freedom) * sqrt(variance)
        return Estimate(mean, mean - margin, mean + margin)
    independent = min(count, mean * (1 - mean) / variance) if variance else count
    independent *= (_Z / _student(freedom)) ** 2
    rarer = {c for value, c in zip(values, clusters, strict=True) if value != round(mean)}
    if len(rarer) < _TELLING_CLUSTERS:
        independent = min(independent, len(residuals)) if variance else len(residuals)
    return wilson(mean, independent)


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


def _group(study: Study, partition: str, name: str, members: list[tuple[int, str]]) -> Group:
    positions, clusters = zip(*members, strict=True)
    arms = {
        arm: {
            metric: estimate(
                [float(sheet.values(metric)[at]) for at in positions], clusters, kind == "truth"
            )
            for metric, kind in sheet.metrics.items()
        }
        for arm, sheet in study.sheets[partition].items()
        if not sheet.missing
    }
    return Group(name, len(members), len(set(clusters)), arms)


def _student(freedom: int) -> float:
    """The 97.5% point of Student's t, to 0.01, by Abramowitz and Stegun 26.7.5."""
    if freedom <= 2:
        return (12.7062, 4.3027)[freedom - 1]
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
        (79 * _Z**9 + 776 * _Z**7 + 1482 * _Z**5 - 1920 * _Z**3 - 945 * _Z) / 92160,
    )
    return _Z + sum(term / freedom**power for power, term in enumerate(terms, 1))
