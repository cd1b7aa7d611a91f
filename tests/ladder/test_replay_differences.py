"""A key holder can sign false episodes and choices. Replay names the first."""

from pathlib import Path

import pytest

from ledger import steps
from ledger.format.events import Draft
from ledger.writer import Writer
from relic_engine.playing.lab import Lab
from relic_engine.studies.runner import derive, next_step


def due(relic, action):
    relic("register", "b5", "--seed", 1)
    writer = Writer("relic.duckdb")
    while next_step(writer.state.study("b5")).action != action:
        relic("step", "b5")
        writer.refresh()
    study = writer.state.study("b5")
    return writer, study, derive(study, next_step(study), Lab())


@pytest.mark.parametrize("column", ["commands", "search_steps"])
def test_a_false_episode_is_named_by_event_game_and_step(relic, column):
    writer, study, [first, *others] = due(relic, "play")
    table = first.tables["results"]
    true = table[column][2]
    table[column][2] = (true[0], "look", *true[2:]) if column == "commands" else 99
    seq = writer.state.size + 1
    writer.append([steps.results(study, "admission", "selected", table), *others])
    relic("run", "b5")
    relic("verify")
    outcome = relic("replay", "--json", "--out", "derived.jsonl", status=1)
    assert f"event {seq}, results selected, game {table['item'][2][:12]}" in outcome.err
    if column == "commands":
        assert f'step 2: recorded "look", replayed "{true[1]}"' in outcome.err
    else:
        assert f"recorded 99, replayed {true}" in outcome.err
    assert (outcome.json["reproduced"], outcome.json["seq"]) == (False, seq)
    assert not Path("derived.jsonl").exists()


def test_a_weaker_control_than_was_declared_is_named(relic):
    writer, _, [freeze] = due(relic, "freeze")
    freeze.body.arms["dqn"] = {"kind": "random"}
    writer.append([Draft(freeze.body)])
    relic("run", "b5")
    relic("verify")
    assert 'arms.dqn.kind: recorded "random", replayed "dqn"' in relic("replay", status=1).err
