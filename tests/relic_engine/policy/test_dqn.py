import subprocess
import sys
from hashlib import sha256

from tiny_worlds import tiny_world

from relic_engine.episodes import play
from relic_engine.games.catalogue import open_catalogue
from relic_engine.games.engines import start_game
from relic_engine.games.gamefile import write_game
from relic_engine.policy import Agent, Dqn, RandomPolicy
from relic_engine.policy.dqn.network import WEIGHT_FILES, Network, read_network, weights_digests
from relic_engine.training.dqn import train

SIMPLE = "pick_and_place_simple"


def wins(policy):
    catalogue = open_catalogue(None)
    files = [catalogue.game_file(world.id, SIMPLE) for world in catalogue.worlds([SIMPLE])[:30]]
    return sum(play(start_game(file, "fast"), policy, 30).success for file in files)


def test_the_network_takes_the_highest_value_and_the_first_of_equals():
    network = Network(
        {"verb go to": [2, 0], "names the destination": [0, 5], "verb look": [0, -9]},
        bias=[0, -1],
        output=[1, -1],
    )
    room = {"bed 1": [], "desk 1": ["mug 1"], "sofa 1": []}
    game = start_game(tiny_world("put a mug in bed", room), "fast")
    # The bed is worth 2 - 4; desk and sofa 2; look 0, as the rectifier cuts off its -10.
    assert play(game, Agent(network.choose), 1).commands == ("go to desk 1",)


def test_the_shipped_network_has_learned_something():
    assert wins(Dqn()) >= wins(RandomPolicy()) + 10


def test_the_digests_are_those_of_the_shipped_files_and_the_released_one_stays():
    digests = [sha256(path.read_bytes().rstrip()).hexdigest() for path in WEIGHT_FILES]
    assert weights_digests() == digests
    assert digests[0].startswith("989935328c4c")


def test_playing_needs_no_numpy():
    script = (
        "import sys, relic_engine.episodes, relic_engine.policy as policy;"
        "policy.Dqn().act(policy.view.first_view('Your task is to: put a cd in safe.', ('look',)));"
        "sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_command_trains_on_the_train_split_by_its_seed_and_overwrites_nothing(tmp_path):
    generated, games = open_catalogue(None), tmp_path / "games"
    for number, world in enumerate(generated.worlds([SIMPLE])[:20]):
        trial = games / world.split / world.task / f"trial_{number}"
        trial.mkdir(parents=True)
        (trial / "game.tw-pddl").write_bytes(write_game(generated.game_file(world.id, SIMPLE)))
    out = tmp_path / "weights.json"
    command = [sys.executable, "-m", "relic_engine.policy.dqn.train", "--out", out]
    command += ["--data", games, "--steps", "120", "--hidden", "5"]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    assert "After 120 steps" in done.stdout
    alone = open_catalogue(games / "train")
    assert len(alone.worlds()) < 20
    assert read_network(out) == train(alone, 120, 5) != train(alone, 120, 5, seed=1)
    assert len(read_network(out).bias) == 5

    again = subprocess.run(command, capture_output=True, text=True)
    assert again.returncode == 2
    assert "new file" in again.stderr
