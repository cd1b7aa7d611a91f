from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_worlds import tiny_world

from ledger.errors import BadInput
from relic_engine.episodes import play, play_programs
from relic_engine.games.catalogue import TASK_TYPES, practice_catalogue
from relic_engine.games.engines import start_game
from relic_engine.policy import BUILT_IN, STOPS, STUMBLES, Searcher
from relic_engine.policy.programs import programs

ROOM = {"cabinet 1": [], "desk 1": ["cd 1"], "drawer 1": ["cd 2"], "shelf 1": [], "shelf 2": []}


def game():
    return start_game(tiny_world("put two cd in shelf", ROOM), "fast")


def test_programs_come_in_the_order_of_their_fragments():
    listed = programs()
    assert len(set(listed)) == 24
    assert listed[0] == ("openUnvisited", "goUnvisitedAny", "goNonDestination")
    assert listed[1] == ("openUnvisited", "goUnvisitedAny", "goDestination")
    assert listed[-1] == ("goDestination", "goNonDestination", "goUnvisitedAny")


@pytest.mark.parametrize(
    ("names", "length", "message"),
    [
        ("aba", 2, "'a' is listed more than once"),
        ("ab", 3, "1 to 2"),
        ("ab", 0, "1 to 2"),
        ("abcdefghijklmnopqrst", 20, "more than 50,000"),
    ],
)
def test_a_grammar_that_cannot_be_enumerated(names, length, message):
    with pytest.raises(BadInput, match=message):
        programs(names, length)


@pytest.mark.parametrize("task_type", TASK_TYPES)
def test_playing_together_equals_playing_alone(task_type):
    catalogue = practice_catalogue()
    behaviours = []
    for world in catalogue.worlds([task_type])[:6]:
        played = start_game(catalogue.game_file(world.id, task_type), "fast")
        alone = [play(played, Searcher(program), 50) for program in programs()]
        assert play_programs(played, programs(), 50) == alone
        behaviours.append(len(set(alone)))
    assert max(behaviours) > 1


UNRULY = {
    **BUILT_IN,
    "invalid": lambda view: "dance" if len(view.history) == 1 else None,
    "close": lambda view: next((close.text for close in view.options("close")), None),
    "last": lambda view: view.admissible[-1] if len(view.history) % 3 == 0 else None,
}


@settings(max_examples=60, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(list(UNRULY)), max_size=4).map(tuple), max_size=12),
    st.integers(1, 25),
    st.sampled_from(list(STOPS)),
    st.sampled_from(list(STUMBLES)),
)
def test_so_it_does_for_any_programs(listed, horizon, stop, stumble):
    played = game()
    alone = [play(played, Searcher(p, stop), horizon, UNRULY, stumble=stumble) for p in listed]
    assert play_programs(played, listed, horizon, UNRULY, stumble=stumble, stop=stop) == alone


def test_cost_follows_behaviours():
    asked = Counter()

    def counted(name, fragment):
        def ask(view):
            asked[name, view.memory.commands] += 1
            return fragment(view)

        return ask

    # Three copies of each fragment: 11,880 programs, which can do what those of 4 or fewer can.
    fragments = {
        f"{name} {copy}": counted(f"{name} {copy}", fragment)
        for name, fragment in BUILT_IN.items()
        for copy in range(3)
    }
    simple = start_game(tiny_world("put a cd in shelf", ROOM), "fast")
    episodes = play_programs(simple, programs(fragments, 4), 30, fragments)
    few = [program for length in (2, 3, 4) for program in programs(BUILT_IN, length)]
    assert len(episodes) == 11_880
    assert set(episodes) == set(play_programs(simple, few, 30))
    assert len(set(map(id, episodes))) == len(set(episodes))
    assert set(asked.values()) == {1}
