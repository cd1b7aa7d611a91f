"""`Ledger`: `ledger.Ledger`, which can also play studies on ALFWorld."""

# `inspect.signature`, and so a notebook's help, would evaluate names that are not imported.
from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from ledger import api
from ledger.errors import BadInput
from ledger.format.declaration import Declaration
from ledger.outside.kind import OutsideKind
from ledger.outside.tables import Source
from ledger.outside.workflow import Binding
from ledger.rules.check import check_unfrozen
from ledger.studies.kind import Kind, Step
from ledger.studies.service import Declared, PathLike, Starting
from ledger.views.verdict import Verdict
from relic_engine.declarations import LADDER, load_declaration
from relic_engine.playing.options import PlayOptions, configured
from relic_engine.studies.sequestered import SEQUESTERED_ARMS

if TYPE_CHECKING:
    # The engine is imported by the calls that play, so that the others start quickly.
    from ledger.outside.pilots import Assumptions
    from ledger.outside.rehearsal import Power
    from relic_engine.playing.context import Progress, RunContext
    from relic_engine.rehearsal.forecast import Rehearsed
    from relic_engine.rehearsal.workflow import Consent
    from relic_engine.studies.replay import Replayed

    class RehearsalOptions(PlayOptions, Assumptions):
        pass


class Ledger(api.Ledger):
    """A ledger for studies of either kind. Calls that play take `PlayOptions`.

    >>> book = Ledger()
    >>> book.run(book.register("b5", seed=0)).outcome
    'abstained'
    """

    sequestered = SEQUESTERED_ARMS

    @cached_property
    def context(self) -> RunContext:
        from relic_engine.playing.context import RunContext

        return RunContext()

    def declaration(self, given: Declared) -> Declaration:
        """Also takes the name of a shipped study."""
        if isinstance(given, str) and "\n" not in given:
            return load_declaration(given)
        return super().declaration(given)

    def template(
        self, name: str | None, model: str | None = None, log: PathLike | None = None
    ) -> str:
        """A commented declaration to edit: blank, for a harness log's task, or after `model`.

        `model` is a study of this ledger, whose successor needs no `name`, or a shipped one.
        """
        from ledger.outside.logs.template import declaration_text
        from relic_engine.declarations import templates

        if log and model:
            raise BadInput("Choose either --from or --log.")
        if model:
            return templates.text_after(self.state().studies, model, name)
        return declaration_text(name or "", Path(log)) if log else templates.blank_text(name or "")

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
        **play: Unpack[PlayOptions],
    ) -> str:
        """Registers and seals a study, and returns its name. A seed makes it a rehearsal."""
        if items is not None and play.get("data"):
            raise BadInput("Choose either items or data: a study draws from one of them.")
        with configured(self.context, play):
            return super().register(
                declaration,
                items,
                name=name,
                parent=parent,
                seed=seed,
                evaluator=evaluator,
                columns=columns,
            )

    def take_step(self, name: str, starting: Starting = lambda step: None) -> Step | None:
        taken = super().take_step(name, starting)
        if "context" in vars(self):
            self.context.remember_data(self.reader())
        return taken

    def step(self, study: str, **play: Unpack[PlayOptions]) -> Step | None:
        """Takes the next step and returns it, or None if the study has ended."""
        with configured(self.context, play):
            return self.take_step(study)

    def run(self, study: str, **play: Unpack[PlayOptions]) -> Verdict:
        """Takes every remaining step. After any interruption, call it again."""
        with configured(self.context, play):
            list(self.take_steps(study))
        return self.status(study)

    def open(
        self, study: str, partition: str = "admission", **play: Unpack[PlayOptions]
    ) -> list[str]:
        if not play:
            return super().open(study, partition)
        with configured(self.context, play):
            return super().open(study, partition)

    def freeze(
        self, study: str, parts: Mapping[str, Binding] | None = None, /, **named: Any
    ) -> None:
        """Freezes the arms. A study on games takes no `parts`: it freezes its selection and `code`.

        It takes `PlayOptions`, and `leave_out` for paths within the code's folders.
        """
        found = self.study(study)
        due = self.kind(found.declaration).selection(found.declaration)[-1].step
        own = {"leave_out", *PlayOptions.__annotations__}
        if due.by_user or parts or any(named[name] for name in named.keys() - own):
            super().freeze(study, parts, **named)
            return
        check_unfrozen(found)
        if (step := self.next_step(study)) and step != due:
            raise BadInput(
                f"{study!r} has nothing to freeze yet. Its next step is to {step.words}: take it"
                " with `relic-ledger step`."
            )
        play: Any = {name: named[name] for name in named.keys() & own - {"leave_out"}}
        leave_out = named.get("leave_out", ())
        with configured(self.context, play) as context:
            context.leave_out = [leave_out] if isinstance(leave_out, str) else list(leave_out)
            try:
                self.take_step(study)
            finally:
                context.leave_out = ()

    def replay(
        self,
        out: PathLike | None = None,
        *,
        progress: Progress = lambda done, total: None,
        **play: Unpack[PlayOptions],
    ) -> Replayed:
        """Derives every result afresh. Raises `CheckFailed` at the first byte that differs."""
        from relic_engine.studies.replay import replay

        with configured(self.context, play) as context:
            context.recall_data(reader := self.reader())
            return replay(reader, context, Path(out) if out else None, progress)

    def rehearse(  # type: ignore[override]
        self,
        study: Declared,
        draws: int | None = None,
        *,
        generated: bool = False,
        record: bool = False,
        wording: str | None = None,
        consent: Consent = False,
        progress: Progress = lambda done, total: None,
        **options: Unpack[RehearsalOptions],
    ) -> Rehearsed | Power:
        """A study's chances over many unsigned draws; "ladder" takes B5, B5.1 and B5.2.

        An outside study takes the `Assumptions` of `ledger.Ledger.rehearse`, and gives a `Power`.
        One on games plays practice worlds. With `data` or `generated` it plays games that a study
        could draw, and so exposes them: that needs `consent`, and is signed if there is a ledger or
        `record` makes one. Thousands of calls to agents need `consent` too. They are shown practice
        worlds in the study's `wording`, "put" or "move".
        """

        from relic_engine.rehearsal.workflow import choose_source, rehearse_games

        registered = self.state().studies.get(study) if isinstance(study, str) else None
        if registered:
            declarations = [registered.declaration]
        else:
            names = LADDER if study == "ladder" else [study]
            declarations = [self.declaration(name) for name in names]
        play: Any = {key: value for key, value in options.items() if value is not None}
        if isinstance(self.kind(declarations[0]), OutsideKind):
            return super().rehearse(study, draws, progress=progress, **play)
        source = choose_source(official=bool(play.get("data")), generated=generated, record=record)
        with configured(self.context, play) as context:
            return rehearse_games(
                self,
                context,
                declarations,
                200 if draws is None else draws,
                registered=registered,
                source=source,
                record=record,
                wording=wording,
                consent=consent,
                progress=progress,
            )

    def _playing_kind(self, declaration: Declaration) -> Kind:
        from relic_engine.studies.frozen_code import FrozenCode
        from relic_engine.studies.kind import GameKind

        if self.context.data is None and self.path.exists():
            self.context.recall_data(self.attach())
        return GameKind(self.context, frozen_code=FrozenCode(self.path, self.home, self.context))
