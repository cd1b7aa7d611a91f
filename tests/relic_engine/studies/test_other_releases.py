"""Replay on another release of the same problems, or on more games than were registered."""

import gzip
import shutil
import zipfile
from pathlib import Path

import pytest

from relic_engine.games.catalogue import open_catalogue
from relic_engine.games.gamefile import digests
from relic_engine.games.releases import FIRST, in_wording_of

ARCHIVE = Path(__file__).parents[3] / "archives" / "official" / "ladder.jsonl.gz"
RANDOM = """
name = "s"
metrics.success = "truth"
runner = { task_types = ["pick_and_place_simple"], horizon = 20 }
partitions.admission = { size = 3, arms = ["a"] }
arms.a.policy.kind = "random"
gates = [{ name = "g", kind = "bound", arm = "a", metric = "success", at_least = 1 }]
"""


@pytest.fixture
def later_games(official_games):
    path = official_games.with_name("games-later-rules.zip")
    if not path.exists():
        pytest.skip(f"no {path.name} here")
    return path


def unpacked(games, folder, *splits):
    with zipfile.ZipFile(games) as archive:
        wanted = tuple(f"json_2.1.1/{split}/pick_and_place_simple" for split in splits)
        archive.extractall(folder, [name for name in archive.namelist() if name.startswith(wanted)])
    return folder


def test_replay_without_games_gives_the_command_that_fetches_them(relic):
    message = relic("replay", ARCHIVE, status=2).err
    assert "relic-ledger data download --release 2.1.1" in message
    assert "--data json_2.1.1_tw-pddl.zip" in message


def test_every_later_game_in_the_first_wording_is_the_first_releases(official_games, later_games):
    later = open_catalogue(later_games)
    for world in open_catalogue(official_games).worlds():
        reworded = in_wording_of(FIRST, later.game_file(world.id, world.task_type))
        assert digests(reworded) == (world.id, world.rules, world.sentence)


def test_the_official_archive_replays_on_a_later_release(relic, later_games):
    report = relic("replay", ARCHIVE, "--data", later_games, "--out", "again.jsonl", "--json").json
    assert report["complete"]
    assert "another release" in report["remarks"][1]
    assert Path("again.jsonl").read_bytes() == gzip.decompress(ARCHIVE.read_bytes())


@pytest.mark.slow
def test_a_later_study_replays_on_the_first_release_but_for_its_text(
    relic, official_games, later_games
):
    relic("demo", "--data", later_games, "--ledger", "relic.duckdb")
    report = relic("replay", "--data", official_games, "--json").json
    assert (report["reproduced"], report["complete"]) == (True, False)
    assert "Only the text went unchecked" in report["remarks"][1]
    # Nothing is signed on games that are not exactly the registered ones.
    relic("register", "b5", "--data", later_games, "--ledger", "other.duckdb")
    refused = relic("run", "b5", "--data", official_games, "--ledger", "other.duckdb", status=2)
    assert "--release 2.1.3" in refused.err


def test_a_difference_on_another_release_says_so(relic, official_games, later_games):
    Path("s.toml").write_text(RANDOM)
    relic("register", "s.toml", "--seed", 1, "--data", later_games)
    relic("run", "s")
    said = relic("replay", "--data", official_games, status=1).err
    assert "Not reproduced" in said and "of another release" in said and "--release 2.1.3" in said


def test_replay_says_when_the_catalogue_is_part_of_the_games_given(relic, official_games):
    games = unpacked(official_games, Path("games"), "valid_seen", "valid_train", "valid_unseen")
    whole = shutil.copytree(games, "whole")
    for task in sorted(games.glob("*/valid_train/*"))[:2]:
        shutil.rmtree(task)
    missing = len(open_catalogue(Path(whole)).worlds()) - len(open_catalogue(games).worlds())
    relic("register", "b5", "--data", games)
    assert not relic("replay", "--json").json["left_out"]
    report = relic("replay", "--data", whole, "--json").json
    assert report["left_out"] == {"b5": {"valid_train": missing}}
    assert "only part of the games given" in report["remarks"][1]
