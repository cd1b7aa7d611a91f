"""Everything that can play a game, as small values that can be hashed and sent to a worker."""

from collections.abc import Callable
from hashlib import sha256

import msgspec

from relic_engine.policy.dqn.network import shipped_network
from relic_engine.policy.programs import Program
from relic_engine.policy.view import View


class Searcher(msgspec.Struct, frozen=True):
    """The controller, with a program in the place of LocateTarget."""

    program: Program
    stop: str = "witness"


class MissingStage(msgspec.Struct, frozen=True):
    """The controller, with nothing in the place of LocateTarget."""


class Dqn(msgspec.Struct, frozen=True):
    """The shipped Q-network, always taking the command that it values most."""

    weights: str | None = None
    """The digest of a revision; by default the newest."""

    def act(self, view: View) -> str:
        return shipped_network(self.weights).choose(view)


class RandomPolicy(msgspec.Struct, frozen=True):
    """Any admissible command, uniformly."""

    seed: int = 0

    def act(self, view: View) -> str:
        # A hash, because `random` does not promise the same choices in every version of Python.
        so_far = (str(self.seed), *view.memory.observations, view.observation)
        draw = int.from_bytes(sha256("\n".join(so_far).encode()).digest())
        return view.admissible[draw % len(view.admissible)]


class Agent(msgspec.Struct, frozen=True):
    """Your own function, which plays the whole game with no stages.

    It reads `view.task`, `view.observation`, `view.admissible` and `view.history`, and returns a
    command, or None to give up.
    """

    act: Callable[[View], str | None]


Policy = Searcher | MissingStage | Dqn | RandomPolicy | Agent
