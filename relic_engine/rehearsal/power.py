"""The chance of admission with other numbers of admission games."""

from collections import Counter
from collections.abc import Callable, Iterator
from copy import replace
from fractions import Fraction
from random import Random
from typing import Any

from ledger.format import canonical
from ledger.format.declaration import ADMISSION
from ledger.rules.gates import Columns, failed_gates, rule_of
from ledger.rules.gates.scores import Resampler, columns_of
from ledger.rules.judging import scores_of
from ledger.rules.state import Study
from ledger.toml import convert
from ledger.views.breakdown import wilson
from relic_engine.playing.arms import AttemptedArm, FrozenArm
from relic_engine.playing.context import RunContext
from relic_engine.rehearsal.counterfactuals import ByMetric, admission_scores
from relic_engine.rehearsal.forecast import Size
from relic_engine.studies.selection import conditions_of

FACTORS = (0.5, 1, 1.5, 2, 3, 4, 6, 8, 16)
TRIALS = 500
"""For each size, however few draws there were."""
MAX_GAMES = 2000
"""No larger size is tried, but for the declared one."""


class PowerCurve:
    """Each trial takes what one draw froze, and games with replacement from all the draws' games.

    So a size may exceed the catalogue: it stands for more games like these.
    """

    def __init__(self) -> None:
        self._frozen: dict[str, Study] = {}
        self._draws: list[str] = []
        self._games: set[str] = set()
        self._agents: dict[tuple[str, str, str], Any] = {}

    def add(self, study: Study) -> None:
        assert study.freeze is not None
        items = study.draws[ADMISSION].items
        self._games.update(items)
        if len(self._draws) < TRIALS:
            self._draws.append(key := canonical.digest_of(study.freeze.body.arms))
            self._frozen.setdefault(key, study)
        for name, scores in admission_scores(study).items():
            if isinstance(_arm(study, name), AttemptedArm):
                for metric, values in scores.items():
                    keys = ((name, metric, item) for item in items)
                    self._agents.update(zip(keys, values, strict=True))

    def sizes(self, context: RunContext, tick: Callable[[], None]) -> Iterator[Size]:
        first, scores = self._frozen[self._draws[0]], self._scores(context)
        drawn, games = scores_of(first, ADMISSION), sorted(self._games)
        columns = columns_of(first.registered.tables["catalogue"], list(drawn.columns), games)
        declared, resampler = (
            drawn.size,
            Resampler(replace(drawn, size=len(games), columns=columns)),
        )
        sizes = {max(1, round(declared * factor)) for factor in FACTORS}
        for size in sorted(n for n in sizes if n <= max(MAX_GAMES, declared)):
            gates = [
                rule_of(gate).scaled(Fraction(size, declared))
                for gate in first.declaration.gates_of(ADMISSION)
            ]
            chance, admitted, failures = Random(f"{first.name} {size}"), 0, Counter[str]()
            for trial in range(TRIALS):
                frozen = scores[self._draws[trial % len(self._draws)]]
                arms = {arm: Columns(own) for arm, own in frozen.items()}
                failed = failed_gates(gates, resampler.draw(size, chance, arms))
                admitted += not failed
                failures.update(failed)
            failing = {name: count / TRIALS for name, count in failures.most_common()}
            # Trials that share a draw's selection are not independent.
            yield Size(size, wilson(admitted / TRIALS, len(self._draws)), failing)
            tick()

    def _scores(self, context: RunContext) -> dict[str, dict[str, ByMetric]]:
        """For each freeze, what its arms score on every game."""
        first, games = self._frozen[self._draws[0]], sorted(self._games)
        metrics, conditions = (
            first.declaration.metrics,
            conditions_of(first, context),
        )
        arms = {
            key: {name: _arm(study, name) for name in study.sheets[ADMISSION]}
            for key, study in self._frozen.items()
        }
        playable = {
            repr(arm): arm
            for frozen in arms.values()
            for arm in frozen.values()
            if not isinstance(arm, AttemptedArm)
        }
        episodes = context.each_arm(first, games, conditions, list(playable.values()))
        played: dict[str, ByMetric] = {
            label: {metric: [getattr(each, metric, 0) for each in own] for metric in metrics}
            for label, own in zip(playable, episodes, strict=True)
        }
        return {
            key: {
                name: played.get(repr(arm))
                or {m: [self._agents[name, m, game] for game in games] for m in metrics}
                for name, arm in frozen.items()
            }
            for key, frozen in arms.items()
        }


def _arm(study: Study, name: str) -> FrozenArm:
    assert study.freeze is not None
    frozen: Any = FrozenArm
    arm: FrozenArm = convert(study.freeze.body.arms[name], frozen, f"the frozen arm {name}")
    return arm
