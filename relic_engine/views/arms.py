"""What a freeze bound, in words."""

from relic_engine.playing.arms import describe_arm

__all__ = ["describe_arm"]
