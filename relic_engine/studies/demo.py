"""The demo: the whole ladder as a rehearsal, in a ledger of its own."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from ledger.errors import BadInput, LedgerError
from ledger.rules.state import State
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.studies import operations
from ledger.studies.operations import Registration
from relic_engine.declarations import LADDER, load_declaration
from relic_engine.playing.context import RunContext
from relic_engine.studies import workflow
from relic_engine.studies.runner import Step

ARC_SEED = 0
"""The first seed that, on generated worlds, shows the source's arc: abstain, abstain, admit."""


class Demo:
    def __init__(self, context: RunContext, seed: int) -> None:
        self._run_context = context
        self._registrations: dict[str, Registration] = {
            name: workflow.registration(load_declaration(name), context, seed=seed)
            for name in LADDER
        }

    def choose_ledger(self, named: Path | None) -> Path:
        """The named ledger, or the first relic-demo file that is free or holds this very demo."""
        if named is None:
            numbered = (f"relic-demo{f'-{n}' * (n > 1)}.duckdb" for n in count(1))
            return next(path for path in map(Path, numbered) if self._fits(path))
        if named.exists():
            Reader(named).require_sound()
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
            workflow.register(writer, self._registrations[name], self._run_context)
        return workflow.run(writer, name, self._run_context, starting)

    def _fits(self, path: Path) -> bool:
        if not path.exists():
            return True
        with suppress(LedgerError):
            record = Reader(path)
            studies = record.state.studies
            if record.fault is None and studies.keys() <= self._registrations.keys():
                return all(self._registered_alike(record.state, name) for name in studies)
        return False

    def _registered_alike(self, state: State, name: str) -> bool:
        recorded = state.studies[name].registered
        engine = recorded.envelope and recorded.envelope.provenance.get("engine")
        return (
            recorded.body == self._registrations[name](state).body
            and engine == self._run_context.engine
        )
