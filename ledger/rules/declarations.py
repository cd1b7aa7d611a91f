"""Checks that a declaration's arms, metrics, partitions and gates refer to each other correctly."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from ledger.errors import BadInput
from ledger.format.declaration import (
    ADMISSION,
    CONFIRMATION,
    CRASHED,
    HELD_OUT,
    Declaration,
    Gate,
)
from ledger.rules.gates import rule_of

RESERVED_COLUMNS = ("item", "arm", "repeat")
_SCORES = {
    "truth": "0|1",
    "whole": "0|-?[1-9][0-9]{0,14}",
    "decimal": r"0|-?([1-9][0-9]{0,39}|0(?=\.))(\.[0-9]{0,39}[1-9])?",
}


def check_declaration(declaration: Declaration) -> None:
    require_known(ADMISSION, declaration.partitions, "The declaration", "partition")
    _check_arms(declaration)
    _check_crashed(declaration)
    for metric in declaration.metrics:
        if metric in RESERVED_COLUMNS or metric.startswith("-"):
            raise BadInput(f"A metric cannot be called {metric!r}.")
    for name, terms in declaration.utilities.items():
        if not terms:
            raise BadInput(f"The utility {name!r} names no metric.")
        for term in terms:
            require_known(
                term.removeprefix("-"), declaration.metrics, f"Utility {name!r}", "metric"
            )
    _require_distinct((gate.name for gate in declaration.gates), "gate")
    _require_distinct([*declaration.arms, *declaration.instruments], "arm or instrument")
    for gate in declaration.gates:
        _check_gate(declaration, gate)
    for name in HELD_OUT:
        if name in declaration.partitions and not declaration.gates_of(name):
            raise BadInput(f"The partition {name!r} has no gate, so nothing would decide it.")


def require_known(name: str, known: Collection[str], who: str, what: str) -> None:
    if name not in known:
        raise BadInput(f"{who} needs the {what} {name!r}, but there is none. {hint(name, known)}")


def hint(name: str, known: Collection[str]) -> str:
    if close := get_close_matches(name, known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(sorted(known)[:30])}." if known else ""


def _check_arms(declaration: Declaration) -> None:
    for name, partition in declaration.partitions.items():
        if (name in HELD_OUT) != bool(partition.arms):
            raise BadInput(
                f"Partition {name!r}: admission and confirmation list arms, and no other does."
                + ("" if name in HELD_OUT else f" {hint(name, HELD_OUT)}")
            )
        _require_distinct(partition.arms, f"arm of {name!r}")
        for arm in partition.arms:
            require_known(arm, declaration.arms, f"Partition {name!r}", "arm")
            if declaration.arms[arm].sequestered and name != CONFIRMATION:
                raise BadInput(f"The arm {arm!r} is sequestered, so it runs on confirmation only.")
    played = {arm for partition in declaration.partitions.values() for arm in partition.arms}
    if idle := sorted(declaration.arms.keys() - played):
        raise BadInput(f"The arm {idle[0]!r} is listed by no held-out partition.")


def _check_crashed(declaration: Declaration) -> None:
    if not declaration.crashed:
        return
    if declaration.runner or CRASHED in declaration.metrics:
        raise BadInput("[crashed] cannot be used with a [runner] or a metric called 'crashed'.")
    for metric in declaration.crashed:
        require_known(metric, declaration.metrics, "[crashed]", "metric")
    for metric, kind in declaration.metrics.items():
        if not re.fullmatch(_SCORES[kind], declaration.crashed.get(metric, "")):
            raise BadInput(f"[crashed] must give {metric!r} a score of type {kind}.")


def _check_gate(declaration: Declaration, gate: Gate) -> None:
    who = f"Gate {gate.name!r}"
    require_known(gate.partition, declaration.partitions, who, "partition")
    rule = rule_of(gate)
    for arm in rule.arms:
        require_known(
            arm, declaration.partitions[gate.partition].arms, who, f"{gate.partition} arm"
        )
    for name, what in rule.names():
        known = declaration.metrics if what == "metric" else declaration.utilities
        require_known(name, known, who, what)
    rule.check(declaration)


def _require_distinct(names: Iterable[str], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise BadInput(f"More than one {what} is called {name!r}.")
