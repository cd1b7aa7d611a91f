"""A model: what was learned, with one canonical spelling that is checked when it is read."""

import io
import json
from contextlib import suppress
from pathlib import Path

from ledger.errors import BadInput
from ledger.format import canonical
from relic_engine.learner.knowledge import Knowledge
from relic_engine.learner.player import Player
from relic_engine.learner.state import MAX_SLOTS, Clause
from relic_engine.learner.text import SLOT

MAX_MODEL_BYTES = 1_000_000
_MAX_FILE_BYTES = 16 * MAX_MODEL_BYTES


class Model(Knowledge):
    def start(self, observation: str) -> Player:
        """A player for the game that begins with this observation."""
        return Player(self, observation)

    def to_bytes(self) -> bytes:
        return canonical.encode(self)

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(self.to_bytes())

    @staticmethod
    def from_bytes(data: bytes) -> Model:
        try:
            if len(data) > MAX_MODEL_BYTES:
                raise BadInput(f"it is larger than the limit of {MAX_MODEL_BYTES:,} bytes")
            model = canonical.decode_with(_DECODER, data.strip())
            _check_slots(model)
        except BadInput as error:
            raise BadInput(f"This is not a learner's model: {error}.") from None
        return model

    @staticmethod
    def load(path: str | Path) -> Model:
        """Unlike a signed model, a file may have been indented, or saved with a byte-order mark."""
        try:
            with io.BufferedReader(io.FileIO(path)) as file:
                data = file.read(_MAX_FILE_BYTES)
        except OSError as error:
            raise BadInput(f"Cannot read the model {path}: {error.strerror}.") from None
        with suppress(ValueError, RecursionError, BadInput):  # `from_bytes` names the cause.
            data = canonical.encode(json.loads(data))
        return Model.from_bytes(data)


_DECODER = canonical.decoder(Model)


def _check_slots(model: Model) -> None:
    for template, rule in model.rules.items():
        if (rule.clauses or rule.slots) and len(rule.slots) != template.count(SLOT):
            raise BadInput(f"{template!r} does not list the types of each slot")
        _check_clauses(template, rule.clauses)
    for form, goal in model.goals.items():
        if goal.counted >= form.count(SLOT):
            raise BadInput(f"the goal of {form!r} counts a slot that it lacks")
        _check_clauses(form, (goal.clause,))
    for template in model.sources:
        if template not in model.rules or len(model.rules[template].slots) != 1:
            raise BadInput(f"the source {template!r} is not a working template with one slot")


def _check_clauses(pattern: str, clauses: tuple[Clause, ...]) -> None:
    size = pattern.count(SLOT)
    if size > MAX_SLOTS:
        raise BadInput(f"{pattern!r} has more than the limit of {MAX_SLOTS} slots")
    for literal in (literal for clause in clauses for literal in clause):
        for variable in literal.variables:
            if len({"{y}" in kind for kind in (*variable.on, *variable.off)}) > 1:
                raise BadInput(f"a variable of {pattern!r} mixes events on one thing and on two")
        places = len(literal.slots) + (literal.among is not None)
        if any(slot >= size for slot in literal.slots) or places > literal.variable.arity:
            raise BadInput(f"a condition of {pattern!r} reads a slot that it lacks")
