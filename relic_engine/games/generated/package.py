"""The floor plans, placement tables and rules inside the installed alfworld package."""

from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from runpy import run_path
from typing import Any

import msgspec
import orjson

from ledger.errors import BadInput
from relic_engine.games.gamefile import text_digest

VERSION = "0.4.2"
ROOM_NUMBERS = tuple(first + n for first in (1, 201, 301, 401) for n in range(30))

_FILES_DIGEST = "add0a2549b94506042e1007c27606a155c7768e87b8056f8b624159b472628fc"
_CONSTANTS, _GOALS = "gen/constants.py", "gen/goal_library.py"
_DOMAIN, _GRAMMAR = "data/alfred.pddl", "data/alfred.twl2"
_POSES, _KINDS = "gen/layouts/FloorPlan{}-openable.json", "gen/layouts/FloorPlan{}-objects.json"
_REMEDY = f"Run pip install --no-deps alfworld=={VERSION}, or name official games with --data."


class FloorPlan(msgspec.Struct, frozen=True):
    number: int
    poses: Mapping[str, tuple[float, float, int, int]]
    """Where to stand for each receptacle: x, z, rotation and camera horizon."""
    kinds: frozenset[str]
    """Every kind of thing in the room, including receptacles that have no pose."""


class Package(msgspec.Struct, frozen=True):
    domain: str
    grammar: str
    plans: tuple[FloorPlan, ...]
    holds: Mapping[str, set[str]]
    """The kinds of object that each kind of fixed receptacle takes."""
    abilities: Mapping[str, set[str]]
    """The kinds of object of which each one-place predicate, such as heatable, holds."""
    openable: frozenset[str]
    goals: Mapping[str, Any]
    """For each task type, a goal template (pddl) and its task sentences (templates)."""


@cache
def installed_package() -> Package:
    # Importing alfworld would create its data folder.
    spec = find_spec("alfworld")
    if spec is None or spec.origin is None:
        raise BadInput(f"Generated worlds need the alfworld package. {_REMEDY}")
    return read_package(Path(spec.origin).parent)


def read_package(folder: Path) -> Package:
    texts = _pinned_texts(folder)
    # Two modules of tables, loaded only now that their text has matched the pin.
    constants, goals = run_path(str(folder / _CONSTANTS)), run_path(str(folder / _GOALS))
    movable = constants["MOVABLE_RECEPTACLES_SET"]
    abilities = {name.lower(): kinds for name, kinds in constants["VAL_ACTION_OBJECTS"].items()}
    return Package(
        domain=texts[_DOMAIN],
        grammar=texts[_GRAMMAR],
        plans=tuple(
            FloorPlan(
                number,
                orjson.loads(texts[_POSES.format(number)]),
                frozenset(orjson.loads(texts[_KINDS.format(number)])),
            )
            for number in ROOM_NUMBERS
        ),
        holds={k: v for k, v in constants["VAL_RECEPTACLE_OBJECTS"].items() if k not in movable},
        abilities=abilities | {"isReceptacleObject": movable},
        openable=frozenset(constants["OPENABLE_CLASS_LIST"]),
        goals=goals["gdict"],
    )


def _pinned_texts(folder: Path) -> dict[str, str]:
    """World ids follow from these files, so their contents are checked, not a version label."""
    layouts = [name.format(number) for number in ROOM_NUMBERS for name in (_POSES, _KINDS)]
    names = (_CONSTANTS, _GOALS, _DOMAIN, _GRAMMAR, *layouts)
    mismatch = f"The alfworld package in {folder} is not release {VERSION} as published"
    try:
        texts = {name: (folder / name).read_text(encoding="utf-8") for name in names}
    except (OSError, UnicodeDecodeError) as error:
        raise BadInput(f"{mismatch}: {error}. {_REMEDY}") from None
    if text_digest("\0".join(texts.values())) != _FILES_DIGEST:
        raise BadInput(f"{mismatch}: its floor plans, tables or rules differ. {_REMEDY}")
    return texts
