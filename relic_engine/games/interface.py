"""The interface of both engines, which is all that a policy may see of a game."""

from typing import Literal, NamedTuple, Protocol, Self

EngineName = Literal["fast", "alfworld"]


class State(NamedTuple):
    observation: str
    admissible: tuple[str, ...]
    won: bool


class Game(Protocol):
    def reset(self) -> State: ...

    def step(self, command: str) -> State: ...

    def copy(self) -> Self:
        """An independent game at the same state, cheap enough to take at every step."""
        ...
