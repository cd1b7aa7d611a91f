"""What an outside evaluator remembers of each ledger that its operator has enrolled."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from ledger.errors import BadInput, Refused
from ledger.format.canonical import Count, Digest, Shape
from ledger.format.events import Statement
from ledger.store.files import replacing
from ledger.store.home import Home
from ledger.store.locks import write_lock

_FOLDER = "enrolled"


class Memory(Shape):
    ledger: Digest
    author: str
    """The operator's name for them, so that counts survive new ledgers and new keys."""
    sealed: Count = 0
    checkpoint: str | None = None
    """The note of the newest history that it has answered."""
    answers: dict[Digest, Statement] = {}
    """By the hash of the request."""


@contextmanager
def locked(home: Home) -> Iterator[None]:
    """One lock for all ledgers, as an author's count spans them."""
    with write_lock(home.subfolder(_FOLDER) / "memory"):
        yield


def every(home: Home) -> list[Memory]:
    return [_read(path) for path in sorted((home.folder / _FOLDER).glob("*.json"))]


def recall(home: Home, ledger: str) -> Memory:
    if not (path := _path(home, ledger)).exists():
        raise Refused(
            "This ledger is not enrolled. The evaluator's operator enrols it with"
            f" `relic-ledger evaluator enrol {ledger} AUTHOR`."
        )
    return _read(path)


def store(home: Home, memory: Memory) -> None:
    with replacing(_path(home, memory.ledger), private=True) as made:
        made.write_bytes(msgspec.json.encode(memory))


def enrol(home: Home, ledger: str, author: str) -> Memory:
    """Enrolling a ledger again forgets nothing."""
    ledger, author = parse_id(ledger), " ".join(author.split())
    if not 0 < len(author) <= 100 or not author.isprintable():
        raise BadInput("An author's name is 1 to 100 printable characters.")
    with locked(home):
        known = every(home)
        # "Ada" and "ada" with two counts would hide a buried study.
        author = next((m.author for m in known if m.author.casefold() == author.casefold()), author)
        memory = next((m for m in known if m.ledger == ledger), Memory(ledger, author))
        if memory.answers and memory.author != author:
            raise Refused(f"That ledger's studies are already counted for {memory.author!r}.")
        memory.author = author
        store(home, memory)
    return memory


def parse_id(text: str) -> str:
    if found := re.fullmatch(r"(?:relic-ledger/)?([0-9a-f]{64})", text.strip().lower()):
        return found[1]
    raise BadInput(
        f"{text[:80]!r} is not a ledger's id, which is 64 hexadecimal digits."
        " It is the first line that the author's `relic-ledger checkpoint` prints."
    )


def mirror_path(home: Home, ledger: str) -> Path:
    """Where the evaluator keeps its copy of that ledger, which is safe to delete."""
    return _path(home, ledger).with_suffix(".duckdb").resolve()


def _path(home: Home, ledger: str) -> Path:
    return home.folder / _FOLDER / f"{ledger}.json"


def _read(path: Path) -> Memory:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Memory)
    except msgspec.DecodeError, UnicodeDecodeError:
        raise BadInput(
            f"The evaluator's memory in {path.name} is damaged. It answers nothing until its"
            " operator has restored that file."
        ) from None
