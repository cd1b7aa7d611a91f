"""The fields of the forms, and the TOML that results from editing a declaration's."""

import re
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
import tomlkit

from ledger.format import Declaration
from ledger.outside import QUESTIONS
from ledger.views import Threshold, gate_view, thresholds
from ledger.wording import sentence
from relic_engine.views import sample_sizes

Key = tuple[str | int, ...]
"""Names a field. For a declaration's, it is the path to its value in the TOML."""
Values = Mapping[Key, str]

NAME: Key = ("name",)
ITEMS: Key = ("items",)
ID_COLUMN: Key = ("id column",)
REPEATS: Key = ("repeats",)


class Field(msgspec.Struct, frozen=True):
    section: str
    label: str
    key: Key
    value: str
    about: str
    path: Literal["required", "one of several", "optional"] | None = None
    """Whether it takes a file or folder. Enter browses if it is empty, unless it is optional."""


def declaration_fields(declaration: Declaration) -> list[Field]:
    found = [Field("Study", "name", NAME, declaration.name, declaration.question)]
    for name in declaration.partition_order():
        size = str(declaration.partitions[name].size)
        about = f"How many items {name} draws: a whole number, or all."
        found.append(Field("Sizes", name, ("partitions", name, "size"), size, about))
    for key, (name, count) in sample_sizes(declaration).items():
        about = "How many worlds this sample takes."
        found.append(Field("Sizes", f"{name} sample", key, str(count), about))
    return found + [threshold_field(declaration, each) for each in thresholds(declaration)]


def threshold_field(declaration: Declaration, threshold: Threshold) -> Field:
    gate = gate_view(declaration.gates[threshold.position])
    above, below = (">", "<") if gate.confidence else ("≥", "≤")
    return Field(
        f"{sentence(gate.partition)} gates",
        f"{gate.name} {above if threshold.limit == 'at_least' else below}",
        threshold_key(threshold),
        threshold.value,
        f"{gate.about} Measures the {gate.measure}.".strip(),
    )


def threshold_key(threshold: Threshold) -> Key:
    return "gates", threshold.position, threshold.limit


def item_fields(parent: str | None = None) -> list[Field]:
    about = (
        "Your test items: a table with an id and each item's content (CSV, JSON Lines, Parquet,"
        " xlsx), or a log of Inspect or lm-evaluation-harness."
    )
    if parent:
        about += f" Leave it empty for those of {parent}."
    return [
        Field("Items", "file", ITEMS, "", about, "optional" if parent else "required"),
        Field("Items", "id column", ID_COLUMN, "", "Only if it is not called id."),
    ]


def comparison_fields() -> list[Field]:
    return [Field(q.section, q.key, (q.key,), q.default, q.about) for q in QUESTIONS]


def typed(text: str) -> int | str:
    """As it would be written in TOML. Whether it is allowed there is for the declaration to say."""
    return int(text) if re.fullmatch(r"\s*-?[0-9]{1,15}\s*", text) else text.strip()


def edited(text: str, values: Values) -> str:
    """The TOML with those values put in, and its comments kept."""
    document = tomlkit.parse(text)
    for key, value in values.items():
        if key in (ITEMS, ID_COLUMN):
            continue
        table: Any = document
        for part in key[:-1]:
            table = table[part]
        table[key[-1]] = value.strip() if key == NAME else typed(value)
    return tomlkit.dumps(document)
