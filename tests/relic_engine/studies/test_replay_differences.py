"""A key holder can sign false episodes and choices. Replay names the first."""

from pathlib import Path

import pytest

from ledger.format.events import Draft, citing
from ledger.format.evidence import rows_of, table_of
from ledger.rules import steps
from ledger.rules.state import State
from ledger.store.writer import Writer
from ledger.studies import operations
from relic_engine.declarations import load_declaration
from relic_engine.playing.context import RunContext
from relic_engine.studies.kind import GameKind
from relic_engine.studies.sequestered import SEQUESTERED_ARMS


def due(relic, action):
    relic("register", "b5", "--seed", 1)
    writer = Writer("relic.duckdb")
    kind = GameKind(RunContext())
    while kind.next_step(writer.state.study("b5")).action != action:
        relic("step", "b5")
        writer.refresh()
    study = writer.state.study("b5")
    return writer, study, kind.derive(study, kind.next_step(study))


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


def registered_on(context, change):
    """B5, on a catalogue that its author has edited."""
    honest = GameKind(context).registration(
        load_declaration("b5"), None, State(), parent=None, seed=1
    )(State())
    rows = change(list(rows_of(honest.tables["catalogue"])))
    forged = citing(honest.body, catalogue=table_of(rows))
    operations.register(
        Writer.create_if_missing("relic.duckdb"), lambda state: forged, SEQUESTERED_ARMS
    )


def test_a_picked_subset_of_generated_worlds_is_named(relic):
    registered_on(RunContext(), lambda rows: rows[1:])
    relic("run", "b5")
    relic("verify")
    assert "event 2, registered, row 1" in relic("replay", status=1).err


def test_games_that_pass_for_another_split_are_named(relic, official_games, monkeypatch):
    def swapped(rows):
        return [
            {**r, "split": "train" if r["split"] == "valid_unseen" else "valid_unseen"}
            for r in rows
        ]

    registered_on(RunContext(official_games), swapped)
    with monkeypatch.context() as author:
        author.setattr(
            RunContext,
            "game_file",
            lambda context, _, id: context.catalogue("official").game_file(id),
        )
        relic("run", "b5", "--data", official_games)
    relic("verify")
    assert "but here it is valid_unseen/" in relic("replay", status=1).err
