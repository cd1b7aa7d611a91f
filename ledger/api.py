"""`Ledger`: studies whose results come from outside, from Python."""

# `inspect.signature`, and so a notebook's help, would evaluate names that are not imported.
from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ledger.errors import Refused
from ledger.format.declaration import Declaration
from ledger.outside import workflow
from ledger.outside.correction import correct
from ledger.outside.kind import OutsideKind
from ledger.outside.results import Batch
from ledger.outside.tables import Source, with_columns
from ledger.outside.workflow import Binding
from ledger.rules.amendments import ITEMS
from ledger.studies import operations
from ledger.studies.freezing import FrozenFiles, Places
from ledger.studies.kind import Kind
from ledger.studies.service import Declared, PathLike, Service
from ledger.views.pending import pending_verdict
from ledger.views.verdict import Verdict

if TYPE_CHECKING:
    from ledger.outside.pilots import Assumptions
    from ledger.outside.rehearsal import Power


class Ledger(Service):
    """A ledger file, which the first registration creates. Nothing is held between calls.

    `path` is by default RELIC_LEDGER, or relic.duckdb. `home` is the folder of keys and pins.
    """

    def kind(self, declaration: Declaration) -> Kind:
        if declaration.runner:
            return self._playing_kind(declaration)
        return OutsideKind(self.path, self.home, self.warn)

    def check(
        self,
        declaration: Declared,
        items: Source | None = None,
        *,
        name: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> list[str]:
        """Raises whatever `register` would, and returns its warnings. Signs nothing."""
        return self.preview(declaration, with_columns(items, columns), name=name).warnings

    def register(
        self,
        declaration: Declared,
        items: Source | None = None,
        *,
        name: str | None = None,
        parent: str | None = None,
        seed: int | None = None,
        evaluator: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> str:
        """Registers and seals a study, and returns its name. A seed makes it a rehearsal.

        Without `items`, a successor takes its parent's. The same call again changes nothing.
        `columns` gives the items' own name for a column, such as {"id": "question_id"}.
        """
        given = with_columns(items, columns)
        preview = self.preview(declaration, given, name=name, parent=parent, seed=seed)
        for doubt in preview.warnings:
            self.warn(doubt)
        return self.sign(preview, evaluator)

    def freeze(
        self,
        study: str,
        parts: Mapping[str, Binding] | None = None,
        /,
        *,
        facts: Mapping[str, bool] | None = None,
        leave_out: str | Iterable[str] = (),
        **named: Binding,
    ) -> None:
        """Signs the hash of each arm and instrument: a file, folder, bytes or dict of settings.

        `leave_out` holds patterns, such as "logs" or "*.log", for paths within the folders.
        """
        self._require_outside(study)
        workflow.freeze(self.writer(), study, {**(parts or {}), **named}, facts or {}, leave_out)

    def locate(
        self, study: str, parts: Places | None = None, *, items: PathLike | None = None
    ) -> list[str]:
        """Sets new paths for frozen files or the items. Returns the names that it compared."""
        found, named = self.study(study), parts or {}
        compared = FrozenFiles(self.path, self.home, found).compare(
            named, only=bool(named or items)
        )
        if items is None:
            return list(compared)
        self._require_outside(study)
        workflow.compare_items(self.path, self.home, found, Path(items))
        return [*compared, ITEMS]

    def correct(self, study: str, why: str, *, name: str | None = None) -> str:
        """Retracts a study, and opens a successor on its freeze and draw. Returns its name."""
        operations.require_text(why, "Say what was wrong.")
        name = name or self.study(study).corrected_by or f"{study}-corrected"
        correct(self, study, why, name)
        return name

    def record(
        self,
        study: str,
        results: Source,
        *,
        arm: str | None = None,
        columns: Mapping[str, str] | None = None,
        decimal_mark: str | None = None,
    ) -> Verdict:
        """Records all of a table or log, or none. When the last result is in, the gates decide.

        `columns` gives its own name for `item`, `arm`, `repeat` or a metric.
        """
        self.record_all(study, [Batch(results, arm, columns, decimal_mark)])
        with (reader := self.reader()).lock:
            if (found := reader.state.study(study)).undecided:
                return pending_verdict(found, reader.lock)
        return self.status(study)

    def record_all(self, study: str, batches: Sequence[Batch]) -> None:
        """As `record`, for several tables or logs in one transaction."""
        self._require_outside(study)
        self.judge_if_due(study)
        for doubt in workflow.record(self.writer(), study, batches):
            self.warn(doubt)
        self.judge_if_due(study)

    def rehearse(
        self,
        study: Declared,
        draws: int | None = None,
        *,
        progress: Callable[[int, int], None] = lambda done, total: None,
        **given: Unpack[Assumptions],
    ) -> Power:
        """Simulates a study's power, false-positive rate, and the size that gives 80% power.

        `study` is a registered study or a declaration. Give a `pilot`'s results, or an assumed
        `accuracy` of the baseline with the `difference` and `correlation`. Nothing is signed.
        """
        from ledger.outside import pilots

        state, catalogue = self.state().upgraded(), None
        if isinstance(study, str) and study in state.studies:
            declared, catalogue = state.study(study).declaration, state.study(study).catalogue
        else:
            declared = self.declaration(study)
        kind = self.kind(declared)
        if (items := given.get("items")) is not None:
            catalogue = kind.registration(declared, items, state, parent=None, seed=None).catalogue
        return pilots.rehearse(state, declared, catalogue, given, draws, progress)

    def _playing_kind(self, declaration: Declaration) -> Kind:
        raise Refused(
            f"{declaration.name!r} has a [runner] table, so it is played on games, which"
            " ledger.Ledger cannot do. Use relic_engine.Ledger, or `relic-ledger run`."
        )

    def _require_outside(self, name: str) -> None:
        if not isinstance(self.kind(self.study(name).declaration), OutsideKind):
            raise Refused(
                f"The runner freezes and plays {name!r} itself, so it takes nothing from outside."
                " Go on with `relic-ledger run`."
            )
