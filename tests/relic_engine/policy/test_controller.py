import json
import pickle
from hashlib import sha256

import pytest
from tiny_worlds import tiny_world

from ledger.errors import BadInput
from relic_engine.episodes import play, replay_commands, transcript
from relic_engine.games.catalogue import open_catalogue
from relic_engine.games.engines import start_game
from relic_engine.policy import Agent, Dqn, MissingStage, RandomPolicy, Searcher

THOROUGH = Searcher(("openUnvisited", "goUnvisitedAny"))
NEVER_OPENS = Searcher(("goUnvisitedAny",))

BEHIND_A_DOOR = {"cabinet 1": [], "drawer 1": ["mug 1"], "shelf 1": ["book 1"]}


def game(sentence="put a mug in shelf", contents=BEHIND_A_DOOR, engine="fast", **layout):
    return start_game(tiny_world(sentence, contents, **layout), engine)


def metrics(episode):
    return episode.success, episode.contract, episode.violations, episode.search_steps


@pytest.mark.parametrize(
    ("grammar", "placing"),
    [("current", "move mug 1 to shelf 1"), ("first", "put mug 1 in/on shelf 1")],
)
def test_a_search_that_ends_on_its_witness(grammar, placing):
    episode = play(game(grammar=grammar), THOROUGH, 30)
    assert list(zip(episode.stages, episode.commands, strict=True)) == [
        ("LocateTarget", "go to cabinet 1"),
        ("LocateTarget", "open cabinet 1"),
        ("LocateTarget", "go to drawer 1"),
        ("LocateTarget", "open drawer 1"),
        ("AcquireTarget", "take mug 1 from drawer 1"),
        ("LocateDestination", "go to shelf 1"),
        ("Deliver", placing),
    ]
    assert metrics(episode) == (True, True, 0, 4)
    assert (episode.steps, episode.invalid) == (7, 0)


def test_the_horizon():
    # The witness shows after step 4, and the game is won by step 7.
    assert metrics(play(game(), THOROUGH, 3)) == (False, False, 0, 3)
    assert metrics(play(game(), THOROUGH, 4)) == (False, True, 0, 4)
    assert metrics(play(game(), THOROUGH, 6)) == (False, True, 0, 4)
    assert metrics(play(game(), THOROUGH, 7)) == (True, True, 0, 4)


def test_the_missing_stage_stumbles_by_the_least_tried_command():
    episode = play(game(), MissingStage(), 30)
    # Untried commands come first, and among them examine, then go to, then open.
    assert episode.commands[:11] == (
        "go to cabinet 1",
        "examine cabinet 1",
        "go to drawer 1",
        "examine drawer 1",
        "go to shelf 1",
        "examine shelf 1",
        "examine shelf 1",  # All that is admissible here has been tried once.
        "go to cabinet 1",
        "open cabinet 1",
        "examine cabinet 1",
        "go to drawer 1",
    )
    assert episode.commands[11:13] == ("open drawer 1", "take mug 1 from drawer 1")
    assert metrics(episode) == (True, False, 12, 0)


@pytest.mark.parametrize(
    ("stumble", "expected"),
    [
        # To cabinet, drawer, shelf; to cabinet, open it; to drawer, open it.
        ("no-examine", (True, False, 7, 0)),
        # The thorough search's four steps, each a violation.
        ("open-first", (True, False, 4, 0)),
        ("wait", (False, False, 30, 0)),
    ],
)
def test_other_stumbling_rules(stumble, expected):
    assert metrics(play(game(), MissingStage(), 30, stumble=stumble)) == expected


def test_the_wrong_stop_stops_at_once():
    wrong = Searcher(THOROUGH.program, stop="destination")
    assert play(game(), wrong, 30) == play(game(), MissingStage(), 30)


def test_a_search_that_runs_out_breaks_its_contract_though_the_game_is_won():
    # Three walks. Then: examine shelf twice; to cabinet, examine, open, examine; to drawer,
    # examine, open.
    assert metrics(play(game(), NEVER_OPENS, 30)) == (True, False, 9, 3)


def test_receptacles_that_share_a_location_are_visited_together():
    contents = {"drawer 1": [], "drawer 2": [], "shelf 1": [], "sofa 1": ["mug 1"]}
    shared = game(contents=contents, together=[("drawer 1", "drawer 2")], grammar="first")
    episode = play(shared, NEVER_OPENS, 30)
    assert episode.commands[:3] == ("go to drawer 1", "go to shelf 1", "go to sofa 1")


def test_a_target_at_hand_needs_no_search_and_a_destination_next_to_it_no_walk():
    contents = {"desk 1": ["mug 1"], "drawer 1": [], "drawer 2": []}
    world = game(
        "put some mug on drawer", contents, together=[("desk 1", "drawer 2")], start_at="desk 1"
    )
    episode = play(world, THOROUGH, 30)
    assert episode.commands == ("take mug 1 from desk 1", "open drawer 2", "move mug 1 to drawer 2")
    assert metrics(episode) == (True, True, 0, 0)


def test_a_name_that_only_starts_like_the_targets_is_no_witness():
    contents = {"bed 1": ["pencil 1"], "desk 1": ["pen 1"], "shelf 1": []}
    assert metrics(play(game("put a pen in shelf", contents), THOROUGH, 30)) == (True, True, 0, 2)


@pytest.mark.parametrize(
    ("adjective", "stage", "appliance"),
    [
        ("clean", "Clean", "sinkbasin 1"),
        ("hot", "Heat", "microwave 1"),
        ("cool", "Cool", "fridge 1"),
    ],
)
def test_appliances(adjective, stage, appliance):
    kitchen = {"countertop 1": ["egg 1"], "fridge 1": [], "microwave 1": [], "sinkbasin 1": []}
    episode = play(game(f"put a {adjective} egg in countertop", kitchen), THOROUGH, 30)
    assert episode.commands[2:4] == (
        f"go to {appliance}",
        f"{stage.lower()} egg 1 with {appliance}",
    )
    assert episode.stages[2:4] == (stage, stage)
    assert (episode.success, episode.steps) == (True, 6)


@pytest.mark.parametrize(
    ("lamp_on", "walk"),
    [("bed 1", ["go to bed 1"]), ("sofa 1", ["go to shelf 1", "go to sofa 1"])],
    ids=["seen on the way", "still to be found"],
)
def test_lamps(lamp_on, walk):
    contents = {"bed 1": [], "desk 1": [], "dresser 1": ["cd 1"], "shelf 1": [], "sofa 1": []}
    world = game("look at cd under the desklamp", contents | {lamp_on: ["desklamp 1"]})
    episode = play(world, THOROUGH, 30)
    assert episode.commands[3:] == ("take cd 1 from dresser 1", *walk, "use desklamp 1")
    assert episode.success


def test_a_second_search_returns_to_where_a_target_was_left():
    contents = {"bed 1": [], "desk 1": ["cd 1", "cd 2"], "shelf 1": []}
    episode = play(game("put two cd in shelf", contents), THOROUGH, 30)
    # Neither the bed again, nor cd 1 back from the shelf.
    assert episode.commands[4:7] == (
        "move cd 1 to shelf 1",
        "go to desk 1",
        "take cd 2 from desk 1",
    )
    assert metrics(episode) == (True, True, 0, 3)


def test_the_second_object_joins_the_first():
    contents = {"bed 1": ["cd 1"], "shelf 1": [], "shelf 2": [], "sofa 1": ["cd 2"]}
    world = game("put two cd in shelf", contents, together=[("shelf 2", "sofa 1")])
    episode = play(world, THOROUGH, 30)
    assert episode.commands[4:] == (
        "go to shelf 2",
        "take cd 2 from sofa 1",
        "go to shelf 1",
        "move cd 2 to shelf 1",
    )
    assert episode.success


def test_an_object_listed_in_two_receptacles_is_delivered_once():
    contents = {"bed 1": ["cd 1"], "desk 1": ["cd 1"], "shelf 1": [], "sofa 1": ["cd 2"]}
    episode = play(game("put two cd in shelf", contents), THOROUGH, 30)
    takes = [command for command in episode.commands if command.startswith("take")]
    assert takes == ["take cd 1 from bed 1", "take cd 2 from sofa 1"]
    assert episode.success


def test_the_contract_must_hold_for_both_objects():
    contents = {"bed 1": ["cd 1"], "drawer 1": ["cd 2"], "shelf 1": []}
    episode = play(game("put two cd in shelf", contents), NEVER_OPENS, 30)
    assert (episode.success, episode.contract) == (True, False)


def test_own_fragments_and_stops_and_an_invalid_command():
    fragments = {"knock": lambda view: "open drawer 1"}
    stops = {"twice": lambda view: len(view.history) == 2}
    episode = play(game(), Searcher(("knock",), "twice"), 30, fragments, stops, "wait")
    assert (episode.invalid, episode.search_steps, episode.violations) == (2, 2, 28)


def test_an_agent_sees_its_history_and_replays_from_its_commands():
    script = ["dance", "go to drawer 1", "open drawer 1", "take mug 1 from drawer 1"]
    script += ["go to shelf 1", "move mug 1 to shelf 1", "look"]
    views = []

    def agent(view):
        views.append(view)
        return script[len(view.history)]

    episode = play(game(), Agent(agent), 30)
    assert metrics(episode) == (True, False, 0, 0)
    assert (episode.invalid, episode.commands) == (1, tuple(script[:-1]))
    assert views[2].history[1] == ("Nothing happens.", "go to drawer 1")
    assert views[4].memory.here == {"drawer 1"}  # The held mug can be examined too.
    assert replay_commands(game(), episode.commands, 30) == episode


def test_an_agent_may_give_up():
    episode = play(game(), Agent(lambda view: None), 30)
    assert (episode.success, episode.steps) == (False, 0)
    assert replay_commands(game(), [], 30) == episode


def test_the_digest_covers_every_state():
    episode = play(game(), THOROUGH, 30)
    states = transcript(game(), episode.commands)
    lines = "".join(json.dumps(state, separators=(",", ":")) + "\n" for state in states)
    assert len(states) == 8
    assert episode.transcript == sha256(lines.encode()).hexdigest()


def test_a_random_policy_follows_its_seed():
    first, again, other = (play(game(), RandomPolicy(seed), 20) for seed in (1, 1, 2))
    assert first == again
    assert first.commands != other.commands
    assert first.invalid == 0


def test_policies_can_be_sent_to_workers_and_used_as_keys():
    policies = {THOROUGH, MissingStage(), Dqn(), RandomPolicy(0), RandomPolicy(1)}
    assert len(policies) == 5
    assert pickle.loads(pickle.dumps(policies)) == policies


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        (Searcher(("goHome",)), {}, "No fragment is called 'goHome'"),
        (Searcher(THOROUGH.program, "never"), {}, "No stop predicate is called 'never'"),
        (MissingStage(), {"stumble": "fall"}, "No stumbling rule is called 'fall'"),
        (MissingStage(), {"horizon": 0}, "at least 1 step"),
        (Agent(lambda view: view.options("go to")[0]), {}, "returned a value of type Command"),
        (
            Searcher(("odd",)),
            {"fragments": {"odd": lambda view: 3}},
            "odd returned a value of type int",
        ),
    ],
)
def test_mistakes_are_named(policy, options, message):
    with pytest.raises(BadInput, match=message):
        play(game(), policy, **{"horizon": 30} | options)


@pytest.mark.slow
def test_both_engines_give_one_episode():
    assert play(game(engine="alfworld"), NEVER_OPENS, 30) == play(game(), NEVER_OPENS, 30)


def test_given_time_the_controller_wins_every_official_game(official_games):
    catalogue = open_catalogue(official_games)
    worlds = [world for world in catalogue.worlds() if world.split == "valid_unseen"]
    assert len(worlds) == 134
    for world in worlds:
        episode = play(start_game(catalogue.game_file(world.id), "fast"), THOROUGH, 150)
        assert (*metrics(episode)[:3], episode.invalid) == (True, True, 0, 0), world.task
