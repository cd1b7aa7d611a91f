"""Real commands on generated worlds, killed, interrupted, starved of disk and made to race."""

import json
import os
import random
import re
import resource
import signal
import subprocess
import sys
import time
from dataclasses import dataclass

import pytest
from trials import trials

from ledger.store.database import Database
from ledger.store.home import Home
from ledger.store.reader import Reader
from tui.cli import run

LEDGER = "relic.duckdb"
DEMO = ("demo", "--json", "--ledger", LEDGER)


@dataclass
class Undisturbed:
    digests: dict
    step_ends: set


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder, ends, append = tmp_path_factory.mktemp("undisturbed"), {1}, Database.append

    def noting(database, lines, events, batches):
        append(database, lines, events, batches)
        ends.add(events + sum(line.startswith(b'{"body"') for line in lines))

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RELIC_HOME", str(folder / "home"))
        patch.setattr(Database, "append", noting)
        assert run(["demo", "--json", "--ledger", str(folder / LEDGER)]) == 0
    return Undisturbed(digests(audited(folder)), ends)


def start(folder, *words, largest_file=None):
    def prepare():
        if largest_file:
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    return subprocess.Popen(
        [sys.executable, "-m", "tui", *words],
        cwd=folder,
        env={**os.environ, "RELIC_HOME": str(folder / "home"), "PYTHONDONTWRITEBYTECODE": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=prepare,
    )


def audited(folder):
    record = Reader(folder / LEDGER, Home(folder / "home"), thorough=True)
    record.require_sound()
    return record


def digests(record):
    return {name: study.result_digest for name, study in record.state.studies.items()}


def check_survivor(folder, said, undisturbed):
    """The ledger is sound, holds all that was acknowledged, and ends where a step ends."""
    acknowledged = max(map(int, re.findall(r"on record up to event (\d+)", said)), default=0)
    assert "Traceback" not in said
    if not (folder / LEDGER).exists():
        assert not acknowledged
        return None
    record = audited(folder)
    assert record.state.size >= acknowledged
    assert record.state.size in undisturbed.step_ends
    return record


def finish(folder, undisturbed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RELIC_HOME", str(folder / "home"))
        assert run(["demo", "--json", "--ledger", str(folder / LEDGER)]) == 0
    assert digests(audited(folder)) == undisturbed.digests
    assert not list(folder.glob(".relic-*"))


def wait_for_first_write(process, folder):
    lock = folder / f"{LEDGER}.lock"
    lock.unlink(missing_ok=True)
    while process.poll() is None and not lock.exists():
        time.sleep(0.001)


def disturb(tmp_path, undisturbed, how, times):
    """Stops runs at random moments, and starts them again, until `times` signals have landed."""
    chance, landed, ladders, inside_a_write = random.Random(times), 0, 0, 0
    while landed < times:
        ladders += 1
        folder, record = tmp_path / f"ladder-{ladders}", None
        folder.mkdir()
        while landed < times and not (record and digests(record) == undisturbed.digests):
            studies = record.state.studies.values() if record else ()
            unfinished = next((study.name for study in studies if not study.ending), None)
            process = start(folder, *(("run", unfinished) if unfinished else DEMO))
            wait_for_first_write(process, folder)
            time.sleep(chance.uniform(0, 0.3))
            process.send_signal(how)
            said = process.communicate(timeout=120)[1]
            assert process.returncode in (0, 130, -how), said
            landed += process.returncode != 0
            inside_a_write += (folder / f"{LEDGER}.wal").exists()
            record = check_survivor(folder, said, undisturbed)
        finish(folder, undisturbed)
    print(f"{landed} signals in {ladders} ladders; {inside_a_write} left a write-ahead log")


@pytest.mark.parametrize("times", trials(40, 200))
def test_kill_9_loses_nothing_acknowledged_and_leaves_no_half_step(tmp_path, undisturbed, times):
    disturb(tmp_path, undisturbed, signal.SIGKILL, times)


@pytest.mark.parametrize("times", trials(8, 30))
def test_ctrl_c_stops_cleanly(tmp_path, undisturbed, times):
    disturb(tmp_path, undisturbed, signal.SIGINT, times)


@pytest.mark.parametrize("sizes", trials(range(4, 330, 48), range(4, 330, 24)))
def test_a_full_disk_is_an_error_and_the_run_goes_on_later(tmp_path, undisturbed, sizes):
    failures = 0
    for kib in sizes:
        process = start(tmp_path, *DEMO, largest_file=kib << 10)
        said = process.communicate(timeout=120)[1]
        assert process.returncode in (0, 2), said
        failures += "Could not write" in said and "File too large" in said
        check_survivor(tmp_path, said, undisturbed)
        assert not list(tmp_path.glob(".relic-*"))
    assert failures >= 2
    finish(tmp_path, undisturbed)


@pytest.mark.parametrize("rounds", trials(1, 3))
def test_four_processes_on_one_study_give_one_history(tmp_path, undisturbed, relic, rounds):
    for number in range(rounds):
        name = f"race-{number}.duckdb"
        relic("register", "b5", "--seed", 0, "--ledger", name)
        racers = [start(tmp_path, "run", "b5", "--json", "--ledger", name) for _ in range(4)]
        for racer in racers:
            out, said = racer.communicate(timeout=120)
            assert racer.returncode == 0, said
            assert json.loads(out)["studies"][0]["result_digest"] == undisturbed.digests["b5"]
        found = relic("verify", name, "--json").json
        assert found["events"] in undisturbed.step_ends
        assert found["studies"][0]["result_digest"] == undisturbed.digests["b5"]
