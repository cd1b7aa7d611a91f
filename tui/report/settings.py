"""A declaration as a flat list of settings, to be shown or compared."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ledger.format.declaration import Declaration
from ledger.toml import toml_value


def settings(declaration: Declaration) -> dict[str, str]:
    """Each setting that is not at its default, by its path."""
    return dict(_flattened(msgspec.to_builtins(declaration)))


def _flattened(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Things in a list go by name, so that order makes no difference."""
    if isinstance(value, list | tuple) and all(isinstance(v, dict) and "name" in v for v in value):
        value = {each["name"]: {k: v for k, v in each.items() if k != "name"} for each in value}
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _flattened(inner, f"{path}.{key}" if path else key)
    else:
        yield path, value if isinstance(value, str) else toml_value(value)
