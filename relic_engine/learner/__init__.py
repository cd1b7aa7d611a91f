"""A learner that is given only text, wins and command templates. See docs/learner.md."""

from relic_engine.learner.model import Model
from relic_engine.learner.player import Player
from relic_engine.learner.training import learn

__all__ = ["Model", "Player", "learn"]
