from types import SimpleNamespace

from tiny_worlds import tiny_world

from relic_engine.episodes import play_programs
from relic_engine.games.engines import start_game
from relic_engine.policy.observers.quotient import quotient
from relic_engine.policy.observers.scout import blindfold, scout
from relic_engine.policy.programs import programs

OPEN, ANY, AWAY, DEST = "openUnvisited", "goUnvisitedAny", "goNonDestination", "goDestination"

NO_DOORS = {"bed 1": ["mug 1"], "shelf 1": []}
ONE_DOOR = {"cabinet 1": ["mug 1"], "shelf 1": []}
DESTINATION_FIRST = {"shelf 1": [], "sofa 1": ["mug 1"]}


def game(contents, **layout):
    return start_game(tiny_world("put a mug in shelf", contents, **layout), "fast")


def test_one_state():
    # At the start nothing can be opened, so a program's first walking fragment acts: each of the
    # three in 8 programs. ANY and AWAY say bed, DEST says shelf: 16 * 8 pairs. At the bed the
    # witness shows, and nobody is asked.
    assert scout(blindfold(game(NO_DOORS)), programs(), 30) == (128, 1, 2)


def test_a_door():
    # The start is as above. At the cabinet AWAY has nothing, ANY and DEST say shelf, and OPEN acts
    # where it precedes both of those: in a third of the programs. 8 * 16 pairs again.
    assert scout(blindfold(game(ONE_DOOR)), programs(), 30) == (256, 2, 4)
    assert scout(blindfold(game(ONE_DOOR)), programs(), 1) == (128, 1, 2)


def test_agreement_counts_as_one_answer():
    # At the start ANY and DEST say shelf, and AWAY says sofa. At the shelf all say sofa.
    assert scout(blindfold(game(DESTINATION_FIRST)), programs(), 30) == (128, 1, 3)


def test_nothing_is_an_answer():
    # Programs of one fragment. At the start: nothing, bed, bed, shelf. Of 6 pairs, 5 disagree.
    assert scout(blindfold(game(NO_DOORS)), programs(length=1), 30) == (5, 1, 3)


def test_a_witness_at_the_start_leaves_nothing_to_ask():
    assert scout(blindfold(game(NO_DOORS, start_at="bed 1")), programs(), 30) == (0, 0, 0)


def test_the_walk_is_the_same_with_own_fragments():
    fragments = {"look": lambda view: "look", "rest": lambda view: None}
    # One pair, which disagrees at the start and at the shut cabinet.
    assert scout(blindfold(game(ONE_DOOR)), programs(fragments, 1), 30, fragments) == (2, 2, 4)


def test_the_blindfold_passes_no_reward():
    blind = blindfold(game(NO_DOORS))
    blind.reset()
    for command in ("go to bed 1", "take mug 1 from bed 1", "go to shelf 1"):
        blind.step(command)
    winning = blind.step("move mug 1 to shelf 1")
    assert winning._fields == ("observation", "admissible")
    assert blind._fields == ("reset", "step")


def classes(*worlds):
    by_world = [play_programs(game(contents), programs(), 30) for contents in worlds]
    return quotient(dict(zip(programs(), zip(*by_world, strict=True), strict=True)))


def first_walker(program):
    return next(name for name in program if name != OPEN)


def test_more_worlds_split_classes():
    # The first world tells DEST from the other walkers, and the second tells AWAY from the others.
    assert [len(members) for members in classes(NO_DOORS)] == [16, 8]
    assert classes(NO_DOORS, DESTINATION_FIRST) == [
        tuple(program for program in programs() if first_walker(program) == walker)
        for walker in (ANY, AWAY, DEST)
    ]


def test_classes_at_a_door():
    # Traces, in the order of their first programs:
    #   cabinet, open          OPEN precedes ANY and DEST, and DEST is not the first walker: 6
    #   shelf, cabinet, open   DEST is the first walker, and OPEN is there: 6
    #   cabinet, shelf         the other 16 - 6 that walk to the cabinet first: 10
    #   shelf, cabinet         DEST first, and no OPEN: 2
    found = classes(ONE_DOOR)
    assert [(members[0], len(members)) for members in found] == [
        ((OPEN, ANY, AWAY), 6),
        ((OPEN, DEST, ANY), 6),
        ((ANY, OPEN, AWAY), 10),
        ((DEST, ANY, AWAY), 2),
    ]


def test_only_recorded_search_commands_count():
    def recorded(search, later):
        return [SimpleNamespace(commands=[search, later], stages=["LocateTarget", "Deliver"])]

    found = quotient({"a": recorded("x", "y"), "b": recorded("z", "y"), "c": recorded("x", "z")})
    assert found == [("a", "c"), ("b",)]
