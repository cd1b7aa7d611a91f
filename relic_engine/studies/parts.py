"""The parts that a study's results depend on, named at registration and held to ever after."""

from ledger.errors import BadInput, Violation
from ledger.rules.state import Study
from relic_engine.observers import scout
from relic_engine.playing.arms import AgentArm, DqnArm
from relic_engine.playing.usercode import UserCode
from relic_engine.policy import controller, fragments
from relic_engine.policy.dqn.network import weights_digest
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
    return {f"code:{name}": code.source_of(name).digest for name in plan.own_functions()}


def require_registered_parts(study: Study, plan: Plan, code: UserCode) -> None:
    registered = study.registered.body
    for name, revision in built_in_parts(plan, registered.source).items():
        if registered.parts.get(name) != revision:
            raise BadInput(
                f"{study.name!r} was registered with {name} {registered.parts.get(name)}, and this"
                f" release has {revision}. Use the release that it was registered with."
            )
    for name in plan.own_functions():
        _require_unchanged(
            code, name, registered.parts.get(f"code:{name}"), 1, study.registered.seq
        )


def require_frozen_agent(study: Study, arm: AgentArm, code: UserCode) -> None:
    assert study.freeze is not None
    _require_unchanged(code, arm.function, arm.source, 4, study.freeze.seq)


def _require_unchanged(code: UserCode, name: str, bound: str | None, rule: int, seq: int) -> None:
    file = code.source_of(name)
    if file.digest != bound:
        raise Violation(
            rule,
            f"{file.path}, which defines {name}, has changed since it was bound",
            seq,
            "Put the file back as it was, or register a successor with the new code.",
        )
