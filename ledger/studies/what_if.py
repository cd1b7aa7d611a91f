"""Judges a gate by another threshold, on record, so that nobody can try thresholds in secret."""

from msgspec.structs import replace

from ledger.errors import BadInput
from ledger.format.declaration import FigureGate
from ledger.rules.judging import judge
from ledger.rules.state import Study
from ledger.toml import convert
from ledger.views.gates import gate_view


def what_if_text(study: Study, name: str, limit: str, value: int | str) -> str:
    """What the gate would have given, with its `at_least` or `at_most` at this value."""
    registered = next((gate for gate in study.declaration.gates if gate.name == name), None)
    if not (registered and registered.limits()) or name not in study.gates:
        raise BadInput(f"The gate {name!r} has no figure yet.")
    parsed = convert({"name": "x", "arm": "x", limit: value}, FigureGate)
    gate = replace(registered, **{limit: getattr(parsed, limit)})
    would, did = (gate_view(each, judge(study, each)) for each in (gate, registered))
    others = [
        other
        for other, entry in study.gates.items()
        if other != name and entry.body.partition == gate.partition and not entry.body.passed
    ]
    rest = f"Other gates still fail: {', '.join(others)}." if others else "No other gate fails."
    return (
        f"Had {name!r} needed {would.threshold}, its figure of {would.figure} would have"
        f" {would.word}. {rest} It was registered as {did.threshold}, and {did.word}."
    )
