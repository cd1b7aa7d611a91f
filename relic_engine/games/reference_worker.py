"""The process that runs ALFWorld itself: a JSON request a line in, a JSON reply a line out.

It is run as a script, and ends when its input does. Each request holds the whole game and every
command so far, so any worker can answer it.
"""

import json
import os
import random
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

OPEN_GAMES = 4
STARTS = 60
"""Every load and reset leaks memory, so a worker retires after this many."""
CPU_SECONDS = 120
"""For one call into ALFWorld, after which the operating system ends the worker."""


class Retired(Exception):
    pass


def _allow_time(seconds: int | None = None) -> None:
    signal.setitimer(signal.ITIMER_PROF, seconds or CPU_SECONDS)


class Session:
    """One environment, and the commands that it has played since its reset."""

    def __init__(self, game: dict[str, str], **requested: bool) -> None:
        from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
        from textworld import EnvInfos
        from textworld.envs.pddl import PddlEnv

        infos = EnvInfos(won=True, admissible_commands=True, **requested)
        self.env = AlfredDemangler(PddlEnv(infos))
        self.env.load(game)
        self.reset()

    def reset(self) -> None:
        self.state = self.env.reset()
        self.played: list[str] = []

    def step(self, command: str) -> None:
        self.state, _, _ = self.env.step(command)
        self.played.append(command)


class Server:
    def __init__(self) -> None:
        self._sessions: dict[tuple[str, ...], Session] = {}
        self._starts = 0

    def state(self, game: dict[str, str], commands: list[str]) -> object:
        session = self._session(game, commands)
        for command in commands[len(session.played) :]:
            _allow_time()
            session.step(command)
        return session.state.feedback, session.state.admissible_commands, session.state.won

    def planner(self, game: dict[str, str], seconds: int | None) -> object:
        # What `policy_commands` reports, without the cost of planning again at every step.
        env = self._session(game, []).env.unwrapped
        _allow_time(seconds)
        return env._pddl_state.replan(env._entity_infos)

    def expert(
        self, game: dict[str, str], task: dict[str, Any], horizon: int, seconds: int | None
    ) -> object:
        """As ALFWorld's `AlfredExpert` wrapper advises: `look` first, and when it has no move."""
        from alfworld.agents.expert import HandCodedTWAgent

        self._count_start()
        session = Session(game, facts=True)
        agent = HandCodedTWAgent(max_steps=horizon)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "traj_data.json").write_text(json.dumps(task))
            agent.reset(str(Path(folder, "game.tw-pddl")))
        random.seed(0)
        agent.observe(session.state.feedback)
        command = "look"
        _allow_time(seconds)
        while len(session.played) < horizon and not session.state.won:
            session.step(command if command in session.state.admissible_commands else "look")
            try:
                command = agent.act(session.state, 0, session.state.won, session.played[-1])
            except Exception:  # It gives up by raising, and not only its own exceptions.
                break
        return session.played

    def _session(self, game: dict[str, str], commands: list[str]) -> Session:
        """A session of this game that has played a prefix of these commands."""
        key = tuple(game.values())
        session = self._sessions.pop(key, None)
        if session is None:
            self._count_start()
            session = Session(game)
        elif session.played != commands[: len(session.played)]:
            self._count_start()
            session.reset()
        self._sessions[key] = session
        if len(self._sessions) > OPEN_GAMES:
            del self._sessions[next(iter(self._sessions))]
        return session

    def _count_start(self) -> None:
        self._starts += 1
        if self._starts > STARTS:
            raise Retired


def main() -> None:
    # The planner prints to the standard output, so replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # Importing alfworld creates its data folder, unless that names one which exists.
    os.environ["ALFWORLD_DATA"] = tempfile.gettempdir()
    server = Server()
    for line in sys.stdin.buffer:
        method, arguments = json.loads(line)
        _allow_time()
        try:
            reply = ["answer", getattr(server, method)(**arguments)]
        except Retired:
            reply = ["retired", None]
        except ImportError as error:
            reply = ["missing", str(error)]
        except (Exception, SystemExit) as error:
            reply = ["failed", f"{type(error).__name__}: {error}"]
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        main()
