"""The order in which TextWorld's environments play their games."""

import operator
from collections.abc import Iterable
from random import Random

_TWISTER_WORDS = 624


class ShuffledCycle:
    """Yields every game once per pass, shuffled as by `numpy.random.RandomState(seed).shuffle`.

    Importing numpy takes longer than the rest of an environment's start-up, and Python has the same
    Mersenne Twister. Unlike a generator, this class can be pickled.
    """

    def __init__(self, games: Iterable[str], seed: int | None) -> None:
        self._games = list(games)
        self._position = len(self._games)
        self._random = Random()
        if seed is not None:
            word = operator.index(seed)
            if not 0 <= word < 2**32:
                raise ValueError("Seed must be between 0 and 2**32 - 1")
            state = []
            for number in range(1, _TWISTER_WORDS + 1):
                state.append(word)
                word = (1812433253 * (word ^ word >> 30) + number) & 0xFFFFFFFF
            self._random.setstate((Random.VERSION, (*state, _TWISTER_WORDS), None))

    def __next__(self) -> str:
        if self._position == len(self._games):
            self._shuffle()
            self._position = 0
        self._position += 1
        return self._games[self._position - 1]

    def _shuffle(self) -> None:
        games, draw = self._games, self._random.getrandbits
        for last in range(len(games) - 1, 0, -1):
            mask = (1 << last.bit_length()) - 1
            while (other := draw(32) & mask) > last:
                pass
            games[last], games[other] = games[other], games[last]
