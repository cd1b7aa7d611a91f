"""What AcquireTarget does while it has nothing to take.

RELIC's report does not say, and the missing stage's success depends on it, so it is an option.
"""

from collections.abc import Mapping
from types import MappingProxyType

from relic_engine.policy.fragments import Fragment
from relic_engine.policy.view import View

DEFAULT_STUMBLE = "least-tried"


def _least_tried(*verbs: str) -> Fragment:
    """Of the commands with these verbs, the one least used in the episode; first come, if tied."""

    def stumble(view: View) -> str | None:
        tried = view.memory.commands
        least, fewest = None, len(tried) + 1
        for verb in verbs:
            for option in view.options(verb):
                if (count := tried.count(option.text)) < fewest:
                    if count == 0:
                        return option.text
                    least, fewest = option.text, count
        return least

    return stumble


STUMBLES: Mapping[str, Fragment] = MappingProxyType(
    {
        DEFAULT_STUMBLE: _least_tried("examine", "go to", "open"),
        "no-examine": _least_tried("go to", "open"),
        "open-first": _least_tried("open", "go to"),
        "wait": lambda view: "look",
    }
)
