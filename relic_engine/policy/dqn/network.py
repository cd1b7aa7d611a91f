"""The frozen network. It computes in whole numbers, so every machine picks the same command."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

import orjson

from relic_engine.policy.dqn.features import Features, choices, describe_state
from relic_engine.policy.view import View

WEIGHTS = Path(__file__).with_name("weights.json")


@dataclass(frozen=True)
class Network:
    """One hidden layer of rectifiers. Its value is Q times a positive factor."""

    inputs: Mapping[str, Sequence[int]]
    """Each feature's weight on each hidden unit. A feature that training never met has none."""
    bias: Sequence[int]
    output: Sequence[int]

    def choose(self, view: View) -> str:
        state = self._add(self.bias, describe_state(view))
        options = choices(view)
        return options[max(options, key=lambda command: self._value(self._add(state, command)))]

    def _add(self, hidden: Sequence[int], features: Features) -> list[int]:
        rows = [self.inputs[name] for name in features if name in self.inputs]
        return list(map(sum, zip(hidden, *rows, strict=True)))

    def _value(self, hidden: Sequence[int]) -> int:
        units = zip(hidden, self.output, strict=True)
        return sum([level * weight for level, weight in units if level > 0])


def read_network(path: Path) -> Network:
    weights = orjson.loads(path.read_bytes())
    return Network(weights["inputs"], weights["bias"], weights["output"])


def write_network(network: Network, path: Path) -> None:
    path.write_bytes(orjson.dumps(network, option=orjson.OPT_APPEND_NEWLINE))


@cache
def shipped_network() -> Network:
    return read_network(WEIGHTS)


@cache
def weights_digest() -> str:
    """SHA-256, in hex, of the shipped weights, whatever line ends a checkout gave their file."""
    return sha256(orjson.dumps(shipped_network())).hexdigest()
