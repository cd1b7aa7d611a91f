"""The kinds of arm, as a declaration writes them and a freeze records them."""

from typing import Annotated, Any, Literal

import msgspec

from ledger.format.canonical import Digest, Name, Shape
from ledger.format.declaration import Threshold

Ordinal = Annotated[int, msgspec.Meta(ge=1)]


class BaseArm(Shape, tag_field="kind", kw_only=True):
    sees: tuple[Name, ...] = ()
    """Filled in by the freeze of a study with agents: what this arm is shown."""


class ProgramArm(BaseArm, tag="program"):
    fragments: Annotated[tuple[Name, ...], msgspec.Meta(min_length=1)]
    stop: Name = "witness"


class MissingStageArm(BaseArm, tag="missing_stage"):
    pass


class DqnArm(BaseArm, tag="dqn"):
    weights: Digest | None = None
    """Filled in by the freeze."""


class RandomArm(BaseArm, tag="random"):
    seed: int = 0


class LearnerArm(BaseArm, tag="learner"):
    """The model that the study trains."""

    plays: Literal["game", "game_with_list", "search", "search_with_state"] = "game"
    """The whole game, or only the registered controller's search stage."""
    control: (
        Literal[
            "shuffled_odds",
            "no_variables",
            "irrelevant_variables",
            "no_validity",
            "shuffled_outcomes",
        ]
        | None
    ) = None
    """The learned part that is taken away."""
    stop: Literal["witness", "destination"] | None = None
    """A registered stop predicate, in place of the learned contract."""
    budget: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] | None = None
    """A training of its own with this many steps, in place of the study's."""
    model: Digest | None = None
    """Filled in by the freeze."""


class AttemptedArm(BaseArm, kw_only=True):
    """An arm that may be slow, random or fail, so each attempt is signed before it starts."""

    timeout_seconds: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] | None = None
    """For a whole episode."""
    on_error: dict[Name, bool | Threshold] | None = None
    """The metrics that an error or a timeout scores. Without it, either stops the run."""


class ExpertArm(AttemptedArm, tag="expert"):
    """ALFWorld's hand-coded expert, which sees hidden state."""


class PlannerArm(AttemptedArm, tag="planner"):
    """ALFWorld's planner, which sees hidden state."""


class AgentArm(AttemptedArm, tag="agent"):
    """The user's function or class."""

    function: Name | None = None
    class_name: Name | None = msgspec.field(default=None, name="class")
    setup: Name | None = None
    """A function that is called once for the arm. Each episode is given what it returns."""
    keeps_state: bool | None = None
    """Whether state may pass between its episodes. By default a function's may, a class's not."""
    withhold: tuple[Literal["admissible", "task"], ...] = ()
    max_turns: Annotated[int, msgspec.Meta(ge=1, le=100_000)] | None = None
    """Commands and thoughts together."""
    reports: tuple[Name, ...] = ()
    """Filled in by the freeze: the metrics that come from the agent, and not from the game."""
    source: Digest | None = None
    """Filled in by the freeze."""
    asserted: dict[str, Any] = {}
    """What no digest can bind, such as a hosted model's name, prompt and settings."""

    @property
    def entry_point(self) -> str:
        return self.class_name or self.function or ""

    @property
    def state_may_pass(self) -> bool:
        return self.class_name is None if self.keeps_state is None else self.keeps_state


class ProposedArm(BaseArm, tag="proposed"):
    """A program that selection has yet to choose."""

    proposal: Name
    rank: Ordinal = 1
    member: Ordinal = 1
    reversed: bool = False
    stop: Name | None = None


FrozenArm = (
    ProgramArm
    | MissingStageArm
    | LearnerArm
    | DqnArm
    | RandomArm
    | ExpertArm
    | PlannerArm
    | AgentArm
)
Searching = ProgramArm | ProposedArm
DeclaredArm = FrozenArm | ProposedArm
