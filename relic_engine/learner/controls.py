"""The trained model with one learned part taken away, to measure what that part gives."""

from collections.abc import Sequence
from copy import copy

from msgspec.structs import replace

from relic_engine.games.generated.chance import Chance
from relic_engine.learner.experience import Experience
from relic_engine.learner.knowledge import Rule, SlotTypes
from relic_engine.learner.model import Model
from relic_engine.learner.preconditions import informative_kinds, learn_preconditions
from relic_engine.learner.state import Variable
from relic_engine.learner.type_statistics import learn_rule


def shuffled_odds(model: Model, experience: Experience) -> Model:
    """Each type of source has the odds of another."""
    chance, sources = Chance("shuffled odds"), {}
    for template, own in model.sources.items():
        sources[template] = dict(zip(own, _shuffled(list(own.values()), chance), strict=True))
    return _bare(replace(model, sources=sources))


def no_variables(model: Model, experience: Experience) -> Model:
    """The preconditions are learned again with no state to read."""
    return _refitted(model, experience, [])


def irrelevant_variables(model: Model, experience: Experience) -> Model:
    """They are learned again over as many variables, drawn from events that no kept one reads."""
    kept = model.variables()
    read = {kind for each in kept for kind in (*each.on, *each.off)}
    kinds = sorted(kind for kind in informative_kinds(experience) - read if "{y}" not in kind)
    pairs = [Variable((on,), (off,)) for on in kinds for off in kinds if on != off]
    return _refitted(model, experience, _shuffled(pairs, Chance("irrelevant"))[: len(kept)])


def no_validity(model: Model, experience: Experience) -> Model:
    """Every command that can be formed from the things named is expected to work."""
    anything = SlotTypes(sorted(experience.types))
    rules = {t: Rule(((),), [anything] * t.count("{}")) for t in model.rules}
    return _bare(replace(model, rules=rules))


def shuffled_outcomes(model: Model, experience: Experience) -> Model:
    """They are learned again after shuffling which of each template's attempts worked."""
    chance, shuffled = Chance("shuffled outcomes"), copy(experience)
    shuffled.attempts = {template: copy(table) for template, table in experience.attempts.items()}
    for table in shuffled.attempts.values():
        table.worked = sorted(_shuffled(range(table.length), chance)[: len(table.worked)])
    return _refitted(model, shuffled, None)


CONTROLS = {
    each.__name__: each
    for each in (shuffled_odds, no_variables, irrelevant_variables, no_validity, shuffled_outcomes)
}


def _refitted(model: Model, experience: Experience, only: list[Variable] | None) -> Model:
    found = learn_preconditions(experience, only)
    rules = {t: learn_rule(experience.attempts[t], clauses) for t, clauses in found.items()}
    return _bare(replace(model, rules=rules))


def _bare(model: Model) -> Model:
    """Without the record of training, which describes the original."""
    return Model.from_bytes(replace(model, witnesses=[], curve=[]).to_bytes())


def _shuffled[T](values: Sequence[T], chance: Chance) -> list[T]:
    return sorted(values, key=lambda _: chance.pick(range(1 << 40)))
