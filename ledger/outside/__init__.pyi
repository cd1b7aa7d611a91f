from .comparison import QUESTIONS, comparison_text
from .logs.scores import OpenScore
from .results import Batch
from .tables import with_columns

__all__ = ["QUESTIONS", "Batch", "OpenScore", "comparison_text", "with_columns"]
