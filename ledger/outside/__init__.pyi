from .comparison import QUESTIONS, comparison_text
from .kind import NoItems
from .log_scores import OpenScore
from .rehearsal import Power
from .results import Batch
from .tables import with_columns

__all__ = ["QUESTIONS", "Batch", "NoItems", "OpenScore", "Power", "comparison_text", "with_columns"]
