import shutil
from pathlib import Path

import pytest

from ledger import BadInput, Refused

READS = "def act(view, arm): return open('prompt.txt').read()"
CODE = ["code", "prompt.txt"]


@pytest.fixture
def frozen(bench):
    Path("prompt.txt").write_text("look")
    bench.register({"agent.py": READS, "logs/old.py": "def act(view, arm): pass"}, horizon=1)
    bench.book.freeze("s", code=CODE, leave_out="logs")
    return bench


@pytest.mark.parametrize("changed", ["prompt.txt", "code/agent.py", "code/added.json"])
def test_a_change_to_anything_given_is_refused_before_a_game_is_drawn(frozen, changed):
    Path(changed).write_text("open('ran', 'w')")
    with pytest.raises(Refused, match=Path(changed).name):
        frozen.book.run("s", code=CODE)
    assert not frozen.book.study("s").asked and not Path("ran").exists()


def test_exactly_the_frozen_files_must_be_given_wherever_they_are_now(frozen):
    with pytest.raises(BadInput, match=r"froze prompt\.txt"):
        frozen.book.run("s", code="code")
    Path("more.py").touch()
    with pytest.raises(Refused, match=r"more\.py was not frozen"):
        frozen.book.run("s", code=[*CODE, "more.py"])
    shutil.move("code", "moved")
    Path("moved/logs/new.txt").touch()
    said = " ".join(frozen.book.run("s", code=["moved", "prompt.txt"]).context)
    assert "matched at every opening and record" in said and "code:code: logs" in said
    frozen.book.attach_files("s", "code:prompt.txt")
    [extracted] = frozen.book.extract_files("s", "out")
    assert extracted.read_text() == "look"
    frozen.book.replay()


def test_an_edit_during_the_run_stops_it_until_a_deviation_is_signed(bench):
    Path("prompt.txt").write_text("look")
    bench.register("def act(view, arm): open('prompt.txt', 'w').write('edited')")
    with pytest.raises(Refused, match=r"prompt\.txt has changed"):
        bench.book.run("s", code=CODE)
    assert len(bench.book.missing("s")) == 2
    bench.book.deviate("s", "The agent writes there.")
    assert bench.book.run("s").deviations[0].why == "The agent writes there."
    bench.book.replay()


def test_identical_arms_are_named_beside_the_verdict(bench):
    verdict = bench.run("def act(view): pass", arms="ab", asserted={})
    assert "The arms a and b were frozen as the same thing." in verdict.context
