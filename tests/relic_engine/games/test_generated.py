import shutil
import subprocess
import sys
from collections import Counter
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

import pytest
from msgspec.structs import astuple

from ledger.errors import BadInput
from relic_engine.games.catalogue import (
    TASK_TYPES,
    UNSEEN_SPLIT,
    digests,
    open_catalogue,
    practice_catalogue,
    reopen_catalogue,
)
from relic_engine.games.engines import start_game
from relic_engine.games.generated import GENERATORS
from relic_engine.games.generated.package import installed_package, read_package

SIMPLE = "pick_and_place_simple"

# Archives cite these worlds. If a pin fails, undo the change to the generator; do not update it.
PINS = {
    ("1", "generated"): "2854239bca2de0e69aa06cdfa00683644f4bfe2dff99758303cfc300d17dd185",
    ("1", "practice"): "be86e004aa3141c052c052c512913fb3564e67c6dbeb09a137d3e7e3fb3dc3bd",
}


def assert_plan_wins(catalogue, world, engine):
    file = catalogue.game_file(world.id, world.task_type)
    game = start_game(file, engine=engine)
    state = game.reset()
    for command in file.walkthrough:
        assert not state.won, file.label
        assert command in state.admissible, file.label
        state = game.step(command)
    assert state.won, file.label


@pytest.mark.parametrize("source", ["generated", "practice"])
@pytest.mark.parametrize("revision", GENERATORS)
def test_worlds_and_plans_never_change(source, revision):
    catalogue, digest = reopen_catalogue(source, None, revision), sha256()
    for world in catalogue.worlds():
        game = catalogue.game_file(world.id, world.task_type)
        assert digests(game) == (world.id, world.rules, world.sentence)
        digest.update("\n".join((*astuple(world), *game.walkthrough, "")).encode())
    assert digest.hexdigest() == PINS[revision, source]


def test_a_fresh_process_makes_the_same_world_without_importing_alfworld():
    script = (
        "import sys; from relic_engine.games.catalogue import *;"
        "print(open_catalogue(None).worlds(TASK_TYPES[-1:])[0].id, 'alfworld' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == [open_catalogue(None).worlds(TASK_TYPES[-1:])[0].id, "False"]


def test_there_are_enough_worlds_and_unseen_rooms_are_kept_apart():
    worlds = open_catalogue(None).worlds()
    unseen = [world for world in worlds if world.split == UNSEEN_SPLIT]
    seen = [world for world in worlds if world.split != UNSEEN_SPLIT]
    for group, least, least_simple in ((seen, 2000, 500), (unseen, 300, 80)):
        types = Counter(world.task_type for world in group)
        assert set(types) == set(TASK_TYPES)
        assert len(group) >= least
        assert types[SIMPLE] >= least_simple
    assert not {world.room for world in seen} & {world.room for world in unseen}
    assert len({world.room for world in worlds}) == 120


def test_no_world_repeats_another_under_a_new_name():
    catalogues = open_catalogue(None), practice_catalogue()
    unnamed = [
        catalogue.game_file(world.id).problem.partition("\n")[2]
        for catalogue in catalogues
        for world in catalogue.worlds()
    ]
    assert len(set(unnamed)) == len(unnamed)
    assert [catalogue.source for catalogue in catalogues] == ["generated", "practice"]
    with pytest.raises(BadInput, match="not among the generated worlds"):
        catalogues[0].game_file(catalogues[1].worlds()[0].id)


@pytest.mark.parametrize("task_type", TASK_TYPES)
def test_a_sample_of_plans_wins(task_type):
    catalogue = open_catalogue(None)
    for world in catalogue.worlds([task_type])[:20]:
        assert_plan_wins(catalogue, world, "fast")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["generated", "practice"])
def test_every_plan_wins(source):
    catalogue = reopen_catalogue(source, None)
    for world in catalogue.worlds():
        assert_plan_wins(catalogue, world, "fast")


@pytest.mark.slow
@pytest.mark.parametrize("task_type", TASK_TYPES)
def test_plans_win_in_alfworld_itself(task_type):
    catalogue = open_catalogue(None)
    for world in catalogue.worlds([task_type])[:3]:
        assert_plan_wins(catalogue, world, "alfworld")


def test_another_release_of_alfworld_is_refused(tmp_path):
    folder = tmp_path / "alfworld"
    installed = Path(find_spec("alfworld").origin).parent
    shutil.copytree(installed, folder, ignore=shutil.ignore_patterns("*.npy", "*.pyc", "agents"))
    assert read_package(folder) == installed_package()
    (folder / "gen" / "constants.py").write_text("raise SystemExit")
    with pytest.raises(BadInput, match=r"not release 0\.4\.2 .* differ"):
        read_package(folder)
    (folder / "data" / "alfred.pddl").unlink()
    with pytest.raises(BadInput, match=r"not release 0\.4\.2 .*alfred\.pddl"):
        read_package(folder)


def test_a_missing_alfworld_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "alfworld", None)
    with pytest.raises(BadInput, match="need the alfworld package"):
        installed_package.__wrapped__()
