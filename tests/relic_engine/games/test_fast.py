import gc
import subprocess
import sys
import tracemalloc
from copy import replace
from random import Random

import pytest
from small_games import WORKSHOP, edited, grammar

from ledger.errors import BadInput
from relic_engine import load_game
from relic_engine.games.catalogue import open_catalogue
from relic_engine.games.engines import start_game
from relic_engine.games.fast.compiler import compile_rules
from relic_engine.games.fast.domain import read_domain
from relic_engine.games.fast.grammar import read_grammar
from relic_engine.games.fast.problem import read_problem
from relic_engine.games.gamefile import write_game

WINNING = [
    "grab drill 1",
    "walk to shed 1",
    "flip lamp 1",
    "walk to shed 2",
    "walk to yard 1",
    "ring",
]
RING = "(and (here Yard_bar_1) (forall (?l - lamp) (not (lit ?l))))"


@pytest.fixture(scope="module")
def households():
    catalogue, task = open_catalogue(None), "pick_and_place_simple"
    return [catalogue.game_file(world.id, task) for world in catalogue.worlds([task])[:4]]


def walk(game, chance, steps):
    state, commands, states = game.reset(), [], []
    for _ in range(steps):
        commands.append(chance.choice(state.admissible))
        states.append(state := game.step(commands[-1]))
    return commands, states


def test_a_game_file_is_loaded_and_won(tmp_path):
    path = tmp_path / "game.tw-pddl"
    path.write_bytes(write_game(WORKSHOP))
    game = load_game(path)
    first = game.reset()
    # TextWorld lists an object twice if its type is two levels below the placeholder's.
    listed = "a drill 1, a lamp 2, dusty saw 2, a saw 1, and a drill 1"
    assert first.observation == f"Welcome.\nIn shed 2: {listed}."
    assert game.step("ring") == ("Nothing happens.", first.admissible, False)
    assert [game.step(f" {command}\n").won for command in WINNING] == [False] * 5 + [True]
    assert not game.step("dump").won
    assert game.reset() == first


def test_the_fast_engine_needs_no_alfworld_and_is_imported_only_when_used(tmp_path):
    path = tmp_path / "game.tw-pddl"
    path.write_bytes(write_game(WORKSHOP))
    script = """
import sys
sys.modules.update(alfworld=None, textworld=None, fast_downward=None)
import relic_engine
assert "relic_engine.games.fast" not in sys.modules
print(relic_engine.load_game(sys.argv[1]).step("walk to yard 1").observation)
"""
    output = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert output == "You enter yard 1. sinkbasin 1\n"


def test_copies_and_resets_never_disturb_each_other(households):
    for file in [WORKSHOP, *households]:
        chance = Random(0)
        commands, expected = walk(start_game(file), chance, 60)
        game = start_game(file)
        for command, state in zip(commands, expected, strict=True):
            stray, game = game, game.copy()
            for _ in range(3):
                stray.step(chance.choice(stray.step("").admissible))
            walk(stray, chance, 3)
            assert game.step(command) == state


def test_games_with_one_shape_of_goal_share_their_compiled_rules(households):
    start_game(households[0])
    compilations = compile_rules.cache_info().misses
    openings = {start_game(file).reset().observation for file in households}
    assert len(openings) == len(households)
    assert compile_rules.cache_info().misses == compilations


def test_memory_does_not_grow_with_episodes(households):
    game, chance = start_game(households[0]), Random(0)

    def memory_after(episodes):
        for _ in range(episodes):
            walk(game, chance, 50)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = memory_after(10)
        assert memory_after(300) - before < 50_000
    finally:
        tracemalloc.stop()


def test_windows_line_ends_inside_the_texts_change_nothing(households):
    file = households[0]
    parts = dict.fromkeys(("domain", "problem", "grammar"), ("\n", "\r\n"))
    expected = walk(start_game(file), Random(0), 30)
    assert walk(start_game(edited(file, **parts)), Random(0), 30) == expected


def test_no_text_of_a_game_reaches_the_generated_source():
    file = edited(
        WORKSHOP,
        domain=("dusty", "marked'\\"),
        grammar=("You enter", "marked' + __import__('os') + '"),
        problem=("(alarm) (exists", "(held marked) (exists"),
    )
    domain = read_domain(file.domain)
    goal = read_problem(file.problem, domain).goal
    source = compile_rules(domain, read_grammar(file.grammar)[0], goal, True).text
    assert not any(word in source for word in ("marked", "walk", "lamp", "Welcome", "nothing"))
    assert start_game(file).step("walk to yard 1").observation.startswith("marked' + __import__")


def test_a_goal_that_cannot_be_reached_is_never_won():
    game = start_game(edited(WORKSHOP, problem=("(alarm) (exists", "(alarm) (lit ghost) (exists")))
    assert not any(game.step(command).won for command in WINNING)


def test_one_command_with_two_outcomes_is_refused_and_changes_nothing():
    game = start_game(edited(WORKSHOP, grammar=("walk to {to}", "walk")))
    with pytest.raises(BadInput, match="'walk', two operators with one command"):
        game.step("walk")
    assert game.step("grab saw 1").observation == "You hold the saw 1."


def test_a_symbol_with_no_rule_that_applies_is_refused_when_it_is_reached():
    game = start_game(
        edited(WORKSHOP, grammar=('"rhs": "No change', '"condition": "alarm()", "rhs": "'))
    )
    game.step("grab saw 2")
    with pytest.raises(BadInput, match="no rule of the symbol 'wiped' applies"):
        game.step("wipe saw 2")


@pytest.mark.parametrize(
    ("part", "old", "new", "cause"),
    [
        ("domain", "(:action ring", "(:derived (alarm) (and)) (:action ring", ":derived"),
        ("domain", "(:action ring", "(:durative-action ring", ":durative-action"),
        ("domain", RING, "(> (fuel) 1)", r"'ring', '\(> \(fuel\) 1\)'"),
        ("domain", RING, "(lamp Lamp_bar_1)", "neither a declared predicate"),
        ("domain", RING, "(lit ?free)", r"'\?free' is not declared"),
        ("domain", RING, "(lit)", "wrong number of arguments"),
        ("domain", ":effect (alarm)", ":effect (decrease (fuel) 1)", "decrease"),
        ("domain", ":effect (alarm)", ":effect (lit ghost)", "undeclared object 'ghost'"),
        (
            "domain",
            ":effect (alarm)",
            f":effect (when {RING} (alarm))",
            "'forall' in the condition",
        ),
        ("domain", "(?l - lamp)", "(?l - (either lamp tool))", "either"),
        ("domain", "thing - object", "thing - drill", "circular"),
        ("domain", "?u ?r)))", "?u", "ends before every parenthesis"),
        ("problem", "(:domain workshop)", "(:domain other)", "not one of the domain 'workshop'"),
        ("problem", "(lit Lamp_bar_2)", "(lit ghost)", r"\(lit ghost\)' in ':init'"),
        ("problem", "(lit Lamp_bar_2)", "(at 5 (lit Lamp_bar_2))", "in ':init'"),
        ("problem", "Saw_bar_b Saw", "Saw_bar_a Saw", "declared twice"),
        ("problem", "- drill\n", "- robot\n", "type 'robot'"),
        ("problem", "(:goal", "(:constraints", "no ':init' followed by a ':goal'"),
        ("problem", "tidy", "t\u00efdy", "outside ASCII"),
        ("grammar", "{t.name}", "{__import__('os').getcwd()}", "expression .*__import__"),
        ("grammar", "{t.name}", "{t.__class__}", "expression 't.__class__'"),
        ("grammar", "{t.name}", "{z.name}", "'z' where nothing binds it"),
        ("grammar", "#lamp#", "#bulb#", "does not define the symbol 'bulb'"),
        ("grammar", "Untouched.", "#lamp#", "recursive symbol 'lamp'"),
        ("grammar", "dusty(t:thing)", "dusty(t:robot)", "undeclared type 'robot'"),
        ("grammar", "action ring", "action other", "no action 'ring'"),
        ("grammar", '"view":', '"view"', "not JSON"),
        ("grammar", "# actions", "actions", "cannot be read at 'actions"),
    ],
)
def test_what_is_broken_or_unsupported_is_named(part, old, new, cause):
    with pytest.raises(BadInput, match=f"cannot play the workshop: .*{cause}"):
        start_game(edited(WORKSHOP, **{part: (old, new)}))


def with_objects(count):
    names = " ".join(f"box{number}" for number in range(count))
    return edited(WORKSHOP, problem=("(:objects", f"(:objects {names} - thing"))


def with_doubling_grammar():
    symbols = {f"s{n}": f"#s{n + 1}##s{n + 1}#" for n in range(30)} | {"s30": "ha", "intro": "#s0#"}
    actions = {name: (name, "") for name, _ in read_grammar(WORKSHOP.grammar)[0].actions}
    return replace(WORKSHOP, grammar=grammar(symbols, actions))


@pytest.mark.parametrize(
    ("file", "limit"),
    [
        (edited(WORKSHOP, problem=("(:init", "(:init" + " " * 2_000_000)), "characters"),
        (with_objects(10_001), "objects"),
        (edited(WORKSHOP, domain=(RING, "(not " * 5_000 + "(alarm)" + ")" * 5_000)), "levels"),
        (edited(WORKSHOP, domain=(RING, f"(and {'(or (alarm) (alarm))' * 40})")), "alternatives"),
        (with_doubling_grammar(), "pieces"),
        (
            edited(
                with_objects(300),
                domain=(f"()\n      :precondition {RING}", "(?a ?b ?c ?d - thing)"),
            ),
            "variable bindings",
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "game",
)
def test_a_game_past_a_limit_is_refused(file, limit):
    with pytest.raises(BadInput, match=rf"past the limit of [\d,]+ {limit}"):
        start_game(file)


def test_an_unknown_engine_is_named():
    with pytest.raises(BadInput, match="no engine 'quick'"):
        start_game(WORKSHOP, "quick")
