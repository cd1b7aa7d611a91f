"""What the registration checks of agents' arms, and what the freeze says of them."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from ledger.errors import BadInput
from ledger.rules.state import Study
from relic_engine.agents.redaction import Redactor, is_secret
from relic_engine.playing.arms import AgentArm, AttemptedArm, FrozenArm
from relic_engine.playing.usercode import UserCode
from relic_engine.studies.plan import Plan, reported_metrics

_SHOWN = {"admissible": "the admissible commands", "task": "the parsed task"}


def refuse_credentials(plan: Plan) -> None:
    """A declaration is signed as it stands, so a key in it could never be taken out again."""
    redact = Redactor()

    def secrets(name: str, value: Any) -> Iterator[str]:
        if isinstance(value, dict | list):
            inner = value.items() if isinstance(value, dict) else ((name, each) for each in value)
            yield from (found for pair in inner for found in secrets(*pair))
        elif isinstance(value, str) and (redact(value) != value or is_secret(name, value)):
            yield name

    for name, arm in plan.arms.items():
        for setting in secrets("", getattr(arm, "asserted", {})):
            raise BadInput(
                f"The setting {setting!r} of the arm {name!r} looks like a key, and would be signed"
                " into the ledger. Have the agent read it from the environment."
            )


def frozen_agent(study: Study, arm: AgentArm, code: UserCode, source: str | None) -> AgentArm:
    """`source` stands in for the code, where that is not at hand."""
    if source is None:
        from relic_engine.agents.player import check_agent

        source = check_agent(code, arm, only_given=study.format > 1)
    if study.format == 1:
        return replace(arm, source=source)
    reports = tuple(sorted(reported_metrics(study.declaration)))
    return replace(arm, source=source, keeps_state=arm.state_may_pass, reports=reports)


def disclosed(study: Study, arms: Mapping[str, FrozenArm | None]) -> dict[str, FrozenArm | None]:
    """With what each arm sees, since agents can be shown less than their rivals are."""
    if study.format == 1 or not any(isinstance(arm, AgentArm) for arm in arms.values()):
        return dict(arms)
    return {name: arm and replace(arm, sees=_sees(arm)) for name, arm in arms.items()}


def _sees(arm: FrozenArm) -> tuple[str, ...]:
    withheld = arm.withhold if isinstance(arm, AgentArm) else ()
    privileged = isinstance(arm, AttemptedArm) and not isinstance(arm, AgentArm)
    shown = (words for name, words in _SHOWN.items() if name not in withheld)
    return ("the game's text", *shown, *(["hidden state"] if privileged else []))
