"""Agents that may be slow or random: an attempt is on record before it starts."""

from collections.abc import Iterator
from typing import Any

from ledger.format import bodies
from ledger.format.events import Draft
from ledger.rules import steps
from ledger.rules.state import State, Study
from ledger.store.writer import Writer
from ledger.toml import convert
from relic_engine.episodes import Episode
from relic_engine.playing import jobs
from relic_engine.playing.arms import AttemptedArm, FrozenArm
from relic_engine.playing.context import RunContext
from relic_engine.studies.parts import require_bound_code
from relic_engine.studies.plan import plan_of
from relic_engine.studies.selection import conditions_of, episode_columns


def unfinished_arms(study: Study) -> dict[str, FrozenArm]:
    """The arms that still lack results on the open partition, as they were frozen or revealed."""
    assert study.freeze is not None and study.undecided is not None
    bound = {**study.freeze.body.arms, **{n: e.body.value for n, e in study.revealed.items()}}
    frozen: Any = FrozenArm
    return {
        name: convert(bound[name], frozen, f"the frozen arm {name}")
        for name, sheet in study.sheets[study.undecided].items()
        if sheet.missing
    }


def attempt_all(writer: Writer, study: Study, context: RunContext) -> None:
    """Plays every episode that an agent still owes, and records each as it ends."""
    partition: Any = study.undecided
    plan = plan_of(study.declaration)
    require_bound_code(study, plan, context.code)
    agents = {n: arm for n, arm in unfinished_arms(study).items() if isinstance(arm, AttemptedArm)}
    owed = [
        bodies.Attempted(
            partition, name, study.draws[partition].items[at], repeat, study=study.name
        )
        for name in agents
        for at, repeat in study.sheets[partition][name].missing_cells()
    ]

    def append_if_owed(attempt: bodies.Attempted, draft: Draft) -> bool:
        """Another process may be running the same study, and the first result stands."""
        appended = []

        def drafts(state: State) -> list[Draft]:
            sheet = state.study(study.name).sheets[partition][attempt.arm]
            if sheet.row(attempt.item, attempt.repeat) is None:
                appended.append(draft)
            return appended

        writer.append(drafts)
        return bool(appended)

    def calls() -> Iterator[tuple[bodies.Attempted, tuple[Any, ...]]]:
        for attempt in owed:
            file = context.game_file(study, attempt.item)
            if append_if_owed(attempt, Draft(attempt)):
                yield attempt, (conditions_of(plan, context), file, agents[attempt.arm])

    for attempt, (episode, failure) in context.run(jobs.attempt, calls(), len(owed)):
        append_if_owed(attempt, agent_result(study, attempt, agents[attempt.arm], episode, failure))


def agent_result(
    study: Study, attempt: bodies.Attempted, agent: AttemptedArm, episode: Episode, failure: str
) -> Draft:
    table = episode_columns([episode], study.declaration.metrics)
    table |= {"item": [attempt.item], "failure": [failure]}
    if failure:
        table |= {metric: [value] for metric, value in (agent.on_error or {}).items()}
    if study.declaration.arms[attempt.arm].repeats > 1:
        table["repeat"] = [attempt.repeat]
    return steps.results(study, attempt.partition, attempt.arm, table)
