"""No sequence of calls is accepted by the writer and rejected by the audit."""

import shutil
import tempfile
from pathlib import Path

import pytest
import small_study
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from trials import trials

from ledger.errors import LedgerError
from ledger.format import bodies
from ledger.format.events import Draft, citing
from ledger.rules import steps
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.trust import owed
from ledger.views.verdict import verdict

names = st.sampled_from(["one", "one", "one", "two", "three"])
partitions = st.sampled_from(["admission", "confirmation"])
arms = st.sampled_from(["new", "old", "stranger"])
ITEMS = small_study.catalogue(16)["id"]


class Calls(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.writer = Writer.create_if_missing(self.folder / "l.duckdb", Home(self.folder / "home"))

    def attempt(self, call, *arguments, **options):
        try:
            call(*arguments, **options)
        except LedgerError:
            return

    def append(self, draft):
        size = self.writer.state.size
        try:
            self.writer.append([draft])
        except LedgerError:
            assert self.writer.state.size == size

    @rule(name=names, margin=st.integers(0, 3), seed=st.none() | st.integers(0, 3))
    def register(self, name, margin, seed):
        self.attempt(small_study.register, self.writer, name, margin, 16, seed=seed)

    @rule(name=names, new=st.integers(0, 4), steps_taken=st.integers(1, 4))
    def go_on_lawfully(self, name, new, steps_taken):
        """Without this, random calls would rarely get as far as a decision."""
        writer = self.writer
        calls = [
            lambda: small_study.register(writer, name, size=16),
            lambda: small_study.freeze(writer, name),
            lambda: small_study.decide(writer, "admission", name, new=new, old=1),
            lambda: small_study.decide(writer, "confirmation", name, new=new // 2),
        ]
        for call in calls[:steps_taken]:
            self.attempt(call)

    @rule(name=names, version=st.text(max_size=3))
    def freeze(self, name, version):
        self.attempt(small_study.freeze, self.writer, name, version)

    @rule(name=names, partition=st.none() | partitions, answered=st.booleans())
    def request(self, name, partition, answered):
        self.append(Draft(bodies.Requested(partition, study=name)))
        if answered:
            self.attempt(owed.settle, self.writer, name, {})

    @rule(name=names, partition=partitions, arm=arms, data=st.data())
    def record(self, name, partition, arm, data):
        study = self.writer.state.studies.get(name)
        drawn = study.draws[partition].items if study and partition in study.draws else ITEMS
        items = data.draw(st.lists(st.sampled_from([*drawn, ITEMS[0]]), max_size=4))
        right = [data.draw(st.sampled_from([True, False, True, 1, None])) for _ in items]
        body = bodies.Results(partition, arm, study=name)
        self.append(citing(body, results={"item": items, "right": right}))

    @rule(name=names, partition=partitions, passed=st.booleans())
    def enter_a_judgement(self, name, partition, passed):
        self.append(Draft(bodies.GateOutcome(partition, "better", passed, "2", study=name)))
        self.append(Draft(bodies.Decided(partition, "admitted", study=name)))

    @rule(name=names)
    def judge(self, name):
        self.attempt(self.writer.append, lambda state: steps.judgements(state.study(name)))

    @rule(name=names, text=st.text(st.characters(), max_size=5), give_up=st.booleans())
    def write(self, name, text, give_up):
        self.append(Draft((bodies.Abandoned if give_up else bodies.Note)(text, study=name)))

    @rule(name=names, detail=st.dictionaries(st.text(max_size=2), st.floats() | st.integers()))
    def propose(self, name, detail):
        self.append(Draft(bodies.Proposed("idea", detail, study=name)))

    @rule(items=st.lists(st.sampled_from(ITEMS), max_size=2))
    def expose(self, items):
        self.append(citing(bodies.Exposed("looked"), items={"id": items}))

    @invariant()
    def no_item_is_held_out_twice(self):
        studies = self.writer.state.studies.values()
        drawn = [item for study in studies for d in study.draws.values() for item in d.items]
        assert len(drawn) == len(set(drawn))

    def teardown(self):
        audited = Reader(self.writer.path, Home(self.folder / "stranger"), thorough=True)
        assert audited.fault is None
        written = [verdict(study) for study in self.writer.state.studies.values()]
        assert [verdict(study) for study in audited.state.studies.values()] == written
        shutil.rmtree(self.folder)


@pytest.mark.parametrize("examples", trials(10, 25))
@pytest.mark.parametrize(
    ("new", "steps_taken", "outcome"),
    [(0, 1, "pending"), (0, 3, "abstained"), (4, 3, "admitted"), (4, 4, "admitted, confirmed")],
)
def test_whatever_the_writer_accepts_the_audit_accepts(new, steps_taken, outcome, examples):
    def started():
        calls = Calls()
        calls.go_on_lawfully("one", new, steps_taken)
        assert verdict(calls.writer.state.study("one")).outcome.startswith(outcome)
        return calls

    run_state_machine_as_test(
        started,
        settings=settings(
            max_examples=examples,
            stateful_step_count=25,
            deadline=None,
            derandomize=True,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
