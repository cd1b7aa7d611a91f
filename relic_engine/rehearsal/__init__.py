"""Many draws of a study through the real runner and gates, in memory and unsigned."""

from relic_engine.rehearsal.forecast import Forecast, Rehearsed
from relic_engine.rehearsal.tally import MAX_DRAWS, PRACTICE, rehearse

__all__ = ["MAX_DRAWS", "PRACTICE", "Forecast", "Rehearsed", "rehearse"]
