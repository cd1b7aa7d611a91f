"""Rehearsals, mostly on worlds small enough to work out on paper.

`walker` walks past doors and `opener` opens them. With the mug on a desk beyond a door, the walker
needs one step fewer; with no door they tie.
"""

from fractions import Fraction
from math import comb
from pathlib import Path

import pytest
from tiny_worlds import tiny_world, write_game

from ledger.format.declaration import BoundGate, PairedGate, SignTestGate
from ledger.rules.gates import rule_of
from ledger.store.reader import Reader
from relic_engine.declarations import LADDER, load_declaration
from relic_engine.playing.context import RunContext
from relic_engine.rehearsal.in_memory import Rehearsal

pytestmark = pytest.mark.slow

DOOR = {"cabinet 1": [], "desk 1": ["mug 1"]}
NO_DOOR = {"desk 1": ["mug 1"]}
WALKER = '{ kind = "program", fragments = ["goUnvisitedAny", "openUnvisited"] }'
DECLARATION = """
name = "paper"
metrics = {{ success = "truth", search_steps = "whole" }}
utilities.quick = ["success", "-search_steps"]
runner = {{ task_types = ["pick_and_place_simple"], horizon = 30 }}
partitions.admission = {{ size = {size}, splits = ["train"], arms = ["walker", "twin", "opener"] }}

[arms]
walker.policy = {walker}
twin.policy = {{ kind = "program", fragments = ["goUnvisitedAny"] }}
opener.policy = {{ kind = "program", fragments = ["openUnvisited", "goUnvisitedAny"] }}

[[gates]]
name = "better"
kind = "{kind}"
arm = "walker"
over = "opener"
utility = "quick"
{threshold}

[[gates]]
name = "twins tie"
kind = "agreement"
arm = "walker"
over = "twin"
utility = "quick"
at_most = 0
"""


@pytest.fixture
def paper(relic):
    def write(doors=4, others=4, size=4, kind="paired", threshold="at_least = 2", walker=WALKER):
        for number, layout in enumerate([DOOR] * doors + [NO_DOOR] * others, 1):
            clutter = {"shelf 1": [f"pen {n}" for n in range(1, number + 1)]}
            write_game("games", tiny_world("put a mug in shelf", layout | clutter), "train")
        Path("paper.toml").write_text(DECLARATION.format(**locals()))
        return "rehearse", "paper.toml", "--data", "games"

    return write


def near(estimate, chance):
    return estimate["mean"] == pytest.approx(chance, abs=0.06)


@pytest.mark.parametrize("games", ["generated", "official"])
def test_a_draw_ends_as_the_demo_with_its_seed_does(games, relic, request):
    data = request.getfixturevalue("official_games") if games == "official" else None
    rehearsal = Rehearsal([load_declaration(name) for name in LADDER], RunContext(data), games)
    # By the last draw, many episodes come from memory.
    drawn = [rehearsal.draw(seed) for seed in range(4)]
    for seed in (0, 3):
        demo = relic("demo", "--seed", seed, "--json", *(("--data", data) if data else ())).json
        assert [(s.name, s.decision, s.confirmation, s.result_digest) for s in drawn[seed]] == [
            (s["name"], s["decision"], s["confirmation"], s["result_digest"])
            for s in demo["studies"]
        ]


def test_the_chances_are_those_of_the_urn(paper, relic):
    [found] = relic(*paper(), "--draws", 600, "--json").json["studies"]
    doors = {k: comb(4, k) * comb(4, 4 - k) / comb(8, 4) for k in range(5)}
    assert near(found["admitted"], doors[2] + doors[3] + doors[4])
    assert found["admitted"]["low"] < found["admitted"]["mean"] < found["admitted"]["high"]
    assert found["failing"] == {"better": pytest.approx(1 - found["admitted"]["mean"])}
    # By coin, a net of 2 takes 2 wins of 2, 3 of 3, or 3 of 4. The twins still tie.
    [equals] = found["no_edge"]
    assert near(equals["admitted"], doors[2] / 4 + doors[3] / 8 + doors[4] * 5 / 16)
    # With replacement, half the games must have a door, which tends to an even chance.
    sizes = {size["games"]: size["admitted"] for size in found["sizes"]}
    assert near(sizes[4], 11 / 16)
    assert near(sizes[64], sum(comb(64, k) for k in range(32, 65)) / 2**64)
    assert found["games_for_power"] is None
    assert any(s.startswith("No size from 2 to 64") for s in found["sentences"])


def test_it_finds_the_size_that_gives_a_sign_test_its_power(paper, relic):
    command = paper(kind="sign_test", threshold='at_most = "0.05"')
    [found] = relic(*command, "--draws", 30, "--json").json["studies"]
    # It takes 5 wins. Of 8 games, 36% of draws have as many doors; of 12, 81%; of 16, 96%.
    sizes = {size["games"]: size["admitted"] for size in found["sizes"]}
    assert found["admitted"]["mean"] == sizes[4]["mean"] == 0
    assert near(sizes[8], 0.36) and near(sizes[12], 0.81) and near(sizes[16], 0.96)
    assert found["games_for_power"] == (12 if sizes[12]["mean"] >= 0.8 else 16)


def test_only_thresholds_on_counts_scale():
    def scaled(gate, factor):
        return rule_of(gate).scaled(factor)

    total = BoundGate(name="g", arm="a", metric="m", at_least=11, at_most="11.5")
    assert (lambda g: (g.at_least, g.at_most))(scaled(total, Fraction(1, 2))) == ("11/2", "23/4")
    net = PairedGate(name="g", arm="a", over="b", utility="u", at_least=2)
    assert scaled(net, Fraction(3)).at_least == "6"
    for fixed in (
        BoundGate(name="g", arm="a", metric="m", of="mean", at_least="0.9"),
        SignTestGate(name="g", arm="a", over="b", utility="u", at_most="0.05"),
    ):
        assert scaled(fixed, Fraction(3)) == fixed


def test_an_agent_is_asked_once_for_each_game(paper, relic):
    Path("mine.py").write_text(
        "def idle(view):\n    with open('asked', 'a') as file:\n        file.write('.')\n"
    )
    command = paper(walker='{ kind = "agent", function = "idle" }')
    [found] = relic(*command, "--code", "mine.py", "--draws", 30, "--json").json["studies"]
    assert found["failing"] == {"better": 1, "twins tie": 1}
    assert Path("asked").read_text() == "." * 8


def test_practice_worlds_leave_a_ledger_alone_though_it_remembers_its_games(paper, relic):
    paper()
    relic("register", "paper.toml", "--data", "games", "--as", "mine")
    before = Reader("relic.duckdb").state.size
    said = relic("rehearse", "mine", "--draws", 2).out
    assert "mine is admitted in" in said and "2 draws on practice worlds" in said
    assert Reader("relic.duckdb").state.size == before


def test_a_ledgers_games_need_consent_and_are_never_held_out_again(paper, relic):
    command = *paper(), "--draws", 2
    relic("register", "paper.toml", "--data", "games", "--as", "first")
    assert "Rule 7" in relic(*command, "--yes", status=3).err
    relic("run", "first")
    before = Reader("relic.duckdb").state.size
    relic("register", "paper.toml", "--check")

    assert "exposes 8 official games, 4 of them fresh" in relic(*command, status=3).err
    assert Reader("relic.duckdb").state.size == before
    assert relic(*command, "--yes", "--json").json["exposed_at"] == before + 1
    assert len(Reader("relic.duckdb").state.exposure) == 8
    assert "Rule 6" in relic("register", "paper.toml", status=3).err
    relic("verify")
    relic("replay")


def test_without_a_ledger_the_machine_remembers_and_a_later_verdict_says_so(paper, relic):
    command = *paper(), "--draws", 2
    assert "only this machine remembers" in relic(*command).out
    relic("register", "paper.toml", "--data", "games", "--ledger", "later.duckdb")
    [later] = relic("status", "--json", "--ledger", "later.duckdb").json["studies"]
    assert "8 had already been rehearsed" in " ".join(later["context"])
    relic(*command, "--record", status=3)
    assert not Path("relic.duckdb").exists()
    relic(*command, "--record", "--yes")
    assert len(Reader("relic.duckdb").state.exposure) == 8


def test_a_rehearsal_that_cannot_start_exposes_nothing(paper, relic):
    assert "Too few" in relic(*paper(size=9), "--record", "--yes", status=2).err
    command = paper(walker='{ kind = "agent", function = "absent" }')
    assert "--code" in relic(*command, "--record", "--yes", status=2).err
    assert not Path("relic.duckdb").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["b6"], "neither a file nor"),
        (["b5", "--draws", 0], "--draws"),
        (["b5", "--generated", "--data", "."], "either"),
        (["b5", "--record"], "nothing to --record"),
    ],
)
def test_bad_input_names_its_cause(words, cause, relic):
    assert cause in relic("rehearse", *words, status=2).err
