"""What passes between author and evaluator. A request is a header line, then archive lines."""

import json
from contextlib import suppress
from io import BufferedIOBase
from typing import IO

import msgspec

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.format.canonical import Digest, Shape
from ledger.format.events import Head, Statement
from ledger.format.signing import PublicKey
from ledger.rules.state import Study
from ledger.store.reader import Reader

MAX_REPLY_BYTES = canonical.MAX_LINE_BYTES


class AskAnswer(Shape, tag_field="ask", tag="answer"):
    ledger: Digest
    request: Head
    """The event to answer."""
    after: Head | None = None
    """The last event that is left out, as the evaluator has it from an earlier request."""


class AskKey(Shape, tag_field="ask", tag="key"):
    pass


class Reply(Shape):
    """Exactly one of its fields is set."""

    statement: Statement | None = None
    refused: str | None = None
    key: PublicKey | None = None
    resend: bool = False
    """With a refusal: the evaluator no longer has the events that the request left out."""


def write_request(file: IO[bytes], record: Reader, study: Study) -> None:
    """Hold the record's lock, so that the study still waits in the history that is written."""
    assert study.waiting is not None
    asked, chain = study.waiting.entry, record.chain
    seen = record.home.setting(_seen_setting(record, study.evaluator))
    after = Head(**seen) if seen and chain.extends(Head(**seen)) else None
    file.write(canonical.encode(AskAnswer(chain.ledger_id, Head(asked.seq, asked.hash), after)))
    file.write(b"\n")
    lines = record.lines_after(after.seq) if after else record.lines()
    file.writelines(line + b"\n" for line in lines)


def note_seen(record: Reader, evaluator: str | None, head: Head | None) -> None:
    """Remembers how much of the ledger this evaluator has. If lost, all is sent again."""
    with suppress(OSError):
        seen = msgspec.structs.asdict(head) if head else {}
        record.home.save_setting(_seen_setting(record, evaluator), seen)


def _seen_setting(record: Reader, evaluator: str | None) -> str:
    return f"sent-{record.chain.ledger_id[:32]}-{(evaluator or '')[:32]}"


def parse_header(line: bytes) -> AskAnswer | AskKey:
    try:
        header: AskAnswer | AskKey = msgspec.json.decode(line, type=AskAnswer | AskKey)
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        raise BadInput(
            "This is not a request. The author writes one with `relic-ledger evaluator send`."
        ) from None
    return header


def read_reply(stream: IO[bytes] | BufferedIOBase) -> Reply:
    data = stream.read(MAX_REPLY_BYTES + 1)
    if len(data) > MAX_REPLY_BYTES:
        raise BadInput(f"it is longer than the limit of {MAX_REPLY_BYTES >> 20} MiB for an answer")
    if not data.strip():
        raise BadInput("it is empty")
    try:
        return msgspec.convert(json.loads(data), Reply)
    except ValueError, RecursionError, msgspec.ValidationError:
        start = data[:60].decode(errors="replace")
        raise BadInput(f"it is not what `relic-ledger evaluate` writes: {start!r}") from None
