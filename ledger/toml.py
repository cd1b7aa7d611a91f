"""Reads the TOML that people write into typed data, and says what is wrong where it cannot."""

import numbers
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from decimal import Context, Decimal, InvalidOperation
from fractions import Fraction
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.format.declaration import Declaration
from ledger.rules.declarations import check_declaration, hint
from ledger.rules.gates import rule_of
from ledger.store.files import read_text

_CREDENTIAL = re.compile(
    r"(.*[_-])?(api[_-]?key|secret|password|authorization)|((api|access|auth|hf)[_-]?)?token", re.I
)
_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40}|/[1-9][0-9]{0,39})?")
# Prose, what the runner is given, and what must match the items' own columns and cells.
_VERBATIM = {"title", "question", "lesson", "about", "claims", "policy", "runner"}
_VERBATIM |= {"splits", "where", "label", "cluster"}
_THRESHOLD = 'Expected a whole number, a decimal, or a fraction such as "2/3"'
_FORMS = {
    ".at_": _THRESHOLD,
    ".range": _THRESHOLD,
    ".confidence": "Expected a decimal from 0.5 to 0.99999, such as 0.95,",
    ".quantile": "Expected a decimal between 0 and 1, such as 0.95,",
}
_OTHER_WORDS = {
    "truth": ("bool", "boolean", "binary"),
    "whole": ("int", "integer", "count"),
    "decimal": ("float", "double", "real", "number"),
    "macro_f1": ("f1",),
    "quantile": ("percentile", "p90", "p95", "p99"),
    "mean": ("average", "accuracy"),
}


def read_declaration(path: Path) -> Declaration:
    return parse_declaration(read_text(path), str(path))


def parse_toml(text: str, label: str) -> dict[str, Any]:
    text = unicodedata.normalize("NFC", text)
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        shown = ""
        if place := re.search(r"at line (\d+)", str(error)):
            shown = f": {text.split(chr(10))[int(place[1]) - 1][:100]!r}"
        raise BadInput(f"{label} is not valid TOML. {error}{shown}") from None


def parse_declaration(text: str, label: str) -> Declaration:
    return declaration_of(parse_toml(text, label), label)


def declaration_of(fields: Mapping[str, Any], label: str) -> Declaration:
    try:
        # What is returned is exactly what a reader of the signed bytes will see.
        signed = canonical.decode(canonical.encode(_without_floats(fields, str)))
        declaration = convert(_one_spelling(_plain_spaces(signed)), Declaration)
        check_declaration(declaration)
        for gate, written in zip(declaration.gates, signed["gates"], strict=True):
            rule_of(gate).check_written(declaration, set(written))
    except (RecursionError, BadInput) as error:
        raise BadInput(f"{label}: {error}") from None
    return declaration


def as_written(declared: object) -> Any:
    """Signed data as builtins. Those of a declaration read back as that declaration."""
    fields = msgspec.to_builtins(declared)
    for gate in fields["gates"] if isinstance(declared, Declaration) else ():
        if _tapers(gate) and not gate.pop("tapered", False):
            gate["tapered"] = False
    return fields


def _tapers(gate: Mapping[str, Any]) -> bool:
    """Whether `tapered` is on unless it is written. Signed bytes leave it out where it is off."""
    return {"range", "confidence"} <= gate.keys()


def _plain_spaces(value: Any) -> Any:
    """Names without the no-break spaces that pasted text brings."""
    if isinstance(value, dict):
        plain = {
            _plain_spaces(k): v if k in _VERBATIM else _plain_spaces(v) for k, v in value.items()
        }
        if len(plain) < len(value):
            raise BadInput("Two keys of one table differ only in a no-break space.")
        return plain
    if isinstance(value, list):
        return list(map(_plain_spaces, value))
    return value.replace("\N{NO-BREAK SPACE}", " ") if isinstance(value, str) else value


def _threshold(value: Any) -> Any:
    """A whole number if it is one, else the shortest decimal, else a fraction in lowest terms."""
    if not (isinstance(value, str) and _NUMBER.fullmatch(value)):
        return value
    exact = Fraction(value)
    if exact.denominator == 1:
        return int(exact) if abs(exact) < 2**53 else str(exact)
    decimal = format(Context(prec=80).divide(exact.numerator, exact.denominator), "f")
    return decimal if _NUMBER.fullmatch(decimal) and Fraction(decimal) == exact else str(exact)


def _one_spelling(fields: Any) -> Any:
    """Columns in lower case, and numbers without trailing zeros, as the items' are read."""

    def plain(value: Any) -> Any:
        if isinstance(value, bool) or value in ("true", "false"):
            return str(int(value in (True, "true")))
        number = isinstance(value, int | str) and _DECIMAL.fullmatch(str(value))
        return re.sub(r"\.0*$|(\.[0-9]*?)0+$", r"\1", str(value)) if number else value

    gates = fields.get("gates")
    for table in [fields, *(gates if isinstance(gates, list) else ())]:
        for key, value in table.items() if isinstance(table, dict) else ():
            if key in ("confidence", "quantile", "positive"):
                table[key] = plain(value)
            elif key == "classes" and isinstance(value, list):
                table[key] = list(map(plain, value))
            elif key in ("at_least", "at_most"):
                table[key] = _threshold(value)
            elif key == "range" and isinstance(value, list):
                table[key] = list(map(_threshold, value))
            elif key in ("label", "cluster") and isinstance(value, str):
                table[key] = value.lower()
            elif key == "where" and isinstance(value, dict):
                table[key] = {name.lower(): plain(cell) for name, cell in value.items()}
            elif key == "crashed" and isinstance(value, dict):
                table[key] = {name: plain(score) for name, score in value.items()}
        if isinstance(table, dict) and _tapers(table):
            table.setdefault("tapered", True)
    if fields.get("cluster") == "group":
        del fields["cluster"]
    return fields


def signable(settings: Mapping[str, Any]) -> Any:
    """Asserted settings with each float as `{"decimal": text}`, which tells 0.7 from "0.7"."""
    return _without_floats(settings, _tagged)


def with_floats(value: Any) -> Any:
    """Settings as they were before `signable`."""
    match value:
        case {"decimal": str(text), **rest} if not rest and _DECIMAL.fullmatch(text):
            return float(text)
        case dict():
            return {key: with_floats(inner) for key, inner in value.items()}
        case list() | tuple():
            return [with_floats(inner) for inner in value]
    return value


def toml_key(name: str) -> str:
    import tomlkit

    return tomlkit.key(name).as_string()


def toml_value(value: Any) -> str:
    """Signed data as one line of TOML, which reads back as the same data."""
    import tomlkit

    match value:
        case {"decimal": str(text), **rest} if not rest and _DECIMAL.fullmatch(text):
            return text
        case dict():
            pairs = (f"{toml_key(key)} = {toml_value(inner)}" for key, inner in value.items())
            return f"{{ {', '.join(pairs)} }}"
        case list() | tuple():
            return f"[{', '.join(map(toml_value, value))}]"
    # TOML has no null, which settings that were frozen from Python may hold.
    return "null" if value is None else tomlkit.item(value).as_string()


def convert[T](fields: object, shape: type[T], where: str = "") -> T:
    """`fields` as that shape. `where` is their place in the declaration, for messages."""
    try:
        return msgspec.convert(fields, shape)
    except msgspec.ValidationError as error:
        if mistake := next(_mistakes(fields, inspect.type_info(shape), where), None):
            raise BadInput(mistake) from None
        problem, _, place = str(error).partition(" - at ")
        if problem.startswith("Expected `str` matching regex"):
            problem = next((form for key, form in _FORMS.items() if key in place), problem)
        if "[...]" in place:
            place = _with_key(place, fields, shape, str(error))
        if problem.startswith("Invalid enum") and place.endswith(".size`"):
            problem = 'Expected a whole number or "all"'
        problem = problem.replace("Object missing required field", "Missing key")
        place = re.sub(r"\[(\d+)\]", lambda at: f" no. {int(at[1]) + 1}", place.strip("`"))
        raise BadInput(f"{problem}{_inside(where + place.removeprefix('$'))}.") from None


def _with_key(place: str, fields: Any, shape: type, error: str) -> str:
    """msgspec writes [...] for a key of a table, so each is tried alone."""
    table = place.removeprefix("`$.").partition("[...]")[0]
    for key, inner in fields.get(table, {}).items():
        try:
            msgspec.convert({**fields, table: {key: inner}}, shape)
        except msgspec.ValidationError as again:
            if str(again) == error:
                return place.replace("[...]", f".{key}", 1)
    return place


def _without_floats(value: Any, decimal: Callable[[str], Any], name: str = "") -> Any:
    if isinstance(value, Mapping):
        for key in map(str, value):
            if decimal is _tagged and _CREDENTIAL.fullmatch(key):
                raise BadInput(
                    f"The setting {key!r} looks like a credential, and a ledger is for others to"
                    " read, for good. Have your code take it from the environment."
                )
        return {
            str(key): _without_floats(inner, _tagged if key == "asserted" else decimal, str(key))
            for key, inner in value.items()
        }
    if isinstance(value, list | tuple):
        return [_without_floats(inner, decimal, name) for inner in value]
    if isinstance(value, numbers.Number) and not isinstance(value, numbers.Integral):
        return decimal(_decimal_text(str(value), name))
    if hasattr(value, "tolist"):
        return _without_floats(value.tolist(), decimal, name)
    return value


def _tagged(text: str) -> dict[str, str]:
    return {"decimal": text if "." in text or "/" in text else f"{text}.0"}


def _decimal_text(text: str, name: str) -> str:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text  # A fraction.
    if not number.is_finite() or abs(number.adjusted()) > 40:
        raise BadInput(f"{name} = {text} is not a number that a study can use.")
    return format(number, "f")


def _mistakes(value: Any, kind: Any, place: str) -> Iterator[str]:
    """Each mistyped key or word, with its place and what could stand there."""
    choices = getattr(kind, "types", [kind])
    structs = [each for each in choices if isinstance(each, inspect.StructType)]
    if structs and isinstance(value, dict):
        tag = structs[0].tag_field
        chosen = [each for each in structs if each.tag == value.get(tag)]
        if not chosen and tag in value:
            yield _unknown("value", value[tag], f"{place}.{tag}", [str(s.tag) for s in structs])
        fields = {f.encode_name: f.type for each in chosen or structs for f in each.fields}
        keys = [*fields, *filter(None, [tag])]
        for key, inner in value.items():
            if key not in keys:
                yield _unknown("key", key, place, keys)
            elif key != tag:
                yield from _mistakes(inner, fields[key], f"{place}.{key}")
    elif isinstance(kind, inspect.DictType) and isinstance(value, dict):
        for key, inner in value.items():
            yield from _mistakes(inner, kind.value_type, f"{place}.{key}")
    elif isinstance(kind, inspect.VarTupleType) and isinstance(value, list):
        for number, inner in enumerate(value, 1):
            yield from _mistakes(inner, kind.item_type, f"{place} no. {number}")
    elif isinstance(kind, inspect.LiteralType) and value not in kind.values:
        yield _unknown("value", value, place, list(map(str, kind.values)))


def _unknown(what: str, word: object, place: str, known: list[str]) -> str:
    typed = str(word).lower()
    advice = hint(
        next((ours for ours in known if typed in _OTHER_WORDS.get(ours, ())), typed), known
    )
    if what == "key" and word in Declaration.__struct_fields__ and word not in known:
        advice = "It belongs at the top of the file, above the first table."
    return f"Unknown {what} {word!r}{_inside(place)}. {advice}"


def _inside(place: str) -> str:
    return f" in {place.lstrip('.')}" if place else ""
