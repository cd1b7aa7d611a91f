"""The fields of a declaration that the form edits, and how two declarations differ."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import tomlkit

from ledger.format.declaration import Declaration, FigureGate
from ledger.views.gates import gate_view
from tui.app.views.wording import sentence

Place = tuple[str | int, ...]
NAME: Place = ("name",)
BOUNDS = ("at_least", "at_most")


@dataclass(frozen=True)
class Field:
    section: str
    label: str
    place: Place
    value: str
    about: str


def fields(declaration: Declaration) -> list[Field]:
    found = [Field("Study", "name", NAME, declaration.name, declaration.question)]
    for name in declaration.partition_order():
        size, about = (
            declaration.partitions[name].size,
            f"How many items {name} draws: a whole number, or all.",
        )
        found.append(Field("Sizes", name, ("partitions", name, "size"), str(size), about))
    for at, sample in enumerate(declaration.runner.get("samples", ())):
        place, about = ("runner", "samples", at, "size"), "How many worlds this sample takes."
        found.append(Field("Sizes", f"{sample['name']} sample", place, str(sample["size"]), about))
    return found + threshold_fields(declaration)


def threshold_fields(declaration: Declaration) -> list[Field]:
    return [
        Field(
            f"{sentence(gate.partition)} gates",
            f"{gate.name} {'≥' if bound == 'at_least' else '≤'}",
            ("gates", at, bound),
            str(getattr(gate, bound)),
            f"{gate.about} Measures the {gate_view(gate).measure}.".strip(),
        )
        for at, gate in enumerate(declaration.gates)
        if isinstance(gate, FigureGate)
        for bound in BOUNDS
        if getattr(gate, bound) is not None
    ]


def typed(text: str) -> int | str:
    """As it would be written in TOML. Whether it is allowed there is for the declaration to say."""
    return int(text) if re.fullmatch(r"\s*-?[0-9]{1,15}\s*", text) else text.strip()


def edited(text: str, values: Mapping[Place, str]) -> str:
    """The TOML with those values put in, and its comments kept."""
    if not values:
        return text
    document = tomlkit.parse(text)
    for place, value in values.items():
        table: Any = document
        for key in place[:-1]:
            table = table[key]
        table[place[-1]] = value.strip() if place == NAME else typed(value)
    return tomlkit.dumps(document)
