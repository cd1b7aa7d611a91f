"""From the text of a declaration to its registration."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ledger.errors import BadInput
from ledger.format.declaration import Declaration
from ledger.outside import workflow as outside
from ledger.outside.items import Items
from ledger.outside.workflow import Registration as OutsideRegistration
from ledger.rules.check import check_body
from ledger.rules.draws import eligible_items
from ledger.store.files import read_text
from ledger.store.home import Home
from ledger.studies.operations import Registration
from ledger.toml import parse_declaration
from ledger.trust.evaluator import remotes
from ledger.views.gate_lint import gate_warnings
from relic_engine.declarations import find_declaration
from relic_engine.declarations.templates import successor_text
from relic_engine.studies import workflow
from relic_engine.studies.plan import check_plan
from relic_engine.studies.ranges import toothless_runner_gates
from tui.app.views import form
from tui.app.views.signing import Signing, registration_signing
from tui.app.work.background import Task
from tui.app.work.session import Session

REHEARSAL_DRAWS = 100


@dataclass(frozen=True)
class Template:
    """What the form starts from."""

    text: str
    declaration: Declaration
    evaluators: list[str]
    parent: Declaration | None = None
    """That of the study which it succeeds; otherwise differences are from the text itself."""
    values: Mapping[form.Place, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Checked:
    declaration: Declaration
    registration: Registration
    signing: Signing
    differences: list[form.Difference]
    warnings: list[str]


def from_file(name: str) -> Template:
    """A shipped study, or the user's own file."""
    text = read_text(find_declaration(name))
    return Template(text, _parsed(text, name), remotes.names(Home()))


def successor(session: Session, name: str, values: Mapping[form.Place, str]) -> Template:
    with session.state() as state:
        study = state.study(name)
        text = successor_text(study)
    declaration = _parsed(text, "The successor")
    return Template(text, declaration, remotes.names(Home()), study.declaration, values)


def check(session: Session, template: Template, values: Mapping[form.Place, str]) -> Checked:
    """A dry run of the registration, which raises whatever the real one would."""
    declaration = parse_declaration(form.edited(template.text, values), "The declaration")
    registration = _registration(session, declaration)
    with session.state() as state:
        draft = registration(state)
        check_body(state, draft.body, draft.tables)
        eligible = eligible_items(declaration, draft.tables["catalogue"], state.exposure)
    toothless = toothless_runner_gates if declaration.runner else gate_warnings
    warnings = list(toothless(declaration, eligible))
    found = form.differences(template.parent or template.declaration, declaration)
    return Checked(
        declaration, registration, registration_signing(draft, eligible), found, warnings
    )


def register(session: Session, checked: Checked, evaluator: str | None) -> None:
    writer, declaration = session.writer(create=True), checked.declaration
    try:
        workflow.register(writer, checked.registration, session.context, evaluator)
    finally:
        # It is registered even if its evaluator has yet to answer.
        with writer.lock:
            study = writer.state.studies.get(declaration.name)
            if (
                study
                and study.registered.digest == checked.signing.digest
                and not declaration.runner
            ):
                outside.inherit_items(writer, study.name, declaration.follows or "")


def rehearse(session: Session, declaration: Declaration, task: Task) -> list[str]:
    """On practice worlds, which no study draws, so that it exposes nothing."""
    from relic_engine import rehearsal

    [forecast] = rehearsal.rehearse([declaration], session.context, REHEARSAL_DRAWS, task.report)
    return forecast.sentences


def save(template: Template, values: Mapping[form.Place, str], path: Path) -> None:
    text = form.edited(template.text, values)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise BadInput(f"{path} exists, and was left as it is.") from None


def _parsed(text: str, label: str) -> Declaration:
    declaration = parse_declaration(text, label)
    if declaration.runner:
        check_plan(declaration)
    return declaration


def _registration(session: Session, declaration: Declaration) -> Registration:
    with session.state() as state:
        parent = state.studies.get(declaration.follows or "")
    source, seed = parent.registered.body.source if parent else None, session.seed
    if declaration.runner:
        # A study stays on its parent's games, unless others have been named.
        source = None if session.context.data else source
        return workflow.registration(declaration, session.context, seed=seed, source=source)
    if parent is None:
        raise BadInput(
            "Its results come from outside, so it needs a list of items. Register it with"
            " `relic-ledger register FILE --items ITEMS.csv`; it then appears here."
        )
    items = Items(parent.registered.tables["catalogue"], None, [])
    return OutsideRegistration(declaration, items, {}, None, seed)
