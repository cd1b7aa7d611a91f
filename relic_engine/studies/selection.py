"""The steps before the freeze: the obstruction, acquiring worlds, ranking, and choosing arms."""

from collections.abc import Mapping, Sequence

import msgspec

from ledger.format import bodies, canonical
from ledger.format.declaration import HELD_OUT, Declaration, MetricType
from ledger.format.events import Draft, citing
from ledger.format.evidence import Table, length, table_of
from ledger.rules import draws, steps
from ledger.rules.gates import utility_key
from ledger.rules.state import Study
from ledger.studies.kind import SelectionStep, Step, open_step
from relic_engine.agents import transcripts
from relic_engine.episodes import Episode
from relic_engine.playing import arms, jobs
from relic_engine.playing.context import RunContext
from relic_engine.policy.observers.quotient import quotient
from relic_engine.policy.revisions import Revisions
from relic_engine.policy.stages import obstruction
from relic_engine.studies.agent_arms import disclosed, frozen_agent
from relic_engine.studies.obstructions import check_obstruction
from relic_engine.studies.plan import (
    METRICS,
    MODEL,
    NONREALIZABLE,
    OBSTRUCTION,
    Plan,
    Proposal,
    Sample,
    plan_of,
)
from relic_engine.studies.training import frozen_learner, recorded_models, train


def selection_steps(
    declaration: Declaration, context: RunContext, agent_sources: Mapping[str, str]
) -> list[SelectionStep]:
    """Every step of this study up to its freeze. A new sort of step needs only a line here."""
    plan = plan_of(declaration)

    def proving() -> SelectionStep:
        return SelectionStep(
            Step("obstruction", "", "prove the obstruction", "obstruction"),
            lambda study: NONREALIZABLE in study.facts,
            lambda study: [prove_obstruction(study, plan)],
        )

    def acquiring(sample: Sample) -> SelectionStep:
        return SelectionStep(
            Step("acquire", sample.name, f"acquire the {sample.name} sample", "acquire"),
            lambda study: sample.name in study.acquisitions,
            lambda study: [acquire(study, plan, sample, context)],
        )

    def proposing(proposal: Proposal) -> SelectionStep:
        return SelectionStep(
            Step("propose", proposal.name, f"rank the programs ({proposal.name})", "propose"),
            lambda study: proposal.name in study.proposals,
            lambda study: [propose(study, plan, proposal, context)],
        )

    freezing = SelectionStep(
        Step("freeze", "", "freeze the arms", "freeze"),
        lambda study: study.freeze is not None,
        lambda study: [freeze(study, plan, context, agent_sources)],
    )
    learning = []
    if training := plan.settings.training:
        learning.append(
            SelectionStep(
                Step("train", "", "train the learner", "train"),
                lambda study: MODEL in study.proposals,
                lambda study: train(study, plan, context),
            )
        )
    if training and training.obstruction:
        checking = SelectionStep(
            Step("obstruction", training.obstruction, "check the obstruction", "obstruction"),
            lambda study: OBSTRUCTION in study.facts,
            lambda study: [check_obstruction(study, plan, context, conditions_of(study, context))],
        )
        # Only the obstruction to the fragments is stated in terms of what is learned.
        learning.insert(training.obstruction == "fragments", checking)
    proves = NONREALIZABLE in declaration.facts_needed().values()
    return [
        *([proving()] if proves else []),
        *(open_step(name) for name in declaration.partition_order() if name not in HELD_OUT),
        *map(acquiring, plan.settings.samples),
        *map(proposing, plan.settings.proposals),
        *learning,
        freezing,
    ]


def conditions_of(study: Study, context: RunContext) -> jobs.Conditions:
    settings = plan_of(study.declaration).settings
    revisions = Revisions.registered(study.registered.body.parts)
    trained = recorded_models(study).values() if settings.training else ()
    models = tuple((canonical.digest(model), model) for model in trained)
    return jobs.Conditions(
        context.engine, settings.horizon, settings.stumble, context.code, revisions, models
    )


def grammar_of(plan: Plan) -> jobs.Grammar:
    return jobs.Grammar(plan.settings.fragments, plan.settings.program_length, plan.settings.stop)


def episode_columns(episodes: Sequence[Episode], metrics: Mapping[str, MetricType]) -> Table:
    """A metric that only agents report is zero for every other player."""
    measured = (*(name for name in metrics if name in METRICS), "commands", "stages", "transcript")
    measured += ("predicted",) if any(episode.predicted for episode in episodes) else ()
    zeros = transcripts.totals(
        (), {name: kind for name, kind in metrics.items() if name not in METRICS}
    )
    return {name: [zero] * len(episodes) for name, zero in zeros.items()} | {
        name: [getattr(episode, name) for episode in episodes] for name in measured
    }


def prove_obstruction(study: Study, plan: Plan) -> Draft:
    proofs = {kind: obstruction(kind, plan.settings.withheld) for kind in plan.settings.task_types}
    holds = not any(proof.realizable for proof in proofs.values())
    detail = {kind: msgspec.structs.asdict(proof) for kind, proof in proofs.items()}
    return Draft(bodies.Fact(NONREALIZABLE, holds, detail, study=study.name))


def acquire(study: Study, plan: Plan, sample: Sample, context: RunContext) -> Draft:
    pool = study.draws[sample.partition]

    def acquired(items: list[str]) -> bodies.Acquired:
        chosen = tuple(items[: sample.size])
        return bodies.Acquired(sample.name, sample.partition, chosen, study=study.name)

    if sample.choose == "uniform":
        # Not the pool's own order, which may put exposed worlds first.
        secret = canonical.digest_of([pool.secret, sample.name])
        return Draft(acquired(draws.ranked(secret, pool.items)))
    conditions, grammar = conditions_of(study, context), grammar_of(plan)
    found = context.each_game(study, pool.items, jobs.scout_game, conditions, grammar)
    scores = dict(zip(pool.items, found, strict=True))
    table = table_of([{"item": item, **score._asdict()} for item, score in scores.items()])
    return citing(acquired(sorted(scores, key=scores.__getitem__, reverse=True)), scores=table)


def propose(study: Study, plan: Plan, proposal: Proposal, context: RunContext) -> Draft:
    sample = study.acquisitions.get(proposal.on)
    items = sample.body.items if sample else study.draws[proposal.on].items
    grammar, metrics = grammar_of(plan), study.declaration.metrics
    games = context.each_game(
        study, items, jobs.play_grammar, conditions_of(study, context), grammar
    )
    played = _alike(games, len(grammar.programs))
    totals = {
        group: {metric: sum(getattr(e, metric, 0) for e in episodes) for metric in metrics}
        for group, episodes in played.items()
    }
    if proposal.ranks == "classes":
        units = [(sorted(sum(same, ())), totals[same[0]]) for same in quotient(played)]
    else:
        units = [([program], totals[group]) for group in played for program in group]
        units.sort(key=lambda unit: unit[0])
    utility = study.declaration.utilities[proposal.utility]
    units.sort(key=lambda unit: utility_key(utility, unit[1].__getitem__), reverse=True)
    detail = {
        "programs": len(grammar.programs),
        "ranked": len(units),
        "selected": grammar.programs[units[0][0][0]],
    }
    distinct = [(item, *each) for item, game in zip(items, games, strict=True) for each in game]
    return citing(
        bodies.Proposed(proposal.name, detail, study=study.name),
        ranking=table_of([{"programs": members, **sums} for members, sums in units]),
        episodes={
            "item": [item for item, _, _ in distinct],
            "programs": [programs for _, _, programs in distinct],
            **episode_columns([episode for _, episode, _ in distinct], metrics),
        },
    )


def freeze(
    study: Study, plan: Plan, context: RunContext, agent_sources: Mapping[str, str]
) -> Draft:
    bound: dict[str, arms.FrozenArm | None] = {}
    for name, arm in plan.arms.items():
        if isinstance(arm, arms.ProposedArm):
            bound[name] = _chosen(study, plan, arm)
        elif isinstance(arm, arms.AgentArm):
            bound[name] = frozen_agent(study, arm, context.code, agent_sources.get(name))
        elif isinstance(arm, arms.LearnerArm):
            bound[name] = frozen_learner(study, arm)
        elif isinstance(arm, arms.DqnArm):
            bound[name] = arms.DqnArm(study.registered.body.parts["dqn"])
        else:
            bound[name] = arm
    return steps.freeze(study, msgspec.to_builtins(disclosed(study, bound)))


def _alike(games: Sequence[jobs.Behaviours], count: int) -> dict[tuple[int, ...], list[Episode]]:
    """Programs that played every game identically, in the order of their first, with episodes."""
    played = [[0] * count for _ in games]
    for choices, behaviours in zip(played, games, strict=True):
        for which, (_, programs) in enumerate(behaviours):
            for program in programs:
                choices[program] = which
    groups: dict[tuple[int, ...], list[int]] = {}
    for program, behaviour in enumerate(zip(*played, strict=True)):
        groups.setdefault(behaviour, []).append(program)
    return {
        tuple(programs): [game[which][0] for game, which in zip(games, behaviour, strict=True)]
        for behaviour, programs in groups.items()
    }


def _chosen(study: Study, plan: Plan, arm: arms.ProposedArm) -> arms.ProgramArm | None:
    ranking = study.proposals[arm.proposal].tables["ranking"]
    if arm.rank > length(ranking):
        return None
    # A class that is too small gives its last member again.
    program = grammar_of(plan).programs[ranking["programs"][arm.rank - 1][: arm.member][-1]]
    return arms.ProgramArm(
        program[::-1] if arm.reversed else program, arm.stop or plan.settings.stop
    )
