import io
import json

from tiny_worlds import tiny_world, write_game


def test_play_gives_a_json_line_for_each_state(relic, monkeypatch):
    game = write_game(".", tiny_world("put a mug in shelf", {"desk 1": ["mug 1"], "shelf 1": []}))
    typed = "go to desk 1\r\nfly\ntake mug 1 from desk 1\ngo to shelf 1\nmove mug 1 to shelf 1\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    states = [json.loads(line) for line in relic("play", game, "--json").out.splitlines()]
    assert [state["won"] for state in states] == [False] * 5 + [True]
    assert states[2]["observation"] == "Nothing happens."
    assert "take mug 1 from desk 1" in states[2]["admissible"]


def test_data_counts_what_the_ledger_has_not_exposed(relic, demo_ledger):
    found = relic("data", "--json").json
    # B5 draws 13, B5.1 11 more for its pool and 12, and B5.2 24, 12 and 8.
    assert found["games"] - found["unexposed"] == 80
    assert found["source"] == "generated"


def test_data_counts_the_official_games_and_those_skipped(relic, official_games):
    found = relic("data", "--data", official_games, "--json").json
    assert (found["games"], sum(found["skipped"].values())) == (474, 10)


def test_installed_games_are_pointed_out_and_not_switched_to(relic, tmp_path, monkeypatch):
    write_game("installed", tiny_world("put a mug in shelf", {"desk 1": ["mug 1"], "shelf 1": []}))
    monkeypatch.setenv("ALFWORLD_DATA", str(tmp_path / "installed"))
    outcome = relic("register", "b5", "--json")
    assert f"--data {tmp_path / 'installed'}" in outcome.err
    assert outcome.json["studies"][0]["source"] == "generated"


def test_games_that_no_study_uses_are_not_remembered(relic, official_games):
    relic("register", "b5", "--seed", 1)
    assert "--data is not used" in relic("run", "b5", "--data", official_games).err
    assert relic("register", "b5.1", "--json").json["studies"][0]["source"] == "generated"


def test_a_path_that_starts_with_a_tilde_and_no_user_is_only_missing(relic):
    assert "There is no folder or file" in relic("data", "--data", "~games.zip", status=2).err
