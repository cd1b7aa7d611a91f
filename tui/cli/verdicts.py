"""A study, printed. The outcome always comes with its context."""

import json
from collections.abc import Iterable, Sequence

from ledger.format import ADMISSION, CONFIRMATION
from ledger.views import Breakdown, GateView, PartitionView, Verdict
from ledger.wording import counted, quoted
from tui.cli.output import say, table
from tui.tables import arm_rows, interval_rows


def print_briefly(verdicts: Iterable[Verdict]) -> None:
    for verdict in verdicts:
        say()
        failed = _failed(verdict.judged_gates)
        say(f"{quoted(verdict.name)}: {verdict.outcome}{failed}", bold=True)
        _print_context(verdict)


def print_in_full(verdict: Verdict) -> None:
    from relic_engine.views import describe_arm

    say()
    say(" - ".join(filter(None, [quoted(verdict.name), verdict.title])), bold=True)
    if verdict.frozen:
        say()
        rows = [(name, describe_arm(bound)) for name, bound in verdict.frozen.items()]
        table(["Frozen", ""], rows)
    judged = {ADMISSION: verdict.gates, CONFIRMATION: verdict.confirmation_gates}
    for partition in verdict.partitions:
        say()
        say(f"{partition.name.capitalize()}: {partition.words}", indent=2)
        _print_arms(verdict, partition)
        pending = [gate for gate in verdict.pending_gates if gate.partition == partition.name]
        if gates := judged.get(partition.name) or (
            pending if verdict.decision != "abstained" else []
        ):
            say()
            print_gates(gates)
    say()
    failed = _failed(verdict.judged_gates)
    claim = (
        verdict.claim and f" Registered wording: {json.dumps(verdict.claim, ensure_ascii=False)}"
    )
    say(f"Decision: {verdict.outcome}{failed}.{claim}", bold=True, indent=2)
    _print_context(verdict)
    if verdict.decision != "pending":
        say(f"Result digest {verdict.result_digest}", indent=2, wrap=False)


def print_breakdown(verdict: Verdict, found: Breakdown) -> None:
    """The study's first metric; --json has them all."""
    metric, kind = next(iter(verdict.metrics.items()))
    say()
    say(f"{found.partition.capitalize()}: {metric} by {found.by}. {found.method}", indent=2)
    say()
    table(*found.table(metric, kind == "truth"), numbers_from=1)


def print_gates(gates: Sequence[GateView]) -> None:
    if all(gate.passed is None for gate in gates):
        table(["Gate", "Measures", "Needs"], [(g.name, g.measure, g.threshold) for g in gates])
        return
    rows = [
        (g.name, g.figure, g.needs if g.confidence else g.threshold, g.word, g.comparison)
        for g in gates
    ]
    table(["Gate", "Figure", "Needs", "Outcome", ""], rows)


def _print_arms(verdict: Verdict, partition: PartitionView) -> None:
    gates = verdict.all_gates
    # Totals are for checking a gate on a count. A confidence bound is read from the intervals.
    if not all(gate.confidence for gate in gates) and (rows := arm_rows(verdict, partition)):
        say()
        table(["Arm", *verdict.metrics], rows, numbers_from=1)
    if rows := interval_rows(partition):
        say()
        say(partition.method, indent=4)
        table(["Metric", "Arm", "Mean (interval)"], rows)
    for arm in partition.arms:
        if arm.missing:
            more = ", ..." if arm.missing > len(arm.first_missing) else ""
            listed = ", ".join(arm.first_missing) + more
            say(f"{quoted(arm.name)} lacks {counted(arm.missing, 'result')}: {listed}", indent=4)


def _print_context(verdict: Verdict) -> None:
    for sentence in verdict.context:
        say(sentence, indent=2)


def _failed(gates: Sequence[GateView]) -> str:
    def why(gate: GateView) -> str:
        figure = f"{gate.figure}, {gate.comparison}" if gate.confidence else gate.figure
        return gate.reason or f"{figure}, needs {gate.needs if gate.confidence else gate.threshold}"

    failed = [f"{gate.name} ({why(gate)})" for gate in gates if gate.passed is False]
    return f", because it failed: {'; '.join(failed)}" if failed else ""
