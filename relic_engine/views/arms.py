"""What a freeze bound, in words."""

from ledger.toml import toml_value


def describe_arm(bound: object) -> str:
    """One line for what a freeze bound, whichever kind of study it belongs to."""
    match bound:
        case None:
            return "does not exist"
        case {"kind": "program", "fragments": [*names]}:
            assert isinstance(bound, dict)
            stop = f", stopping at {bound['stop']}" if "stop" in bound else ""
            return " > ".join(map(str, names)) + stop
        case {"sealed": str(commitment)}:
            return f"sealed by the evaluator as {commitment[:12]}"
        case {"kind": "missing_stage"}:
            return "no search stage"
        case dict():
            fields = sorted(bound.items(), key=lambda field: field[0] != "kind")
            shown = (field for field in fields if field[0] not in ("sees", "reports"))
            return ", ".join(_describe_field(name, value) for name, value in shown)
    return str(bound)


def _describe_field(name: str, value: object) -> str:
    if name == "kind":
        return str(value)
    if isinstance(value, dict):
        text = toml_value(value)
        return f"{name} {text[:200]}{'...' * (len(text) > 200)}"
    return f"{name} {value[:12] if isinstance(value, str) and len(value) == 64 else value}"
