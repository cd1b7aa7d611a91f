"""Studies that train the learner. Small budgets keep them quick, so most of them abstain."""

import re
from pathlib import Path

import pytest

from ledger.errors import BadInput
from ledger.format import canonical
from relic_engine.api import Ledger
from relic_engine.declarations import STRONGER, shipped
from relic_engine.games.engines import start_game
from relic_engine.playing.context import RunContext
from relic_engine.studies import training
from relic_engine.studies.differences import Differs
from relic_engine.views import learning


def small(name, folder, budget=1500, edit=lambda text: text):
    text = re.sub(r"^(follows|lesson) = .*\n", "", shipped()[name].read_text(), flags=re.MULTILINE)
    text = re.sub(r"(?s)task_types = \[.*?\]", 'task_types = ["pick_and_place_simple"]', text)
    text = re.sub(r"size = \d+", "size = 20", text).replace("horizon = 50", "horizon = 12")
    path = Path(folder, f"{name}.toml")
    path.write_text(edit(text.replace("30_000", str(budget))))
    return str(path)


def run(folder, name, **options):
    book = Ledger(Path(folder, "relic.duckdb"))
    book.sign(book.preview(small(name, folder, **options), seed=0))
    book.run(name)
    return book, book.study(name)


@pytest.mark.slow
def test_training_is_signed_shown_and_derived_again(tmp_path, relic, monkeypatch):
    book, study = run(tmp_path, "no-commands", budget=6000)
    models = training.recorded_models(study)
    assert study.freeze.body.arms["learner"]["model"] == canonical.digest(models["model"])
    assert study.freeze.body.arms["learner"]["sees"] == ["the game's text"]
    assert len(set(models.values())) == 3
    assert {"model", "variable V1(x)", "primitive go to <a>", "contract"} <= set(study.proposals)
    assert study.facts["obstruction"].body.detail["moves"] == 0
    wins = {arm: sheet.total("success") for arm, sheet in study.sheets["admission"].items()}
    assert wins["learner"] > wins["no_validity"] + 5 and wins["learner"] > wins["shuffled_outcomes"]

    page = relic("report", "no-commands", "--out", "page.md") and Path("page.md").read_text()
    for shown in ("What was learned", "Learning curve", "cannot tell apart", "Predicted and true"):
        assert shown in page

    assert book.replay().complete
    monkeypatch.setattr("relic_engine.learner.training.EPISODE_STEPS", 59)
    with pytest.raises(Differs):
        book.replay()


def test_the_witness_against_the_registered_state_holds_in_the_game(tmp_path):
    _, study = run(tmp_path, "new-state", budget=300)
    fact = study.facts["obstruction"].body
    game = start_game(RunContext().game_file(study, fact.detail["item"]))
    take = next(each for each in fact.detail["must_not"] if each.startswith("take"))

    def after(history):
        game.reset()
        return [game.step(each) for each in [*history, fact.detail["command"]]][-2:]

    must, must_not = after(fact.detail["must"]), after(fact.detail["must_not"])
    assert fact.holds and must[0] == must_not[0]
    assert take in must[1].admissible and take not in must_not[1].admissible
    assert len(learning.learned(study).obstruction) == 3


@pytest.mark.parametrize(
    ("budget", "holds"), [(0, False), pytest.param(8000, True, marks=pytest.mark.slow)]
)
def test_the_primitive_obstructs_the_fragments_only_once_it_is_learned(tmp_path, budget, holds):
    _, study = run(tmp_path, "new-primitive", budget=budget)
    assert study.facts["obstruction"].body.holds == holds
    assert study.gates["obstruction"].body.passed == holds
    contracts = study.sheets["admission"]["primitive"].total("contract")
    assert contracts >= 15 if holds else learning.learned(study).not_learned


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('partition = "training"', 'partition = "admission"', "selection partition"),
        ('obstruction = "commands"', 'obstruction = "fragments"', "needs a proposal"),
        ('obstruction = "commands"', "", "fact"),
        ('{ kind = "learner" }', '{ kind = "learner", stop = "witness" }', "takes no `stop`"),
    ],
)
def test_a_training_that_could_not_finish_is_refused(tmp_path, old, new, cause):
    path = small("no-commands", tmp_path, edit=lambda text: text.replace(old, new))
    with pytest.raises(BadInput, match=cause):
        Ledger(tmp_path / "relic.duckdb").preview(path)


def test_they_train_on_train_alone_and_each_follows_the_last():
    declarations = [Ledger("unused").declaration(name) for name in STRONGER]
    assert [each.follows for each in declarations] == ["b5.2", *STRONGER[:-1]]
    assert {each.partitions["training"].splits for each in declarations} == {("train",)}
