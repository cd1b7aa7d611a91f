"""Rows that the command line and the report both show."""

from ledger.views.verdict import ArmView, PartitionView, Verdict


def arm_rows(verdict: Verdict, partition: PartitionView) -> list[list[str]]:
    """Each arm that has all its results, and its figure on each of the verdict's metrics."""

    def cell(arm: ArmView, metric: str) -> str:
        total, mean = arm.totals[metric], arm.means[metric]
        if verdict.metrics[metric] == "truth":
            return f"{total}/{partition.drawn}"
        return "0" if total == "0" else f"mean {mean} (sum {total})"

    complete = (arm for arm in partition.arms if not arm.missing)
    return [[arm.name, *(cell(arm, metric) for metric in verdict.metrics)] for arm in complete]
