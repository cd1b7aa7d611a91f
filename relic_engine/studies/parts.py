"""The parts that a study's results depend on, fixed by revision or hash at registration."""

from collections.abc import Sequence

from ledger.errors import BadInput, Violation
from ledger.rules.amendments import frozen_files
from ledger.rules.state import Study
from relic_engine.playing.arms import AgentArm, DqnArm
from relic_engine.playing.usercode import UserCode
from relic_engine.policy import BUILT_IN
from relic_engine.policy.dqn.network import weights_digests
from relic_engine.policy.revisions import PARTS
from relic_engine.studies.plan import Plan

RUNNER_REVISIONS = ("1",)
LEARNER_REVISIONS = ("1",)


def known_revisions(plan: Plan, source: str) -> dict[str, Sequence[str]]:
    """The revisions that this release has of each part that the plan uses, the newest last."""
    known: dict[str, Sequence[str]] = {
        "runner": RUNNER_REVISIONS,
        **{name: tuple(each) for name, each in PARTS.items()},
    }
    if source != "official":
        from relic_engine.games.generated import GENERATORS

        known["generator"] = tuple(GENERATORS)
    if any(isinstance(arm, DqnArm) for arm in plan.arms.values()):
        known["dqn"] = tuple(weights_digests())
    if plan.settings.training:
        known["learner"] = LEARNER_REVISIONS
    return known


def built_in_parts(plan: Plan, source: str) -> dict[str, str]:
    """What a new study registers."""
    return {name: revisions[-1] for name, revisions in known_revisions(plan, source).items()}


def own_parts(plan: Plan, code: UserCode) -> dict[str, str]:
    if shadowed := [name for name in BUILT_IN if code.defines(name)]:
        path = code.source_of(shadowed[0]).path
        raise BadInput(f"{shadowed[0]!r} is built in, so give the one in {path} another name.")
    return {f"code:{name}": code.digest_of(name) for name in plan.own_functions()}


def has_agents(study: Study) -> bool:
    return any(arm.policy.get("kind") == "agent" for arm in study.declaration.arms.values())


def needs_own_code(study: Study) -> bool:
    return has_agents(study) or any(
        name.startswith("code:") for name in study.registered.body.parts
    )


def require_registered_parts(study: Study, plan: Plan, code: UserCode) -> None:
    registered = study.registered.body
    for name, revisions in known_revisions(plan, registered.source).items():
        if registered.parts.get(name) not in revisions:
            raise BadInput(
                f"{study.name!r} was registered with {name} {registered.parts.get(name)}, and this"
                f" release has only {', '.join(revisions)}. It needs a newer release."
            )
    bound = {name: registered.parts.get(f"code:{name}") for name in plan.own_functions()}
    _require_unchanged(code, bound, 1, study.registered.seq)


def require_bound_code(study: Study, plan: Plan, code: UserCode) -> None:
    """What the registration binds, and agents that format 1 froze by their one file's text."""
    if study.freeze and not frozen_files(study):
        frozen = study.freeze.body.arms
        bound = {
            arm.entry_point: (frozen[name] or {}).get("source")
            for name, arm in plan.arms.items()
            if isinstance(arm, AgentArm)
        }
        _require_unchanged(code, bound, 4, study.freeze.seq)
    require_registered_parts(study, plan, code)


def _require_unchanged(code: UserCode, bound: dict[str, str | None], rule: int, seq: int) -> None:
    """Digests are compared before any file is run, so changed code never runs."""
    for name, digest in bound.items():
        if not code.paths:
            raise BadInput(
                f"This study uses {name!r}, which is its author's own code and is never loaded"
                " unasked. Name its file with --code."
            )
        if digest not in [f.digest for f in code.files] + [part.digest for part in code.split()]:
            raise Violation(
                rule,
                f"The code of {name!r} has changed: it was bound as {str(digest)[:12]},"
                f" which is not {' or '.join(map(str, code.paths))}",
                seq,
                "Name the file as it was, or abandon the study and register a successor.",
            )
    for name, digest in bound.items():
        if digest not in ((file := code.source_of(name)).digest, code.part_with(name).digest):
            raise Violation(rule, f"{name!r} was not bound in {file.path}", seq, "Leave it out.")
