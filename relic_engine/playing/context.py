"""Everything on this machine that playing a study's games needs."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from ledger.errors import BadInput, CheckFailed
from ledger.format.evidence import Table, rows_of, table_of
from relic_engine.episodes import Episode
from relic_engine.games.catalogue import Catalogue, reopen_catalogue
from relic_engine.games.gamefile import GameFile, digests
from relic_engine.games.interface import EngineName
from relic_engine.games.releases import RELEASE_OF_RULES, download_advice, in_wording_of
from relic_engine.playing import jobs
from relic_engine.playing.arms import FrozenArm
from relic_engine.playing.usercode import UserCode
from relic_engine.playing.workers import Workers

if TYPE_CHECKING:
    # The terminal UI makes a context before its first paint, which must not wait for DuckDB.
    from ledger.rules.state import Study
    from ledger.store.reader import Reader

Progress = Callable[[int, int], None]
"""Told how many games of how many are done. It may raise, to stop between games."""


@dataclass
class RunContext:
    data: Path | None = None
    engine: EngineName = "fast"
    code: UserCode = field(default_factory=UserCode)
    leave_out: Sequence[str] = ()
    """Patterns for paths in the code's folders that a freeze is not to bind."""
    workers: Workers = field(default_factory=Workers)
    concurrency: int = 1
    """How many episodes of agents this process plays at once."""
    score_errors: bool = False
    """Whether agents' errors are scored even if they come in a run."""
    practice_release: str | None = None
    """The release in whose wording practice worlds are played, if not in their own."""
    progress: Progress = lambda done, total: None
    remembered: dict[object, dict[str, Any]] | None = None
    """Results by job, game and arguments, for rehearsals that meet the same games again."""
    reworded: dict[str, bool] | None = None
    """Set by replay, which also accepts games whose text is not exactly the registered one. By each
    study that is given another release, whether rewording restored its very games."""
    trained: dict[object, Any] = field(default_factory=dict, init=False)
    """The latest training, for studies that share it. A copy, as in a replay, starts without."""
    _catalogues: dict[tuple[str, str | None], Catalogue] = field(default_factory=dict)
    _worlds: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)

    @property
    def source(self) -> str:
        """Where a new study's games come from."""
        return "official" if self.data else "generated"

    def catalogue(self, source: str, generator: str | None = None) -> Catalogue:
        if (key := (source, generator)) not in self._catalogues:
            self._catalogues[key] = reopen_catalogue(source, self.data, generator)
        return self._catalogues[key]

    def listing(
        self, source: str, task_types: Collection[str], generator: str | None = None
    ) -> Table:
        """The catalogue as a registration records it."""
        worlds = self.catalogue(source, generator).worlds(task_types)
        if not worlds:
            raise BadInput(
                f"{self.data} holds no {', '.join(task_types)} games. `relic-ledger data` shows"
                " what it has."
            )
        return table_of(list(map(msgspec.structs.asdict, worlds)))

    def use_data(self, data: Path | None) -> None:
        self.data, self._catalogues = data, {}

    def recall_data(self, record: Reader) -> None:
        """Takes the games that this ledger was last played with, unless others were named."""
        if self.data is None and record.chain.size:
            found = record.home.setting(record.chain.ledger_id).get("data")
            self.data = Path(found) if found else None

    def remember_data(self, record: Reader) -> None:
        """Saves the games' path only if a study uses it, so later studies do not switch games."""
        known = record.home.setting(record.chain.ledger_id)
        used = any(s.source == "official" for s in record.state.studies.summaries.values())
        if used and self.data and known.get("data") != (path := str(self.data.absolute())):
            record.home.save_setting(record.chain.ledger_id, {**known, "data": path})

    def world(self, study: Study, item: str) -> dict[str, str]:
        """What the registration recorded about a game."""
        key = "".join(study.registered.body.evidence["catalogue"])
        if key not in self._worlds:
            rows = rows_of(study.registered.tables["catalogue"])
            self._worlds[key] = {row["id"]: row for row in rows}
        return self._worlds[key][item]

    def game_file(self, study: Study, item: str) -> GameFile:
        """Loads the game that the study registered, or raises and says how this one differs."""
        world, source = self.world(study, item), study.registered.body.source
        name = f"{world['split']}/{world['task']} (world {item[:12]})"
        advice = download_advice(world["rules"]) if source == "official" else ""
        if source == "official" and self.data is None:
            raise BadInput(f"{study.name!r} plays official games, and none were named. {advice}")
        catalogue = self.catalogue(source, study.registered.body.parts.get("generator"))
        found = catalogue.world(item, world["task_type"])
        if found is None:
            raise BadInput(
                f"The game {name} is missing from {catalogue.path or 'the generated worlds'}, or"
                f" has been changed. {advice}"
            )
        file = catalogue.game_file(item, world["task_type"])
        if found.rules != world["rules"]:
            file = self._in_registered_wording(study, file, found.rules, world["rules"])
        if found.sentence != world["sentence"]:
            raise BadInput(
                f"The task sentence of {file.label} is not the one registered for {name}."
            )
        if (found.split, found.task, found.room) != (world["split"], world["task"], world["room"]):
            raise CheckFailed(
                f"{study.name!r} registered the game {name} in {world['room']}, but here it is"
                f" {found.split}/{found.task} in {found.room}. Either its folders were renamed, or"
                " the study drew from other games than it says."
            )
        if source == "practice" and self.practice_release:
            return in_wording_of(self.practice_release, file)
        return file

    def _in_registered_wording(
        self, study: Study, file: GameFile, rules: str, registered: str
    ) -> GameFile:
        """A game of another release, reworded. Only a replay takes one that is still not exact."""
        if registered in RELEASE_OF_RULES:
            reworded = in_wording_of(RELEASE_OF_RULES[registered], file)
            exact = digests(reworded).rules == registered
            if self.reworded is not None and (exact or rules in RELEASE_OF_RULES):
                self.reworded[study.name] = exact and self.reworded.get(study.name, True)
                return reworded
            if exact:
                return reworded
        raise BadInput(
            f"{file.label} has other rules ({rules[:12]}) than {study.name!r} registered"
            f" ({registered[:12]}), so it is from another release of ALFWorld, or was edited."
            f" {download_advice(registered)}"
        )

    def each_game[Result](
        self,
        study: Study,
        items: Sequence[str],
        job: Callable[..., Result],
        conditions: jobs.Conditions,
        subject: object,
    ) -> list[Result]:
        """`job(conditions, game, subject)` for each of these games, in their order."""
        results = self._known(job, conditions, repr(subject))
        due = [item for item in items if item not in results]
        calls = ((item, (conditions, self.game_file(study, item), subject)) for item in due)
        results.update(self.run(job, calls, len(due)))
        return [results[item] for item in items]

    def each_arm(
        self,
        study: Study,
        items: Sequence[str],
        conditions: jobs.Conditions,
        arms: Sequence[FrozenArm],
    ) -> list[list[Episode]]:
        """Each arm's episodes on these games. One job plays all arms on a game, to load it once."""
        results = [self._known(jobs.play_arms, conditions, repr(arm)) for arm in arms]
        due = {
            item: lacking
            for item in items
            if (lacking := [n for n, known in enumerate(results) if item not in known])
        }
        calls = (
            (item, (conditions, self.game_file(study, item), [arms[n] for n in lacking]))
            for item, lacking in due.items()
        )
        for item, played in self.run(jobs.play_arms, calls, len(due)):
            for n, episode in zip(due[item], played, strict=True):
                results[n][item] = episode
        return [[known[item] for item in items] for known in results]

    def _known(self, *key: object) -> dict[str, Any]:
        return {} if self.remembered is None else self.remembered.setdefault(key, {})

    def run[Result](
        self, job: Callable[..., Result], calls: Iterable[tuple[Any, tuple[Any, ...]]], total: int
    ) -> Iterator[tuple[Any, Result]]:
        for done, outcome in enumerate(self.workers.run(job, calls), 1):
            yield outcome
            self.progress(done, total)
