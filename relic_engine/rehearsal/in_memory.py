"""One draw: the runner's bodies go straight into the state, with no key and no file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import msgspec

from ledger.errors import BadInput, Violation
from ledger.format import bodies
from ledger.format.declaration import Declaration
from ledger.format.events import Draft, Entry
from ledger.rules.check import check_body
from ledger.rules.evolve import evolve
from ledger.rules.state import State, Study
from ledger.studies.kind import Step
from ledger.trust.evaluator.answers import embedding, values_due
from relic_engine.playing import jobs
from relic_engine.playing.arms import AgentArm, AttemptedArm
from relic_engine.playing.context import RunContext
from relic_engine.studies.attempts import agent_result, unfinished_arms
from relic_engine.studies.kind import GameKind
from relic_engine.studies.plan import plan_of
from relic_engine.studies.selection import conditions_of
from relic_engine.studies.sequestered import SEQUESTERED_ARMS


class Rehearsal:
    """Studies that follow each other in a ledger that starts empty. Episodes are played once."""

    def __init__(
        self, declarations: Sequence[Declaration], context: RunContext, source: str
    ) -> None:
        for declaration in declarations:
            if not GameKind.runs(declaration):
                raise BadInput(
                    f"The results of {declaration.name!r} come from outside, so there is nothing"
                    " here to rehearse."
                )
            for arm in plan_of(declaration).arms.values():
                if isinstance(arm, AgentArm):
                    context.code.source_of(arm.function)
        self.context = replace(context, remembered={}) if context.remembered is None else context
        self._kind = GameKind(self.context, source)
        self.registrations = [
            self._kind.registration(declaration, None, State(), parent=None, seed=None)
            for declaration in declarations
        ]

    def draw(self, seed: int) -> list[Study]:
        """The finished studies, as registering each with this seed and running it leaves them."""
        state = State()
        for registration in self.registrations:
            draft = registration(state)
            body = msgspec.structs.replace(draft.body, seed=seed)
            assert isinstance(body, bodies.Registered)
            try:
                check_body(state, body, draft.tables)
            except Violation as refusal:
                raise BadInput(
                    f"{body.study!r} cannot follow the studies before it. {refusal.reason}."
                ) from None
            _fold(state, [replace(draft, body=body)])
            study = state.studies[body.study]
            while step := self._kind.next_step(study):
                _fold(state, self._derive(study, step))
        return list(state.studies.values())

    def _derive(self, study: Study, step: Step) -> Iterable[Draft]:
        if step.action == "answer":
            return embedding(study, *values_due(study, SEQUESTERED_ARMS))
        if step.action == "attempt":
            return list(self._attempts(study, step.subject))
        return self._kind.derive(study, step)

    def _attempts(self, study: Study, partition: str) -> Iterator[Draft]:
        """An agent is asked once for each game and repeat, however many draws meet that game."""
        conditions, items = (
            conditions_of(plan_of(study.declaration), self.context),
            study.draws[partition].items,
        )
        for name, agent in unfinished_arms(study).items():
            assert isinstance(agent, AttemptedArm)
            for repeat in range(study.declaration.arms[name].repeats):
                played = self.context.each_game(
                    study, items, jobs.attempt, conditions, agent, occasion=(name, repeat)
                )
                for item, (episode, failure) in zip(items, played, strict=True):
                    attempt = bodies.Attempted(partition, name, item, repeat, study=study.name)  # type: ignore[arg-type]
                    yield agent_result(study, attempt, agent, episode, failure)


def _fold(state: State, drafts: Iterable[Draft]) -> None:
    for draft in drafts:
        evolve(state, Entry(state.size + 1, draft.body, draft.tables))
