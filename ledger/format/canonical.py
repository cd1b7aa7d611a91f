"""Canonical JSON: the subset of RFC 8785 with no floats, so that each value has one spelling."""

import hashlib
import re
from typing import Annotated, Any, NoReturn

import msgspec
import orjson

from ledger.errors import BadInput

MAX_LINE_BYTES = 4 << 20

Digest = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=100)]
Count = Annotated[int, msgspec.Meta(ge=0)]

_OPTIONS = orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER
_BEYOND_BMP = re.compile(rb"[\xf0-\xf4]")


class Shape(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Typed, signed data. Defaults are left out, so new optional fields keep old bytes."""


def encode(value: object) -> bytes:
    try:
        return orjson.dumps(value, option=_OPTIONS, default=msgspec.to_builtins)
    except orjson.JSONEncodeError as error:
        raise BadInput(f"this cannot be signed: {error}") from None


def decode(data: bytes) -> Any:
    """The value that `data` spells, provided that this is its one canonical spelling."""
    if len(data) > MAX_LINE_BYTES:
        raise BadInput(f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
    try:
        value = _DECODER.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"not JSON that can be signed: {error}") from None
    if encode(value) != data:
        raise BadInput("not canonical JSON")
    if not data.isascii() and _BEYOND_BMP.search(data):
        _refuse_astral_keys(value)
    return value


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_of(value: object) -> str:
    return digest(encode(value))


def _refuse_float(text: str) -> NoReturn:
    raise BadInput(f"{text[:40]} is a float, and signed data holds none: write decimals as strings")


def _refuse_astral_keys(value: object) -> None:
    # RFC 8785 sorts by UTF-16 units and orjson by code points; only these keys tell them apart.
    if isinstance(value, dict):
        for key, inner in value.items():
            if key and max(key) > "\uffff":
                raise BadInput(f"the key {key!r} holds a character beyond U+FFFF")
            _refuse_astral_keys(inner)
    elif isinstance(value, list):
        for inner in value:
            _refuse_astral_keys(inner)


_DECODER = msgspec.json.Decoder(float_hook=_refuse_float)
