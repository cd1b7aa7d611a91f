"""Canonical JSON: the subset of RFC 8785 with no floats, so that each value has one spelling."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, NoReturn

import msgspec
import orjson

from ledger.errors import BadInput

MAX_LINE_BYTES = 4 << 20
MAX_DEPTH = 64

Digest = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=100)]
Count = Annotated[int, msgspec.Meta(ge=0)]

_OPTIONS = orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER
_BEYOND_BMP = re.compile(rb"[\xf0-\xf4]")
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]"), bytes(set(range(256)) - set(b'"[]{}'))
_TOO_DEEP = f"it nests deeper than the limit of {MAX_DEPTH} levels"


class Shape(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Typed, signed data. Defaults are left out, so new optional fields keep old bytes."""

    def __post_init__(self) -> None:
        # msgspec leaves a text default out only if the field holds that very object.
        for name, default in _text_defaults(type(self)):
            if getattr(self, name) == default:
                msgspec.structs.force_setattr(self, name, default)


@cache
def _text_defaults(shape: type[Shape]) -> list[tuple[str, str]]:
    fields = msgspec.structs.fields(shape)
    return [(field.name, field.default) for field in fields if isinstance(field.default, str)]


def encode(value: object) -> bytes:
    data = _dump(value)
    if b"null" in data:
        # orjson writes NaN and the infinities as null.
        try:
            json.dumps(value, allow_nan=False, default=msgspec.to_builtins)
        except ValueError:
            raise BadInput("this cannot be signed: it holds NaN or an infinity") from None
    return data


def decoder[T](shape: type[T]) -> msgspec.json.Decoder[T]:
    return msgspec.json.Decoder(shape, float_hook=_refuse_float)


def decode(data: bytes) -> Any:
    """Parses `data`, and raises unless it is the canonical encoding of its value."""
    return decode_with(_UNTYPED, data)


def decode_with[T](typed: msgspec.json.Decoder[T], data: bytes) -> T:
    """As `decode`, into a typed struct. A field written at its default is not canonical."""
    if len(data) > MAX_LINE_BYTES:
        raise BadInput(f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
    try:
        value = typed.decode(data)
    except RecursionError:
        raise BadInput(_TOO_DEEP) from None
    except msgspec.ValidationError as error:
        raise BadInput(f"not well-formed: {str(error)[:300]}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"not JSON that can be signed: {error}") from None
    if data.count(b"[") + data.count(b"{") > MAX_DEPTH:
        _refuse_depth(data)
    if _dump(value) != data:
        raise BadInput("not canonical JSON")
    if not data.isascii() and _BEYOND_BMP.search(data):
        _refuse_astral_keys(msgspec.to_builtins(value))
    return value


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_of(value: object) -> str:
    return digest(encode(value))


def digests_of_texts(values: Iterable[object]) -> list[str]:
    """`digest_of` each value, where they hold only text and so no NaN to look for."""
    return [hashlib.sha256(data).hexdigest() for data in map(_dump, values)]


def _dump(value: object) -> bytes:
    try:
        return orjson.dumps(value, option=_OPTIONS, default=msgspec.to_builtins)
    except orjson.JSONEncodeError as error:
        raise BadInput(f"this cannot be signed: {error}") from None


def _refuse_depth(data: bytes) -> None:
    # Walking the value would cost more than parsing it, so peel the brackets outside strings.
    marks = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(*_AS_BRACKETS)
    brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    for _ in range(MAX_DEPTH):
        brackets = brackets.replace(b"[]", b"")
    if brackets:
        raise BadInput(_TOO_DEEP)


def _refuse_float(text: str) -> NoReturn:
    raise BadInput(f"{text[:40]} is a float, and signed data holds none: write decimals as strings")


def _refuse_astral_keys(value: object) -> None:
    # RFC 8785 sorts by UTF-16 units and orjson by code points; only these keys tell them apart.
    if isinstance(value, dict):
        for key, inner in value.items():
            if key and max(key) > "\uffff":
                raise BadInput(f"the key {key!r} holds a character beyond U+FFFF")
            _refuse_astral_keys(inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            _refuse_astral_keys(inner)


_UNTYPED = decoder(object)
