"""A ReAct agent (Yao et al. 2023): a language model that thinks and acts by turns."""

from client import Client
from prompts import system_prompt

from relic_engine.agents import AgentView, EpisodeInfo, Turn


def connect(model: str, **settings: object) -> Client:
    """Called once for each arm."""
    return Client(model)


class ReAct:
    def __init__(
        self, episode: EpisodeInfo, model: str, think: bool, temperature: float = 0.0
    ) -> None:
        self.client: Client = episode.resources
        self.sampling = {"temperature": temperature, "seed": episode.seed}
        self.messages = [{"role": "system", "content": system_prompt(think)}]

    def act(self, view: AgentView) -> Turn:
        self.messages.append({"role": "user", "content": view.observation})
        reply, tokens = self.client.complete(self.messages, max_tokens=64, **self.sampling)
        self.messages.append({"role": "assistant", "content": reply})
        # A line that starts with "think:" is a thought: the game stands still, and says "OK."
        line = reply.strip().partition("\n")[0].removeprefix(">").strip()
        return Turn(line, messages=self.messages, metrics={"tokens": tokens})
