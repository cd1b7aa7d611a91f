"""Rows that the command line and the report both show."""

from ledger.views import ArmView, PartitionView, Verdict


def arm_rows(verdict: Verdict, partition: PartitionView) -> list[list[str]]:
    """Each arm that has all its results, and its figure on each of the verdict's metrics."""

    def cell(arm: ArmView, metric: str) -> str:
        total, mean = arm.totals[metric], arm.means[metric]
        if arm.repeats > 1:
            return f"{mean} (mean of {arm.repeats} repeats)"
        if verdict.metrics[metric] == "truth":
            return f"{total}/{partition.drawn}"
        return "0" if total == "0" else f"mean {mean} (sum {total})"

    complete = (arm for arm in partition.arms if not arm.missing)
    return [[arm.name, *(cell(arm, metric) for metric in verdict.metrics)] for arm in complete]


def interval_rows(partition: PartitionView) -> list[list[str]]:
    """By metric, each arm's mean and then each difference, with its interval."""
    found = [*partition.estimates, *partition.differences]
    rows = []
    for metric in dict.fromkeys(each.metric for each in found):
        for at, each in enumerate(each for each in found if each.metric == metric):
            repeats = (
                f" (mean of {each.repeats} repeats)" if each.repeats > 1 and not each.over else ""
            )
            rows.append(["" if at else metric, each.label + repeats, each.words])
    return rows
