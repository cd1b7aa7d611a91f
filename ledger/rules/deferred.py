"""Lazily loaded parts of the state."""

import zlib
from array import array
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, ClassVar


class Deferred[T]:
    """A value in memory, or in a snapshot from which it is loaded on first use."""

    def __init__(self, value: T | None = None, saved: Callable[[], T] | None = None) -> None:
        self._value = value
        self.saved = saved
        """Loads the value. It is None once the value differs from the saved one."""

    def get(self) -> T:
        if self._value is None:
            assert self.saved is not None
            self._value = self.saved()
        return self._value

    def edit(self) -> T:
        """The value, for a caller that will change it."""
        value, self.saved = self.get(), None
        return value


class Cached:
    """Base of objects whose cached properties can be dropped, and are never saved."""

    _cached: ClassVar[set[str]]

    def __init_subclass__(cls) -> None:
        cls._cached = {n for n, value in vars(cls).items() if isinstance(value, cached_property)}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._cached}

    def release(self) -> None:
        for name in self._cached:
            vars(self).pop(name, None)


def pack_flags(flags: Iterable[int]) -> bytes:
    """One truth value for each item of a catalogue, compressed."""
    return zlib.compress(bytes(flags), 1)


def unpack_flags(packed: bytes) -> bytes:
    return zlib.decompress(packed)


def pack_numbers(numbers: Iterable[int]) -> bytes:
    return zlib.compress(array("I", numbers), 1)


def unpack_numbers(packed: bytes) -> array[int]:
    return array("I", zlib.decompress(packed))
