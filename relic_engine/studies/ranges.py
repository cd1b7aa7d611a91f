"""The range of each arm's possible scores on games, to find gates that cannot fail or pass."""

from collections.abc import Iterator

from ledger.format.declaration import Declaration
from ledger.rules.design import Eligible
from ledger.rules.gates.rule import Range
from ledger.views.gate_lint import gate_warnings
from relic_engine.playing import arms
from relic_engine.policy.stages import obstruction
from relic_engine.studies.plan import METRICS, NONREALIZABLE, plan_of


def game_gate_warnings(declaration: Declaration, eligible: Eligible) -> Iterator[str]:
    plan = plan_of(declaration)
    settings = plan.settings

    def known(name: str, metric: str) -> Range | None:
        if metric not in METRICS:
            return None
        arm, most = plan.arms.get(name), 1 if METRICS[metric] == "truth" else settings.horizon
        staged = isinstance(arm, arms.LearnerArm) and arm.plays.startswith("search")
        if arm is not None and not (staged or isinstance(arm, arms.Searching)):
            stumbles = isinstance(arm, arms.MissingStageArm)
            if metric in ("contract", "search_steps") or (metric == "violations" and not stumbles):
                most = 0
        if isinstance(arm, arms.AttemptedArm):
            most = max(most, int((arm.on_error or {}).get(metric, 0)))
        return 0, most

    yield from gate_warnings(declaration, eligible, known)
    for name in (g for g, fact in declaration.facts_needed().items() if fact == NONREALIZABLE):
        kinds = (k for k in settings.task_types if obstruction(k, settings.withheld).realizable)
        if kind := next(kinds, None):
            yield f"The gate {name!r} cannot pass: the stages that remain can do {kind}."
