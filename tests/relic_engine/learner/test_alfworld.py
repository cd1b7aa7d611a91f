"""The learner on practice worlds, with nonsense for words and with changed rules."""

import pytest

from ledger.errors import BadInput
from relic_engine.games.catalogue import practice_catalogue
from relic_engine.games.disguises import CHANGES, Disguise, DisguisedGame, with_change
from relic_engine.games.engines import start_game
from relic_engine.learner import learn
from relic_engine.playing.learned import prediction_f1
from relic_engine.studies.training import LazyGames, command_templates


def practice(split, start):
    catalogue = practice_catalogue()
    worlds = sorted((w for w in catalogue.worlds() if w.split == split), key=lambda w: w.id)
    return LazyGames(
        len(worlds), lambda n: start(catalogue.game_file(worlds[n].id, worlds[n].task_type))
    )


def test_a_disguise_leaves_no_word_and_plays_the_same_game():
    disguise, plain = Disguise("key"), practice("train", start_game)[0]
    hidden = DisguisedGame(plain.copy(), disguise)
    first, shown = plain.reset(), hidden.reset()
    assert not any(word in shown.observation.split() for word in ("a", "you", "task", "room."))
    assert disguise.reveal(shown.observation) == first.observation
    command = next(each for each in first.admissible if each.startswith("go to"))
    assert hidden.step(command).observation == disguise.hide("Nothing happens.")
    reply = hidden.step(disguise.hide(command)).observation
    assert disguise.reveal(reply) == plain.step(command).observation


def test_each_change_applies_and_a_changed_rule_is_obeyed():
    file = practice("train", lambda file: file)[0]
    assert len({with_change(file, name).domain for name in CHANGES} - {file.domain}) == len(CHANGES)

    def doors(game):
        ways = [each for each in game.reset().admissible if each.startswith("go to")]
        return [c for way in ways for c in game.step(way).admissible if c.startswith("open")]

    assert doors(start_game(file)) and not doors(start_game(with_change(file, "examine-to-open")))
    with pytest.raises(BadInput, match="no precondition of"):
        with_change(type(file)("empty", "", "", ""), "hand-to-open")


@pytest.mark.slow
@pytest.mark.parametrize("change", ["hand-to-open"])
def test_it_learns_a_disguised_game_with_a_changed_precondition(change):
    disguise = Disguise(f"test {change}")

    def start(file):
        return DisguisedGame(start_game(with_change(file, change)), disguise)

    templates = command_templates(practice("train", lambda file: file)[0])
    model = learn(practice("train", start), map(disguise.hide, templates), 25_000)
    wins = 0
    for game in practice("valid_train", start)[:60]:
        player = model.start(game.reset().observation)
        for _ in range(50):
            state = game.step(command := player.act() or "")
            player.observe(command, state.observation)
            if state.won:
                wins += 1
                break
    assert wins >= 57
    scores = prediction_f1(model, practice("valid_train", start)[:30])
    assert scores[disguise.hide("take {} from {}")] > 0.9
