"""From a form to a registration."""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from ledger.errors import BadInput
from ledger.format import Declaration
from ledger.outside import OutsideRegistration, Renamed, comparison_text
from ledger.store import expanded, read_text
from ledger.studies import Preview
from ledger.toml import parse_declaration
from ledger.trust.evaluator import remotes
from ledger.views import Difference, differences
from relic_engine.declarations import find_declaration
from relic_engine.views import Signing, registration_signing
from tui.app.views import form
from tui.app.work.background import Task
from tui.app.work.session import Session

REHEARSAL_DRAWS = 100

Assumptions = dict[str, float]


@dataclass(frozen=True)
class Template:
    """What the form starts from."""

    title: str
    fields: list[form.Field]
    text: Callable[[form.Values], str]
    """The TOML, given the fields that were edited."""
    evaluators: list[str]
    run_by_user: bool
    base: Declaration | None = None
    """What differences are shown from."""
    base_name: str = "the file"
    values: form.Values = field(default_factory=dict)
    _items: dict[object, Renamed] = field(default_factory=dict, init=False)

    def items(self, path: Path, id_column: str) -> Renamed:
        """The same object until the file changes, since each edit of the form is a dry run."""
        key = path, id_column, path.exists() and path.stat().st_mtime_ns
        if key not in self._items:
            self._items.clear()
        return self._items.setdefault(key, Renamed(path, {"id": id_column} if id_column else {}))

    def declaration(self, values: form.Values) -> Declaration:
        return parse_declaration(self.text(values), "The declaration")


class Checked(msgspec.Struct, frozen=True):
    preview: Preview
    signing: Signing
    differences: list[Difference]
    items: object

    @property
    def epochs(self) -> int:
        registration = self.preview.registration
        return registration.epochs if isinstance(registration, OutsideRegistration) else 1


def from_file(session: Session, name: str) -> Template:
    """A shipped study, or the user's own file."""
    return _editing(session, read_text(find_declaration(name)), name, None)


def successor(session: Session, name: str, values: form.Values) -> Template:
    text = session.book.template(None, name)
    return replace(
        _editing(session, text, "The successor", name),
        title=f"A successor to {name}",
        base=session.book.study(name).declaration,
        base_name=name,
        values=values,
    )


def comparison(session: Session) -> Template:
    """A new study of two arms, which the user runs."""
    return Template(
        "A study of your own: is one arm better than another?",
        [*form.item_fields(), *form.comparison_fields()],
        lambda values: comparison_text({str(key[0]): value for key, value in values.items()}),
        remotes.names(session.book.home),
        run_by_user=True,
    )


def check(session: Session, template: Template, values: form.Values) -> Checked | None:
    """A dry run of the registration, which raises whatever the real one would.

    Returns None while the items are still to be named.
    """
    declaration, items = template.declaration(values), values.get(form.ITEMS, "").strip()
    if not items and any(each.path == "required" for each in template.fields):
        return None
    column = values.get(form.ID_COLUMN, "").strip()
    given = template.items(expanded(items), column) if items else None
    preview = session.book.preview(declaration, given, seed=session.seed)
    if preview.repeated:
        raise BadInput(
            f"{declaration.name!r} is registered exactly so. Give this one another name."
        )
    found = differences(template.base, declaration) if template.base else []
    return Checked(preview, registration_signing(preview), found, given)


class Costly(Exception):
    """A rehearsal would call agents so often that it needs consent. It says how often."""


def rehearse(
    session: Session, checked: Checked, assumed: Assumptions, task: Task, agreed: bool
) -> list[str]:
    """On practice worlds or on made-up results, so that it exposes nothing."""

    def consent(warning: str) -> bool:
        if not agreed:
            raise Costly(warning)
        return True

    declaration, draws = checked.preview.body.declaration, None if assumed else REHEARSAL_DRAWS
    options: Any = {**assumed, "items": checked.items} if assumed else {"consent": consent}
    found = session.book.rehearse(declaration, draws, progress=task.report, **options)
    return found.studies[0].sentences


def assumptions(text: str) -> Assumptions:
    try:
        accuracy, difference = map(float, text.replace(",", " ").split())
    except ValueError:
        raise BadInput("Give two numbers, such as: 0.7 0.05") from None
    return {"accuracy": accuracy, "difference": difference}


def write_new(path: Path, text: str) -> Path:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise BadInput(f"{path} exists, and was left as it is.") from None
    return path


def _editing(session: Session, text: str, label: str, parent: str | None) -> Template:
    declaration = parse_declaration(text, label)
    run_by_user = session.book.kind(declaration).run_by_user
    name, *rest = form.declaration_fields(declaration)
    return Template(
        f"Register {declaration.name}",
        [name, *(form.item_fields(parent) if run_by_user else ()), *rest],
        partial(form.edited, text),
        remotes.names(session.book.home),
        run_by_user,
        declaration,
    )
