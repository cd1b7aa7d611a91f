"""Worker processes for ALFWorld, whose environments leak and cannot share threads."""

import atexit
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

import orjson

from ledger.errors import BadInput
from relic_engine.games.gamefile import GameFile

_SCRIPT = Path(__file__).with_name("reference_worker.py")


class ReferenceFailed(BadInput):
    def __init__(self, message: str, out_of_time: bool = False) -> None:
        super().__init__(message)
        self.out_of_time = out_of_time


class _Worker:
    def __init__(self) -> None:
        self.last_game: GameFile | None = None
        # A plain subprocess may be started by a daemonic one, such as a Dask worker.
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(_SCRIPT)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # The order of ALFWorld's sets, and so its plans, would otherwise differ between runs.
            env=os.environ | {"PYTHONHASHSEED": "0"},
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)

    def exchange(self, request: bytes) -> tuple[str, Any]:
        with suppress(BrokenPipeError):
            self._requests.write(request + b"\n")
            self._requests.flush()
        if line := self._replies.readline():
            outcome, value = orjson.loads(line)
            return outcome, value
        status = self._process.wait()
        if status == -signal.SIGPROF:
            return "late", "it ran out of time"
        return "failed", f"its process ended with status {status}"

    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()


class _Pool:
    """A worker serves one thread at a time; there are as many as threads have asked at once."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []

    def take(self, file: GameFile) -> _Worker:
        with self._lock:
            self._idle.sort(key=lambda worker: worker.last_game == file)
            while self._idle:
                worker = self._idle.pop()
                if worker.is_running():
                    return worker
                worker.stop()
        return _Worker()

    def give_back(self, worker: _Worker, file: GameFile) -> None:
        worker.last_game = file
        with self._lock:
            self._idle.append(worker)

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().stop()


_POOL = _Pool()
atexit.register(_POOL.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_POOL.forget)


def game_fields(file: GameFile) -> dict[str, str]:
    return {"pddl_domain": file.domain, "pddl_problem": file.problem, "grammar": file.grammar}


def ask(method: str, file: GameFile, **arguments: object) -> Any:
    """Calls a method of the worker's `Server` on a game."""
    request = orjson.dumps([method, {"game": game_fields(file), **arguments}])
    while True:
        worker, outcome = _POOL.take(file), None
        try:
            outcome, value = worker.exchange(request)
        finally:
            if outcome == "answer":
                _POOL.give_back(worker, file)
            else:
                worker.stop()
        if outcome == "answer":
            return value
        if outcome == "missing":
            raise BadInput(
                f"The alfworld engine is not installed ({value}). "
                "Install it with: pip install alfworld==0.4.2 'textworld>=1.8'"
            )
        if outcome != "retired":
            message = f"ALFWorld cannot play {file.label}: {value[:300]}."
            raise ReferenceFailed(message, out_of_time=outcome == "late")
