"""Random choices that come out the same on every machine and Python version."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from random import Random


class Chance:
    def __init__(self, seed: str) -> None:
        # Of all Random's methods, Python promises a fixed sequence only for random().
        self._unit = Random(int.from_bytes(sha256(seed.encode()).digest())).random

    def pick[T](self, options: Sequence[T]) -> T:
        return options[int(self._unit() * len(options))]

    def percent(self, share: int) -> bool:
        return self._unit() * 100 < share


def urn[T](weights: Mapping[T, int]) -> list[T]:
    """Repeats each option by its weight, so that a uniform pick is a weighted one."""
    tickets: list[T] = []
    for option, weight in weights.items():
        tickets += [option] * weight
    return tickets
