from pathlib import Path

import pytest

from ledger import Refused

SAYS_PUT = """
def act(view, arm):
    open("calls", "a").write("x")
    task, memory = view.task, view.memory
    places = [go for go in view.options("go to") if go.receptacle not in memory.visited]
    if view.holds_target:
        places = [go for go in view.options("go to") if go.receptacle_type == task.destination]
    if doors := view.options("open"):
        return doors[0].text
    for put in view.options("put"):
        if put.receptacle_type == task.destination:
            return f"put {put.item} in/on {put.receptacle}"
    return next((each.text for each in [*view.takeable_targets(), *places]), None)
"""


def test_a_rehearsal_plays_the_wording_that_the_study_will(bench, official_games):
    declared = bench.declare(SAYS_PUT, size=4, horizon=50)

    def rehearsed(study, **options):
        found = bench.book.rehearse(study, 2, code="code", concurrency=3, **options)
        return found.studies[0].success["a"], found.remarks[0]

    won, said = rehearsed(declared)
    assert won == 0 and "`move X to Y`" in said and "--wording put" in said
    won, said = rehearsed(declared, wording="put")
    assert won > 0.5
    bench.book.register(declared, data=official_games)
    for study in ("s", declared):
        assert rehearsed(study) == (won, said.replace("as asked", "as this ledger's games do"))


def test_a_rehearsal_asks_before_thousands_of_calls(bench):
    declared = bench.declare(SAYS_PUT, size=10, horizon=50, arms="ab")
    with pytest.raises(Refused, match="100 episodes of agents, which is up to 5,000 calls"):
        bench.book.rehearse(declared, 5, code="code")
    assert not Path("calls").exists()
    [found] = bench.book.rehearse(declared, 5, code="code", consent=True).studies
    assert "Games won: a (0%), b (0%)." in found.sentences
