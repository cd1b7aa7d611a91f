"""The part of a declaration that the runner reads: its `[runner]` table and each arm's policy."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal

import msgspec

from ledger.errors import BadInput
from ledger.format.canonical import Name, Shape
from ledger.format.declaration import HELD_OUT, Declaration, MetricType
from ledger.rules.declarations import require_known
from ledger.toml import convert
from relic_engine.games.worlds import SPLITS, TASK_TYPES
from relic_engine.playing import arms
from relic_engine.playing.arms import DeclaredArm, Ordinal
from relic_engine.policy import BUILT_IN, DEFAULT_STUMBLE, STOPS, STUMBLES
from relic_engine.policy.programs import programs
from relic_engine.policy.stages import LOCATE_TARGET

NONREALIZABLE = "nonrealizable"
OBSTRUCTION = "obstruction"
MODEL = "model"
"""The name of the event that records a training, and of the trained model in its evidence."""
MAX_HORIZON = 1000
METRICS = {
    "success": "truth",
    "contract": "truth",
    "violations": "whole",
    "invalid": "whole",
    "search_steps": "whole",
    "steps": "whole",
    "steps_to_win": "whole",
}
_COLUMNS = (
    "commands",
    "stages",
    "transcript",
    "failure",
    "forced",
    "observations",
    "turns",
    "predicted",
)


class Sample(Shape):
    name: Name
    partition: Name
    choose: Literal["disagreement", "uniform"]
    size: Ordinal


class Proposal(Shape):
    name: Name
    on: Name
    """A sample, or a whole partition."""
    ranks: Literal["programs", "classes"]
    utility: Name


class Training(Shape):
    partition: Name
    budget: Annotated[int, msgspec.Meta(ge=0, le=1_000_000)]
    """In steps of the game, refused ones included."""
    seed: int = 0
    obstruction: Literal["fragments", "state", "commands"] | None = None
    """Which support the study shows to be insufficient, or indispensable, to the controller."""


class Settings(Shape):
    task_types: Annotated[tuple[Name, ...], msgspec.Meta(min_length=1, max_length=6)]
    horizon: Annotated[int, msgspec.Meta(ge=1, le=MAX_HORIZON)]
    withheld: tuple[Name, ...] = (LOCATE_TARGET.name,)
    fragments: tuple[Name, ...] = tuple(BUILT_IN)
    program_length: Ordinal = 3
    stop: Name = "witness"
    stumble: Name = DEFAULT_STUMBLE
    samples: tuple[Sample, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    training: Training | None = None
    pause_after_errors: Ordinal = 3
    """So many failed episodes of one agent in a row pause the study, unscored."""


class Plan(msgspec.Struct, frozen=True):
    settings: Settings
    arms: dict[str, DeclaredArm]
    """All but the sequestered ones."""

    def stops(self) -> set[str]:
        searching = (a for a in self.arms.values() if isinstance(a, arms.Searching))
        return {self.settings.stop, *(arm.stop for arm in searching if arm.stop)}

    def own_functions(self) -> list[str]:
        """The fragments and stop predicates that the user has to bring."""
        fixed = (arm for arm in self.arms.values() if isinstance(arm, arms.ProgramArm))
        fragments = set(self.settings.fragments).union(*(arm.fragments for arm in fixed))
        return sorted((fragments - BUILT_IN.keys()) | (self.stops() - STOPS.keys()))


def reported_metrics(declaration: Declaration) -> dict[str, MetricType]:
    """The declared metrics that the game does not measure, and agents report themselves."""
    return {name: kind for name, kind in declaration.metrics.items() if name not in METRICS}


def plan_of(declaration: Declaration) -> Plan:
    declared: Any = DeclaredArm
    return Plan(
        convert(declaration.runner, Settings, "runner"),
        {
            name: convert(arm.policy, declared, f"arms.{name}.policy")
            for name, arm in declaration.arms.items()
            if not arm.sequestered
        },
    )


def check_plan(declaration: Declaration) -> Plan:
    """Refuses, before anything is signed, whatever would stop the study halfway."""
    plan = plan_of(declaration)
    settings = plan.settings
    for name, known, who, what in _references(declaration, plan):
        require_known(name, known, who, what)
    for metric, kind in declaration.metrics.items():
        if metric in _COLUMNS:
            raise BadInput(f"An episode's record has a column {metric!r}, so rename that metric.")
        # Taken for one that agents report, a mistyped metric would be 0 on every game.
        if metric not in METRICS and (near := get_close_matches(metric, METRICS, cutoff=0.85)):
            raise BadInput(f"The runner has no metric {metric!r}. Did you mean {near[0]!r}?")
        if METRICS.get(metric, kind) != kind:
            raise BadInput(f"The metric {metric!r} is of type {METRICS[metric]!r}, not {kind!r}.")
    if set(settings.withheld) - {LOCATE_TARGET.name}:
        raise BadInput(
            f"The controller can do without {LOCATE_TARGET.name} only, so a proof that withheld"
            " another stage would say nothing of what is played."
        )
    if declaration.instruments:
        raise BadInput("The runner scores its own episodes, so it freezes no instruments.")
    for listed in (settings.samples, settings.proposals):
        if len({each.name for each in listed}) != len(listed):
            raise BadInput("Each sample, and each proposal, needs a name of its own.")
    for sample in settings.samples:
        size = declaration.partitions[sample.partition].size
        if size != "all" and sample.size > size:
            raise BadInput(
                f"The sample {sample.name!r} takes {sample.size} games, so {sample.partition!r}"
                " needs a size of at least that."
            )
    for name, arm in declaration.arms.items():
        if arm.repeats > 1 and not isinstance(plan.arms.get(name), arms.AgentArm):
            raise BadInput(f"The arm {name!r} is deterministic, so it takes no repeats.")
    selects = settings.samples or settings.proposals
    count = len(programs(settings.fragments, settings.program_length)) if selects else 0
    for name, policy in plan.arms.items():
        _check_arm(name, policy, count, declaration.metrics)
    _check_training(declaration, plan)
    return plan


def _check_training(declaration: Declaration, plan: Plan) -> None:
    training, proposals = plan.settings.training, plan.settings.proposals
    for name, arm in plan.arms.items():
        if isinstance(arm, arms.LearnerArm):
            if training is None:
                raise BadInput(f"The arm {name!r} is a learner, so add a [runner.training] table.")
            if arm.stop and arm.plays.startswith("game"):
                raise BadInput(f"The arm {name!r} plays the whole game, so it takes no `stop`.")
    if training is None:
        return
    for each in proposals:
        if each.name.partition(" ")[0] in (MODEL, "variable", "primitive", "contract"):
            raise BadInput(f"Training records {each.name!r}, so rename that proposal.")
    measured = proposals and "steps_to_win" in declaration.metrics
    if training.obstruction == "fragments" and not measured:
        raise BadInput(
            "The obstruction compares the learned primitive with the ranked programs, so it needs a"
            " proposal and the metric steps_to_win."
        )


def _check_arm(
    name: str, arm: DeclaredArm, programs: int, metrics: Mapping[str, MetricType]
) -> None:
    if isinstance(arm, arms.ProposedArm) and arm.rank > programs:
        raise BadInput(f"The arm {name!r} takes rank {arm.rank}, of only {programs} programs.")
    for filled in ("source", "sees", "reports", "model"):
        if getattr(arm, filled, None):
            raise BadInput(f"Leave `{filled}` out of the arm {name!r}: the freeze fills it in.")
    if isinstance(arm, arms.AgentArm):
        if (arm.function is None) == (arm.class_name is None):
            raise BadInput(f"The agent {name!r} needs either a `function` or a `class`.")
        if arm.setup and arm.function:
            raise BadInput(f"Only a class is given what `setup` returns, so {name!r} needs one.")
    if isinstance(arm, arms.AttemptedArm):
        for metric, value in (arm.on_error or {}).items():
            fits, kind = {
                "truth": (isinstance(value, bool), "true or false"),
                "whole": (type(value) is int and value >= 0, "a count"),
                "decimal": (type(value) is not bool and "/" not in str(value), "a decimal"),
            }[metrics[metric]]
            if not fits:
                raise BadInput(f"In on_error of the arm {name!r}, {metric} must be {kind}.")


def _references(declaration: Declaration, plan: Plan) -> Iterator[tuple[str, Any, str, str]]:
    """Each name that the plan uses, what it must be one of, who uses it, and what it names."""
    settings, runner = plan.settings, "The runner"
    selection = declaration.partitions.keys() - set(HELD_OUT)
    yield from ((name, TASK_TYPES, runner, "task type") for name in settings.task_types)
    yield settings.stumble, STUMBLES, runner, "stumbling rule"
    if not any(isinstance(arm, arms.AgentArm) for arm in plan.arms.values()):
        yield from ((name, METRICS, runner, "metric") for name in declaration.metrics)
    for name, partition in declaration.partitions.items():
        yield from ((split, SPLITS, f"Partition {name!r}", "split") for split in partition.splits)
    if settings.training:
        yield settings.training.partition, selection, "Training", "selection partition"
    for sample in settings.samples:
        yield sample.partition, selection, f"Sample {sample.name!r}", "selection partition"
    for proposal in settings.proposals:
        games = selection | {sample.name for sample in settings.samples}
        yield proposal.on, games, f"Proposal {proposal.name!r}", "sample or selection partition"
        yield proposal.utility, declaration.utilities, f"Proposal {proposal.name!r}", "utility"
    for name, arm in plan.arms.items():
        if isinstance(arm, arms.ProposedArm):
            yield arm.proposal, [p.name for p in settings.proposals], f"Arm {name!r}", "proposal"
        if isinstance(arm, arms.AttemptedArm):
            for metric in arm.on_error or ():
                yield metric, declaration.metrics, f"Arm {name!r}", "metric"
    checked = settings.training and settings.training.obstruction
    facts = [NONREALIZABLE, *([OBSTRUCTION] if checked else [])]
    for gate, fact in declaration.facts_needed().items():
        yield fact, facts, f"Gate {gate!r}", "fact"
