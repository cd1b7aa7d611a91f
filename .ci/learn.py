"""Trains the installed learner on practice worlds, and has it win others."""

from itertools import islice

from relic_engine.games.catalogue import practice_catalogue
from relic_engine.games.engines import start_game
from relic_engine.learner import learn
from relic_engine.studies.training import command_templates

worlds = practice_catalogue()
files = [worlds.game_file(w.id, w.task_type) for w in worlds.worlds(["pick_and_place_simple"])[:70]]
games = [start_game(file) for file in files]
model = learn(games[10:], command_templates(files[0]), budget=5000, seed=0)


def wins(game):
    player = model.start(game.reset().observation)
    for command in islice(iter(player.act, None), 50):
        state = game.step(command)
        player.observe(command, state.observation)
        if state.won:
            return True
    return False


won = sum(map(wins, games[:10]))
print(f"The learner won {won} of 10 practice worlds.")
assert won >= 5
