from pathlib import Path

import pytest

from relic_engine import Ledger


class Bench:
    """A study whose arms all run the code in the folder `code`."""

    def __init__(self):
        self.book = Ledger()

    def declare(self, code, *, arms=("a",), size=2, horizon=4, metrics=None, repeats=1, **policy):
        files = {"agent.py": code} if isinstance(code, str) else code
        for name, text in files.items():
            Path("code", name).parent.mkdir(parents=True, exist_ok=True)
            Path("code", name).write_text(text)
        entry = (
            {"class": "Agent"} if "class Agent" in "".join(files.values()) else {"function": "act"}
        )
        return {
            "name": "s",
            "metrics": {
                "success": "truth",
                "steps": "whole",
                "invalid": "whole",
                **(metrics or {}),
            },
            "runner": {"task_types": ["pick_and_place_simple"], "horizon": horizon},
            "partitions": {"admission": {"size": size, "arms": list(arms)}},
            "arms": {
                arm: {
                    "repeats": repeats,
                    "policy": {"kind": "agent", "asserted": {"arm": arm}, **entry, **policy},
                }
                for arm in arms
            },
            "gates": [
                {"name": "g", "kind": "bound", "arm": arms[0], "metric": "success", "at_least": 1}
            ],
        }

    def register(self, code, **options):
        self.book.register(self.declare(code, **options), seed=1)

    def run(self, code=None, play=None, **options):
        if code:
            self.register(code, **options)
        return self.book.run("s", code="code", **(play or {}))

    def columns(self, arm="a"):
        return self.book.study("s").sheets["admission"][arm].columns


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Bench()
