"""Takes a study through its steps on a real ledger. It keeps no state: the ledger has it all."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ledger.errors import BadInput, Refused, Stale
from ledger.format.declaration import Declaration
from ledger.format.events import Draft
from ledger.rules import steps
from ledger.rules.check import check_request, check_unfrozen
from ledger.rules.state import State, Study
from ledger.store.writer import Writer
from ledger.studies import operations
from ledger.studies.operations import Registration
from ledger.studies.provenance import provenance
from ledger.trust import authority
from ledger.trust.evaluator import client
from ledger.wording import command_line
from relic_engine.playing import jobs
from relic_engine.playing.arms import ProgramArm
from relic_engine.playing.context import RunContext
from relic_engine.playing.usercode import UserCode
from relic_engine.studies.attempts import attempt_all
from relic_engine.studies.parts import built_in_parts, own_parts, require_bound_code
from relic_engine.studies.plan import Plan, check_plan, plan_of
from relic_engine.studies.runner import Step, derive, next_step
from relic_engine.studies.selection import conditions_of
from relic_engine.studies.sequestered import SEQUESTERED_ARMS


def registration(
    declaration: Declaration,
    context: RunContext,
    *,
    parent: str | None = None,
    seed: int | None = None,
    source: str | None = None,
) -> Registration:
    """Reads the catalogue and the user's code now, so that the ledger is not held meanwhile."""
    plan, source = check_plan(declaration), source or context.source
    parts = built_in_parts(plan, source) | own_parts(plan, context.code)
    _try_own_functions(plan, context)
    catalogue = context.listing(source, plan.settings.task_types)
    return lambda state: steps.registration(
        state, declaration, catalogue, source=source, parts=parts, parent=parent, seed=seed
    )


def _try_own_functions(plan: Plan, context: RunContext) -> None:
    """On one practice world, since code that is bound cannot be mended."""
    if not (own := plan.own_functions()):
        return
    try:
        practice, task_type = context.catalogue("practice"), plan.settings.task_types[0]
        file = practice.game_file(practice.worlds([task_type])[0].id, task_type)
    except BadInput:
        return  # Official games need no alfworld package, and practice worlds do.
    walk, stops = ("openUnvisited", "goUnvisitedAny"), plan.stops()
    arms = [ProgramArm(walk, name) if name in stops else ProgramArm((name, *walk)) for name in own]
    jobs.play_arms(replace(conditions_of(plan, context), engine="fast"), file, arms)


def register(
    writer: Writer, drafted: Registration, context: RunContext, evaluator: str | None = None
) -> str:
    try:
        origin = {"engine": context.engine}
        return operations.register(
            writer, drafted, SEQUESTERED_ARMS, evaluator=evaluator, origin=origin
        )
    finally:
        context.remember_data(writer)


def take_step(
    writer: Writer,
    name: str,
    context: RunContext,
    starting: Callable[[Step], None] = lambda step: None,
) -> Step | None:
    """Takes the next step and returns it, or None if the study has ended."""
    while True:
        with writer.lock:
            writer.refresh()
            writer.require_writable()
            study = writer.state.study(name)
            step, decided_on = next_step(study), study.moved_at
        if step is None:
            client.witness(writer, name, SEQUESTERED_ARMS)
            return None
        starting(step)
        authority.stamp(writer, name)
        try:
            _take(writer, study, step, decided_on, context)
        except Stale:
            continue
        client.witness(writer, name, SEQUESTERED_ARMS)
        return step


def run(
    writer: Writer,
    name: str,
    context: RunContext,
    starting: Callable[[Step], None] = lambda step: None,
) -> Iterator[Step]:
    """Takes every remaining step, and yields each once it is on record."""
    return iter(lambda: take_step(writer, name, context, starting), None)


def freeze(writer: Writer, name: str, context: RunContext) -> None:
    """That step by name."""
    writer.refresh()
    study = writer.state.study(name)
    check_unfrozen(study)
    if (due := next_step(study)) and due.action != "freeze":
        raise BadInput(f"{name!r} has nothing to freeze yet. {_go_on(writer, name, due)}")
    take_step(writer, name, context)


def require_due_opening(writer: Writer, name: str, partition: str, code: UserCode) -> None:
    """The runner opens in one order, and only what it can then play."""
    study = writer.state.study(name)
    if study.declaration.runner and partition not in study.asked:
        client.settle(writer, name, SEQUESTERED_ARMS)
        study = writer.state.study(name)
        check_request(study, partition)
        if (due := next_step(study)) and due != Step("open", partition):
            raise Refused(f"{name!r} does not open {partition} yet. {_go_on(writer, name, due)}")
        require_bound_code(study, plan_of(study.declaration), code)


def _go_on(writer: Writer, name: str, due: Step) -> str:
    return f"Its next step is to {due.words}: `{command_line(writer.path, 'step', name)}`."


def _take(writer: Writer, study: Study, step: Step, decided_on: int, context: RunContext) -> None:
    if step.action == "answer":
        client.settle(writer, study.name, SEQUESTERED_ARMS)
        return
    if not study.declaration.runner and step.action in ("freeze", "record"):
        raise BadInput(
            f"The results of {study.name!r} come from outside, so the next step is yours:"
            f" {step.words}, with `relic-ledger {step.action}`."
        )
    if step.action == "attempt":
        attempt_all(writer, study, context)
        return
    if step.action == "open" and study.declaration.runner:
        # No item is exposed for a study that could not then be played.
        require_bound_code(study, plan_of(study.declaration), context.code)
    drafts = derive(study, step, context)
    if step.action == "freeze":
        drafts = [draft.carrying(provenance=provenance(writer.path)) for draft in drafts]

    def unless_moved(state: State) -> list[Draft]:
        if state.study(study.name).moved_at != decided_on:
            raise Stale
        return drafts

    writer.append(unless_moved)
    context.remember_data(writer)
    client.settle(writer, study.name, SEQUESTERED_ARMS)
