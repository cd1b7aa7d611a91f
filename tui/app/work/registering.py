"""From the text of a declaration to its registration."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ledger.errors import BadInput
from ledger.format.declaration import Declaration
from ledger.store.files import read_text
from ledger.store.home import Home
from ledger.studies.service import Preview
from ledger.toml import parse_declaration
from ledger.trust.evaluator import remotes
from ledger.views.declaration import Difference, differences
from relic_engine.declarations import find_declaration
from relic_engine.declarations.templates import successor_text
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
    preview: Preview
    signing: Signing
    differences: list[Difference]
    warnings: list[str]


def from_file(name: str) -> Template:
    """A shipped study, or the user's own file."""
    text = read_text(find_declaration(name))
    return Template(text, parse_declaration(text, name), remotes.names(Home()))


def successor(session: Session, name: str, values: Mapping[form.Place, str]) -> Template:
    with session.state() as state:
        study = state.study(name)
        text = successor_text(study)
    declaration = parse_declaration(text, "The successor")
    return Template(text, declaration, remotes.names(Home()), study.declaration, values)


def check(session: Session, template: Template, values: Mapping[form.Place, str]) -> Checked:
    """A dry run of the registration, which raises whatever the real one would."""
    declaration = parse_declaration(form.edited(template.text, values), "The declaration")
    preview = session.book.preview(declaration, seed=session.seed)
    found = differences(template.parent or template.declaration, declaration)
    signing = registration_signing(preview.body, preview.eligible)
    return Checked(declaration, preview, signing, found, preview.warnings)


def register(session: Session, checked: Checked, evaluator: str | None) -> None:
    session.book.sign(checked.preview, evaluator)


def rehearse(session: Session, declaration: Declaration, task: Task) -> list[str]:
    """On practice worlds, which no study draws, so that it exposes nothing."""
    found = session.book.rehearse(declaration, REHEARSAL_DRAWS, progress=task.report)
    return found.studies[0].sentences


def save(template: Template, values: Mapping[form.Place, str], path: Path) -> None:
    text = form.edited(template.text, values)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise BadInput(f"{path} exists, and was left as it is.") from None
