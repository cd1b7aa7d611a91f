import os
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from ledger.errors import BadInput
from relic_engine.games import stores
from relic_engine.games.catalogue import (
    digests,
    installed_games,
    open_catalogue,
    reopen_catalogue,
)
from relic_engine.games.gamefile import MAX_GAME_BYTES, GameFile, write_game

SIMPLE, LOOK = "pick_and_place_simple", "look_at_obj_in_light"
BOOK = f"{SIMPLE}-Book-None-SideTable-329"
CLOCK = f"{LOOK}-AlarmClock-None-DeskLamp-308"


def save(release, split, task, trial, problem=None, domain="domain", solvable=True):
    path = release / split / task / trial / "game.tw-pddl"
    path.parent.mkdir(parents=True)
    game = GameFile("", domain, problem or f"{task} {trial}", '"Your task is to: win."', solvable)
    path.write_bytes(write_game(game))
    return path


def zipped(folder, to):
    return Path(shutil.make_archive(to, "zip", folder))


@pytest.fixture
def release(tmp_path):
    release = tmp_path / ".cache" / "alfworld" / "json_2.1.1"
    save(release, "train", BOOK, "trial_1")
    save(release, "train", BOOK, "trial_2")
    save(release, "valid_unseen", CLOCK, "trial_3")
    return release


def test_a_world_is_described_by_its_folders(release):
    (world,) = open_catalogue(release).worlds([LOOK])
    assert (world.split, world.task_type, world.task) == ("valid_unseen", LOOK, CLOCK)
    assert world.room == "FloorPlan308"


def test_every_level_and_container_gives_the_same_worlds(release, tmp_path, monkeypatch):
    worlds = open_catalogue(release).worlds()
    assert [world.id for world in worlds] == sorted(world.id for world in worlds)
    assert len(worlds) == 3
    for path in (release.parent, zipped(release.parent, tmp_path / "all")):
        assert open_catalogue(path).worlds() == worlds

    unseen = tuple(world for world in worlds if world.split == "valid_unseen")
    split = release / "valid_unseen"
    (tmp_path / "link").symlink_to(split)
    monkeypatch.chdir(split / CLOCK)
    for path in (
        split,
        split / CLOCK,
        split / CLOCK / "trial_3",
        Path("trial_3/game.tw-pddl"),
        Path(),
        Path(".."),
        tmp_path / "link",
        zipped(split, tmp_path / "valid_unseen"),
    ):
        assert open_catalogue(path).worlds() == unseen, path


def test_a_zip_remade_on_a_mac_or_windows(release, tmp_path):
    with zipfile.ZipFile(tmp_path / "mine.zip", "w") as archive:
        for path in sorted(release.rglob("*.tw-pddl"), reverse=True):
            name = path.relative_to(release)
            archive.writestr(f"my games\\{name}".replace("/", "\\"), path.read_bytes())
            archive.writestr(f"__MACOSX/{name.with_name('._game.tw-pddl')}", b"\0\5\x16\7")
    catalogue = open_catalogue(tmp_path / "mine.zip")
    assert catalogue.worlds() == open_catalogue(release).worlds()
    assert catalogue.skipped() == {}


def test_linked_splits_are_followed_and_loops_are_not(release, tmp_path):
    worlds = open_catalogue(release).worlds()
    (release / "train").rename(tmp_path / "other disk")
    (release / "train").symlink_to(tmp_path / "other disk")
    (release / "valid_unseen" / "loop").symlink_to(release)
    (release / "train" / BOOK / "trial_1" / "._game.tw-pddl").write_bytes(b"\0\5\x16\7")
    catalogue = open_catalogue(release)
    assert (catalogue.worlds(), catalogue.skipped()) == (worlds, {})
    assert open_catalogue(release / "train").worlds() == catalogue.worlds([SIMPLE])


def test_games_left_out_are_counted(release):
    save(release, "train", BOOK, "lost", solvable=False)
    save(release, "train", BOOK, "unchecked", solvable=None)
    save(release, "train", f"{SIMPLE}-AppleSliced-None-Fridge-1", "trial")
    save(release, "train", "pick_and_place_with_movable_recep-Pen-Mug-Desk-301", "trial")
    save(release, "mine", BOOK, "trial")
    save(release, "valid_unseen", BOOK, "copy", problem=f"{BOOK} trial_1")
    catalogue = open_catalogue(release)
    assert catalogue.skipped() == {
        "duplicate": 1,
        "not marked solvable": 1,
        "outside the release's layout": 1,
        "unsolvable": 1,
        "unsupported": 2,
    }
    assert [world.split for world in catalogue.worlds([SIMPLE])] == ["train", "train"]


def test_two_releases_in_one_folder_are_refused(release):
    save(release.with_name("json_2.1.3"), "train", BOOK, "trial_1", domain="newer")
    with pytest.raises(BadInput, match=r"json_2\.1\.1.*json_2\.1\.3.*different rules"):
        open_catalogue(release.parent).worlds()


def test_only_the_asked_task_types_are_read_and_a_cut_file_is_named(release):
    broken = save(release, "train", CLOCK, "cut")
    broken.write_bytes(broken.read_bytes()[:25])
    catalogue = open_catalogue(release)
    world = catalogue.worlds([SIMPLE])[0]
    game = reopen_catalogue(catalogue.source, catalogue.path).game_file(world.id, SIMPLE)
    assert digests(game) == (world.id, world.rules, world.sentence)
    with pytest.raises(BadInput, match=r"cut/game\.tw-pddl is cut short"):
        catalogue.worlds()


def test_a_missing_or_changed_game_is_named(release):
    catalogue = open_catalogue(release)
    (world,) = catalogue.worlds([LOOK])
    with pytest.raises(BadInput, match="World abc is not among the games in"):
        catalogue.game_file("abc")
    path = Path(catalogue.game_file(world.id).label)
    path.write_bytes(path.read_bytes().replace(b"win.", b"lose."))
    with pytest.raises(BadInput, match=f"has changed since it was catalogued as {world.id}"):
        catalogue.game_file(world.id)


def test_a_zip_that_is_written_to_is_read_again(release, tmp_path):
    catalogue = open_catalogue(path := zipped(release, tmp_path / "games"))
    (world,) = catalogue.worlds([LOOK])
    assert (game := catalogue.game_file(world.id)) is catalogue.game_file(world.id)
    os.utime(path, (0, 0))
    assert game is not catalogue.game_file(world.id)


def test_paths_without_games(release, tmp_path):
    (tmp_path / "empty").mkdir()
    archive = zipped(release, tmp_path / "cut")
    archive.write_bytes(archive.read_bytes()[:-100])
    save(tmp_path / "renamed", "training", BOOK, "trial")
    for name, cause in {
        "absent": "no folder or file",
        "empty": r"holds no \.tw-pddl files",
        "cut.zip": "not a zip file, or is cut short",
        "renamed": "1 outside the release's layout",
    }.items():
        with pytest.raises(BadInput, match=cause):
            open_catalogue(tmp_path / name)
    with pytest.raises(BadInput, match="Unknown task type 'simple'"):
        open_catalogue(release).worlds(["simple"])
    with pytest.raises(BadInput, match="with --data"):
        reopen_catalogue("official", None)


def test_a_damaged_zip_member_is_named(tmp_path):
    path = tmp_path / "games.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"train/{BOOK}/trial/game.tw-pddl", b"sound bytes")
    path.write_bytes(path.read_bytes().replace(b"sound", b"wrong"))
    with pytest.raises(BadInput, match=r"Cannot unpack train/.*games\.zip: Bad CRC"):
        open_catalogue(path).worlds()


def test_an_oversized_member_is_refused_before_unpacking(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"train/{BOOK}/trial/game.tw-pddl", b" " * (MAX_GAME_BYTES + 1))
    with pytest.raises(BadInput, match="larger than the limit"):
        open_catalogue(tmp_path / "big.zip")


@pytest.mark.parametrize(
    ("limit", "in_zip"),
    [("MAX_ENTRIES", False), ("MAX_ENTRIES", True), ("MAX_UNPACKED_BYTES", True)],
)
def test_limits_on_the_whole(release, tmp_path, monkeypatch, limit, in_zip):
    monkeypatch.setattr(stores, limit, 5)
    with pytest.raises(BadInput, match="the limit of 5"):
        open_catalogue(zipped(release, tmp_path / "all") if in_zip else release)


def test_installed_games_are_found(release, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("ALFWORLD_DATA", raising=False)
    assert installed_games() == release.parent
    monkeypatch.setenv("ALFWORLD_DATA", str(tmp_path / "nothing"))
    assert installed_games() is None
    assert not (tmp_path / "nothing").exists()


def test_the_official_evaluation_splits_are_whole(official_games):
    catalogue = open_catalogue(official_games)
    worlds = catalogue.worlds()
    splits = Counter(world.split for world in worlds)
    assert (splits["valid_seen"], splits["valid_unseen"]) == (140, 134)
    assert len({world.rules for world in worlds}) == 1
    assert digests(catalogue.game_file(worlds[0].id)).id == worlds[0].id
