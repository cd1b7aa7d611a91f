"""Takes a study through its steps on a real ledger. It keeps no state: the ledger has it all."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ledger import operations, steps
from ledger.errors import BadInput, Refused, Stale
from ledger.evaluator import client
from ledger.format.declaration import Declaration
from ledger.format.events import Draft
from ledger.operations import Registration
from ledger.provenance import provenance
from ledger.rules.check import check_request, check_unfrozen
from ledger.rules.state import State, Study
from ledger.witness import authority
from ledger.wording import command_line
from ledger.writer import Writer
from relic_engine.evaluator_only import KEPT
from relic_engine.playing import jobs
from relic_engine.playing.arms import ProgramArm
from relic_engine.playing.lab import Lab
from relic_engine.playing.usercode import UserCode
from relic_engine.studies.attempts import attempt_all
from relic_engine.studies.parts import built_in_parts, own_parts, require_bound_code
from relic_engine.studies.plan import Plan, check_plan, plan_of
from relic_engine.studies.runner import Step, derive, next_step
from relic_engine.studies.selection import conditions_of


def registration(
    declaration: Declaration,
    lab: Lab,
    *,
    parent: str | None = None,
    seed: int | None = None,
    source: str | None = None,
) -> Registration:
    """Reads the catalogue and the user's code now, so that the ledger is not held meanwhile."""
    plan, source = check_plan(declaration), source or lab.source
    parts = built_in_parts(plan, source) | own_parts(plan, lab.code)
    _try_own_functions(plan, lab)
    catalogue = lab.listing(source, plan.settings.task_types)
    return lambda state: steps.registration(
        state, declaration, catalogue, source=source, parts=parts, parent=parent, seed=seed
    )


def _try_own_functions(plan: Plan, lab: Lab) -> None:
    """On one practice world, since code that is bound cannot be mended."""
    if not (own := plan.own_functions()):
        return
    try:
        practice, task_type = lab.catalogue("practice"), plan.settings.task_types[0]
        file = practice.game_file(practice.worlds([task_type])[0].id, task_type)
    except BadInput:
        return  # Official games need no alfworld package, and practice worlds do.
    walk, stops = ("openUnvisited", "goUnvisitedAny"), plan.stops()
    arms = [ProgramArm(walk, name) if name in stops else ProgramArm((name, *walk)) for name in own]
    jobs.play_arms(replace(conditions_of(plan, lab), engine="fast"), file, arms)


def register(writer: Writer, drafted: Registration, lab: Lab, evaluator: str | None = None) -> str:
    try:
        origin = {"engine": lab.engine}
        return operations.register(writer, drafted, KEPT, evaluator=evaluator, origin=origin)
    finally:
        lab.remember_data(writer)


def take_step(
    writer: Writer, name: str, lab: Lab, starting: Callable[[Step], None] = lambda step: None
) -> Step | None:
    """Takes the next step and returns it, or None if the study has ended."""
    while True:
        with writer.lock:
            writer.refresh()
            writer.require_writable()
            study = writer.state.study(name)
            step, decided_on = next_step(study), study.moved_at
        if step is None:
            client.witness(writer, name, KEPT)
            return None
        starting(step)
        authority.stamp(writer, name)
        try:
            _take(writer, study, step, decided_on, lab)
        except Stale:
            continue
        client.witness(writer, name, KEPT)
        return step


def run(
    writer: Writer, name: str, lab: Lab, starting: Callable[[Step], None] = lambda step: None
) -> Iterator[Step]:
    """Takes every remaining step, and yields each once it is on record."""
    return iter(lambda: take_step(writer, name, lab, starting), None)


def freeze(writer: Writer, name: str, lab: Lab) -> None:
    """That step by name."""
    writer.refresh()
    study = writer.state.study(name)
    check_unfrozen(study)
    if (due := next_step(study)) and due.action != "freeze":
        raise BadInput(f"{name!r} has nothing to freeze yet. {_go_on(writer, name, due)}")
    take_step(writer, name, lab)


def require_due_opening(writer: Writer, name: str, partition: str, code: UserCode) -> None:
    """The runner opens in one order, and only what it can then play."""
    study = writer.state.study(name)
    if study.declaration.runner and partition not in study.asked:
        client.settle(writer, name, KEPT)
        study = writer.state.study(name)
        check_request(study, partition)
        if (due := next_step(study)) and due != Step("open", partition):
            raise Refused(f"{name!r} does not open {partition} yet. {_go_on(writer, name, due)}")
        require_bound_code(study, plan_of(study.declaration), code)


def _go_on(writer: Writer, name: str, due: Step) -> str:
    return f"Its next step is to {due.words}: `{command_line(writer.path, 'step', name)}`."


def _take(writer: Writer, study: Study, step: Step, decided_on: int, lab: Lab) -> None:
    if step.action == "answer":
        client.settle(writer, study.name, KEPT)
        return
    if not study.declaration.runner and step.action in ("freeze", "record"):
        raise BadInput(
            f"The results of {study.name!r} come from outside, so the next step is yours:"
            f" {step.words}, with `relic-ledger {step.action}`."
        )
    if step.action == "attempt":
        attempt_all(writer, study, lab)
        return
    if step.action == "open" and study.declaration.runner:
        # No item is exposed for a study that could not then be played.
        require_bound_code(study, plan_of(study.declaration), lab.code)
    drafts = derive(study, step, lab)
    if step.action == "freeze":
        drafts = [draft.carrying(provenance=provenance(writer.path)) for draft in drafts]

    def unless_moved(state: State) -> list[Draft]:
        if state.study(study.name).moved_at != decided_on:
            raise Stale
        return drafts

    writer.append(unless_moved)
    lab.remember_data(writer)
    client.settle(writer, study.name, KEPT)
