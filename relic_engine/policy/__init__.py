"""What plays a game. Write your own fragments, stop predicates and agents against these types."""

from relic_engine.policy.commands import Command
from relic_engine.policy.fragments import BUILT_IN, STOPS, Fragment, Stop
from relic_engine.policy.policies import Agent, Dqn, MissingStage, Policy, RandomPolicy, Searcher
from relic_engine.policy.programs import Program
from relic_engine.policy.stumbling import DEFAULT_STUMBLE, STUMBLES
from relic_engine.policy.task import Task
from relic_engine.policy.view import Memory, View

__all__ = [
    "BUILT_IN",
    "DEFAULT_STUMBLE",
    "STOPS",
    "STUMBLES",
    "Agent",
    "Command",
    "Dqn",
    "Fragment",
    "Memory",
    "MissingStage",
    "Policy",
    "Program",
    "RandomPolicy",
    "Searcher",
    "Stop",
    "Task",
    "View",
]
