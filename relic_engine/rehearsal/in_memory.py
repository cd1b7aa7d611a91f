"""One draw: the runner's bodies go straight into the state, with no key and no file."""

from collections.abc import Iterable, Sequence
from copy import replace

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
from relic_engine.agents.episode import Played
from relic_engine.agents.fair_play import playing_order
from relic_engine.agents.transcripts import RecordedTurn, totals
from relic_engine.playing.arms import AgentArm
from relic_engine.playing.context import RunContext
from relic_engine.studies.attempts import Attempts, Finished, agent_result, attempted_arms
from relic_engine.studies.kind import GameKind
from relic_engine.studies.plan import plan_of, reported_metrics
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
                    context.code.source_of(arm.entry_point)
        self.context = replace(context, remembered={}) if context.remembered is None else context
        self._loaded: dict[tuple[str, ...], Attempts] = {}
        self._played: dict[tuple[object, ...], Played] = {}
        self._kind = GameKind(self.context, source)
        self.registrations = [
            self._kind.registration(declaration, None, State(), parent=None, seed=None)
            for declaration in declarations
        ]

    def draw(self, seed: int) -> list[Study]:
        """Registers and runs each study in memory with this seed, and returns them finished."""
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
            return self._attempts(study)
        return self._kind.derive(study, step)

    def _attempts(self, study: Study) -> list[Draft]:
        """An agent is asked once for each game and repeat, however many draws meet that game."""
        arms = attempted_arms(study)
        order = list(playing_order(study, arms))

        def key(attempt: bodies.Attempted) -> tuple[object, ...]:
            return attempt.study, attempt.arm, attempt.item, attempt.repeat

        def keep(finished: Finished, starting: list[bodies.Attempted]) -> list[bodies.Attempted]:
            # Transcripts are of no use here, and those of thousands of episodes are large.
            for attempt, played in finished:
                sums = RecordedTurn(0, metrics=totals(played.turns, reported))
                self._played[key(attempt)] = replace(played, observations=(), turns=[sums])
            return starting

        reported, loaded = reported_metrics(study.declaration), (study.name, *arms)
        if loaded not in self._loaded:
            self._loaded[loaded] = Attempts(study, arms, self.context)
        self._loaded[loaded].play(study, [a for a in order if key(a) not in self._played], keep)
        return [agent_result(study, a, arms[a.arm], self._played[key(a)]) for a in order]

    def close(self) -> None:
        for attempts in self._loaded.values():
            attempts.close()


def _fold(state: State, drafts: Iterable[Draft]) -> None:
    for draft in drafts:
        evolve(state, Entry(state.size + 1, draft.body, draft.tables))
