"""804 episodes of agents whose mock model answers in 200 ms, against the time that takes at best.

The time is the whole `run` command's, from start to verdict. The ideal is that of a runner that
costs nothing, and starts the same episodes in the same order whenever a slot is free.
"""

import heapq
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import GAMES, print_rows, relic, row

from ledger.record import Record
from ledger.sql import query
from relic_engine.games.worlds import TASK_TYPES

LATENCY = 0.2
CODE = f"""
import asyncio, random, time
from relic_engine.agents import Turn

class Plain:
    def __init__(self, episode, name):
        self.chance, self.chat = random.Random(f"{{name}} {{episode.seed}}"), []
        self.calls = self.chance.randint(5, 45)

    def act(self, view):
        time.sleep({LATENCY})
        return self.turn(view)

    def turn(self, view):
        last = len(view.history) + 1 == self.calls
        command = None if last else self.chance.choice(view.admissible)
        self.chat.append({{"role": "user", "content": view.observation}})
        self.chat.append({{"role": "assistant", "content": command}})
        return Turn(command, messages=self.chat, metrics={{"calls": 1}})

class Async(Plain):
    async def act(self, view):
        await asyncio.sleep({LATENCY})
        return self.turn(view)
"""
DECLARATION = """
name = "agents"
metrics = {{ success = "truth", calls = "whole" }}
runner = {{ task_types = {types}, horizon = 50 }}
partitions.admission = {{ size = 134, splits = ["valid_unseen"], arms = ["a", "b"] }}
arms.a = {{ repeats = 3, policy = {{ kind = "agent", class = "{agent}", asserted.name = "a" }} }}
arms.b = {{ repeats = 3, policy = {{ kind = "agent", class = "{agent}", asserted.name = "b" }} }}
gates = [{{ name = "wins", kind = "bound", arm = "a", metric = "success", at_least = 1 }}]
"""
CALLS_IN_ORDER = """
SELECT calls FROM events JOIN episodes ON arm = (body ->> 'arm') AND item = (body ->> 'item')
  AND repeat = coalesce((body ->> 'repeat')::INTEGER, 0)
WHERE kind = 'attempt' ORDER BY seq
"""


def ideal_seconds(calls, concurrency):
    free_at = [0.0] * concurrency
    for count in calls:
        heapq.heapreplace(free_at, free_at[0] + count * LATENCY)
    return max(free_at)


def measure(agent, concurrency):
    with TemporaryDirectory() as folder:
        Path(folder, "mock.py").write_text(CODE)
        Path(folder, "s.toml").write_text(DECLARATION.format(agent=agent, types=list(TASK_TYPES)))
        relic(folder, "register", "s.toml", "--seed", 0, *(["--data", GAMES] if GAMES else []))
        cost = relic(folder, "run", "agents", "--code", "mock.py", "--concurrency", concurrency)
        answer = query(Record(Path(folder, "relic.duckdb")), CALLS_IN_ORDER)
    calls = [count for (count,) in answer.rows]
    assert len(calls) == 804
    what = f"804 episodes, {agent.lower()} agents, {concurrency} at once ({cost.megabytes:.0f} MB)"
    return row(what, cost.seconds, ideal_seconds(calls, concurrency), "s")


if __name__ == "__main__":
    sizes = list(map(int, sys.argv[1:])) or [32, 256]
    print_rows(measure(agent, size) for size in sizes for agent in ("Plain", "Async"))
