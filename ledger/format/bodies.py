"""What an event says happened. Bodies hold no time, path, key or sequence number."""

from typing import Annotated, Any, Literal, get_args

import msgspec

from ledger.format.canonical import Count, Digest, Name, Shape
from ledger.format.declaration import Declaration, HeldOut, Reason

Text = Annotated[str, msgspec.Meta(min_length=1, max_length=20_000)]
Citations = dict[Name, tuple[Digest, ...]]
"""The batches of each table that an event rests on."""
Outcome = Literal["admitted", "abstained", "confirmed", "not confirmed"]


class BaseBody(Shape, tag_field="kind", kw_only=True):
    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class StudyBody(BaseBody, kw_only=True):
    study: Name


class CitingBody(StudyBody, kw_only=True):
    evidence: Citations = {}


class Created(BaseBody, tag="created"):
    pass


class Upgraded(BaseBody, tag="upgraded"):
    """Raises the ledger to the format that its envelope names."""


class KeyJoined(BaseBody, tag="key"):
    pass


class Gap(BaseBody, tag="gap"):
    """Admits that events were lost, and abandons every unfinished study."""

    why: Text


class Exposed(BaseBody, tag="exposed"):
    """Items that were looked at outside any study. Evidence: `items`."""

    why: Text
    evidence: Citations = {}


class Parent(Shape):
    study: Name
    outcome: str
    ending: Digest
    """The digest of the body that decided or abandoned it."""
    failed: tuple[Name, ...] = ()


class Registered(CitingBody, tag="registered"):
    """Registers a study, and asks the evaluator to seal it. Evidence: `catalogue`."""

    declaration: Declaration
    source: Name
    parts: dict[Name, str] = {}
    parent: Parent | None = None
    seed: int | None = None
    corrects: bool = False
    """Whether it takes the place of its parent, on the same draw and the same freeze."""


class Sealed(StudyBody, tag="sealed"):
    purpose: str
    commitment: Digest


class Requested(StudyBody, tag="requested"):
    partition: Name | None = None
    """The partition to open; without one, the evaluator only signs what it sees."""


class Opened(CitingBody, tag="opened"):
    """Evidence: `items`, in draw order."""

    partition: Name
    secret: Digest


class Revealed(StudyBody, tag="revealed"):
    arm: Name
    secret: Digest
    value: Any


class Witnessed(StudyBody, tag="witnessed"):
    pass


class Timestamped(StudyBody, tag="timestamped"):
    pass


class Fact(StudyBody, tag="fact"):
    name: Name
    holds: bool
    detail: dict[str, Any] = {}


class Acquired(CitingBody, tag="acquired"):
    name: Name
    partition: Name
    items: tuple[Digest, ...]


class Proposed(CitingBody, tag="proposed"):
    name: Name
    detail: dict[str, Any] = {}


class Frozen(StudyBody, tag="frozen"):
    arms: dict[Name, dict[str, Any] | None]
    """What each arm is. One that does not exist is null, and fails the gates that need it."""
    instruments: dict[Name, dict[str, Any]] = {}


class Attempted(StudyBody, tag="attempt"):
    partition: HeldOut
    arm: Name
    item: Digest
    repeat: Count = 0


Label = Annotated[str, msgspec.Meta(max_length=200)]


class Origin(Shape):
    """The file that results were read from and, for a harness's log, what it says of its run."""

    sha256: Digest | None = None
    by_arm: bool = False
    """Whether a column gave each row's arm."""
    columns: dict[Name, str] = {}
    """The file's own name for a metric, where it differs."""
    chosen: tuple[Name, ...] = ()
    """The metrics whose column was picked at recording, where the declaration left it open."""
    harness: Label = ""
    task: Label = ""
    model: Label = ""
    started: Label = ""
    reducer: Label = ""
    compared: bool = False
    """Whether each sample's content was found among the registered items."""
    unscored: Count = 0
    """Samples with no score, which were left out."""


class Results(CitingBody, tag="results"):
    """Evidence: `results`, with `item`, each metric, and `repeat` where the arm has repeats."""

    partition: HeldOut
    arm: Name
    origin: Origin | None = None


class Seen(CitingBody, tag="seen"):
    """Items that the study's results scored though it had not drawn them. Evidence: `items`."""


class GateOutcome(StudyBody, tag="gate"):
    partition: HeldOut
    name: Name
    passed: bool
    figure: str | None = None
    """An exact fraction; none for a fact, or where an arm does not exist."""
    paired: tuple[Count, Count, Count] | None = None
    """Wins, losses and ties."""
    low: str | None = None
    high: str | None = None
    """The one-sided confidence bounds, as exact fractions."""
    reason: Reason | None = None


class Decided(StudyBody, tag="decision"):
    partition: HeldOut
    outcome: Outcome
    failed: tuple[Name, ...] = ()


class Note(StudyBody, tag="note"):
    text: Text
    exploratory: bool = False


class Abandoned(StudyBody, tag="abandoned"):
    why: Text


class Deviated(StudyBody, tag="deviated"):
    """A departure from the plan, which every verdict of the study shows."""

    why: Text
    part: Name | None = None
    found: dict[str, Any] | None = None
    """What that frozen part is now; null if it is absent."""
    same: tuple[Name, ...] = ()
    """Arms that may have one digest, or one results file."""


class Attached(CitingBody, tag="attached"):
    """The content of a frozen file or folder. Evidence: `files`."""

    part: Name


class Retracted(StudyBody, tag="retracted"):
    why: Text


Body = (
    Created
    | Upgraded
    | KeyJoined
    | Gap
    | Exposed
    | Registered
    | Sealed
    | Requested
    | Opened
    | Revealed
    | Witnessed
    | Timestamped
    | Fact
    | Acquired
    | Proposed
    | Frozen
    | Attempted
    | Results
    | Seen
    | GateOutcome
    | Decided
    | Note
    | Abandoned
    | Deviated
    | Attached
    | Retracted
)
KINDS = tuple(str(kind.__struct_config__.tag) for kind in get_args(Body))


def study_of(body: Body) -> str | None:
    return body.study if isinstance(body, StudyBody) else None


def cited_by(body: Body) -> list[tuple[str, str]]:
    """Table name and digest of each batch, in the order in which they follow the event."""
    if not isinstance(body, Exposed | CitingBody):
        return []
    return [(name, batch) for name in sorted(body.evidence) for batch in body.evidence[name]]
