"""The package's Q-network, at the learner's size and on the learner's budget."""

from interaction import TRAINED

from relic_engine.agents import AgentView, EpisodeInfo
from relic_engine.policy.dqn.network import Network, read_network


def load_network(weights: str) -> Network:
    return read_network(TRAINED / weights)


class QNetwork:
    def __init__(self, episode: EpisodeInfo, weights: str) -> None:
        self._network: Network = episode.resources

    def act(self, view: AgentView) -> str:
        return self._network.choose(view)
