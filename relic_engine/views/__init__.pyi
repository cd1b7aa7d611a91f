from .arms import describe_arm
from .checks import reproduced
from .episodes import CommandLists, GameView, Move, Transcript, first_difference, game_view
from .learning import Learned, learned, recorded_predictions
from .selection import ChainView, PoolView, RankingView, StageView, sample_sizes
from .signing import (
    Facts,
    Signing,
    gate_sections,
    registration_signing,
    step_signing,
    what_is_final,
)
from .study import Recorded, StudyView, study_view, unregistered_view
from .task_types import breakdowns

__all__ = [
    "ChainView",
    "CommandLists",
    "Facts",
    "GameView",
    "Learned",
    "Move",
    "PoolView",
    "RankingView",
    "Recorded",
    "Signing",
    "StageView",
    "StudyView",
    "Transcript",
    "breakdowns",
    "describe_arm",
    "first_difference",
    "game_view",
    "gate_sections",
    "learned",
    "recorded_predictions",
    "registration_signing",
    "reproduced",
    "sample_sizes",
    "step_signing",
    "study_view",
    "unregistered_view",
    "what_is_final",
]
