"""The demo: the whole ladder as a rehearsal, in a ledger of its own."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from ledger import operations
from ledger.errors import BadInput, LedgerError
from ledger.operations import Registration
from ledger.record import Record
from ledger.rules.state import State
from ledger.writer import Writer
from relic_engine.declarations import LADDER, load_declaration
from relic_engine.playing.lab import Lab
from relic_engine.studies import conduct
from relic_engine.studies.runner import Step

ARC_SEED = 0
"""The first seed that, on generated worlds, shows the source's arc: abstain, abstain, admit."""


class Demo:
    def __init__(self, lab: Lab, seed: int) -> None:
        self._lab = lab
        self._registrations: dict[str, Registration] = {
            name: conduct.registration(load_declaration(name), lab, seed=seed) for name in LADDER
        }

    def choose_ledger(self, named: Path | None) -> Path:
        """The named ledger, or the first relic-demo file that is free or holds this very demo."""
        if named is None:
            numbered = (f"relic-demo{f'-{n}' * (n > 1)}.duckdb" for n in count(1))
            return next(path for path in map(Path, numbered) if self._fits(path))
        if named.exists():
            Record(named).require_sound()
        if not self._fits(named):
            raise BadInput(
                f"{named} holds other studies than this demo's, which would expose games there."
                " Name a new file with --ledger."
            )
        return named

    def open(self, path: Path) -> Writer:
        if not path.exists():
            operations.preview(path, self._registrations[LADDER[0]])
        return Writer.create_if_missing(path)

    def run(self, writer: Writer, name: str, starting: Callable[[Step], None]) -> Iterator[Step]:
        if name not in writer.state.studies:
            conduct.register(writer, self._registrations[name], self._lab)
        return conduct.run(writer, name, self._lab, starting)

    def _fits(self, path: Path) -> bool:
        if not path.exists():
            return True
        with suppress(LedgerError):
            record = Record(path)
            studies = record.state.studies
            if record.fault is None and studies.keys() <= self._registrations.keys():
                return all(self._registered_alike(record.state, name) for name in studies)
        return False

    def _registered_alike(self, state: State, name: str) -> bool:
        recorded = state.studies[name].registered
        engine = recorded.envelope and recorded.envelope.provenance.get("engine")
        return recorded.body == self._registrations[name](state).body and engine == self._lab.engine
