"""A game file's three texts, how they are read, and the digests that identify them."""

import os
import re
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
import orjson

from ledger.errors import BadInput

GAME_SUFFIX = ".tw-pddl"
GAME_NAME = f"game{GAME_SUFFIX}"
MAX_GAME_BYTES = 4_000_000

_TEXT_FIELDS = ("pddl_domain", "pddl_problem", "grammar")
_TASK_SENTENCE = re.compile(r'"Your task is to: ((?:[^"\\]|\\.)*)"')


class GameFile(msgspec.Struct, frozen=True):
    label: str
    """Names the game in messages; never shown to a policy or written to a ledger."""
    domain: str
    problem: str
    grammar: str
    solvable: bool | None = None
    """The file's own claim, where it makes one."""
    walkthrough: tuple[str, ...] = ()
    """Winning commands, where the file stores them; never shown to a policy."""


class Digests(NamedTuple):
    id: str
    rules: str
    sentence: str


def read_game(data: bytes, label: str) -> GameFile:
    check_size(len(data), label)
    if not data:
        raise BadInput(f"{label} is empty.")
    try:
        fields = orjson.loads(data if data.isascii() else data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput(f"{label} is not a game file: it is not UTF-8 text.") from None
    except orjson.JSONDecodeError as error:
        cause = "is cut short" if "unexpected end" in error.msg else "is not a game file"
        raise BadInput(f"{label} {cause}: its JSON breaks off or is invalid ({error}).") from None
    for name in _TEXT_FIELDS:
        if not isinstance(fields, dict) or not isinstance(fields.get(name), str):
            raise BadInput(f"{label} is not an ALFWorld game file: it has no text field {name}.")
    solvable, plan = fields.get("solvable"), fields.get("walkthrough")
    return GameFile(
        label,
        fields["pddl_domain"],
        fields["pddl_problem"],
        fields["grammar"],
        solvable if isinstance(solvable, bool) else None,
        tuple(map(str, plan)) if isinstance(plan, list) else (),
    )


def read_game_at(path: str | Path) -> GameFile:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            # Asking for more than the file holds costs as much as parsing it. A pipe has no size.
            size = os.fstat(file.fileno()).st_size or MAX_GAME_BYTES
            data = file.read(min(size, MAX_GAME_BYTES) + 1)
    except OSError as error:
        raise BadInput(f"Cannot read the game {path}: {error.strerror}.") from None
    return read_game(data, str(path))


def write_game(game: GameFile) -> bytes:
    """The contents of a game.tw-pddl that ALFWorld itself can load."""
    texts = dict(zip(_TEXT_FIELDS, (game.domain, game.problem, game.grammar), strict=True))
    return orjson.dumps(texts | {"solvable": game.solvable, "walkthrough": game.walkthrough})


def check_size(size: int, label: str) -> None:
    if size > MAX_GAME_BYTES:
        raise BadInput(f"{label} is larger than the limit of {MAX_GAME_BYTES:,} bytes for a game.")


@lru_cache(128)
def digests(game: GameFile) -> Digests:
    """Which world this is, and under which rules and wording it is played."""
    grammar, sentence = split_sentence(game.grammar)
    return Digests(
        text_digest(game.problem), rules_digest(game.domain, grammar), text_digest(sentence)
    )


def split_sentence(grammar: str) -> tuple[str, str]:
    """The grammar without its task sentence, and that sentence, which may be empty."""
    found = _TASK_SENTENCE.search(grammar)
    if found is None:
        return grammar, ""
    return grammar[: found.start(1)] + grammar[found.end(1) :], found[1]


def rules_digest(domain: str, grammar_without_sentence: str) -> str:
    return text_digest(text_digest(domain) + text_digest(grammar_without_sentence))


def text_digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
