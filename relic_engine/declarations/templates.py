"""Commented declarations to edit: a blank, a shipped study's copy, or any study's successor."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from ledger.format.declaration import Declaration
from ledger.rules.state import Study
from ledger.toml import toml_key, toml_value
from ledger.views.gates import gate_view
from relic_engine.declarations import shipped

_CHECK = "Check it with `relic-ledger register FILE --check`. Once registered, it never changes."
_LESSON = 'lesson = ""   # what the parent taught, and what this study changes because of it'
_ABOUT = {
    "claims": "The wording of each outcome, fixed before any is known.",
    "metrics": 'What is recorded for each arm on each item: "truth", "whole" or "decimal".',
    "utilities": "Metrics compared in order; a minus means that less is better.",
    "runner": "The games and the grammar. Fragments that are not built in come from --code FILE.",
    "partitions": "Sealed at registration. Items that earlier studies drew are left out.",
    "arms": "What is compared. The freeze binds exactly these.",
    "gates": "A partition's gates must all pass.",
}
_BLANK = """\
# A study whose results come from outside: you run the experiment, the ledger keeps the protocol.
# {check}
name = {name}
title = ""
question = ""
instruments = ["scorer"]   # frozen beside the arms: whatever else decides a result

# {metrics}
[metrics]
correct = "truth"

# {utilities}
[utilities]
accuracy = ["correct"]

# {arms}
[arms.candidate]
about = "What you hope is better."

[arms.baseline]
about = "What it has to beat."

# Drawn at random from your items, once the arms are frozen.
[partitions.admission]
size = 100   # or "all"
# splits = ["test"]   # draw only from items whose `split` column says so
arms = ["candidate", "baseline"]

# Opens only if the study is admitted. To do without it, delete it and its gate.
[partitions.confirmation]
size = 50
arms = ["candidate"]

# {gates} Kinds: bound, margin, paired, sign_test, agreement.
[[gates]]
name = "beats the baseline"
kind = "margin"   # the arm's figure minus that of `over`
arm = "candidate"
over = "baseline"
metric = "correct"
of = "mean"
at_least = 0.02

[[gates]]
name = "not by chance"
kind = "sign_test"   # exact and one-sided, over the items on which the two differ
arm = "candidate"
over = "baseline"
utility = "accuracy"
at_most = 0.05

[[gates]]
name = "holds up"
kind = "bound"
partition = "confirmation"
arm = "candidate"
metric = "correct"
of = "mean"
at_least = 0.8
"""


def blank_text(name: str) -> str:
    return _BLANK.format(name=toml_value(name), check=_CHECK, **_ABOUT)


def shipped_text(study: str, name: str) -> str:
    """A shipped study under a new name, as its successor if the ledger comes to hold it."""
    top, _, tables = shipped()[study].read_text(encoding="utf-8").partition("\n\n")
    kept = [line for line in top.splitlines() if not re.match("(name|follows|lesson) =", line)]
    own = [f"name = {toml_value(name)}", f"follows = {toml_value(study)}", _LESSON]
    return "\n".join([f"# A copy of {study}.", f"# {_CHECK}", *kept, *own, "", tables])


def successor_text(study: Study, name: str | None = None) -> str:
    """The study's own declaration, with that study as parent and each gate's outcome beside it."""
    name = name or f"{study.name[:95]}-next"
    declaration = msgspec.structs.replace(study.declaration, name=name, follows=study.name)
    views = (
        gate_view(gate, study.gates[gate.name].body)
        for gate in declaration.gates
        if gate.name in study.gates
    )
    remarks = {view.name: f"In the parent this {view.word}: {view.figure}." for view in views}
    opening = [f"# Follows {toml_value(study.name)}: {study.outcome}.", f"# {_CHECK}"]
    return "\n".join([*opening, *_lines(declaration, remarks)]) + "\n"


def _lines(declaration: Declaration, remarks: Mapping[str, str]) -> Iterator[str]:
    fields = msgspec.to_builtins(declaration)
    yield from _pairs({k: v for k, v in fields.items() if k not in (*_ABOUT, "lesson")})
    yield _LESSON
    order = declaration.partition_order()
    arms = [arm for name in order for arm in declaration.partitions[name].arms]
    for section, about in _ABOUT.items():
        if not fields.get(section):
            continue
        yield f"\n# {about}"
        if section == "gates":
            tables = [("[[gates]]", gate) for gate in fields[section]]
        elif section in ("partitions", "arms"):
            names = dict.fromkeys(order if section == "partitions" else arms)
            tables = [(f"[{section}.{toml_key(name)}]", fields[section][name]) for name in names]
        else:
            tables = list(_with_lists_of_tables(section, fields[section]))
        for position, (header, table) in enumerate(tables):
            remark = remarks.get(table["name"]) if section == "gates" else None
            yield "\n" * bool(position) + header + (f"   # {remark}" if remark else "")
            yield from _pairs(table)


def _with_lists_of_tables(section: str, table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    lists = {k: v for k, v in table.items() if isinstance(v, list) and v and isinstance(v[0], dict)}
    yield f"[{section}]", {key: value for key, value in table.items() if key not in lists}
    for key, tables in lists.items():
        yield from ((f"[[{section}.{toml_key(key)}]]", each) for each in tables)


def _pairs(table: Mapping[str, Any]) -> Iterator[str]:
    for key in sorted(table, key=lambda key: key != "name"):
        value = table[key]
        if key in ("at_least", "at_most") and "." in str(value):
            value = {"decimal": value}
        yield f"{toml_key(key)} = {toml_value(value)}"
