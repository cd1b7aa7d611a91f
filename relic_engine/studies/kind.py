"""The kind of study that is played on ALFWorld games.

Its steps are pure functions of a study's state: `run` signs their events, `replay` compares them,
and a rehearsal folds them in memory.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ledger.errors import BadInput, Refused
from ledger.format.declaration import Declaration
from ledger.format.events import Draft
from ledger.rules import steps
from ledger.rules.design import Eligible
from ledger.rules.state import State, Study
from ledger.store.writer import Writer
from ledger.studies.kind import Kind, Registration, SelectionStep, Step, opening
from relic_engine.playing import jobs
from relic_engine.playing.arms import AttemptedArm, ProgramArm
from relic_engine.playing.context import RunContext
from relic_engine.studies import selection
from relic_engine.studies.attempts import attempt_all, unfinished_arms
from relic_engine.studies.frozen_code import FrozenCode
from relic_engine.studies.parts import (
    built_in_parts,
    needs_own_code,
    own_parts,
    require_bound_code,
    require_registered_parts,
)
from relic_engine.studies.plan import Plan, check_plan, plan_of
from relic_engine.studies.ranges import game_gate_warnings


@dataclass(frozen=True, kw_only=True)
class GameRegistration(Registration):
    context: RunContext

    def remember(self, writer: Writer, study: Study) -> None:
        self.context.remember_data(writer)


@dataclass(frozen=True)
class GameKind(Kind):
    context: RunContext
    source: str | None = None
    """Where a new study's games come from, if not from where the context says."""
    agent_sources: Mapping[str, str] = field(default_factory=dict)
    """By arm, the digest that a freeze takes for an agent's code instead of reading it."""
    frozen_code: FrozenCode | None = None
    """Absent in a replay or a rehearsal, which bind no files."""

    item_noun = "game"
    more_items = "`relic-ledger data download` fetches all of the official games, for --data."

    @staticmethod
    def runs(declaration: Declaration) -> bool:
        return bool(declaration.runner)

    def registration(
        self,
        declaration: Declaration,
        items: Any,
        state: State,
        *,
        parent: str | None,
        seed: int | None,
    ) -> Registration:
        if items is not None:
            raise BadInput(
                f"{declaration.name!r} has a [runner] table, so it draws games and takes no items."
                " Register it without them."
            )
        plan, source = check_plan(declaration), self.source or self.context.source
        earlier = state.studies.get(parent or declaration.follows or "")
        if earlier and earlier.registered.body.source == "official":
            source = "official"  # A successor never leaves the official games unasked.
        parts = built_in_parts(plan, source) | own_parts(plan, self.context.code)
        self._try_own_functions(plan)
        return GameRegistration(
            declaration=declaration,
            catalogue=self.context.listing(source, plan.settings.task_types),
            source=source,
            parts=parts,
            parent=parent,
            seed=seed,
            provenance={"engine": self.context.engine},
            context=self.context,
        )

    def lint(self, declaration: Declaration, eligible: Eligible) -> Iterable[str]:
        check_plan(declaration)
        return game_gate_warnings(declaration, eligible)

    def selection(self, declaration: Declaration) -> Sequence[SelectionStep]:
        return selection.selection_steps(declaration, self.context, self.agent_sources)

    def collection(self, study: Study, partition: str) -> Step:
        if all(isinstance(arm, AttemptedArm) for arm in unfinished_arms(study).values()):
            return Step(
                "attempt", partition, f"let the agents play the {partition} games", partition
            )
        return Step("play", partition, f"play the {partition} games", partition)

    def collect(self, writer: Writer, study: Study, step: Step) -> list[Draft]:
        compare = self._require_code(study)
        if step.action == "play":
            return [draft.carrying(compared=compare()) for draft in self.derive(study, step)]
        attempt_all(writer, study, self.context, compare)
        return []

    def derive(self, study: Study, step: Step) -> list[Draft]:
        binding = self.frozen_code if step.action == "freeze" else None
        if binding:
            binding.read_for_freeze()
        if step.action not in ("open", "gates", "decision"):
            require_registered_parts(study, plan_of(study.declaration), self.context.code)
        if step.action == "play":
            return self._play(study, step.subject)
        drafts = super().derive(study, step)
        return [binding.bound_in(draft, study) for draft in drafts] if binding else drafts

    def before_opening(self, study: Study, partition: str) -> Sequence[str]:
        if (due := self.own_step(study)) and due != opening(partition):
            raise Refused(
                f"{study.name!r} does not open {partition} yet. Its next step is to {due.words}:"
                " take it with `relic-ledger step`."
            )
        # No game is exposed for a study that could not then be played.
        return self._require_code(study)()

    def command(self, study: Study, step: Step) -> list[str]:
        return ["run", study.name, *(["--code", "PATH"] if needs_own_code(study) else [])]

    def _require_code(self, study: Study) -> Callable[[], tuple[str, ...]]:
        """Refuses code that is not what was bound. Returns a function that compares it again."""
        assert self.frozen_code is not None
        compare = self.frozen_code.require_given(study)
        require_bound_code(study, plan_of(study.declaration), self.context.code)
        return compare

    def _play(self, study: Study, partition: str) -> list[Draft]:
        due = unfinished_arms(study)
        arms = {name: arm for name, arm in due.items() if not isinstance(arm, AttemptedArm)}
        items, metrics = study.draws[partition].items, study.declaration.metrics
        conditions = selection.conditions_of(study, self.context)
        games = self.context.each_arm(study, items, conditions, list(arms.values()))
        return [
            steps.results(
                study, partition, name, {"item": items, **selection.episode_columns(each, metrics)}
            )
            for name, each in zip(arms, games, strict=True)
        ]

    def _try_own_functions(self, plan: Plan) -> None:
        """Tries users' functions on a practice world, as they cannot change once registered."""
        if not (own := plan.own_functions()):
            return
        try:
            practice, task_type = self.context.catalogue("practice"), plan.settings.task_types[0]
            file = practice.game_file(practice.worlds([task_type])[0].id, task_type)
        except BadInput:
            return  # Official games need no alfworld package, and practice worlds do.
        walk, stops = ("openUnvisited", "goUnvisitedAny"), plan.stops()
        arms = [ProgramArm(walk, n) if n in stops else ProgramArm((n, *walk)) for n in own]
        settings = plan.settings
        conditions = jobs.Conditions("fast", settings.horizon, settings.stumble, self.context.code)
        jobs.play_arms(conditions, file, arms)
