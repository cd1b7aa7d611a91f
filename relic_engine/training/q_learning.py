"""Deep Q-learning in floating point: the network under training, and its replay buffer."""

import numpy as np
from numpy.typing import NDArray

from relic_engine.policy.dqn.features import Features
from relic_engine.policy.dqn.network import Network

MAX_FEATURES = 256
MAX_CHOICES = 32
BUFFER = 100_000
BATCH = 128
DISCOUNT = 0.95
SCALE = 1024
"""Weights are multiplied by this before they are rounded to whole numbers."""

Floats = NDArray[np.float32]

_TRANSITION = np.dtype(
    [
        ("state", np.int32),
        ("command", np.int32),
        ("reward", np.float32),
        ("discount", np.float32),
        ("next_state", np.int32),
        ("next_commands", np.int32, MAX_CHOICES),
    ]
)


class Learner:
    """States and commands are known by number: each distinct description is one row of inputs."""

    def __init__(self, rng: np.random.Generator, hidden: int) -> None:
        self._rng = rng
        self._columns = {"bias": 0}
        self._numbers: dict[Features, int] = {}
        self._rows: Floats = np.zeros((1024, MAX_FEATURES), np.float32)
        # One array, so that one optimiser step serves: the input weights, then the output's.
        self._weights: Floats = rng.normal(0, 0.1, (MAX_FEATURES + 1, hidden)).astype(np.float32)
        self._momentum = np.zeros_like(self._weights)
        self._variance = np.zeros_like(self._weights)
        self._updates = 0
        self._buffer = np.zeros(BUFFER, _TRANSITION)
        self._stored = 0

    def number(self, features: Features) -> int:
        if features not in self._numbers:
            row = self._numbers[features] = len(self._numbers)
            if row == len(self._rows):
                self._rows = np.concatenate([self._rows, np.zeros_like(self._rows)])
            for name in features:
                self._rows[row, self._columns.setdefault(name, len(self._columns))] = 1
        return self._numbers[features]

    def best(self, state: int, commands: list[int]) -> int:
        """The position of the command with the highest value."""
        hidden = self._hidden(self._rows[commands] + self._rows[state])
        return int(np.argmax(hidden @ self._weights[-1]))

    def remember(
        self, state: int, command: int, reward: float, after: tuple[int, list[int]] | None
    ) -> None:
        """`after` is the next state and its commands, or None where the game was won."""
        next_state, next_commands = after or (state, [command])
        padded = (next_commands * MAX_CHOICES)[:MAX_CHOICES]
        discount = DISCOUNT if after else 0
        self._buffer[self._stored % BUFFER] = (state, command, reward, discount, next_state, padded)
        self._stored += 1

    def learn(self, updates: int, rate: float) -> None:
        """Copies the network to the target network, then fits batches from the buffer to it."""
        if not self._stored:
            return
        target = self._weights.copy()
        projected = self._rows[: len(self._numbers)] @ target[:-1]
        for _ in range(updates):
            batch = self._buffer[self._rng.integers(min(self._stored, BUFFER), size=BATCH)]
            ahead = projected[batch["next_commands"]]
            ahead += (projected[batch["next_state"]] + target[0])[:, None]
            best_ahead = (np.maximum(ahead, 0) @ target[-1]).max(axis=1)
            inputs = self._rows[batch["state"]] + self._rows[batch["command"]]
            self._descend(inputs, batch["reward"] + batch["discount"] * best_ahead, rate)

    def freeze(self) -> Network:
        whole = np.rint(self._weights * SCALE).astype(int).tolist()
        inputs = {name: whole[column] for name, column in sorted(self._columns.items()) if column}
        return Network(inputs, bias=whole[0], output=whole[-1])

    def _hidden(self, inputs: Floats) -> Floats:
        hidden: Floats = np.maximum(inputs @ self._weights[:-1] + self._weights[0], 0)
        return hidden

    def _descend(self, inputs: Floats, wanted: Floats, rate: float) -> None:
        """One step of Adam on the Huber loss."""
        hidden = self._hidden(inputs)
        error = np.clip(hidden @ self._weights[-1] - wanted, -1, 1) / BATCH
        blame = np.outer(error, self._weights[-1]) * (hidden > 0)
        gradient = np.vstack([inputs.T @ blame, error @ hidden])
        gradient[0] = blame.sum(axis=0)

        self._updates += 1
        self._momentum += 0.1 * (gradient - self._momentum)
        self._variance += 0.001 * (gradient**2 - self._variance)
        spread = np.sqrt(self._variance / (1 - 0.999**self._updates)) + 1e-6
        self._weights -= rate * self._momentum / (1 - 0.9**self._updates) / spread
