"""Events, each in one line."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from typing import assert_never

from ledger.format import bodies
from ledger.format.bodies import Body
from ledger.format.events import Event
from ledger.store.reader import Reader
from ledger.views.caveats import deviation_words
from ledger.views.gates import number
from ledger.wording import counted

_STRETCH = 4096


def matching(
    record: Reader, study: str | None = None, kinds: Collection[str] = ()
) -> list[int] | range:
    """The sequence numbers of the checked events of that study and of those kinds."""
    with record.lock:
        if study is None and not kinds:
            return range(1, record.state.size + 1)
        return [
            seq
            for seq, (kind, subject) in enumerate(record.history.topics, 1)
            if study in (None, subject) and (not kinds or kind in kinds)
        ]


def read_events(record: Reader, seqs: Sequence[int]) -> Iterator[Event]:
    """Those events, in ascending order, read from the file a stretch at a time."""
    at = 0
    while at < len(seqs):
        stop = bisect_left(seqs, seqs[at] + _STRETCH, at)
        stretch = record.events(seqs[at], seqs[stop - 1])
        yield from (stretch[seq - seqs[at]] for seq in seqs[at:stop])
        at = stop


def summary(body: Body) -> str:
    match body:
        case bodies.Created():
            return "the ledger was created"
        case bodies.Upgraded():
            return "the ledger goes on in a newer format"
        case bodies.KeyJoined():
            return "a new key joined"
        case bodies.Gap():
            return f"events were lost, and unfinished studies abandoned: {body.why}"
        case bodies.Exposed():
            return f"items were exposed outside any study: {body.why}"
        case bodies.Seen():
            return "its results scored items that were not drawn, which are exposed"
        case bodies.Registered():
            rehearsal = "" if body.seed is None else f", a rehearsal with seed {body.seed}"
            role = "correcting" if body.corrects else "after"
            parent = f", {role} {body.parent.study} ({body.parent.outcome})" if body.parent else ""
            gates = counted(len(body.declaration.gates), "gate")
            return f"{gates} on {body.source} items{parent}{rehearsal}"
        case bodies.Sealed():
            return f"{body.purpose} under {body.commitment[:12]}"
        case bodies.Requested():
            return f"to open {body.partition}" if body.partition else "a signature on the ledger"
        case bodies.Opened():
            return f"{body.partition}, drawn by the secret {body.secret[:12]}"
        case bodies.Revealed():
            return f"the sequestered arm {body.arm}"
        case bodies.Witnessed():
            return "the evaluator signed the ledger as it stood"
        case bodies.Timestamped():
            return "an authority dated an earlier event"
        case bodies.Fact():
            return f"{body.name} {'holds' if body.holds else 'does not hold'}"
        case bodies.Acquired():
            return f"{body.name}: {len(body.items)} items of {body.partition}"
        case bodies.Proposed():
            return body.name
        case bodies.Frozen():
            return ", ".join([*body.arms, *body.instruments])
        case bodies.Attempted():
            return f"{body.arm} on {body.item[:12]}"
        case bodies.Results():
            return f"{body.arm} on {body.partition}"
        case bodies.GateOutcome():
            figure = f" at {number(Fraction(body.figure))}" if body.figure else ""
            return f"{body.name} {'passed' if body.passed else 'failed'}{figure}"
        case bodies.Decided():
            return body.outcome + (f"; failed: {', '.join(body.failed)}" if body.failed else "")
        case bodies.Note():
            return f"(exploratory) {body.text}" if body.exploratory else body.text
        case bodies.Abandoned() | bodies.Retracted():
            return body.why
        case bodies.Deviated():
            return f"{deviation_words(body)}: {body.why}"
        case bodies.Attached():
            return f"the frozen files of {body.part}"
        case _:
            assert_never(body)
