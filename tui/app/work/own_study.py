"""The forms with which a user freezes and records a study of their own, and what they ask for."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ledger.errors import BadInput
from ledger.outside import Batch
from ledger.store import expanded
from relic_engine.api import Ledger
from relic_engine.views import StudyView
from tui.app.views.form import Field, Key, Values

_LEAVE_OUT: Key = ("leave out",)
_ALL_ARMS: Key = ("table",)
_DECIMAL_MARK: Key = ("decimal mark",)
_PART = (
    "{about} Give its file or folder. Only a digest is signed, and it is compared again at each"
    " later step. For a hosted model, type its settings instead: model=NAME, temperature=0"
)
_FIELDS_FOR_OPTIONS = {
    r"--column (\S+)=NAME": r'the field \1 under "Other column names"',
    r"as ARM=FILE": 'under "Or for each arm"',
    r"with --decimal-mark \. or --decimal-mark ,": 'in the field "decimal mark".',
    r"pass --decimal-mark \.": 'type a point in the field "decimal mark".',
}

Call = Callable[[Ledger], object]


def freeze_fields(study: StudyView) -> list[Field]:
    declaration = study.declaration
    listed = (declaration.partitions[name].arms for name in declaration.partition_order())
    arms = {name: declaration.arms[name] for names in listed for name in names} | declaration.arms
    parts = {
        **{name: ("Arms", arm.about) for name, arm in arms.items() if not arm.sequestered},
        **dict.fromkeys(declaration.instruments, ("Also frozen", "")),
    }
    leave_out = "Paths inside those folders that may change, such as: logs *.log"
    return [
        *(
            Field(section, name, ("part", name), "", _PART.format(about=about).strip(), "required")
            for name, (section, about) in parts.items()
        ),
        *(
            Field("Facts", fact, ("fact", fact), "", f"yes or no. The gate {gate} needs it.")
            for gate, fact in declaration.facts_needed().items()
        ),
        Field("Optional", "leave out", _LEAVE_OUT, "", leave_out),
    ]


def freeze(name: str, values: Values) -> Call:
    """Checks what was typed, and returns the call that signs it."""
    facts = _named(values, "fact")
    if unclear := [fact for fact, word in facts.items() if word not in ("yes", "no")]:
        raise BadInput(f"Answer {unclear[0]} with yes or no.")
    if not (parts := {part: _binding(text) for part, text in _named(values, "part").items()}):
        raise BadInput("Name a file first.")
    return lambda book: book.freeze(
        name,
        parts,
        facts={fact: word == "yes" for fact, word in facts.items()},
        leave_out=values.get(_LEAVE_OUT, "").split(),
    )


def record_fields(study: StudyView, partition: str) -> list[Field]:
    view = study.recorded.partition(partition) if study.recorded else None
    metrics = list(study.declaration.metrics)
    columns = ", ".join(["item", *metrics])
    table = f"One table for every arm, with the columns arm, {columns}. Or give a file per arm."
    own = f"A log of Inspect or lm-evaluation-harness, or a table with the columns {columns}."
    mark = "A point or a comma. Only if a file's numbers can be read in two ways."
    return [
        Field("Results", "all arms", _ALL_ARMS, "", table, "one of several"),
        *(
            Field("Or for each arm", arm.name, ("arm", arm.name), "", own, "one of several")
            for arm in (view.arms if view else ())
            if arm.missing
        ),
        *(
            Field("Other column names", n, column_key(n), "", f"Only if it is not called {n}.")
            for n in ("item", "arm", *metrics)
        ),
        Field("Optional", "decimal mark", _DECIMAL_MARK, "", mark),
    ]


def column_key(name: str) -> Key:
    return "column", name


def record(name: str, values: Values) -> Call:
    """Checks what was typed, and returns the call that signs it."""
    files = [(None, values.get(_ALL_ARMS)), *_named(values, "arm").items()]
    columns, mark = _named(values, "column"), values.get(_DECIMAL_MARK)
    batches = [Batch(_existing(file), arm, columns, mark) for arm, file in files if file]
    if not batches:
        raise BadInput("Name a file of results.")
    return lambda book: book.record_all(name, batches)


def for_a_form(problem: str) -> str:
    """The message with the form's fields in place of the command line's options."""
    for option, field in _FIELDS_FOR_OPTIONS.items():
        problem = re.sub(option, field, problem)
    return problem


def _existing(text: str) -> Path:
    if not (path := expanded(text)).exists():
        raise BadInput(f"There is no file or folder {path}.")
    return path


def _named(values: Values, group: str) -> dict[str, str]:
    return {str(key[1]): value for key, value in values.items() if key[0] == group}


def _binding(text: str) -> Any:
    """A path, unless there is no such file and it reads as `name=value, name=value`."""
    pairs = [pair.partition("=") for pair in text.split(",")]
    if (
        all(name.strip().isidentifier() and value for name, _, value in pairs)
        and not expanded(text).exists()
    ):
        return {name.strip(): value.strip() for name, _, value in pairs}
    return _existing(text)
