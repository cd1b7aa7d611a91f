"""Counts the outcomes of a rehearsal's draws."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from fractions import Fraction

from ledger.format.declaration import ADMISSION, CONFIRMATION, Declaration
from ledger.outside.rehearsal import check_draws
from ledger.rules.state import Study
from ledger.views.breakdown import wilson
from relic_engine.playing.context import Progress, RunContext
from relic_engine.rehearsal.counterfactuals import contests, failed_as_equals
from relic_engine.rehearsal.forecast import Forecast, NoEdge
from relic_engine.rehearsal.in_memory import Rehearsal
from relic_engine.rehearsal.power import PowerCurve

PRACTICE = "practice"


def rehearse(
    declarations: Sequence[Declaration],
    context: RunContext,
    draws: int,
    progress: Progress = lambda done, total: None,
    *,
    source: str = PRACTICE,
) -> list[Forecast]:
    """A forecast for each study, from the seeds 0 to `draws` - 1.

    Whatever `context.data` is, it plays practice worlds unless `source` names others, which it then
    exposes: see `exposure`. `progress` counts draws, and may raise to stop. It goes on being told
    that all are done while other sizes are tried.
    """
    check_draws(draws)
    rehearsal = Rehearsal(declarations, context, source)
    tallies = [Tally(declaration) for declaration in declarations]
    with closing(rehearsal):
        for seed in range(draws):
            for tally, study in zip(tallies, rehearsal.draw(seed), strict=True):
                tally.add(study)
            progress(seed + 1, draws)
    return [t.forecast(rehearsal.context, source, lambda: progress(draws, draws)) for t in tallies]


class Tally:
    def __init__(self, declaration: Declaration) -> None:
        self._name = declaration.name
        self._contests = contests(declaration)
        self._games = 0
        self._decided, self._passed = Counter[str](), Counter[str]()
        self._failing = defaultdict[str, Counter[str]](Counter)
        self._selected = defaultdict[str, Counter[str]](Counter)
        self._equals_admitted = Counter[tuple[str, str]]()
        self._equals_beaten = Counter[tuple[str, str]]()
        self._curve = PowerCurve()
        self._success, self._failures = defaultdict[str, Fraction](Fraction), Counter[str]()

    def add(self, study: Study) -> None:
        self._games = self._games or len(study.draws[ADMISSION].items)
        for partition, decided in study.decisions.items():
            self._decided[partition] += 1
            self._passed[partition] += not decided.body.failed
            self._failing[partition].update(decided.body.failed)
        for name, proposed in study.proposals.items():
            if selected := proposed.body.detail.get("selected"):
                self._selected[name][" > ".join(selected)] += 1
        for pair, gates in self._contests.items():
            failed = failed_as_equals(study, *pair)
            self._equals_admitted[pair] += not failed
            self._equals_beaten[pair] += set(failed).isdisjoint(gates)
        self._curve.add(study)
        if "success" in study.declaration.metrics:
            for arm, sheet in study.sheets[ADMISSION].items():
                self._success[arm] += sheet.total("success") / len(sheet.positions)
                self._failures[arm] += sum(map(bool, sheet.columns.get("failure", ())))

    def forecast(
        self, context: RunContext, source: str, tick: Callable[[], None] = lambda: None
    ) -> Forecast:
        draws, opened = self._decided[ADMISSION], self._decided[CONFIRMATION]
        return Forecast(
            name=self._name,
            source=source,
            draws=draws,
            games=self._games,
            admitted=wilson(self._passed[ADMISSION] / draws, draws),
            confirmed=wilson(self._passed[CONFIRMATION] / opened, opened) if opened else None,
            failing=_shares(self._failing[ADMISSION], draws),
            failing_confirmation=_shares(self._failing[CONFIRMATION], opened),
            selected={name: _shares(counts, draws) for name, counts in self._selected.items()},
            success={arm: float(total / draws) for arm, total in self._success.items()},
            failures={arm: count / draws for arm, count in self._failures.items() if count},
            sizes=list(self._curve.sizes(context, tick)),
            no_edge=[
                NoEdge(
                    *pair,
                    admitted=wilson(self._equals_admitted[pair] / draws, draws),
                    beats=wilson(self._equals_beaten[pair] / draws, draws),
                )
                for pair in self._contests
            ],
        )


def _shares(counts: Counter[str], total: int) -> dict[str, float]:
    return {name: count / total for name, count in counts.most_common()}
