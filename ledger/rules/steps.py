"""The steps that any study takes, as pure functions from state to drafts."""

from collections.abc import Mapping
from typing import Any

from ledger.errors import Violation
from ledger.format import bodies
from ledger.format.declaration import Declaration
from ledger.format.events import Draft, citing
from ledger.format.evidence import Table
from ledger.rules import draws, judging
from ledger.rules.state import State, Study


def registration(
    state: State,
    declaration: Declaration,
    catalogue: Table,
    *,
    source: str,
    parts: Mapping[str, str] | None = None,
    parent: str | None = None,
    seed: int | None = None,
) -> Draft:
    """`catalogue` has a column `id` of sorted digests, and any others of text, such as `split`."""
    if parent is None and declaration.follows in state.studies:
        parent = declaration.follows
    cited = None
    if parent is not None and (cited := state.study(parent).as_parent()) is None:
        since = state.study(parent).registered.seq
        reason = f"The parent {parent!r} has not ended"
        raise Violation(7, reason, since, f"Finish or abandon {parent!r} first.")
    body = bodies.Registered(
        declaration, source, dict(parts or {}), cited, seed, study=declaration.name
    )
    return citing(body, catalogue=catalogue)


def freeze(
    study: Study,
    arms: Mapping[str, dict[str, Any] | None],
    instruments: Mapping[str, dict[str, Any]] | None = None,
) -> Draft:
    """Binds the given arms, and each sequestered one as its commitment."""
    sealed = {
        arm: {"sealed": seal.body.commitment}
        for arm in study.declaration.sequestered_arms()
        if (seal := study.seals.get(draws.arm_purpose(arm)))
    }
    return Draft(bodies.Frozen({**sealed, **arms}, dict(instruments or {}), study=study.name))


def results(study: Study, partition: Any, arm: str, table: Table) -> Draft:
    return citing(bodies.Results(partition, arm, study=study.name), results=table)


def judgements(study: Study) -> list[Draft]:
    """Returns the gate events that are due or, once those are recorded, the decision."""
    partition = study.undecided
    if partition is None or study.abandoned or study.missing(partition):
        return []
    if due := judging.gates_due(study, partition):
        return [Draft(judging.judge(study, gate)) for gate in due]
    return [Draft(judging.decide(study, partition))]
