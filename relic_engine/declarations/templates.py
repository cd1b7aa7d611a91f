"""Commented declarations to edit: a blank, a shipped study's copy, or any study's successor."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
import tomlkit
from tomlkit.items import Float, Trivia

from ledger.errors import BadInput
from ledger.rules.declarations import hint
from ledger.rules.state import Study
from ledger.toml import as_written, toml_value, with_floats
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

# Drawn at random from your items, once the arms are frozen. Give related items one value in a
# `group` column: they are then drawn together, and count as one in every test.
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
kind = "margin"   # the arm's figure minus that of `over`, paired by item
arm = "candidate"
over = "baseline"
metric = "correct"
of = "mean"
at_least = 0   # 0.02 claims two points more, and -0.02 no more than two points less
confidence = 0.95   # the one-sided confidence bound must clear the threshold

[[gates]]
name = "holds up"
kind = "bound"
partition = "confirmation"
arm = "candidate"
metric = "correct"
of = "mean"
at_least = 0.7
confidence = 0.95
"""


def blank_text(name: str) -> str:
    return _BLANK.format(name=toml_value(name), check=_CHECK, **_ABOUT)


def text_after(studies: Mapping[str, Study], model: str, name: str | None) -> str:
    """The successor of one of these studies, or else a copy of a shipped one."""
    if model not in studies and model.lower() not in shipped():
        advice = hint(model, {*studies, *shipped()})
        raise BadInput(f"{model!r} is neither in this ledger nor a shipped study. {advice}")
    if name and name.lower() == model.lower():
        raise BadInput(f"A new study needs a name of its own, so call the file other than {name}.")
    if model in studies:
        return successor_text(studies[model], name)
    return shipped_text(model.lower(), name or f"{model}-next")


def shipped_text(study: str, name: str) -> str:
    """A shipped study under a new name, as its successor if the ledger comes to hold it."""
    top, _, tables = shipped()[study].read_text(encoding="utf-8").partition("\n\n")
    kept = [line for line in top.splitlines() if not re.match("(name|follows|lesson) =", line)]
    own = [f"name = {toml_value(name)}", f"follows = {toml_value(study)}", _LESSON]
    return "\n".join([f"# A copy of {study}.", f"# {_CHECK}", *kept, *own, "", tables])


def successor_text(study: Study, name: str | None = None) -> str:
    """The study's own declaration, with that study as parent and each gate's outcome beside it."""
    name = name or f"{study.name[:95]}-next"
    declaration = msgspec.structs.replace(study.original.declaration, name=name, follows=study.name)
    views = (
        gate_view(gate, study.gates[gate.name].body)
        for gate in declaration.gates
        if gate.name in study.gates
    )
    remarks = {view.name: f"In the parent this {view.word}: {view.figure}." for view in views}
    opening = [f"# Follows {toml_value(study.name)}: {study.outcome}.", f"# {_CHECK}"]
    fields, order = as_written(declaration), declaration.partition_order()
    arms = [arm for name in order for arm in declaration.partitions[name].arms]
    top = {key: value for key, value in fields.items() if key not in (*_ABOUT, "lesson")}
    fields["partitions"] = {name: fields["partitions"][name] for name in order}
    fields["arms"] = {name: fields["arms"][name] for name in arms}
    fields["gates"] = [_gate_table(gate, remarks.get(gate["name"])) for gate in fields["gates"]]
    sections = (
        f"# {about}\n{tomlkit.dumps({section: _items(fields[section])})}"
        for section, about in _ABOUT.items()
        if fields.get(section)
    )
    return "\n".join([*opening, tomlkit.dumps(top) + _LESSON + "\n", *sections])


def _gate_table(gate: Mapping[str, Any], remark: str | None) -> Any:
    table = tomlkit.table()
    table.update(
        {"name": gate["name"], **gate} | ({"of": gate.get("of", "sum")} if "metric" in gate else {})
    )
    for key in ("at_least", "at_most", "confidence", "quantile"):
        if "." in str(gate.get(key)):
            table[key] = _items({"decimal": gate[key]})
    if "where" in gate:
        table["where"] = tomlkit.inline_table()
        table["where"].update(gate["where"])
    return table.comment(remark) if remark else table


def _items(value: Any) -> Any:
    """Signed data for tomlkit, with each decimal as a number that keeps all its digits."""
    if type(value) is list or type(value) is tuple:
        return list(map(_items, value))
    if type(value) is not dict:
        return value
    if isinstance(number := with_floats(value), float):
        return Float(number, Trivia(), value["decimal"])
    return {key: _items(inner) for key, inner in value.items()}
