"""Puts one game's objects and facts into its compiled rules."""

from math import prod

from relic_engine.games.fast import limits
from relic_engine.games.fast.compiler import compile_rules
from relic_engine.games.fast.domain import read_domain
from relic_engine.games.fast.grammar import read_grammar
from relic_engine.games.fast.grounding import Grounder
from relic_engine.games.fast.indexes import Buckets, Index, build
from relic_engine.games.fast.limits import Meter, Unplayable
from relic_engine.games.fast.problem import read_problem
from relic_engine.games.fast.runtime import FastGame, refusal
from relic_engine.games.fast.source import CodeBuilder
from relic_engine.games.gamefile import GameFile

_Built = dict[Index, frozenset[object] | Buckets]


def start_fast_game(file: GameFile) -> FastGame:
    try:
        return _start(file)
    except Unplayable as cause:
        raise refusal(file.label, cause) from None


def _start(file: GameFile) -> FastGame:
    domain = read_domain(file.domain)
    grammar, phrases = read_grammar(file.grammar)
    problem = read_problem(file.problem, domain)
    built: _Built = {}
    for metered in (False, True):
        start, source, _ = compile_rules(domain, grammar, problem.goal, metered)
        for index in (*source.fixed, *source.changing):
            if index not in built:
                built[index] = build(index, domain, problem)
        if _is_small(source, built):
            break
    texts = [phrases[symbol] for symbol in source.phrases]
    # An object that the rules name and the problem lacks gets a number that is in no fact.
    objects = [
        problem.numbers.get(problem.goal_constants.get(name, name), -2 - position)
        for name, position in source.objects.items()
    ]
    fixed = [built[index] for index in source.fixed]
    slots = tuple(built[index] for index in source.changing)
    meter = Meter(limits.BINDINGS)
    grounder = Grounder(domain, problem, meter) if source.uses_grounder else None
    tables = texts, objects, fixed, slots, problem.names, problem.ids, problem.types
    return FastGame(file.label, slots, lambda game: start(game, *tables, meter, grounder))


def _is_small(source: CodeBuilder, built: _Built) -> bool:
    """Whether the loops stay so far below the limit that they need not be counted."""
    if source.uses_grounder:  # One `forall` can fill a relation; other effects add a row each.
        return False
    widths = {
        index: len(rows) if isinstance(rows, frozenset) else max(map(len, rows.values()), default=0)
        for index, rows in built.items()
    }
    for index in source.changing:
        widths[index] += 2
    one_step = sum(prod([widths[index] for index in nest]) for nest in source.nests)
    lists = prod([widths[index] for index in source.prepared])
    return one_step <= limits.BINDINGS and lists * one_step <= limits.PREPARED_BINDINGS
