"""What a study did before its freeze: the obstruction, the acquired worlds and the rankings."""

from bisect import bisect_left
from itertools import groupby

import msgspec

from ledger.format.declaration import HELD_OUT, Declaration
from ledger.format.evidence import Table, rows_of
from ledger.rules.state import Study
from ledger.views.verdict import metric_order
from relic_engine.policy.stages import chain
from relic_engine.studies.plan import NONREALIZABLE, plan_of
from relic_engine.studies.selection import grammar_of

WORLDS_SHOWN = 200
GROUPS_SHOWN = 26


class StageView(msgspec.Struct, frozen=True):
    name: str
    needs: tuple[str, ...]
    gives: str


class ChainView(msgspec.Struct, frozen=True):
    task_type: str
    stages: tuple[StageView, ...]
    withheld: tuple[str, ...]
    tried: int | None = None
    """None until the proof is on record."""
    others: int = 0
    """How many stages the orderings were made of."""
    unmet: str | None = None
    blocked: str | None = None
    working_order: tuple[str, ...] = ()


class WorldView(msgspec.Struct, frozen=True):
    name: str
    disagreement: int | None
    samples: tuple[str, ...]


class PoolView(msgspec.Struct, frozen=True):
    partition: str
    size: int
    samples: dict[str, int]
    worlds: tuple[WorldView, ...]
    """Most disagreement first, once a scout has scored them."""


class GroupView(msgspec.Struct, frozen=True):
    members: tuple[int, ...]
    first: str
    totals: dict[str, int]


class RankingView(msgspec.Struct, frozen=True):
    name: str
    on: str
    utility: tuple[str, ...]
    classes: bool
    """Whether a group is a class of behaviour, or only programs whose totals tie."""
    fragments: tuple[str, ...]
    programs: int
    group_count: int
    groups: tuple[GroupView, ...]


def item_name(catalogue: Table, item: str) -> str:
    row = bisect_left(catalogue["id"], item)
    if "task_type" in catalogue and "task" in catalogue:
        task = catalogue["task"][row].removeprefix(catalogue["task_type"][row] + "-")
        return str(task.replace("-None-", "-"))
    return str(catalogue["name"][row]) if "name" in catalogue else item[:12]


def sample_sizes(declaration: Declaration) -> dict[tuple[str | int, ...], tuple[str, int]]:
    """The name and size of each sample of worlds, by the size's place in the declaration's TOML."""
    samples = plan_of(declaration).settings.samples if declaration.runner else ()
    return {("runner", "samples", at, "size"): (s.name, s.size) for at, s in enumerate(samples)}


def chain_views(study: Study) -> tuple[ChainView, ...]:
    if NONREALIZABLE not in study.declaration.facts_needed().values():
        return ()
    settings, fact = plan_of(study.declaration).settings, study.facts.get(NONREALIZABLE)

    def view(task_type: str) -> ChainView:
        stages = (StageView(s.name, s.needs, s.gives) for s in dict.fromkeys(chain(task_type)))
        declared = task_type, tuple(stages), settings.withheld
        if fact is None:
            return ChainView(*declared)
        proof = fact.body.detail[task_type]
        return ChainView(
            *declared,
            int(proof["orderings_tried"]),
            len(proof["inventory"]),
            proof["unmet_precondition"],
            proof["blocked_stage"],
            tuple(map(str, proof["working_order"] or ())),
        )

    return tuple(map(view, settings.task_types))


def pool_views(study: Study) -> tuple[PoolView, ...]:
    return tuple(_pool(study, name) for name in study.draws if name not in HELD_OUT)


def ranking_views(study: Study) -> tuple[RankingView, ...]:
    plan, metrics = plan_of(study.declaration), metric_order(study.declaration)
    views = []
    for proposal in plan.settings.proposals:
        if proposal.name not in study.proposals:
            continue
        programs, classes = grammar_of(plan).programs, proposal.ranks == "classes"
        ranked = [
            (tuple(map(int, row["programs"])), {metric: int(row[metric]) for metric in metrics})
            for row in rows_of(study.proposals[proposal.name].tables["ranking"])
        ]
        if not classes:
            ranked = [
                (tuple(member for members, _ in tied for member in members), totals)
                for totals, tied in groupby(ranked, key=lambda unit: unit[1])
            ]
        groups = tuple(
            GroupView(members, " > ".join(programs[members[0]]), totals)
            for members, totals in ranked[:GROUPS_SHOWN]
        )
        utility = study.declaration.utilities[proposal.utility]
        views.append(
            RankingView(
                proposal.name,
                proposal.on,
                utility,
                classes,
                plan.settings.fragments,
                len(programs),
                len(ranked),
                groups,
            )
        )
    return tuple(views)


def _pool(study: Study, partition: str) -> PoolView:
    acquired = [entry for entry in study.acquisitions.values() if entry.body.partition == partition]
    samples = {entry.body.name: set(entry.body.items) for entry in acquired}
    scores: dict[str, int] = {}
    for entry in acquired:
        if table := entry.tables.get("scores"):
            scores = dict(zip(table["item"], map(int, table["disagreeing_pairs"]), strict=True))
    items = study.draws[partition].items
    if scores:
        items = sorted(items, key=scores.__getitem__, reverse=True)
    worlds = tuple(
        WorldView(
            item_name(study.catalogue, item),
            scores.get(item),
            tuple(name for name, chosen in samples.items() if item in chosen),
        )
        for item in items[:WORLDS_SHOWN]
    )
    return PoolView(
        partition, len(items), {n: len(chosen) for n, chosen in samples.items()}, worlds
    )
