"""What a rehearsal found for one study, as figures and as sentences."""

from dataclasses import dataclass, field

import msgspec

from ledger.outside.rehearsal import WANTED_POWER
from ledger.views.breakdown import Estimate, percent
from ledger.wording import quoted

_SELECTIONS_TOLD = 3
_WORLDS = {"practice": "practice worlds", "generated": "generated worlds"}


class Size(msgspec.Struct, frozen=True):
    games: int
    admitted: Estimate
    failing: dict[str, float]
    """The share of trials in which each gate failed, most often first."""


class NoEdge(msgspec.Struct, frozen=True):
    """What happens to a candidate that is, by construction, exactly as good as this rival."""

    candidate: str
    rival: str
    admitted: Estimate
    beats: Estimate
    """How often it passes the gates that compare the two, whatever the other gates say."""


@dataclass
class Forecast:
    name: str
    source: str
    draws: int
    games: int
    """In the admission partition, as declared."""
    admitted: Estimate
    confirmed: Estimate | None
    """Of the admitted draws; None if there were none, or the study has no confirmation."""
    failing: dict[str, float]
    """The share of draws in which each admission gate failed, most often first."""
    failing_confirmation: dict[str, float]
    """The same for confirmation, of the admitted draws."""
    selected: dict[str, dict[str, float]]
    """By proposal, the share of draws that ranked each program first."""
    success: dict[str, float]
    """Each arm's share of won admission games, over all the draws."""
    failures: dict[str, float]
    """By arm, how many admission episodes of a draw end in an error or a timeout, on average."""
    sizes: list[Size]
    no_edge: list[NoEdge]
    games_for_power: int | None = field(init=False)
    """The least of the sizes tried that is admitted 80% of the time."""
    sentences: list[str] = field(init=False)

    def __post_init__(self) -> None:
        enough = (size.games for size in self.sizes if size.admitted.mean >= WANTED_POWER)
        self.games_for_power = next(enough, None)
        self.sentences = [
            self._admission(),
            f"Gates that fail: {_shares(self.failing)}." if self.failing else "No gate failed.",
            *([f"Games won: {_shares(self.success)}."] if self.success else []),
            *(
                f"In each draw, {mean:.3g} episodes of {arm} end in an error or a timeout."
                for arm, mean in self.failures.items()
            ),
            *self._confirmation(),
            *(
                f"The proposal {name} selects {_shares(shares, _SELECTIONS_TOLD)}."
                for name, shares in self.selected.items()
            ),
            self._power(),
            self._null(),
        ]

    def _admission(self) -> str:
        assert self.admitted.low is not None and self.admitted.high is not None
        return (
            f"{quoted(self.name)} is admitted in {percent(self.admitted.mean)} of {self.draws:,}"
            f" draw{'s' * (self.draws != 1)} on {_WORLDS.get(self.source, 'official games')} (95%"
            f" interval {percent(self.admitted.low)} to {percent(self.admitted.high)})."
        )

    def _confirmation(self) -> list[str]:
        if self.confirmed is None:
            return []
        failing = self.failing_confirmation
        why = f"; there it fails {_shares(failing)}" if failing else ""
        return [f"Once admitted, it is confirmed in {self.confirmed.words(True)}{why}."]

    def _power(self) -> str:
        scaling = "Thresholds on counts grow in step with the games; means and p-values stay."
        first, last = self.sizes[0], self.sizes[-1]
        if self.games_for_power:
            size = next(size for size in self.sizes if size.games == self.games_for_power)
            return (
                f"Of the sizes tried, {size.games} admission games are the fewest that give 80%"
                f" power: {size.admitted.words(True)}. It declares {self.games}. {scaling}"
            )
        best = max(self.sizes, key=lambda size: size.admitted.mean)
        peak = f"The best is {percent(best.admitted.mean)}, with {best.games}. "
        return (
            f"No size from {first.games} to {last.games} admission games gives 80% power."
            f" {peak if best.admitted.mean else ''}With {last.games} it fails"
            f" {_shares(last.failing, _SELECTIONS_TOLD)}. {scaling}"
        )

    def _null(self) -> str:
        if not self.no_edge:
            return "No gate asks one arm to beat another, so a candidate needs no edge to pass."
        worst = max(self.no_edge, key=lambda each: (each.admitted.mean, each.beats.mean))
        return (
            f"Were {worst.candidate} no better than {worst.rival}, with their episodes swapped at"
            f" random game by game, it would still beat it in {percent(worst.beats.mean)} of draws,"
            f" and be admitted in {worst.admitted.words(True)}."
            + " No other rival gives a higher chance of admission."
            * (len(self.no_edge) > 1)
        )


def _shares(shares: dict[str, float], most: int | None = None) -> str:
    told = [f"{name} ({percent(share)})" for name, share in shares.items()][:most]
    if rest := len(shares) - len(told):
        told.append(f"and {rest} more")
    return ", ".join(told)


class Rehearsed(msgspec.Struct, frozen=True):
    exposed_at: int | None
    """The event that records which games the rehearsal exposed, if it did."""
    remarks: list[str]
    studies: list[Forecast]
