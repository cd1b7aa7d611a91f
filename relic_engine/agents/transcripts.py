"""An agent's thoughts, messages and metrics, in the form in which they are signed."""

import json
import operator
from collections.abc import Iterable, Mapping, Sequence
from decimal import Context, Decimal, InvalidOperation
from functools import reduce
from itertools import compress, count
from typing import Annotated, Any

import msgspec

from ledger.errors import BadInput
from ledger.format.canonical import Count, Name, Shape
from ledger.format.declaration import MetricType
from relic_engine.agents.interface import Turn
from relic_engine.agents.redaction import Redactor, is_secret_name
from relic_engine.playing.usercode import MAX_COMMAND_CHARACTERS

MAX_TEXT_CHARACTERS = 100_000
"""For one thought, or one field of a message."""
MAX_TRANSCRIPT_BYTES = 1 << 20
"""For an episode's thoughts and messages. The longest episode then fits one batch of evidence."""
FULL = f"[cut: the transcript reached its limit of {MAX_TRANSCRIPT_BYTES >> 20} MiB]"

_MESSAGE_FIELDS = (
    "role", "content", "name", "reasoning", "reasoning_content", "tool_calls", "tool_call_id",
)  # fmt: skip
_METRIC_LIMIT = 10**12
_PLACES = Decimal("1e-18")
_EXACT = Context(prec=60)

MetricValue = bool | int | str
"""A decimal is its text, since signed data holds no floats."""
_Decimal = Annotated[str, msgspec.Meta(pattern=r"^-?[0-9]{1,20}(\.[0-9]{1,18})?\Z")]


class RecordedTurn(Shape):
    """A turn that had more than a command."""

    step: Count
    """How many commands came before it."""
    acted: bool = False
    """Whether it gave the next command."""
    thought: str = ""
    repeated: Count = 0
    """How many messages at the start of the last exchange come before `messages` again."""
    messages: tuple[dict[str, str], ...] = ()
    metrics: dict[Name, bool | int | _Decimal] = {}


class BadTurn(BadInput):
    """What an agent answered cannot be recorded."""


class TranscriptRecorder:
    """Collects one episode's turns: redacted, within the limits, and with every cut marked."""

    def __init__(self, metrics: Mapping[str, MetricType]) -> None:
        self.turns: list[RecordedTurn] = []
        self.redact = Redactor()
        self._metrics = metrics
        self._messages: list[Any] = []
        self._bytes_left = MAX_TRANSCRIPT_BYTES

    def command(self, text: str) -> str:
        return self._text(text, MAX_COMMAND_CHARACTERS)

    def add(self, step: int, turn: Turn) -> None:
        metrics = {
            name: _metric_value(name, kind, turn.metrics[name])
            for name, kind in self._metrics.items()
            if name in turn.metrics
        }
        if self._bytes_left >= 0 and (turn.thought or turn.messages or metrics):
            try:
                repeated, messages = self._new_messages(turn.messages)
            except (TypeError, ValueError, RecursionError) as error:
                raise BadTurn(f"messages must be dictionaries of plain data ({error})") from None
            acted, thought = turn.command is not None, self._text(turn.thought)
            recorded = RecordedTurn(step, acted, thought, repeated, messages, metrics)
            self._bytes_left -= len(msgspec.json.encode(recorded)) + 1
            self.turns.append(
                recorded if self._bytes_left >= 0 else RecordedTurn(step, thought=FULL)
            )
        if self._bytes_left < 0:
            # The text is cut from here on, but the metrics still count.
            last = self.turns[-1]
            last.metrics = totals([last, RecordedTurn(step, metrics=metrics)], self._metrics)

    def _new_messages(self, given: Sequence[Any]) -> tuple[int, tuple[dict[str, str], ...]]:
        """An agent that sends the whole chat at each turn has each message recorded once."""
        if not given:
            return 0, ()
        differing = compress(count(), map(operator.ne, given, self._messages))
        repeated = next(differing, min(len(given), len(self._messages)))
        new = [dict(message) for message in given[repeated:]]  # Pydantic objects convert too.
        # A dictionary is copied, since its owner may edit it later.
        kept = zip(given[repeated:], new, strict=True)
        self._messages[repeated:] = [copy if isinstance(m, dict) else m for m, copy in kept]
        public = [self._without_headers(message) for message in new]
        return repeated, tuple(
            {
                name: self._text(_as_text(message[name]))
                for name in _MESSAGE_FIELDS
                if message.get(name) is not None
            }
            for message in public
        )

    def _without_headers(self, value: Any) -> Any:
        """Credentials among the dropped fields are redacted wherever else they turn up."""
        if hasattr(value, "model_dump"):
            value = value.model_dump()
        if isinstance(value, list | tuple):
            if len(value) == 2 and isinstance(value[0], str) and is_secret_name(value[0]):
                self.redact.learn(str(value[1]))  # Headers come as pairs too.
            return [self._without_headers(inner) for inner in value]
        if not isinstance(value, Mapping):
            return value
        kept = {}
        for name, inner in value.items():
            if is_secret_name(str(name)):
                self.redact.learn(str(inner))
            else:
                kept[str(name)] = self._without_headers(inner)
        return {name: inner for name, inner in kept.items() if not name.lower().endswith("headers")}

    def _text(self, text: str, limit: int = MAX_TEXT_CHARACTERS) -> str:
        text = self.redact(text)
        if len(text) > limit:
            marker = f" [cut: it had {len(text):,} characters]"
            text = text[: limit - len(marker)] + marker
        return text.encode(errors="replace").decode()


def recorded_turns(cell: object, commands: int) -> list[RecordedTurn]:
    """A result's `turns`, provided that they fit an episode with this many commands."""
    try:
        turns = msgspec.convert(cell, list[RecordedTurn])
    except msgspec.ValidationError as error:
        raise BadTurn(f"turns that are not well-formed ({str(error)[:200]})") from None
    step = messages = 0
    for turn in turns:
        if not step <= turn.step <= commands - turn.acted or turn.repeated > messages:
            raise BadTurn(f"a turn at step {turn.step} that is out of place")
        step = turn.step + turn.acted
        messages = turn.repeated + len(turn.messages) or messages
    return turns


def totals(
    turns: Iterable[RecordedTurn], metrics: Mapping[str, MetricType]
) -> dict[str, MetricValue]:
    """Each metric's sum over the turns. A truth value is true if it was in any turn."""
    reported = [turn.metrics for turn in turns]
    sums: dict[str, MetricValue] = {}
    for name, kind in metrics.items():
        values = (Decimal(each[name]) for each in reported if name in each)
        sums[name] = signed_value(kind, reduce(_EXACT.add, values, Decimal(0)))
    return sums


def signed_value(kind: MetricType, number: Decimal) -> MetricValue:
    if kind == "decimal":
        return f"{number.normalize(_EXACT):f}" if number else "0"
    return bool(number) if kind == "truth" else int(number)


def _metric_value(name: str, kind: MetricType, value: Any) -> MetricValue:
    try:
        # By its text, so that 0.1 is one tenth, in NumPy's types too.
        number = Decimal({"True": "1", "False": "0"}.get(str(value), str(value)))
        number = number.quantize(_PLACES, context=_EXACT)
        fits = {"truth": number in (0, 1), "whole": not number % 1, "decimal": True}[kind]
        if fits and abs(number) < _METRIC_LIMIT:
            return signed_value(kind, number)
    except InvalidOperation:
        pass
    raise BadTurn(f"the metric {name!r} is of type {kind}, below 10^12, so not {value!r:.50}")


def _as_text(value: object) -> str:
    """An object that is not plain data is named and not printed, since it may hold a key."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=lambda other: f"<{type(other).__name__}>")
