"""Many draws of a study through the real runner and gates, in memory and unsigned."""

from relic_engine.rehearsal.tally import PRACTICE, rehearse

__all__ = ["PRACTICE", "rehearse"]
