"""Local processes, and a Dask cluster that each test starts on the loopback address."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ledger.errors import BadInput
from relic_engine.playing import cluster as dask_seam

pytestmark = pytest.mark.slow

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
DECLARATION = """
name = "slow"
metrics = { success = "truth", steps = "whole" }
runner = { task_types = ["look_at_obj_in_light"], horizon = 3 }
partitions.admission = { size = 6, arms = ["agent", "walker"] }
arms.agent.policy = { kind = "agent", function = "first" }
arms.walker.policy = { kind = "program", fragments = ["goUnvisitedAny"] }
gates = [{ name = "plays", kind = "bound", arm = "agent", metric = "steps", at_least = 18 }]
"""
# While the file `hold` exists, an episode says which process plays it, and waits.
AGENT = """
import os, pathlib, time

def first(view):
    here = pathlib.Path(__file__).parent
    while (here / "hold").exists():
        (here / f"playing-{os.getpid()}").touch()
        time.sleep(0.02)
    return view.admissible[0]
"""


def until(found):
    deadline = time.monotonic() + 120
    while not (value := found()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def playing(count):
    pids = lambda: [int(p.name.split("-")[1]) for p in Path().glob("playing-*")]  # noqa: E731
    until(lambda: len(pids()) >= count)
    return pids()


def ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] in (b"", b"Z")


@pytest.fixture
def start(tmp_path):
    started = []

    def popen(module, *words, **streams):
        streams = streams or {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [sys.executable, "-m", module, *map(str, words)]
        started.append(subprocess.Popen(command, cwd=tmp_path, text=True, **streams))
        return started[-1]

    yield popen
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def cluster(start, tmp_path):
    pytest.importorskip("distributed")

    def launch(workers):
        file = tmp_path / "scheduler.json"
        scheduler = start("dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        options = *LOOPBACK, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path
        pool = [start("dask", "worker", address, *options) for _ in range(workers)]
        return address, scheduler, pool

    return launch


@pytest.fixture
def slow_study(relic, start, tmp_path):
    """Starts `run` in a process of its own, with its agent held up."""
    Path("slow.toml").write_text(DECLARATION)
    Path("agent.py").write_text(AGENT)
    run = "run", "slow", "--json", "--code", tmp_path / "agent.py"
    for ledger in ("serial.duckdb", "relic.duckdb"):
        relic("register", "slow.toml", "--seed", 1, "--ledger", ledger)

    class Study:
        serial = digests(relic(*run, "--ledger", "serial.duckdb").json)

        def begin(*options):
            Path("hold").touch()
            return start("tui", *run, *options, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

        def go_on():
            Path("hold").unlink()
            return digests(relic(*run).json)

    return Study


def digests(printed):
    return [(study["decision"], study["result_digest"]) for study in printed["studies"]]


def test_the_ladder_ends_alike_in_local_processes(demo_ledger, relic):
    serial = digests(relic("status", "--json").json)
    assert digests(relic("demo", "--jobs", 3, "--json").json) == serial


def test_a_dead_local_worker_stops_the_run_and_loses_nothing(slow_study):
    running = slow_study.begin("--jobs", 2)
    os.kill(playing(2)[0], signal.SIGKILL)
    complaint = running.communicate(timeout=120)[1]
    assert (running.returncode, "Traceback" in complaint) == (2, False)
    assert "A worker process died" in complaint
    assert slow_study.go_on() == slow_study.serial


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_busy_local_workers_end_with_their_parent(how, slow_study):
    running = slow_study.begin("--jobs", 2)
    workers = playing(2)
    running.send_signal(how)
    assert "Traceback" not in running.communicate(timeout=120)[1]
    until(lambda: all(map(ended, workers)))


def test_a_cluster_that_loses_a_worker_gives_the_serial_digest(slow_study, cluster, relic):
    address, _, workers = cluster(2)
    running = slow_study.begin("--scheduler", address)
    assert sorted(playing(2)) == sorted(worker.pid for worker in workers)
    workers[0].kill()
    workers[0].wait()
    Path("hold").unlink()
    printed, complaint = running.communicate(timeout=120)
    assert running.returncode == 0, complaint
    assert digests(json.loads(printed)) == slow_study.serial
    relic("verify")
    relic("replay", "--scheduler", address)


def test_a_lost_scheduler_stops_the_run_and_loses_nothing(slow_study, cluster):
    address, scheduler, _ = cluster(1)
    running = slow_study.begin("--scheduler", address)
    playing(1)
    scheduler.kill()
    complaint = running.communicate(timeout=120)[1]
    assert (running.returncode, "Traceback" in complaint) == (2, False), complaint
    assert "was lost" in complaint
    assert slow_study.go_on() == slow_study.serial


def test_a_cluster_without_workers_or_of_another_release_is_refused(cluster, start, monkeypatch):
    address, _, _ = cluster(0)
    with monkeypatch.context() as patch, pytest.raises(BadInput, match="has had no worker"):
        patch.setattr(dask_seam, "WORKER_SECONDS", 1)
        dask_seam.cluster_workers(address).__enter__()
    start("dask", "worker", address, *LOOPBACK, "--nthreads", 1, "--no-nanny")
    monkeypatch.setattr(dask_seam, "version", lambda name: "0.0.0")
    dask_seam.release.cache_clear()
    try:
        with pytest.raises(BadInput, match=r"this machine has relic-ledger 0\.0\.0"):
            dask_seam.cluster_workers(address).__enter__()
    finally:
        dask_seam.release.cache_clear()


def test_a_scheduler_that_does_not_answer_is_named_before_anything_is_written(relic, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(dask_seam, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "No Dask scheduler answers" in relic("demo", "--scheduler", address, status=2).err
    assert "No Dask scheduler answers" in relic("demo", "--scheduler", "a://", status=2).err
    assert "needs an address" in relic("demo", "--scheduler", "", status=2).err
    assert not list(Path().glob("*.duckdb"))


def test_without_dask_it_says_what_to_install(relic, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install distributed" in relic("demo", "--scheduler", "a://", status=2).err
    assert "either" in relic("demo", "--scheduler", "a://", "--jobs", 2, status=2).err
