import random
import re
from copy import replace

import pytest
from tiny_worlds import tiny_world

from ledger.errors import BadInput
from relic_engine.games.engines import start_game
from relic_engine.games.gamefile import digests, read_game, write_game

ODD = ["", "(", ")", "()", "(not)", "(and)", "(or)", "?x", "-", "{", "}", "#", '"', ";", "\0", "é"]


def with_odd_words(text, chance):
    words = re.findall(r"[\w?:-]+|\s+|.", text)
    for _ in range(chance.randint(1, 2)):
        at = chance.choice([n for n, word in enumerate(words) if word.strip()])
        words[at] = chance.choice(chance.choice([ODD, words]))
    return "".join(words)


@pytest.mark.parametrize("times", [60, pytest.param(1500, marks=pytest.mark.slow)])
def test_fuzzed_games_play_or_end_in_clean_errors(times):
    world = tiny_world("put a mug in shelf", {"cabinet 1": ["mug 1"], "shelf 1": []})
    refused = 0
    for seed in range(times):
        chance = random.Random(seed)
        part = chance.choice(["domain", "problem", "grammar", "file"])
        if part == "file":
            data = with_odd_words(write_game(world).decode(), chance).encode()
        else:
            data = write_game(
                replace(world, **{part: with_odd_words(getattr(world, part), chance)})
            )
        try:
            file = read_game(data, f"seed {seed}")
            digests(file)
            game = start_game(file)
            state = game.reset()
            for _ in range(12):
                state = game.step(chance.choice(state.admissible or ["look"]))
        except BadInput:
            refused += 1
    assert 0 < refused < times
