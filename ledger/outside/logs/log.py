"""What the logs of all evaluation harnesses have in common."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from ledger.errors import BadInput
from ledger.outside.cells import cell_text, content_text


class Sample(msgspec.Struct, gc=False):
    id: str
    repeat: int
    fields: dict[str, Any]
    """What the log says of the item, such as its input."""
    scores: dict[str, Any]
    """Lacks the scores that an error prevented."""


class Log(msgspec.Struct, frozen=True):
    """One model's run on one task."""

    path: Path
    harness: str
    task: str
    model: str
    started: str
    """In UTC, as an event's time is written. Like the model, empty where the log does not say."""
    samples: list[Sample]
    content: list[str]
    """The fields by which its items are registered."""
    aliases: dict[str, str]
    """Short names for scores, where they leave no doubt."""
    reducer: str = ""
    """How the harness combined an item's repeats, unless by their mean."""
    sha256: str | None = None
    """Of the file, if its reader took that as it read."""

    @property
    def repeats(self) -> int:
        return 1 + max(sample.repeat for sample in self.samples)

    @property
    def items(self) -> list[Sample]:
        """One sample of each item."""
        return list({sample.id: sample for sample in self.samples}.values())

    def require_same_items(self, fields: Collection[str]) -> None:
        """Refuses a sample whose repeats differ in these fields, since `items` gives only one."""
        first: dict[str, Sample] = {}
        for sample in self.samples:
            earlier = first.setdefault(sample.id, sample)
            if changed := differing(earlier.fields, sample.fields, fields):
                raise BadInput(
                    f"{self.path}: sample {sample.id} has another {changed[0]!r} in epoch"
                    f" {sample.repeat + 1} than in epoch {earlier.repeat + 1}."
                )

    @property
    def score_names(self) -> list[str]:
        return list({name: None for sample in self.samples for name in sample.scores})


def differing(one: Mapping[str, Any], other: Mapping[str, Any], fields: Iterable[str]) -> list[str]:
    """Those of the fields that would give the two another id as items."""
    if one == other:
        return []

    def text(value: Any) -> str:
        return content_text(cell_text(value).strip())

    return [name for name in fields if text(one.get(name)) != text(other.get(name))]


def unambiguous(short_names: dict[str, str]) -> dict[str, str]:
    """Maps each short name that only one score has to that score's full name."""
    shorts = list(short_names.values())
    return {short: full for full, short in short_names.items() if shorts.count(short) == 1}
