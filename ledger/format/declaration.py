"""A declaration: the partitions, arms, metrics, utilities and gates of a study, as data."""

from typing import Annotated, Any, Literal

import msgspec

from ledger.format.canonical import Name, Shape

ADMISSION = "admission"
CONFIRMATION = "confirmation"
HELD_OUT = (ADMISSION, CONFIRMATION)
CRASHED = "crashed"
"""The column of results that marks those which were scored as the declaration says of a crash."""

HeldOut = Literal["admission", "confirmation"]
MetricType = Literal["truth", "whole", "decimal"]
Threshold = (
    int
    | Annotated[str, msgspec.Meta(pattern=r"^-?[0-9]{1,40}(\.[0-9]{1,40}|/[1-9][0-9]{0,39})?\Z")]
)
Share = Annotated[str, msgspec.Meta(pattern=r"^0\.[0-9]{0,5}[1-9]\Z")]
Confidence = Annotated[str, msgspec.Meta(pattern=r"^0\.[5-9]([0-9]{0,3}[1-9])?\Z")]
Reason = Literal["no items", "one class", "too few units", "no variation", "out of range"]
"""Why a gate could not be computed."""


class Partition(Shape):
    size: Annotated[int, msgspec.Meta(ge=1)] | Literal["all"]
    splits: tuple[Name, ...] = ()
    """The splits of the catalogue that it draws from; none means any."""
    exposed: Literal["never", "allowed", "first"] = "never"
    arms: tuple[Name, ...] = ()


class Arm(Shape):
    about: str = ""
    repeats: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 1
    sequestered: Name | None = None
    """Names a value that only the evaluator holds, until confirmation opens."""
    policy: dict[str, Any] = {}
    """For the runner; the ledger only signs it."""


class BaseGate(Shape, tag_field="kind", kw_only=True):
    name: Name
    about: str = ""
    partition: HeldOut = "admission"

    def limits(self) -> dict[str, Threshold]:
        """Its `at_least` and `at_most`, as written."""
        return {}

    def item_columns(self) -> list[str]:
        return []

    def facts(self) -> list[str]:
        return []

    def predictions(self) -> dict[str, tuple[str, ...]]:
        """The metric that it reads as a predicted class, with the classes' names if it has them."""
        return {}


class FactGate(BaseGate, tag="fact", kw_only=True):
    fact: Name

    def facts(self) -> list[str]:
        return [self.fact]


class FigureGate(BaseGate, kw_only=True):
    arm: Name
    at_least: Threshold | None = None
    at_most: Threshold | None = None

    def limits(self) -> dict[str, Threshold]:
        written = {"at_least": self.at_least, "at_most": self.at_most}
        return {key: limit for key, limit in written.items() if limit is not None}


class BoundGate(FigureGate, tag="bound", kw_only=True):
    metric: Name
    of: Literal["sum", "mean", "median", "quantile", "pass@k", "auc", "macro_f1"] = "sum"
    confidence: Confidence | None = None
    """With this, the one-sided confidence bound must clear each threshold."""
    where: Annotated[dict[Name, str], msgspec.Meta(max_length=10)] = {}
    """The subgroup: the items that have these values in these columns."""
    quantile: Share | None = None
    k: Annotated[int, msgspec.Meta(ge=1)] | None = None
    label: Name | None = None
    """The column of the items that holds each one's true class."""
    range: tuple[Threshold, Threshold] | None = None
    """The least and the most that an item can score."""
    tapered: bool = False
    """With `range`, whether many units may outweigh the worst one. Reading TOML turns it on."""
    approximate: bool = False
    """The author's word that no rare unit is far worse than those that will be drawn."""
    positive: str | None = None
    """For AUC, the label of the positive class. Every other label is negative."""
    classes: Annotated[tuple[str, ...], msgspec.Meta(max_length=10_000)] = ()
    """For macro-F1, the classes' names. A prediction is recorded as its place here, from 0."""

    def item_columns(self) -> list[str]:
        return [*filter(None, [self.label]), *self.where]

    def predictions(self) -> dict[str, tuple[str, ...]]:
        return {self.metric: self.classes} if self.of == "macro_f1" else {}


class MarginGate(BoundGate, tag="margin", kw_only=True):
    over: Name


class ComparisonGate(FigureGate, kw_only=True):
    over: Name
    utility: Name


class PairedGate(ComparisonGate, tag="paired", kw_only=True):
    pass


class SignTestGate(ComparisonGate, tag="sign_test", kw_only=True):
    pass


class AgreementGate(ComparisonGate, tag="agreement", kw_only=True):
    pass


Gate = FactGate | BoundGate | MarginGate | PairedGate | SignTestGate | AgreementGate


class Claims(Shape):
    """The wording of each outcome, fixed before any is known."""

    admitted: str = ""
    abstained: str = ""
    confirmed: str = ""
    not_confirmed: str = ""
    boundary: str = ""


class Declaration(Shape):
    name: Name
    partitions: Annotated[dict[Name, Partition], msgspec.Meta(max_length=20)]
    arms: Annotated[dict[Name, Arm], msgspec.Meta(max_length=200)]
    metrics: Annotated[dict[Name, MetricType], msgspec.Meta(min_length=1, max_length=50)]
    gates: Annotated[tuple[Gate, ...], msgspec.Meta(max_length=200)]
    title: str = ""
    question: str = ""
    follows: Name | None = None
    """The study that becomes the parent, if the ledger holds it and no other is named."""
    lesson: str = ""
    utilities: dict[Name, tuple[Name, ...]] = {}
    """Metrics compared in order; a leading minus means that less is better."""
    instruments: tuple[Name, ...] = ()
    """What the freeze binds besides the arms, such as the scorer."""
    claims: Claims = msgspec.field(default_factory=Claims)
    runner: dict[str, Any] = {}
    """For the runner; the ledger only signs it. Empty where results come from outside."""
    cluster: Name | None = None
    """The column whose values are the independent units, if that is not `group`."""
    crashed: dict[Name, str] = {}
    """What each metric scores, as a decimal, where an error left an outside result without it."""

    @property
    def group_column(self) -> str:
        return self.cluster or "group"

    def item_columns(self) -> list[str]:
        """The columns of the items that it names, which its catalogue must have."""
        named = [self.cluster, *(name for gate in self.gates for name in gate.item_columns())]
        return sorted(set(filter(None, named)))

    def facts_needed(self) -> dict[str, str]:
        """By gate, the fact that it needs."""
        return {gate.name: fact for gate in self.gates for fact in gate.facts()}

    def predictions(self) -> dict[str, tuple[str, ...]]:
        """The metrics that hold a predicted class, each with the classes' names if it has them."""
        return {name: names for gate in self.gates for name, names in gate.predictions().items()}

    def partition_order(self) -> list[str]:
        return sorted(self.partitions, key=lambda name: (phase(name), name))

    def gates_of(self, partition: str) -> list[Gate]:
        return [gate for gate in self.gates if gate.partition == partition]

    def sequestered_arms(self) -> list[str]:
        return sorted(name for name, arm in self.arms.items() if arm.sequestered)


def phase(partition: str) -> int:
    """0 for partitions that selection may see, 1 for admission, 2 for confirmation."""
    return HELD_OUT.index(partition) + 1 if partition in HELD_OUT else 0
