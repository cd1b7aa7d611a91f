"""The frozen network. It computes in whole numbers, so every machine picks the same command."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

import orjson

from ledger.errors import BadInput
from relic_engine.policy.dqn.features import Features, choices, describe_state
from relic_engine.policy.view import View

WEIGHT_FILES = sorted(Path(__file__).parent.glob("weights-*.json"))
"""Oldest first. Revision 1 was trained on generated worlds, and stays so that archives replay."""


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

    @property
    def parameters(self) -> int:
        return (len(self.inputs) + 2) * len(self.bias)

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
def _shipped() -> dict[str, Network]:
    # The digest is of the parsed weights, since a checkout may change a file's line ends.
    return {
        sha256(orjson.dumps(each)).hexdigest(): each for each in map(read_network, WEIGHT_FILES)
    }


def weights_digests() -> list[str]:
    """The SHA-256, in hex, of each shipped revision of the weights, oldest first."""
    return list(_shipped())


def weights_digest() -> str:
    """The digest of the weights that a new study registers."""
    return weights_digests()[-1]


def shipped_network(digest: str | None = None) -> Network:
    """The weights with this digest; by default the newest."""
    try:
        return _shipped()[digest or weights_digest()]
    except KeyError:
        raise BadInput(f"This release has no DQN weights with the digest {digest}.") from None
