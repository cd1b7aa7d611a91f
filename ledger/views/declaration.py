"""A declaration as a flat list of settings, and how two such lists differ."""

from collections.abc import Iterator, Mapping

import msgspec

from ledger.format.declaration import Declaration


class Difference(msgspec.Struct, frozen=True):
    what: str
    before: str | None
    after: str | None


class Threshold(msgspec.Struct, frozen=True):
    position: int
    """Of its gate, among the declaration's."""
    gate: str
    limit: str
    """`at_least` or `at_most`."""
    value: str


def thresholds(declaration: Declaration) -> list[Threshold]:
    return [
        Threshold(position, gate.name, limit, str(value))
        for position, gate in enumerate(declaration.gates)
        for limit, value in gate.limits().items()
    ]


def settings(declared: object) -> dict[str, str]:
    """Returns each value that is not at its default, by a path such as `gates.better.at_least`."""
    return dict(_leaves(msgspec.to_builtins(declared), ""))


def differences(before: Declaration, after: Declaration) -> list[Difference]:
    return changed(settings(before), settings(after))


def changed(before: Mapping[str, str], after: Mapping[str, str]) -> list[Difference]:
    return [
        Difference(what, before.get(what), after.get(what))
        for what in {**before, **after}
        if before.get(what) != after.get(what)
    ]


def _leaves(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, list | tuple) and value and all(isinstance(each, dict) for each in value):
        # By name, so that reordering gates is no difference.
        named = {each.get("name", at): each for at, each in enumerate(value)}
        value = named if len(named) == len(value) else dict(enumerate(value))
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _leaves(inner, f"{path}.{key}" if path else str(key))
    else:
        yield path, ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
