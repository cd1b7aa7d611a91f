"""The results of simulated arms: each draw takes a generator, the items' groups and an effect."""

import numpy as np
from scipy import stats


def accuracies(new, old, related=0.0, repeats=(1, 1)):
    """Each arm has its own accuracy in each group, with this intraclass correlation."""

    def draw(chance, groups, effect):
        def arm(accuracy, n, correlation):
            weight = 1 / correlation - 1 if correlation else 1e9
            rates = chance.beta(accuracy * weight, (1 - accuracy) * weight, groups[-1] + 1)
            return chance.binomial(n, rates[groups])

        return tuple(map(arm, (new, old - effect), repeats, np.broadcast_to(related, 2)))

    return draw


def shared_difficulty(accuracy):
    """Both arms find the same groups and items hard, as two models on one benchmark do."""

    def draw(chance, groups, effect):
        def noise(in_groups, in_items):
            by_group = in_groups**0.5 * normal(chance, groups[-1] + 1)[groups]
            return by_group + in_items**0.5 * normal(chance, len(groups))

        shared = noise(0.3, 0.3)
        return tuple(
            (shared + noise(0.1, 0.3) < stats.norm.ppf(each)).astype(int)
            for each in (accuracy, accuracy - effect)
        )

    return draw


def one_accuracy(accuracy, related=0.0):
    return lambda chance, groups, effect: accuracies(accuracy + effect, 0.5, related)(
        chance, groups, 0
    )


def only_losses(chance, groups, effect):
    """The baseline is always right, and the candidate fails 2% of the groups outright."""
    return (chance.random(groups[-1] + 1) > 0.02)[groups].astype(int), np.ones_like(groups)


def crashes(accuracy, share, repeats=1):
    """The candidate is a little better, but fails this share of the units outright."""

    def draw(chance, groups, effect):
        rates = accuracy * (chance.random(groups[-1] + 1) > share)[groups]
        old = chance.binomial(repeats, accuracy * (1 - share), len(groups))
        return chance.binomial(repeats, rates), old

    return draw


def worse_on_large_groups(chance, groups, effect):
    """The candidate gains on the small groups just what it loses on the large ones."""
    large = np.bincount(groups)[groups] == 50
    rates = np.where(large, 0.1, 0.8 + 0.7 * large.sum() / (~large).sum())
    return chance.binomial(1, rates), chance.binomial(1, 0.8, len(groups))


def rare_zeros(chance, groups, effect):
    """Scores near 0.9, of which 1 in 100 is 0."""
    scores = chance.uniform(0.88, 0.92, len(groups)) * (chance.random(len(groups)) > 0.01)
    return scores, scores


def rare_losses(chance, size):
    """With mean 0. Three in 100 lie 20 standard deviations below the rest."""
    return normal(chance, size) + 0.6 - 20 * (chance.random(size) < 0.03)


def numbers(new, old=None, related=0.0):
    def draw(chance, groups, effect):
        def arm(shape):
            return shape(chance, len(groups)) + related * chance.normal(size=groups[-1] + 1)[groups]

        return arm(new) + effect, arm(old or new)

    return draw


def normal(chance, size):
    return chance.normal(size=size)


def heavy(chance, size):
    return chance.standard_t(3, size)


def lognormal(sigma):
    """With mean 1."""
    return lambda chance, size: chance.lognormal(-(sigma**2) / 2, sigma, size)


def pareto(chance, size):
    return 1.5 * chance.pareto(2.5, size)


def rare_costs(chance, size):
    return 20 * (chance.random(size) < 0.05) * lognormal(1)(chance, size)


def latencies(chance, groups, effect):
    shared = chance.normal(size=groups[-1] + 1)[groups]
    new, old = (np.exp(0.8 * shared + 0.6 * normal(chance, len(groups))) for _ in range(2))
    return new * (1 + effect), old


def kinked(chance, groups, effect):
    """Correlated arms with equal medians, skewed in opposite ways."""
    shared = 3 * normal(chance, len(groups))
    new, old = (shared + normal(chance, len(groups)) for _ in range(2))
    return new + 5 * np.maximum(new, 0), old + 5 * np.minimum(old, 0)


def tokens(chance, groups, effect):
    """Whole numbers whose median is 3 by a hair."""
    shared = chance.poisson(3, len(groups))
    return tuple(shared + chance.poisson(0.66, len(groups)) for _ in range(2))


def ranking(area, positives):
    def draw(chance, groups, effect):
        labels = (chance.random(len(groups)) < positives).astype(int)
        shared = chance.normal(size=groups[-1] + 1)[groups] * (2 * labels - 1)
        new, old = (
            labels * 2**0.5 * stats.norm.ppf(each)
            + 0.6 * shared
            + 0.8 * normal(chance, len(groups))
            for each in (area + effect, area)
        )
        return new, old, labels

    return draw


def classes(shares, accuracy):
    """A wrong prediction is a class drawn as the labels are, and so is sometimes right."""

    def draw(chance, groups, effect):
        labels = chance.choice(len(shares), len(groups), p=shares)
        new, old = (
            np.where(chance.random(len(groups)) < each, labels, chance.permutation(labels))
            for each in (accuracy + effect, accuracy)
        )
        return new, old, labels

    f1 = np.mean([accuracy + (1 - accuracy) * share for share in shares])
    return draw, f"{f1:.6f}"
