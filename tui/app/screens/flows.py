"""What each action does."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from ledger import studies
from ledger.errors import BadInput
from ledger.format import HELD_OUT
from ledger.rules import State
from ledger.store import expanded
from ledger.trust import Trust
from ledger.views import Cell, Threshold, differences, thresholds
from relic_engine.views import StudyView
from tui.app.drawing.pages import NOTES
from tui.app.screens.conversation import Conversation
from tui.app.screens.dialogs import Ask, Refused, WhatIf, notice
from tui.app.screens.register import RegisterForm
from tui.app.screens.start import games_dialog
from tui.app.screens.steps import Steps
from tui.app.views import form
from tui.app.work import checks, registering
from tui.app.work.background import offload
from tui.text import plain

Wanted = Mapping[Threshold, str]


class Flows(Conversation):
    """Each method that takes no arguments is the action of that name."""

    async def next(self) -> None:
        study = self.host.view.due(self.host.selected)
        if study is None:
            await self.add()
        elif study.step is None:
            await self._register(await offload(registering.from_file, self.session, study.name))
        else:
            await self.host.go_to(study.name, "study")
            await Steps(self.host).take(study, study.step)

    async def add(self) -> None:
        await self._register(await offload(registering.comparison, self.session))

    async def declare(self) -> None:
        about = "The TOML file of a study. `relic-ledger new` writes one to start from."
        read = partial(registering.from_file, self.session)
        if template := await self.ask(Ask("Your declaration", about, "Open", read, paths=True)):
            await self._register(template)

    async def successor(self, wanted: Wanted | None = None) -> None:
        await self._register(await offload(self._successor, wanted or {}))

    async def note(self) -> None:
        about = "A note is signed like any event, and can never be removed. It changes no verdict."
        await self._sign("A note on", about, self.session.book.note, NOTES)

    async def abandon(self) -> None:
        about = (
            "This cannot be undone. The study stays on record with how far it got and the reason"
            " that you give here, and its sealed items are never drawn."
        )
        if not await self._refused(studies.try_abandoning):
            await self._sign("Abandon", about, self.session.book.abandon, "decision")

    async def retract(self) -> None:
        about = (
            "This cannot be undone. The decision stays on record, and is marked as retracted, with"
            " the reason that you give here, wherever it is shown."
        )
        if not await self._refused(studies.try_retracting):
            await self._sign("Retract", about, self.session.book.retract, "decision")

    async def correct(self) -> None:
        name = self.chosen()[0].name
        about = (
            "For results that were entered wrongly. This retracts the study for good, and opens a"
            " correction on the same draw and freeze, which shows both outcomes. What was wrong?"
        )
        correct = partial(self.session.book.correct, name)
        if successor := await self.ask(Ask(f"Correct {name}", about, "Sign it", correct)):
            await self.host.go_to(successor, "study")

    async def deviate(self) -> None:
        name, about = self.chosen()[0].name, "Say what departed from the plan, and why."
        if await Steps(self.host).deviate(name, f"{about} Frozen files that differ are named."):
            await self.host.go_to(name, "study", "decision")

    async def save_ids(self) -> None:
        study, recorded = self.chosen()
        opened = [p.name for p in recorded.verdict.partitions if p.drawn and p.name in HELD_OUT]
        if not opened:
            raise BadInput(f"{study.name} has drawn no test items yet.")

        def save(path: str) -> Path:
            ids = self.session.book.open(study.name, opened[-1])
            return registering.write_new(expanded(path), "".join(f"{plain(i)}\n" for i in ids))

        about = f"Write the ids of the {opened[-1]} items to a new file, one a line."
        ask = Ask("The drawn items", about, "Save", save, value=f"{opened[-1]}-ids.txt")
        if saved := await self.ask(ask):
            await self.ask(notice("Saved", f"The ids are in {saved}."))

    async def what_if(self, wanted: Wanted | None = None) -> None:
        study, recorded = self.chosen()
        if not (judged := _judged_thresholds(study)):
            raise BadInput(f"No gate of {study.name} has a figure yet.")
        failed = {gate.name for gate in recorded.verdict.gates if not gate.passed}
        wanted = {each: value for each, value in (wanted or {}).items() if each in judged}
        first = min(judged, key=lambda each: (each not in wanted, each.gate not in failed))

        def explore(threshold: Threshold, value: str) -> str:
            book = self.session.book
            return book.what_if(study.name, threshold.gate, threshold.limit, form.typed(value))

        labels = {each: form.threshold_field(study.declaration, each).label for each in judged}
        if await self.ask(WhatIf(labels, first, wanted.get(first, ""), explore)):
            await self.host.go_to(study.name, "study", NOTES)

    async def open_confirmation(self) -> None:
        if await self._refused(studies.try_opening_confirmation):
            return
        if not self.host.writable:
            raise BadInput(self.host.view.read_only or "The past cannot be changed.")
        await self.next()

    async def ease_gate(self) -> None:
        await self._refused(studies.try_easing_gate)

    async def swap_arm(self) -> None:
        await self._refused(studies.try_swapping_arm)

    async def find(self) -> None:
        def found(text: str) -> str:
            names = self.host.view.names
            if not (matches := [name for name in names if text.lower() in name.lower()]):
                raise BadInput(f"No study has {text!r} in its name.")
            return text if text in names else matches[-1]

        if name := await self.ask(Ask("Find a study", "Its name, or a part.", "Find", found)):
            await self.host.go_to(name, "study")

    async def verify(self) -> None:
        await self._check("Verify every signature and rule", checks.verify)

    async def trust(self) -> None:
        def given(text: str) -> Trust:
            return Trust.given(self.session.book.home, text.split(), (), (), ())

        about = (
            "The keys of outside evaluators whose word counts, or your names for them. Get a key"
            " from its holder, never from the ledger."
        )
        if trust := await self.ask(Ask("Whom do you trust?", about, "Verify", given)):
            await self._check("Verify against those keys", partial(checks.verify, trust=trust))

    async def replay(self) -> None:
        await self._check("Replay every event", checks.replay)

    async def games(self) -> None:
        await self.ask(games_dialog(self.session.context))

    async def episode(self, cell: Cell) -> None:
        from tui.app.screens.episode import EpisodeScreen

        await self.ask(EpisodeScreen(await offload(self.session.game, cell)))

    async def _sign(
        self, verb: str, about: str, operation: Callable[[str, str], None], page: str
    ) -> None:
        """Asks for a text, signs it on the chosen study, and turns to the page that shows it."""
        name = self.chosen()[0].name

        def sign(text: str) -> bool:
            operation(name, text)
            return True

        if await self.ask(Ask(f"{verb} {name}", about, "Sign it", sign)):
            await self.host.go_to(name, "study", page)
        await self.say_what_to_send(name)

    async def _register(self, template: registering.Template) -> None:
        if (agreed := await self.ask(RegisterForm(self.session, template))) is None:
            return
        preview, sign = agreed.checked.preview, self.session.book.sign
        name = preview.body.study
        try:
            await self.host.perform(f"Register {name}", lambda _: sign(preview, agreed.evaluator))
        finally:
            await self.host.go_to(name, "study")
        await self.say_what_to_send(name)

    async def _check(self, label: str, check: Callable[..., checks.Answers]) -> None:
        await self.host.go_to(self.host.selected, "checks")
        self.host.show_answers(await self.host.perform(label, partial(check, self.session)))

    async def _refused(self, attempt: Callable[[State, str], studies.Refusal | None]) -> bool:
        study = self.chosen()[0]

        def dry_run() -> studies.Refusal | None:
            with self.session.state() as state:
                return attempt(state, study.name)

        if (refusal := await offload(dry_run)) is None:
            return False
        template = await offload(self._successor, refusal.wanted)
        changes = differences(study.declaration, template.declaration(template.values))
        offers = ["successor", "what_if"][: 1 + bool(_judged_thresholds(study))]
        chosen = await self.ask(Refused(refusal, changes, offers if self.host.writable else []))
        if chosen:
            await (self.successor if chosen == "successor" else self.what_if)(refusal.wanted)
        return True

    def _successor(self, wanted: Wanted) -> registering.Template:
        values = {form.threshold_key(each): value for each, value in wanted.items()}
        return registering.successor(self.session, self.chosen()[0].name, values)


def _judged_thresholds(study: StudyView) -> list[Threshold]:
    judged = {gate.name for gate in study.gates if gate.passed is not None}
    return [each for each in thresholds(study.declaration) if each.gate in judged]
