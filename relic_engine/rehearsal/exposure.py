"""Marks games as exposed when a rehearsal plays those that a real study could draw."""

from collections.abc import Sequence

import msgspec

from ledger.format import bodies
from ledger.format.declaration import Declaration
from ledger.format.events import Draft, citing
from ledger.rules.check import check_body
from ledger.rules.draws import eligible_items
from ledger.rules.state import State
from relic_engine.playing.context import RunContext
from relic_engine.rehearsal.in_memory import Rehearsal


class Exposure(msgspec.Struct, frozen=True):
    draft: Draft
    """To be on record before the first draw."""
    games: int
    fresh: int
    """How many of them the ledger could still have held out."""


def exposure(
    state: State, declarations: Sequence[Declaration], context: RunContext, source: str
) -> Exposure:
    """Every game that a draw could take, as none is known beforehand. Refuses reserved games."""
    games: set[str] = set()
    for registration in Rehearsal(declarations, context, source).registrations:
        # A rehearsal that cannot start must not cost the ledger its games.
        alone = registration(State())
        check_body(State(), alone.body, alone.tables)
        games.update(*eligible_items(registration.declaration, registration.catalogue, {}).values())
    names = ", ".join(declaration.name for declaration in declarations)
    why = f"A rehearsal of {names} played these {source} games."
    draft = citing(bodies.Exposed(why), items={"id": sorted(games)})
    check_body(state, draft.body, draft.tables)
    return Exposure(draft, len(games), state.exposure.times(sorted(games)).count(0))
