"""What each action does, as a conversation: work in a thread, then a dialog, then more work."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from ledger.errors import BadInput, Waiting
from ledger.store.home import Home
from ledger.toml import parse_declaration
from ledger.trust.verifier import Trust
from ledger.views.declaration import Difference, differences
from tui.app.drawing.pages import NOTES
from tui.app.screens.dialogs import Ask, Confirm, Refused, WhatIf, notice
from tui.app.screens.register import RegisterForm
from tui.app.screens.start import games_dialog
from tui.app.views import form
from tui.app.views.grid import Cell
from tui.app.views.study import StudyView
from tui.app.views.wording import sentence, what_is_final
from tui.app.work import checks, forbidden, registering
from tui.app.work.background import offload
from tui.app.work.forbidden import Refusal
from tui.app.work.registering import Template
from tui.app.work.session import Session

if TYPE_CHECKING:
    from tui.app.screens.workspace import Workspace

Values = Mapping[form.Place, str]

_WAITING = "Waiting for an outside party"


class Flows:
    """Each public method is the action of that name."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._session = workspace, workspace.session
        self._ask = workspace.app.push_screen_wait

    async def next(self) -> None:
        workspace, session = self._workspace, self._session
        rung = workspace.view.due(workspace.selected)
        if rung is None:
            return
        if rung.study is None:
            await self._register(await offload(registering.from_file, rung.name))
            return
        name, step = rung.name, rung.study.step
        assert step is not None
        workspace.select(name, "study")
        label, final = sentence(step.words), what_is_final(step)
        # A study from outside is frozen on the command line; `take` says so.
        if final and not step.by_user:
            signing = await workspace.perform(label, partial(session.preview, name, step, final))
            if not await self._ask(Confirm(signing)):
                return
        if warnings := await workspace.perform(label, partial(session.take, name, step)):
            await self._ask(notice("Done, with a warning", " ".join(warnings)))
        await self._say_what_to_send(name)

    async def own(self) -> None:
        about = "The TOML file of a study. `relic-ledger new` writes one to start from."
        ask = Ask("Your declaration", about, "Open", registering.from_file, paths=True)
        if template := await self._ask(ask):
            await self._register(template)

    async def successor(self, values: Values | None = None) -> None:
        name = self._study.verdict.name
        await self._register(
            await offload(registering.successor, self._session, name, values or {})
        )

    async def note(self) -> None:
        name = self._study.verdict.name

        def sign(text: str) -> bool:
            self._session.book.note(name, text)
            return True

        about = "A note is signed like any event, and can never be removed. It changes no verdict."
        if await self._ask(Ask(f"A note on {name}", about, "Sign it", sign)):
            await self._workspace.show_page(NOTES)

    async def abandon(self) -> None:
        if await self._refused(forbidden.abandon):
            return
        name = self._study.verdict.name
        about = (
            "This cannot be undone. The study stays on record with how far it got and the reason"
            " that you give here, and its sealed items are never drawn."
        )
        use = partial(self._session.book.abandon, name)
        await self._ask(Ask(f"Abandon {name}", about, "Sign it", use))
        await self._say_what_to_send(name)

    async def what_if(self, values: Values | None = None) -> None:
        study = self._study
        thresholds = _judged_thresholds(study)
        if not thresholds:
            raise BadInput(f"No gate of {study.verdict.name} has a figure yet.")
        failed = {gate.name for gate in study.verdict.gates if not gate.passed}
        first = min(thresholds, key=lambda each: _gate_name(study, each) not in failed)
        place, value = next(iter((values or {first.place: ""}).items()))
        place = place if any(each.place == place for each in thresholds) else first.place
        explore = partial(forbidden.what_if, self._session, study.verdict.name)
        if await self._ask(WhatIf(thresholds, place, value, explore)):
            await self._workspace.show_page(NOTES)

    async def open_confirmation(self) -> None:
        if not await self._refused(forbidden.open_confirmation):
            self._workspace.require_writable()
            await self.next()

    async def lower_margin(self) -> None:
        await self._refused(forbidden.lower_margin)

    async def swap_program(self) -> None:
        await self._refused(forbidden.swap_program)

    async def verify(self) -> None:
        await self._check("Verify every signature and rule", checks.verify)

    async def trust(self) -> None:
        def given(text: str) -> Trust:
            return Trust.given(Home(), text.split(), (), (), ())

        about = (
            "The keys of outside evaluators whose word counts, or your names for them. Get a key"
            " from its holder, never from the ledger."
        )
        if trust := await self._ask(Ask("Whom do you trust?", about, "Verify", given)):
            await self._check("Verify against those keys", partial(checks.verify, trust=trust))

    async def replay(self) -> None:
        await self._check("Replay every event", checks.replay)

    async def games(self) -> None:
        await self._ask(games_dialog(self._session.context))

    async def episode(self, cell: Cell) -> None:
        from tui.app.screens.episode import EpisodeScreen
        from tui.app.work.episodes import game_view

        await self._ask(EpisodeScreen(await offload(game_view, self._session, cell)))

    async def explain_wait(self, waiting: Waiting) -> None:
        await self._workspace.reload()
        await self._ask(notice(_WAITING, waiting))

    @property
    def _study(self) -> StudyView:
        rung = self._workspace.rung
        if rung is None or rung.study is None:
            raise BadInput("Choose a study that is registered first.")
        return rung.study

    async def _register(self, template: Template) -> None:
        agreed = await self._ask(RegisterForm(self._session, template))
        if agreed is None:
            return
        name = agreed.checked.declaration.name
        try:
            await self._workspace.perform(
                f"Register {name}", lambda task: registering.register(self._session, *agreed)
            )
        finally:
            await self._workspace.reload()
            self._workspace.select(name, "study")
        await self._say_what_to_send(name)

    async def _say_what_to_send(self, name: str) -> None:
        if needed := await offload(self._session.what_to_send, name):
            await self._ask(notice(_WAITING, needed))

    async def _check(self, label: str, check: Callable[..., checks.Answers]) -> None:
        self._workspace.show_tab("checks")
        self._workspace.add_answers(
            await self._workspace.perform(label, partial(check, self._session))
        )

    async def _refused(self, attempt: Callable[[Session, str], Refusal | None]) -> bool:
        study = self._study
        refusal = await offload(attempt, self._session, study.verdict.name)
        if refusal is None:
            return False
        offers = ["successor", "what_if"][: 1 + bool(_judged_thresholds(study))]
        changes = await offload(self._successor_changes, study.verdict.name, refusal.values)
        chosen = await self._ask(
            Refused(refusal, changes, offers if self._workspace.writable else [])
        )
        if chosen:
            await (self.successor if chosen == "successor" else self.what_if)(refusal.values)
        return True

    def _successor_changes(self, name: str, values: Values) -> list[Difference]:
        template = registering.successor(self._session, name, values)
        assert template.parent is not None
        drafted = parse_declaration(form.edited(template.text, values), "The successor")
        return differences(template.parent, drafted)


def _gate_name(study: StudyView, threshold: form.Field) -> str:
    return study.declaration.gates[int(threshold.place[1])].name


def _judged_thresholds(study: StudyView) -> list[form.Field]:
    pending = {gate.name for gate in study.verdict.pending_gates}
    every = form.threshold_fields(study.declaration)
    return [each for each in every if _gate_name(study, each) not in pending]
