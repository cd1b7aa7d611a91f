"""Puts one game's objects and facts into its compiled rules."""

from relic_engine.games.fast import limits
from relic_engine.games.fast.compiler import compile_rules
from relic_engine.games.fast.domain import read_domain
from relic_engine.games.fast.grammar import read_grammar
from relic_engine.games.fast.grounding import Grounder
from relic_engine.games.fast.limits import Meter, Unplayable
from relic_engine.games.fast.problem import read_problem
from relic_engine.games.fast.runtime import FastGame, Origin, refusal
from relic_engine.games.gamefile import GameFile


def start_fast_game(file: GameFile) -> FastGame:
    try:
        return _start(file)
    except Unplayable as cause:
        raise refusal(file.label, cause) from None


def _start(file: GameFile) -> FastGame:
    domain = read_domain(file.domain)
    grammar, phrases = read_grammar(file.grammar)
    problem = read_problem(file.problem, domain)
    for metered in (False, True):
        start, source, _, layout = compile_rules(domain, grammar, problem.goal, metered)
        built = layout.build(problem)
        # Bindings are counted unless they stay far below the limit. A `forall` can fill a relation.
        if not source.uses_grounder and layout.bindings(built) <= limits.BINDINGS:
            break
    texts = [phrases[symbol] for symbol in source.phrases]
    # An object that the rules name and the problem lacks gets a number that is in no fact.
    objects = [
        problem.numbers.get(problem.goal_constants.get(name, name), -2 - position)
        for name, position in source.objects.items()
    ]
    fixed = [built[position] for position in layout.fixed]
    slots = tuple([built[position] for position in layout.changing])
    meter = Meter(limits.BINDINGS)
    grounder = Grounder(domain, problem, meter) if source.uses_grounder else None
    tables = texts, objects, fixed, slots, problem.names, problem.ids, problem.types
    origin = Origin(start_fast_game, file, source.changing)
    return FastGame(origin, slots, *start(*tables, meter, grounder))
