"""A kind of study: what it registers, its steps, and what must hold before an opening."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ledger.format import bodies
from ledger.format.declaration import ADMISSION, CONFIRMATION, HELD_OUT, Declaration
from ledger.format.events import Draft
from ledger.format.evidence import Table
from ledger.rules import steps
from ledger.rules.design import Eligible
from ledger.rules.judging import gates_due
from ledger.rules.state import State, Study
from ledger.store.writer import Writer


@dataclass(frozen=True)
class Step:
    action: str
    subject: str = ""
    """The partition, sample or proposal that it acts on."""
    words: str = field(default="", compare=False)
    """What it does, as an imperative."""
    phase: str = field(default="", compare=False)
    """Which of its kind's `phases` it is shown under."""
    by_user: bool = field(default=False, compare=False)
    """Whether it needs something that only the user has, such as files or results."""


class SelectionStep(NamedTuple):
    """A step before the freeze."""

    step: Step
    done: Callable[[Study], bool]
    derive: Callable[[Study], list[Draft]]


@dataclass(frozen=True, kw_only=True)
class Registration:
    """A declaration with its items read, so that the ledger is not held while they are."""

    declaration: Declaration
    catalogue: Table
    source: str
    parts: Mapping[str, str]
    parent: str | None = None
    seed: int | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict)
    compared: tuple[str, ...] = ()
    """Names the items if they are in a file, which openings and records then compare."""

    def __call__(self, state: State) -> Draft:
        return steps.registration(
            state,
            self.declaration,
            self.catalogue,
            source=self.source,
            parts=self.parts,
            parent=self.parent,
            seed=self.seed,
        )

    def warnings(self, state: State) -> Iterable[str]:
        """Doubts about the items, which are signed and shown beside the verdict."""
        return ()

    def notices(self, state: State) -> Iterable[str]:
        """Remarks for the author. They are not signed, since the verdict derives them itself."""
        return ()

    def remember(self, writer: Writer, study: Study) -> None:
        """Notes on this machine where the items are, once the study is on record."""


def opening(partition: str) -> Step:
    phase = partition if partition in HELD_OUT else "acquire"
    return Step("open", partition, f"open the {partition} items", phase)


def open_step(partition: str) -> SelectionStep:
    return SelectionStep(
        opening(partition),
        lambda study: partition in study.draws,
        lambda study: [Draft(bodies.Requested(partition, study=study.name))],
    )


class Kind(ABC):
    """The interface through which the service runs outside studies and studies on games."""

    item_noun: str
    """What its users call an item."""
    run_by_user = False
    """Whether the user brings the items and the results, so that there are no episodes."""
    more_items = ""
    """Advice on where to get more, when there are too few."""

    @abstractmethod
    def registration(
        self,
        declaration: Declaration,
        items: Any,
        state: State,
        *,
        parent: str | None,
        seed: int | None,
    ) -> Registration:
        """What to register. `items` is whatever the user gave, or None."""

    @abstractmethod
    def lint(self, declaration: Declaration, eligible: Eligible) -> Iterable[str]:
        """Refuses a declaration that could not be finished, and names gates that decide nothing."""

    @abstractmethod
    def selection(self, declaration: Declaration) -> Sequence[SelectionStep]:
        """The steps up to and including the freeze, in order."""

    @abstractmethod
    def collection(self, study: Study, partition: str) -> Step:
        """The step that gets the results which this open partition lacks."""

    @abstractmethod
    def collect(self, writer: Writer, study: Study, step: Step) -> list[Draft]:
        """Takes that step, and returns whatever it has not signed itself as it went."""

    @abstractmethod
    def before_opening(self, study: Study, partition: str) -> Sequence[Any]:
        """Refuses unless the study could go on, and names the frozen parts that it compared."""

    @abstractmethod
    def command(self, study: Study, step: Step) -> list[str]:
        """The arguments of the command that takes this step."""

    def phases(self, declaration: Declaration) -> list[str]:
        """The headings under which this study's steps are shown, in order."""
        before = dict.fromkeys(each.step.phase for each in self.selection(declaration))
        last = [CONFIRMATION] if CONFIRMATION in declaration.partitions else []
        return ["register", *before, ADMISSION, "gates", "decision", *last]

    def next_step(self, study: Study) -> Step | None:
        if study.waiting is None:
            return self.own_step(study)
        partition = next(iter(study.asked.keys() - study.draws.keys()), "")
        phase = opening(partition).phase if partition else "register"
        return Step("answer", partition, "get the evaluator's answer", phase)

    def own_step(self, study: Study) -> Step | None:
        """The step that is due, apart from any answer of the evaluator's."""
        if study.ending:
            return None
        if study.freeze is None:
            return next(s.step for s in self.selection(study.declaration) if not s.done(study))
        partition = study.undecided
        if partition is None:
            return opening(CONFIRMATION if ADMISSION in study.decisions else ADMISSION)
        if study.missing(partition):
            return self.collection(study, partition)
        action, words = (
            ("gates", f"compute the {partition} gates")
            if gates_due(study, partition)
            else ("decision", f"decide the {partition}")
        )
        return Step(action, partition, words, action if partition == ADMISSION else partition)

    def derive(self, study: Study, step: Step) -> list[Draft]:
        """The events of a step that needs no evaluator and collects no results."""
        if step.action in ("gates", "decision"):
            return steps.judgements(study)
        if step.action == "open":
            return open_step(step.subject).derive(study)
        return next(s for s in self.selection(study.declaration) if s.step == step).derive(study)
