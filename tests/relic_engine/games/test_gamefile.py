import json
from copy import replace
from hashlib import sha256

import pytest

from ledger.errors import BadInput
from relic_engine.games.gamefile import (
    MAX_GAME_BYTES,
    GameFile,
    digests,
    read_game,
    read_game_at,
    write_game,
)

GAME = GameFile(
    "game",
    "(define (domain d))\n",
    "(define (problem café))\n",
    '{"task": [{"rhs": "Your task is to: put a \\"mug\\" in sink."}], "go": "You arrive."}',
    solvable=True,
    walkthrough=("go to sink 1",),
)
SAVED = write_game(GAME)
INDENTED = json.dumps(json.loads(SAVED), indent=2, sort_keys=True).encode()


@pytest.mark.parametrize(
    "data", [SAVED, INDENTED, INDENTED.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + SAVED + b"\n"]
)
def test_a_resaved_game_is_the_same_game(data):
    assert read_game(data, "game") == GAME


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (SAVED[:30], "is cut short"),
        (SAVED[:-1], "is cut short"),
        (SAVED[: SAVED.index("é".encode()) + 1], "not UTF-8"),
        (SAVED.decode().encode("utf-16"), "not UTF-8"),
        (b"<html>Not found</html>", "is not a game file"),
        (b"[1, 2]", "no text field pddl_domain"),
        (b'{"pddl_domain": "", "pddl_problem": 3}', "no text field pddl_problem"),
        (b"[" * 100_000 + b"]" * 100_000, "game file"),
        (b" " * MAX_GAME_BYTES + SAVED, "limit of 4,000,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(data, cause):
    with pytest.raises(BadInput, match=f"^mine.tw-pddl .*{cause}"):
        read_game(data, "mine.tw-pddl")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"absent\.tw-pddl: No such file"):
        read_game_at(tmp_path / "absent.tw-pddl")


def test_the_id_is_the_hash_of_the_problem():
    assert digests(GAME).id == sha256(GAME.problem.encode()).hexdigest()


@pytest.mark.parametrize(
    ("change", "moved"),
    [
        ({"label": "elsewhere", "walkthrough": ()}, []),
        ({"problem": "(define (problem other))"}, ["id"]),
        ({"domain": "(define (domain e))"}, ["rules"]),
        ({"grammar": GAME.grammar.replace("arrive", "come")}, ["rules"]),
        ({"grammar": GAME.grammar.replace("sink", "safe")}, ["sentence"]),
    ],
)
def test_each_digest_follows_its_own_part(change, moved):
    before, after = digests(GAME)._asdict(), digests(replace(GAME, **change))._asdict()
    assert [name for name in before if before[name] != after[name]] == moved
