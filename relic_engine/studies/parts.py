"""The parts that a study's results depend on, named at registration and held to ever after."""

from ledger.errors import BadInput, Violation
from ledger.rules.state import Study
from relic_engine.playing.arms import AgentArm, DqnArm
from relic_engine.playing.usercode import UserCode
from relic_engine.policy import BUILT_IN, controller, fragments
from relic_engine.policy.dqn.network import weights_digest
from relic_engine.policy.observers import scout
from relic_engine.studies.plan import Plan

RUNNER_REVISION = 1


def built_in_parts(plan: Plan, source: str) -> dict[str, str]:
    parts = {
        "runner": str(RUNNER_REVISION),
        "controller": str(controller.REVISION),
        "fragments": str(fragments.REVISION),
        "scout": str(scout.REVISION),
    }
    if source != "official":
        from relic_engine.games.generated import GENERATOR

        parts["generator"] = str(GENERATOR)
    if any(isinstance(arm, DqnArm) for arm in plan.arms.values()):
        parts["dqn"] = weights_digest()
    return parts


def own_parts(plan: Plan, code: UserCode) -> dict[str, str]:
    if shadowed := [name for name in BUILT_IN if code.defines(name)]:
        path = code.source_of(shadowed[0]).path
        raise BadInput(f"{shadowed[0]!r} is built in, so give the one in {path} another name.")
    return {f"code:{name}": code.digest_of(name) for name in plan.own_functions()}


def needs_own_code(study: Study) -> bool:
    agents = (arm.policy.get("kind") == "agent" for arm in study.declaration.arms.values())
    return any(agents) or any(name.startswith("code:") for name in study.registered.body.parts)


def require_registered_parts(study: Study, plan: Plan, code: UserCode) -> None:
    registered = study.registered.body
    for name, revision in built_in_parts(plan, registered.source).items():
        if registered.parts.get(name) != revision:
            raise BadInput(
                f"{study.name!r} was registered with {name} {registered.parts.get(name)}, and this"
                f" release has {revision}. Use the release that it was registered with."
            )
    bound = {name: registered.parts.get(f"code:{name}") for name in plan.own_functions()}
    _require_unchanged(code, bound, 1, study.registered.seq)


def require_bound_code(study: Study, plan: Plan, code: UserCode) -> None:
    """All that the registration and the freeze bind, agents included."""
    if study.freeze:
        frozen = study.freeze.body.arms
        bound = {
            arm.function: (frozen[name] or {}).get("source")
            for name, arm in plan.arms.items()
            if isinstance(arm, AgentArm)
        }
        _require_unchanged(code, bound, 4, study.freeze.seq)
    require_registered_parts(study, plan, code)


def _require_unchanged(code: UserCode, bound: dict[str, str | None], rule: int, seq: int) -> None:
    """Digests are compared before any file is run, so changed code is refused unrun."""
    for name, digest in bound.items():
        if not code.files:
            raise BadInput(
                f"This study uses {name!r}, which is its author's own code and is never loaded"
                " unasked. Name its file with --code."
            )
        if digest not in {file.digest for file in code.files}:
            raise Violation(
                rule,
                f"The code of {name!r} has changed: it was bound as the file {str(digest)[:12]},"
                f" which is not {' or '.join(str(file.path) for file in code.files)}",
                seq,
                "Name the file as it was, or abandon the study and register a successor.",
            )
    for name, digest in bound.items():
        if (file := code.source_of(name)).digest != digest:
            raise Violation(rule, f"{name!r} was not bound in {file.path}", seq, "Leave it out.")
