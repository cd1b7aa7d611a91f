"""Every kind of gate, at its threshold and one step past it, on figures worked out by hand."""

from fractions import Fraction
from math import comb

import pytest
import small_study

from ledger.errors import Violation
from ledger.format import bodies
from ledger.format.events import Draft
from ledger.rules import steps
from ledger.rules.gates import sign_test
from ledger.store.writer import Writer
from ledger.studies import operations
from ledger.toml import parse_declaration

# By (right, less loss), `new` wins items 1, 2 and 3, loses item 4 and ties item 5.
RESULTS = {
    "new": {"right": [True, True, True, False, True], "loss": ["0.1", "0.2", "0.3", "0.9", "0"]},
    "old": {"right": [False, False, True, True, True], "loss": ["0", "0.2", "0.4", "0.1", "0"]},
}
PAIRED = 'over = "old", utility = "u"'
GATES = {
    # gate: its figure, the threshold that it just meets, and the one that it just misses
    'kind = "bound", metric = "right"': ("4", "at_least = 4", "at_least = 5"),
    # 0.1 + 0.2 + 0.3 + 0.9 is not 1.5 in floats.
    'kind = "bound", metric = "loss"': ("3/2", "at_most = 1.5", "at_most = 1.4999999999999999999"),
    'kind = "bound", metric = "right", of = "mean"': ("4/5", "at_least = 0.8", "at_least = 0.81"),
    'kind = "margin", metric = "right", over = "old"': ("1", "at_least = 1", "at_least = 2"),
    'kind = "margin", metric = "loss", over = "old", of = "mean"': (
        "4/25", 'at_most = "4/25"', 'at_most = "3/19"',
    ),
    f'kind = "paired", {PAIRED}': ("2", "at_least = 2", "at_least = 3"),
    # Three or four heads in four tosses: 5 of 16.
    f'kind = "sign_test", {PAIRED}': ("5/16", "at_most = 0.3125", "at_most = 0.3124"),
    f'kind = "agreement", {PAIRED}': ("4", "at_most = 4", "at_most = 3"),
}  # fmt: skip


def study_with(path, gates, arms=None, fact=None):
    declaration = parse_declaration(
        f"""
        name = "s"
        metrics = {{ right = "truth", loss = "decimal" }}
        utilities = {{ u = ["right", "-loss"] }}
        arms = {{ new = {{}}, old = {{}} }}
        partitions.admission = {{ size = 5, arms = ["new", "old"] }}
        gates = [{", ".join(f'{{ name = "g{n}", {gate} }}' for n, gate in enumerate(gates))}]
        """,
        "test",
    )
    writer = Writer.create_if_missing(path / "gates.duckdb")
    items = small_study.catalogue()
    operations.register(writer, lambda s: steps.registration(s, declaration, items, source="n"), {})
    if fact is not None:
        writer.append([Draft(bodies.Fact("proved", fact, study="s"))])
    writer.append([steps.freeze(writer.state.study("s"), arms or {"new": {}, "old": {}})])
    small_study.open_partition(writer, "s", "admission", {})
    study = writer.state.study("s")
    for arm in study.sheets["admission"]:
        table = {"item": study.draws["admission"].items, **RESULTS[arm]}
        writer.append([steps.results(study, "admission", arm, table)])
    return writer


def decided(*arguments, **options):
    writer = study_with(*arguments, **options)
    operations.judge(writer, "s", {})
    return writer.state.study("s")


@pytest.mark.parametrize("gate", GATES)
def test_a_gate_passes_at_its_threshold_and_fails_just_past_it(tmp_path, gate):
    figure, *thresholds = GATES[gate]
    study = decided(tmp_path, [f'arm = "new", {gate}, {limit}' for limit in thresholds])
    met, missed = (entry.body for entry in study.gates.values())
    assert (met.passed, met.figure, missed.passed, missed.figure) == (True, figure, False, figure)
    assert met.paired == ((3, 1, 1) if "utility" in gate else None)
    assert study.decisions["admission"].body.failed == ("g1",)


@pytest.mark.parametrize(("holds", "decision"), [(True, "admitted"), (False, "abstained")])
def test_a_fact_gate_follows_its_fact(tmp_path, holds, decision):
    assert decided(tmp_path, ['kind = "fact", fact = "proved"'], fact=holds).decision == decision


def test_a_fact_cannot_be_left_until_after_the_freeze(tmp_path):
    with pytest.raises(Violation, match="needs the fact"):
        study_with(tmp_path, ['kind = "fact", fact = "proved"'])


def test_a_gate_that_needs_an_arm_that_does_not_exist_fails(tmp_path):
    gate = f'kind = "paired", arm = "new", {PAIRED}, at_least = -5'
    assert decided(tmp_path, [gate], arms={"new": {}, "old": None}).decision == "abstained"


def test_gates_and_decisions_cannot_be_entered(tmp_path):
    writer = study_with(tmp_path, ['kind = "bound", arm = "new", metric = "right", at_least = 5'])
    for body in (
        bodies.GateOutcome("admission", "g0", True, "4", study="s"),
        bodies.Decided("admission", "admitted", study="s"),
    ):
        with pytest.raises(Violation) as refusal:
            writer.append([Draft(body)])
        assert refusal.value.rule == 5


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (7, 0), (0, 7), (60, 41), (1100, 1000)])
def test_the_sign_test_is_the_binomial_tail(wins, losses):
    tosses = wins + losses
    exact = Fraction(sum(comb(tosses, k) for k in range(wins, tosses + 1)), 2**tosses)
    assert abs(sign_test(wins, losses) - exact) <= exact / 10**11
