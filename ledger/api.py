"""`Ledger`: a study of your own, from Python."""

import os
import warnings
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import msgspec

from ledger.errors import BadInput
from ledger.outside import workflow
from ledger.outside.tables import Source
from ledger.outside.workflow import Binding
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.studies import operations
from ledger.toml import declaration_of, parse_declaration, read_declaration
from ledger.trust.verifier import Trust
from ledger.views.audit import Audit, audit
from ledger.views.verdict import Verdict, verdict
from ledger.wording import DEFAULT_LEDGER

Place = str | os.PathLike[str]
Declared = Place | Mapping[str, Any]
"""A TOML file, its text, or a dictionary with the same keys."""


class Ledger:
    """A ledger file, which the first registration creates. Nothing is held between calls.

    `path` is by default RELIC_LEDGER, or relic.duckdb. `home` is the folder of keys and pins.
    """

    def __init__(self, path: Place | None = None, *, home: Place | None = None) -> None:
        self.path = Path(path or os.environ.get("RELIC_LEDGER") or DEFAULT_LEDGER).absolute()
        self.home = Home(Path(home) if home else None)
        self._opened: Reader | None = None

    def __repr__(self) -> str:
        return f"Ledger({str(self.path)!r})"

    def check(self, declaration: Declared, items: Source, *, name: str | None = None) -> list[str]:
        """Raises whatever `register` would, and returns its warnings. Signs nothing."""
        return self._drafted(declaration, items, name, None, None)[1]

    def register(
        self,
        declaration: Declared,
        items: Source,
        *,
        name: str | None = None,
        parent: str | None = None,
        seed: int | None = None,
        evaluator: str | None = None,
    ) -> str:
        """Registers and seals a study, and returns its name. A seed makes it a rehearsal."""
        drafted, doubts = self._drafted(declaration, items, name, parent, seed)
        _warn(doubts)
        if not self.path.exists():
            self._opened = Writer.create_if_missing(self.path, self.home)
        return workflow.register(self._writer(), drafted, {}, evaluator)

    def freeze(
        self,
        study: str,
        parts: Mapping[str, Binding] | None = None,
        /,
        *,
        facts: Mapping[str, bool] | None = None,
        **named: Binding,
    ) -> None:
        """Binds each arm and instrument: a file or folder, bytes, or asserted settings."""
        workflow.freeze(self._writer(), study, {**(parts or {}), **named}, facts or {})

    def open(self, study: str, partition: str = "admission") -> list[str]:
        """The ids drawn for a partition, as text. The first call draws and exposes them."""
        record = self._record()
        if partition not in record.state.study(study).draws:
            record = self._writer()
            _warn(workflow.open_partition(record, study, partition, {}))
        return workflow.drawn_names(record.state.study(study), partition)

    def record(self, study: str, results: Source, *, arm: str | None = None) -> Verdict:
        """Records all of these results or none. When the last one is in, the gates decide."""
        _warn(workflow.record(self._writer(), study, [(results, arm)], {}))
        return self.status(study)

    def missing(self, study: str) -> list[dict[str, Any]]:
        """The results that the open partition still lacks, as rows with arm, item and repeat."""
        found = self._record().state.study(study)
        if (partition := found.undecided) is None:
            return []
        names = workflow.drawn_names(found, partition)
        return [
            {"arm": arm, "item": names[at], "repeat": repeat}
            for arm, sheet in found.sheets[partition].items()
            for at, repeat in sheet.missing_cells()
        ]

    def note(self, study: str, text: str, *, exploratory: bool = False) -> None:
        operations.note(self._writer(), study, text, exploratory=exploratory)

    def abandon(self, study: str, why: str) -> None:
        operations.abandon(self._writer(), study, why, {})

    def studies(self) -> list[str]:
        return list(self._record().state.studies) if self.path.exists() else []

    def status(self, study: str) -> Verdict:
        """What `relic-ledger status STUDY --json` prints of it."""
        return verdict(self._record().state.study(study))

    def verify(self, *, trust: str | Iterable[str] = (), checkpoint: Place | None = None) -> Audit:
        """The full audit. A ledger that fails it raises nothing: look at `passed`."""
        keys = [trust] if isinstance(trust, str) else list(trust)
        outside = Trust.given(self.home, keys, [Path(checkpoint)] if checkpoint else [])
        return audit(self.path, self.home, trust=outside)

    def burst(self) -> AbstractContextManager[None]:
        """Keeps the file attached between calls. Do not open or copy it by other means inside."""
        return self._writer().burst()

    def export(self, archive: Place) -> None:
        operations.export(self._record(), Path(archive))

    def _drafted(
        self, given: Declared, items: Source, name: str | None, parent: str | None, seed: int | None
    ) -> tuple[workflow.Registration, list[str]]:
        if isinstance(given, Mapping):
            declaration = declaration_of(given, "The declaration")
        elif isinstance(given, str) and "\n" in given:
            declaration = parse_declaration(given, "The declaration")
        else:
            declaration = read_declaration(Path(given))
        if name is not None:
            declaration = msgspec.structs.replace(declaration, name=name)
        if not isinstance(seed, int | None):
            raise BadInput("A seed is a whole number.")
        drafted = workflow.registration(
            declaration, items, self.path, self.home, parent=parent, seed=seed
        )
        state, _ = operations.preview(self.path, drafted, self.home)
        return drafted, drafted.warnings(state)

    def _record(self) -> Reader:
        self._opened = self._opened or Reader(self.path, self.home)
        self._opened.refresh()
        self._opened.require_sound()
        return self._opened

    def _writer(self) -> Writer:
        if not isinstance(self._opened, Writer):
            self._opened = Writer(self.path, self.home)
        self._opened.refresh()
        self._opened.require_writable()
        return self._opened


def _warn(doubts: Iterable[str]) -> None:
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=3)
