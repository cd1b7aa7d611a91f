"""Agents: the user's own players, such as language models. See docs/agents.md."""

from relic_engine.agents.interface import AgentView, EpisodeInfo, Turn

__all__ = ["AgentView", "EpisodeInfo", "Turn"]
