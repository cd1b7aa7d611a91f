"""Reads the TOML that people write into typed data, and says what is wrong where it cannot."""

import json
import re
import tomllib
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.format.declaration import Declaration
from ledger.rules.declarations import check_declaration, hint

MAX_DECLARATION_BYTES = 1 << 20

T = TypeVar("T")


def read_declaration(path: Path) -> Declaration:
    return parse_declaration(read_text(path), str(path))


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_DECLARATION_BYTES:
        raise BadInput(f"{path} is larger than the limit of 1 MiB for a declaration.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text, which TOML must be.") from None


def parse_declaration(text: str, label: str) -> Declaration:
    try:
        fields = tomllib.loads(text, parse_float=_decimal_text)
        # What is returned is exactly what a reader of the signed bytes will see.
        declaration = convert(canonical.decode(canonical.encode(fields)), Declaration)
        check_declaration(declaration)
    except (ValueError, ArithmeticError, RecursionError, BadInput) as error:
        raise BadInput(f"{label}: {error}") from None
    return declaration


def convert(fields: object, shape: type[T], where: str = "") -> T:
    """`fields` as that shape. `where` is their place in the declaration, for messages."""
    try:
        return msgspec.convert(fields, shape)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at ")
        place = (where + place.strip("`").removeprefix("$")).lstrip(".")
        inside = f" in {place}" if place else ""
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
            keys = set(_keys(msgspec.inspect.type_info(shape))) - {unknown[1]}
            raise BadInput(
                f"Unknown key {unknown[1]!r}{inside}. {hint(unknown[1], keys)}"
            ) from None
        if wrong := re.fullmatch(r"Invalid (?:enum )?value '(.*)'", problem, re.DOTALL):
            words = set(_words(msgspec.inspect.type_info(shape)))
            raise BadInput(f"Unknown value {wrong[1]!r}{inside}. {hint(wrong[1], words)}") from None
        if problem.startswith("Expected `str` matching regex"):
            problem = 'Expected a whole number, a decimal, or a fraction such as "2/3"'
        raise BadInput(f"{problem}{inside}.") from None


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_value(name)


def toml_value(value: object) -> str:
    """Signed data as one line of TOML, which reads back as the same data."""
    match value:
        case {"decimal": str(text), **rest} if not rest and re.fullmatch(r"-?\d+\.\d+", text):
            return text
        case dict():
            pairs = (f"{toml_key(key)} = {toml_value(inner)}" for key, inner in value.items())
            return f"{{ {', '.join(pairs)} }}"
        case list() | tuple():
            return f"[{', '.join(map(toml_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _decimal_text(text: str) -> str:
    number = Decimal(text)
    if not number.is_finite() or abs(number.adjusted()) > 40:
        raise BadInput(f"{text} is not a number that a study can use.")
    return format(number, "f")


def _types(kind: Any) -> Iterator[Any]:
    yield kind
    inner = [field.type for field in getattr(kind, "fields", ())] + [*getattr(kind, "types", ())]
    inner += [getattr(kind, name) for name in ("item_type", "value_type") if hasattr(kind, name)]
    for each in inner:
        yield from _types(each)


def _keys(kind: Any) -> Iterator[str]:
    return (field.encode_name for each in _types(kind) for field in getattr(each, "fields", ()))


def _words(kind: Any) -> Iterator[str]:
    for each in _types(kind):
        yield from map(str, getattr(each, "values", ()))
        if getattr(each, "tag", None):
            yield each.tag
