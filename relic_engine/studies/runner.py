"""The runner: a pure function from a study's state to its next step, and to that step's bodies.

Running signs the bodies, replay compares them, and a rehearsal folds them in memory.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from ledger.format import bodies
from ledger.format.declaration import ADMISSION, CONFIRMATION, HELD_OUT, FactGate
from ledger.format.events import Draft
from ledger.rules import steps
from ledger.rules.gates import gates_due
from ledger.rules.state import Study
from ledger.toml import convert
from relic_engine.playing.arms import AttemptedArm, FrozenArm
from relic_engine.playing.context import RunContext
from relic_engine.studies import selection
from relic_engine.studies.parts import require_registered_parts
from relic_engine.studies.plan import NONREALIZABLE, plan_of

Action = Literal[
    "answer", "obstruction", "open", "acquire", "propose", "freeze", "play", "attempt", "record",
    "gates", "decision",
]  # fmt: skip
PHASES = (
    "register", "obstruction", "acquire", "propose", "freeze", "admission", "gates", "decision",
    "confirmation",
)  # fmt: skip


class Step(NamedTuple):
    action: Action
    subject: str = ""
    """The partition, sample or proposal that it acts on."""

    @property
    def phase(self) -> str:
        """Which of `PHASES` it belongs to."""
        if self.action in ("obstruction", "acquire", "propose", "freeze"):
            return self.action
        if self.subject == ADMISSION and self.action in ("gates", "decision"):
            return self.action
        return (
            self.subject if self.subject in HELD_OUT else "acquire" if self.subject else "register"
        )

    @property
    def words(self) -> str:
        return {
            "answer": "get the evaluator's answer",
            "obstruction": "prove the obstruction",
            "open": "open the {} items",
            "acquire": "acquire the {} sample",
            "propose": "rank the programs ({})",
            "freeze": "freeze the arms",
            "play": "play the {} games",
            "attempt": "let the agents play the {} games",
            "record": "record the {} results",
            "gates": "compute the {} gates",
            "decision": "decide the {}",
        }[self.action].format(self.subject)


def next_step(study: Study) -> Step | None:
    """What is due, for a study of this runner's or one whose results come from outside."""
    if study.waiting:
        unanswered = study.asked.keys() - study.draws.keys()
        return Step("answer", next(iter(unanswered), ""))
    return own_step(study)


def own_step(study: Study) -> Step | None:
    """What is due, apart from any answer of the evaluator's."""
    if study.ending:
        return None
    if study.freeze is None:
        return _next_before_freeze(study)
    partition = study.undecided
    if partition is None:
        return Step("open", CONFIRMATION if ADMISSION in study.decisions else ADMISSION)
    if not study.missing(partition):
        return Step("gates" if gates_due(study, partition) else "decision", partition)
    if not study.declaration.runner:
        return Step("record", partition)
    playable = any(not isinstance(arm, AttemptedArm) for arm in unfinished_arms(study).values())
    return Step("play" if playable else "attempt", partition)


def derive(
    study: Study, step: Step, context: RunContext, agent_sources: Mapping[str, str] | None = None
) -> list[Draft]:
    """The bodies of a step that needs neither the evaluator nor anything from outside.

    A freeze digests the code of each agent, unless `agent_sources` gives that digest by arm.
    """
    if step.action in ("gates", "decision"):
        return steps.judgements(study)
    if step.action == "open":
        return [Draft(bodies.Requested(step.subject, study=study.name))]
    plan = plan_of(study.declaration)
    require_registered_parts(study, plan, context.code)
    match step.action:
        case "obstruction":
            return [selection.prove_obstruction(study, plan)]
        case "acquire":
            sample = next(each for each in plan.settings.samples if each.name == step.subject)
            return [selection.acquire(study, plan, sample, context)]
        case "propose":
            proposal = next(each for each in plan.settings.proposals if each.name == step.subject)
            return [selection.propose(study, plan, proposal, context)]
        case "freeze":
            return [selection.freeze(study, plan, context, agent_sources or {})]
    assert step.action == "play", step
    arms = {
        n: arm for n, arm in unfinished_arms(study).items() if not isinstance(arm, AttemptedArm)
    }
    items, metrics = study.draws[step.subject].items, study.declaration.metrics
    games = context.each_arm(
        study, items, selection.conditions_of(plan, context), list(arms.values())
    )
    return [
        steps.results(
            study, step.subject, name, {"item": items, **selection.episode_columns(played, metrics)}
        )
        for name, played in zip(arms, games, strict=True)
    ]


def unfinished_arms(study: Study) -> dict[str, FrozenArm]:
    """The arms that still lack results on the open partition, as they were frozen or revealed."""
    assert study.freeze is not None and study.undecided is not None
    bound = {**study.freeze.body.arms, **{n: e.body.value for n, e in study.revealed.items()}}
    frozen: Any = FrozenArm
    return {
        name: convert(bound[name], frozen, f"the frozen arm {name}")
        for name, sheet in study.sheets[study.undecided].items()
        if sheet.missing
    }


def _next_before_freeze(study: Study) -> Step:
    declaration = study.declaration
    if not declaration.runner:
        return Step("freeze")
    proves = any(isinstance(gate, FactGate) for gate in declaration.gates)
    if proves and NONREALIZABLE not in study.facts:
        return Step("obstruction")
    for partition in declaration.partition_order():
        if partition not in HELD_OUT and partition not in study.draws:
            return Step("open", partition)
    settings = plan_of(declaration).settings
    for sample in settings.samples:
        if sample.name not in study.acquisitions:
            return Step("acquire", sample.name)
    for proposal in settings.proposals:
        if proposal.name not in study.proposals:
            return Step("propose", proposal.name)
    return Step("freeze")
