"""Taking a study's next step: asking for what only the user has, and for consent."""

from collections.abc import Callable
from functools import partial

from ledger.errors import BadInput, Refused
from ledger.outside import OpenScore
from ledger.store import expanded
from ledger.studies import FreezeMismatch, SameArms, Step
from ledger.wording import sentence
from relic_engine.views import Signing, StudyView, what_is_final
from tui.app.screens.conversation import Conversation
from tui.app.screens.dialogs import Ask, Choose, Confirm
from tui.app.screens.forms import StepForm
from tui.app.views.form import Field, Values
from tui.app.work import own_study
from tui.app.work.own_study import Call

DEVIATION = "A deviation is signed with your reason, and every verdict of this study shows it."


class Steps(Conversation):
    async def take(self, study: StudyView, step: Step) -> None:
        name, label = study.name, sentence(step.words)
        if step.by_user and step.action == "freeze":
            await self._fill_in(name, step, own_study.freeze_fields(study), own_study.freeze)
        elif step.by_user:
            fields = own_study.record_fields(study, step.subject)
            await self._fill_in(name, step, fields, own_study.record)
        elif await self._agrees(name, step):
            await self._with_ways_on(name, label, lambda book: book.take_agreed_step(name, step))
        await self.say_what_to_send(name)

    async def _agrees(self, name: str, step: Step) -> bool:
        if not what_is_final(step):
            return True
        preview = partial(self.session.preview, name, step)
        agreed = await self.ask(Confirm(await self.host.perform(sentence(step.words), preview)))
        return bool(agreed)

    async def _fill_in(
        self, name: str, step: Step, fields: list[Field], prepare: Callable[[str, Values], Call]
    ) -> None:
        """Shows the form again, with what was typed, until it is accepted or closed."""
        title, problem = f"{sentence(step.words)} of {name}", ""
        values = await self.ask(StepForm(title, fields, {}, problem))
        while values is not None:
            problem = ""
            try:
                call = prepare(name, values)
                if await self._confirm(title, step, fields, values):
                    await self._with_ways_on(name, title, call)
                    return
            except OpenScore as choice:
                about = f"{choice.problem} Which of its scores is {choice.metric}?"
                if (at := await self.ask(Choose("Which score?", about, choice.scores))) is not None:
                    values = {**values, own_study.column_key(choice.metric): choice.scores[at]}
                    continue
            except (BadInput, Refused, OSError) as error:
                problem = own_study.for_a_form(str(error))
            values = await self.ask(StepForm(title, fields, values, problem))

    async def _confirm(self, title: str, step: Step, fields: list[Field], values: Values) -> bool:
        sections: dict[str, list[tuple[str, str]]] = {}
        for field in (each for each in fields if each.key in values):
            sections.setdefault(field.section, []).append((field.label, values[field.key]))
        return bool(await self.ask(Confirm(Signing(title, what_is_final(step) or "", sections))))

    async def _with_ways_on(self, name: str, label: str, call: Call) -> None:
        """After a refused comparison with the freeze, offers the ways on and tries again."""
        while True:
            try:
                return await self.call_service(label, call)
            except FreezeMismatch as refusal:
                goes_on = await self._mend(name, refusal)
            except SameArms as refusal:
                about = f"{refusal.reason}. If that is meant, as in an A/A test, say why."
                goes_on = await self.deviate(name, about, same=refusal.arms)
                if not goes_on:
                    raise BadInput(f"{refusal.reason}.") from None
            if not goes_on:
                return None

    async def _mend(self, name: str, refusal: FreezeMismatch) -> bool:
        part = refusal.part
        ways = [
            "I have put it back: compare again",
            "It has moved: name its new place…",
            "It really changed: sign a deviation…",
        ]
        about = f"{refusal.reason}. Nothing was signed."
        chosen = await self.ask(Choose("Not what was frozen", about, ways, "-refused"))
        if chosen == 1:

            def locate(path: str) -> object:
                return self.session.book.locate(name, {part: expanded(path)})

            about = "It is compared with the freeze there. Nothing is signed."
            await self.ask(Ask(f"Where is {part}?", about, "Compare", locate, paths=True))
        elif chosen == 2:
            await self.deviate(name, f"Say why {part} changed.")
        return chosen is not None

    async def deviate(self, name: str, about: str, same: list[str] | None = None) -> bool:
        def sign(why: str) -> bool:
            self.session.book.deviate(name, why, same=same or ())
            return True

        ask = Ask(f"A deviation in {name}", f"{about} {DEVIATION}", "Sign it", sign)
        return bool(await self.ask(ask))
