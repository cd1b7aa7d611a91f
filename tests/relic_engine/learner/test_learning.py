"""The learner on a small game of our own, which shares no word and no sentence with ALFWorld."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest

from ledger.errors import BadInput
from ledger.format import canonical
from relic_engine import learner
from relic_engine.learner import Model, learn
from relic_engine.learner.describe import describe

TEMPLATES = ["sail {}", "out of {} hoist {}", "stow {} at {}", "dye {} by {}", "bless {}"]
GOODS = {"silk": "cove", "salt": "pier", "rum": "reef", "tea": "cove"}


class Reply(NamedTuple):
    observation: str
    won: bool


class Harbour:
    """Goods lie mostly at one type of port. `bless` never works. A refusal quotes the command."""

    def __init__(self, seed, winnable=True):
        chance, self.steps, self.winnable = Random(seed), 0, winnable
        self.ports = ["cove 1", "cove 2", "pier 1", "reef 1", "reef 2", "vat 1"]
        self.start = {
            f"{good} 1": chance.choice([p for p in self.ports if p.startswith(usual)])
            for good, usual in GOODS.items()
        }
        self.good = chance.choice(list(GOODS))
        self.port = chance.choice([p for p in ("cove", "pier", "reef") if p != GOODS[self.good]])
        self.colour = chance.choice(["plain", "red"])

    def reset(self):
        self.where, self.at, self.aboard, self.dyed = dict(self.start), None, None, set()
        task = f"Ship {self.colour} {self.good} towards {self.port}!"
        return Reply(f"Charted: {'; '.join(self.ports)}. {task}", False)

    def admissible(self):
        found = [f"sail {port}" for port in self.ports]
        if self.aboard:
            found += [f"stow {self.aboard} at {self.at}"]
            return sorted(found + [f"dye {self.aboard} by vat 1"] * (self.at == "vat 1"))
        return sorted(
            found + [f"out of {p} hoist {x}" for x, p in self.where.items() if p == self.at]
        )

    def step(self, command):
        self.steps += 1
        if command not in self.admissible():
            return Reply(f"The crew laughs at '{command}'!", False)
        text, things = "Aye!", re.findall(r"\w+ \d", command)
        if command.startswith("sail"):
            self.at = things[0]
            text = f"{self.at} has {'; '.join(x for x, p in self.where.items() if p == self.at)}."
        elif command.startswith("out"):
            self.aboard, self.where[things[1]] = things[1], None
        elif command.startswith("stow"):
            self.aboard, self.where[things[0]] = None, self.at
        else:
            self.dyed.add(things[0])
        good = f"{self.good} 1"
        there = (self.where[good] or "").startswith(self.port)
        return Reply(
            text, self.winnable and there and (self.colour == "plain" or good in self.dyed)
        )


def trained(budget=3000, seed=0, **options):
    games = [Harbour(number, **options) for number in range(60)]
    return learn(games, TEMPLATES, budget, seed), sum(game.steps for game in games)


@pytest.fixture(scope="module")
def model():
    return trained()[0]


def play(model, game):
    player, commands = model.start(game.reset().observation), []
    while len(commands) < 20 and (command := player.act()):
        commands.append(command)
        reply = game.step(command)
        if reply.won:
            return commands
        player.observe(command, reply.observation)
    return None


def test_it_wins_new_games_and_searches_where_a_type_usually_is(model):
    for game in map(Harbour, range(100, 130)):
        commands = play(model, game)
        assert commands and len(commands) <= (5 if game.colour == "plain" else 7)
        assert commands[0].startswith(f"sail {GOODS[game.good]}")


def test_it_predicts_the_commands_along_a_walk_that_it_did_not_choose(model):
    game, chance = Harbour(200, winnable=False), Random(0)
    player = model.start(game.reset().observation)
    for _ in range(150):
        assert player.admissible() == game.admissible()
        command = chance.choice([*game.admissible(), "gibberish", "sail silk 1"])
        player.observe(command, game.step(command).observation)


def test_each_variable_has_two_histories_that_end_differently(model):
    assert [each.variable for each in model.witnesses] == model.variables() != []
    games = [Harbour(number) for number in range(60)]

    def outcomes(history):
        for game in games:
            game.reset()
            if not any("laughs" in game.step(each).observation for each in history.commands):
                yield history.attempt in game.admissible()

    for witness in model.witnesses:
        assert True in outcomes(witness.worked) and False in outcomes(witness.refused)


def test_it_says_what_it_did_not_learn(model):
    assert describe(model).not_learned == ['"bless {}" never worked.']
    hopeless, _ = trained(1200, winnable=False)
    assert not hopeless.goals and play(hopeless, Harbour(0)) is None
    assert sum("No goal was found" in each for each in describe(hopeless).not_learned) == 2


@pytest.mark.parametrize("budget", [0, 2, 7, 333])
def test_every_step_counts_against_the_budget(budget):
    model, steps = trained(budget)
    assert steps == model.steps == budget
    assert describe(model).not_learned


def test_the_model_depends_on_the_seed_and_not_on_hash_order():
    code = "from test_learning import *; print(trained(700)[0].to_bytes().decode())"
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": path}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment).strip()
    assert printed == trained(700)[0].to_bytes() != trained(700, seed=1)[0].to_bytes()


def test_a_saved_model_loads_equal(model, tmp_path):
    model.save(tmp_path / "model.json")
    assert Model.load(tmp_path / "model.json") == model
    with pytest.raises(BadInput, match="Cannot read the model"):
        Model.load(tmp_path / "absent.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_model_that_an_editor_saved_loads_equal(model, tmp_path, encoding):
    text, path = json.dumps(json.loads(model.to_bytes()), indent=2), tmp_path / "model.json"
    path.write_text(text, encoding)
    assert Model.load(path).to_bytes() == model.to_bytes()
    path.write_text(text[:-9], encoding)
    with pytest.raises(BadInput, match="not a learner's model"):
        Model.load(path)


def first_literal(data):
    return data["rules"]["stow {} at {}"]["clauses"][0][0]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda data: data.update(run="import os"), "unknown field"),
        (lambda data: data.update(steps=-1), ">= 0"),
        (lambda data: data.update(unsolved=["x" * 1000] * 1001), "larger than the limit"),
        (lambda data: first_literal(data).update(slots=[2]), "a slot that it lacks"),
        (lambda data: first_literal(data)["variable"].update(on=["{x}", "{y}"]), "mixes events"),
        (lambda data: data["rules"]["sail {}"].pop("slots"), "types of each slot"),
        (lambda data: data["sources"].update({"bless {}": {}}), "not a working template"),
        (lambda data: next(iter(data["goals"].values())).update(counted=2), "counts a slot"),
    ],
)
def test_a_damaged_model_is_refused_with_its_cause(model, edit, cause):
    data = json.loads(model.to_bytes())
    edit(data)
    with pytest.raises(BadInput, match=cause):
        Model.from_bytes(canonical.encode(data))


@pytest.mark.parametrize(
    ("games", "templates", "budget", "cause"),
    [
        ([], TEMPLATES, 10, "at least one game"),
        ([Harbour(0)], [], 10, "between 1 and 64"),
        ([Harbour(0)], "sail {}", 10, "not one string"),
        ([Harbour(0)], ["sail {port}"], 10, "is not a template"),
        ([Harbour(0)], ["sail {}", 3], 10, "3 is not a template"),
        ([Harbour(0)], [["sail {}"]], 10, "is not a template"),
        ([Harbour(0)], TEMPLATES, -1, "budget"),
    ],
)
def test_bad_arguments_are_refused(games, templates, budget, cause):
    with pytest.raises(BadInput, match=cause):
        learn(games, templates, budget)


def test_its_source_has_no_word_of_alfworld():
    words = (
        "go to|take|put|open|close|closed|clean|heat|cool|slice|examine|look|inventory|use|move"
        "|nothing happens|your task|receptacle|fridge|microwave|sinkbasin|desklamp|cabinet|mug"
    )
    files = list(Path(learner.__file__).parent.glob("*.py"))
    found = [
        (f.name, w) for f in files for w in re.findall(rf"\b({words})\b", f.read_text().lower())
    ]
    assert files and not found
