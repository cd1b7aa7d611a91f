"""What an irreversible step will sign, shown before it is taken."""

import msgspec

from ledger.format.bodies import Frozen
from ledger.format.canonical import digest_of
from ledger.format.declaration import HELD_OUT, Declaration
from ledger.format.events import Draft
from ledger.rules import draws
from ledger.rules.state import Study
from ledger.studies.kind import Step
from ledger.studies.service import Preview
from ledger.views.gates import gate_view
from ledger.wording import sentence
from relic_engine.views.arms import describe_arm

Facts = list[tuple[str, str]]

_TAKES = {
    "never": "never drawn before",
    "first": "eligible, used ones first",
    "allowed": "eligible",
}


class Signing(msgspec.Struct, frozen=True):
    title: str
    final: str
    """What it rules out for good."""
    sections: dict[str, Facts]
    digest: tuple[str, str] | None = None
    """With its label, as it is shown again once signed."""


def what_is_final(step: Step) -> str | None:
    """Says what is irreversible about a step; None if earlier steps determine its result."""
    exposed = "The drawn items are exposed, and can never be held out again."
    return {
        "freeze": "No arm can be swapped, added or dropped, and nothing more can be proposed.",
        "open": f"{exposed} There is no second draw." if step.subject in HELD_OUT else exposed,
        "record": "No result can be replaced. When the last one is in, the gates decide.",
    }.get(step.action)


def gate_sections(declaration: Declaration) -> dict[str, Facts]:
    return {
        f"{sentence(partition)} gates": [
            (gate.name, f"{gate.measure}: {gate.threshold}") for gate in map(gate_view, gates)
        ]
        for partition in HELD_OUT
        if (gates := declaration.gates_of(partition))
    }


def registration_signing(preview: Preview) -> Signing:
    body, declaration = preview.body, preview.body.declaration
    kind = "a real study, with secret draws"
    if body.seed is not None:
        kind = f"a rehearsal, drawn from the public seed {body.seed}"
    about = [("this is", kind), ("items", body.source)]
    if body.parent:
        about.append(("parent", body.parent.study))
    for name in declaration.partition_order():
        partition, eligible = declaration.partitions[name], len(preview.eligible[name])
        about.append((name, f"{partition.size} of {eligible:,} {_TAKES[partition.exposed]}"))
    return Signing(
        f"Register {body.study}",
        "No size, threshold or wording can be changed, and the study can never be removed.",
        {"Declaration": about, **gate_sections(declaration)},
        ("declaration digest", digest_of(declaration)),
    )


def step_signing(study: Study, step: Step, draft: Draft) -> Signing:
    """For a freeze by the runner, or an opening."""
    title, final = f"{sentence(step.words)} of {study.name}", what_is_final(step) or ""
    if isinstance(body := draft.body, Frozen):
        order = dict.fromkeys(arm for name in HELD_OUT for arm in _arms(study, name))
        arms = [(arm, describe_arm(body.arms[arm])) for arm in order]
        return Signing(title, final, {"Arms": arms}, ("freeze digest", digest_of(body)))
    size = study.declaration.partitions[step.subject].size
    seal = study.seals[draws.partition_purpose(step.subject)].body.commitment
    facts = [
        ("draws", f"{size} of {len(draws.undrawn(study, step.subject)):,} eligible items"),
        ("by", f"the secret behind the seal {seal[:16]}, fixed at registration"),
    ]
    if tested := _arms(study, step.subject):
        facts.append(("to test", ", ".join(tested)))
    return Signing(title, final, {"The draw": facts})


def _arms(study: Study, partition: str) -> tuple[str, ...]:
    declared = study.declaration.partitions.get(partition)
    return declared.arms if declared else ()
