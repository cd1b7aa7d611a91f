"""A model in words, as plain values for any front end."""

from typing import NamedTuple

from relic_engine.learner.knowledge import Goal, History, Knowledge, Rule
from relic_engine.learner.state import Clause, Literal, Variable, variables_of
from relic_engine.learner.text import NAMED, SLOT, fill

LETTERS = "abc"
LISTED_TYPES = 6


class Statement(NamedTuple):
    subject: str
    words: str


class Separation(NamedTuple):
    """The two histories that forced a variable."""

    variable: str
    worked: History
    refused: History


class Description(NamedTuple):
    variables: list[Statement]
    commands: list[Statement]
    tasks: list[Statement]
    primitives: list[Statement]
    odds: list[Statement]
    separations: list[Separation]
    not_learned: list[str]


def describe(model: Knowledge) -> Description:
    """Studies sign `variables`, `primitives` and `not_learned`, so replay needs their wording."""
    goals = [goal.clause for goal in model.goals.values()]
    variables = dict.fromkeys([*model.variables(), *variables_of(goals)])
    names = {variable: f"V{number}" for number, variable in enumerate(variables, 1)}
    shorten = _shared_words([*model.goals, *model.unsolved])
    missing = [f'"{t}" never worked.' for t, rule in model.rules.items() if not rule.clauses]
    missing += [f'No goal was found for "{_lettered(form, shorten)}".' for form in model.unsolved]
    if not model.goals and not model.unsolved:
        missing.append("No task was attempted.")
    return Description(
        [
            Statement(name + ("(x)", "(x, y)")[v.arity - 1], _variable(v))
            for v, name in names.items()
        ],
        [Statement(_lettered(t), _rule(r, names)) for t, r in model.rules.items() if r.clauses],
        [Statement(_lettered(f, shorten), _goal(g, names)) for f, g in model.goals.items()],
        _primitives(model),
        _odds(model),
        [
            Separation(names[x.variable], x.worked, x.refused)
            for x in model.witnesses
            if x.variable in names
        ],
        missing,
    )


def _shared_words(forms: list[str]) -> int:
    """How many words all forms begin with, such as a greeting."""
    columns = enumerate(zip(*(form.split() for form in forms), strict=False))
    differing = (n for n, words in columns if len(set(words)) > 1 or SLOT in words)
    return next(differing, 0) if len(forms) > 1 else 0


def _lettered(pattern: str, skipped: int = 0) -> str:
    pattern = " ".join(pattern.split()[skipped:])
    slots = range(pattern.count(SLOT))
    return fill(pattern, [f"<{LETTERS[n]}>" if n < len(LETTERS) else "<...>" for n in slots])


def _event(kind: str) -> str:
    if kind == NAMED:
        return "a reply about y names x"
    command, _, reply = (
        kind.replace("{x}", "x").replace("{y}", "y").replace(SLOT, "_").partition(" -> ")
    )
    return f'"{command}" is answered "{reply}"' if reply else f'"{command}" works'


def _variable(variable: Variable) -> str:
    ends = [*map(_event, variable.off), *["it becomes true of another"] * variable.exclusive]
    words = "true once " + " or ".join(map(_event, variable.on))
    return f"{words}, until {' or '.join(ends)}" if ends else words


def _recalled(variable: Variable, names: dict[Variable, str]) -> str:
    """Its name, with the first word of each event that makes it true, to spare looking it up."""
    words = ("reply" if " -> " in kind else kind.partition(" ")[0] for kind in variable.on)
    return f"{names[variable]}[{'/'.join(dict.fromkeys(words))}]"


def _literal(literal: Literal, names: dict[Variable, str]) -> str:
    places = [LETTERS[slot] for slot in literal.slots] + ["z"] * literal.quantified
    words = f"{_recalled(literal.variable, names)}({', '.join(places)})"
    if not literal.quantified:
        return f"not {words}" if literal.negated else words
    among = f" with {_recalled(literal.among, names)}(z)" if literal.among else ""
    return f"{words} for {'no' if literal.negated else 'some'} z{among}"


def _clause(clause: Clause, names: dict[Variable, str]) -> str:
    return " and ".join(_literal(literal, names) for literal in clause) or "always"


def _rule(rule: Rule, names: dict[Variable, str]) -> str:
    parts = [", or ".join(_clause(clause, names) for clause in rule.clauses)]
    for letter, slot in zip(LETTERS, rule.slots, strict=False):
        few = len(slot.accepted) <= LISTED_TYPES
        parts.append(
            f"{letter}: {', '.join(slot.accepted) if few else f'{len(slot.accepted)} types'}"
        )
    if excepted := sum(map(len, rule.exceptions.values())):
        parts.append(f"combinations excepted: {excepted}")
    return "; ".join(parts)


def _goal(goal: Goal, names: dict[Variable, str]) -> str:
    count = f", for {goal.count} different {LETTERS[goal.counted]}" if goal.count > 1 else ""
    return _clause(goal.clause, names) + count


def _primitives(model: Knowledge) -> list[Statement]:
    found = [
        Statement(
            f"primitive {_lettered(template)}",
            f"chosen for the a with the best odds of the wanted type per step, among {len(sources)}"
            " types, with the steps that its precondition needs",
        )
        for template, sources in model.sources.items()
    ]
    if model.contract:
        words = f"the search for x is done once {_event(model.contract)}"
        found.append(Statement("contract", words.removesuffix("works") + "is expected to work"))
    return found


def _odds(model: Knowledge) -> list[Statement]:
    """For each type, the three commands most likely to reveal it."""
    best: dict[str, list[tuple[int, str]]] = {}
    for template, sources in model.sources.items():
        for place, source in sources.items():
            for name, odds in source.odds.items():
                best.setdefault(name, []).append((-odds, fill(template, [place])))
    return [
        Statement(name, ", ".join(f"{text} ({-odds // 100}%)" for odds, text in sorted(rows)[:3]))
        for name, rows in sorted(best.items())
    ]
