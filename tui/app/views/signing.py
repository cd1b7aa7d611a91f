"""What an irreversible step will sign, shown before it is taken."""

from dataclasses import dataclass

from ledger.format.bodies import Frozen, Registered, Requested
from ledger.format.canonical import digest_of
from ledger.format.declaration import HELD_OUT, Declaration
from ledger.format.events import Draft
from ledger.rules import draws
from ledger.rules.state import Study
from ledger.studies.kind import Eligible, Step
from ledger.views.gates import gate_view
from relic_engine.playing.arms import describe_arm
from tui.app.views.wording import sentence

Facts = list[tuple[str, str]]

_TAKES = {"never": "fresh", "first": "eligible, exposed ones first", "allowed": "eligible"}


@dataclass(frozen=True)
class Signing:
    title: str
    final: str
    sections: dict[str, Facts]
    digest: str


def thresholds(declaration: Declaration) -> dict[str, Facts]:
    return {
        f"{sentence(partition)} gates": [
            (gate.name, f"{gate.threshold}: {gate.measure}") for gate in map(gate_view, gates)
        ]
        for partition in HELD_OUT
        if (gates := declaration.gates_of(partition))
    }


def registration_signing(body: Registered, eligible: Eligible) -> Signing:
    declaration = body.declaration
    kind = "a real study, with secret draws"
    if body.seed is not None:
        kind = f"a rehearsal, drawn from the public seed {body.seed}"
    about = [("this is", kind), ("items", body.source)]
    if body.parent:
        about.append(("parent", body.parent.study))
    for name in declaration.partition_order():
        partition = declaration.partitions[name]
        size = f"{partition.size} of {len(eligible[name]):,} {_TAKES[partition.exposed]}"
        about.append((name, size))
    return Signing(
        f"Register {body.study}",
        "No size, threshold or wording can be changed, and the study can never be removed.",
        {"Declaration": about, **thresholds(declaration)},
        digest_of(body),
    )


def step_signing(study: Study, step: Step, final: str, draft: Draft) -> Signing:
    body = draft.body
    if isinstance(body, Frozen):
        order = [arm for name in HELD_OUT for arm in _arms(study, name)]
        sections = {"Arms": [(arm, describe_arm(body.arms[arm])) for arm in dict.fromkeys(order)]}
    else:
        assert isinstance(body, Requested)
        size = study.declaration.partitions[step.subject].size
        facts = [
            ("partition", step.subject),
            ("draws", f"{size} of {len(draws.undrawn(study, step.subject)):,} eligible items"),
            ("seal", study.seals[draws.partition_purpose(step.subject)].body.commitment[:32]),
        ]
        if arms := _arms(study, step.subject):
            facts.append(("arms", ", ".join(arms)))
        sections = {"Request to the evaluator": facts}
    return Signing(f"{sentence(step.words)} of {study.name}", final, sections, digest_of(body))


def _arms(study: Study, partition: str) -> tuple[str, ...]:
    declared = study.declaration.partitions.get(partition)
    return declared.arms if declared else ()
