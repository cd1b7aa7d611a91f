from .comparison import QUESTIONS, comparison_text
from .kind import NoItems, OutsideRegistration
from .log_scores import OpenScore
from .rehearsal import Power
from .results import Batch
from .tables import Renamed, with_columns

__all__ = [
    "QUESTIONS",
    "Batch",
    "NoItems",
    "OpenScore",
    "OutsideRegistration",
    "Power",
    "Renamed",
    "comparison_text",
    "with_columns",
]
