"""What the freeze says of agents and their rivals."""

from collections.abc import Mapping

from msgspec.structs import replace

from ledger.rules.state import Study
from relic_engine.playing.arms import AgentArm, AttemptedArm, FrozenArm, LearnerArm
from relic_engine.playing.usercode import UserCode
from relic_engine.studies.plan import reported_metrics

_SHOWN = {"admissible": "the admissible commands", "task": "the parsed task"}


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
    if study.format == 1 or not any(
        isinstance(arm, AgentArm | LearnerArm) for arm in arms.values()
    ):
        return dict(arms)
    return {name: arm and replace(arm, sees=_sees(arm)) for name, arm in arms.items()}


def _sees(arm: FrozenArm) -> tuple[str, ...]:
    if isinstance(arm, LearnerArm) and arm.plays.startswith("game"):
        return ("the game's text", *[_SHOWN["admissible"]] * (arm.plays == "game_with_list"))
    withheld = arm.withhold if isinstance(arm, AgentArm) else ()
    privileged = isinstance(arm, AttemptedArm) and not isinstance(arm, AgentArm)
    shown = (words for name, words in _SHOWN.items() if name not in withheld)
    return ("the game's text", *shown, *(["hidden state"] if privileged else []))
