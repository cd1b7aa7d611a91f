"""A game file's three texts, and how they are read."""

from dataclasses import dataclass

import orjson


@dataclass(frozen=True)
class GameFile:
    label: str
    """Names the game in messages; never shown to a policy or written to a ledger."""
    domain: str
    problem: str
    grammar: str


def read_game(data: bytes, label: str) -> GameFile:
    fields = orjson.loads(data.decode("utf-8-sig"))
    return GameFile(label, fields["pddl_domain"], fields["pddl_problem"], fields["grammar"])
