"""Writes docs/replication.md: the figures of RELIC's original studies, among many draws of ours.

    python benchmarks/replication.py GAMES > docs/replication.md

GAMES is a whole release. The words are in replication.md.j2. No ledger records these draws.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import click
import jinja2
from msgspec.structs import replace

from ledger.format.declaration import ADMISSION, CONFIRMATION
from ledger.rules.state import Study
from ledger.views.breakdown import percent, wilson
from relic_engine.declarations import LADDER, load_declaration
from relic_engine.episodes import play
from relic_engine.games.catalogue import TASK_TYPES, UNSEEN_SPLIT, World
from relic_engine.games.engines import start_game
from relic_engine.playing.cluster import release
from relic_engine.playing.context import RunContext
from relic_engine.policy import DEFAULT_STUMBLE, STUMBLES, Searcher
from relic_engine.rehearsal.in_memory import Rehearsal
from relic_engine.studies.plan import plan_of
from relic_engine.studies.sequestered import SEQUESTERED_ARMS

Reading = Callable[[Study], float | None]
"""One draw's value of a figure; None where that draw has none."""


def total(arm: str, metric: str, partition: str = ADMISSION) -> Reading:
    def read(study: Study) -> float | None:
        sheet = study.sheets.get(partition, {}).get(arm)
        if sheet is None:
            return None
        return float(
            sheet.total(metric) / (len(sheet.positions) if metric == "search_steps" else 1)
        )

    return read


def arm(
    name: str, partition: str = ADMISSION, **stated: float
) -> Iterator[tuple[str, float, Reading]]:
    for metric, figure in stated.items():
        label = f"{name}: {'mean search steps' if metric == 'search_steps' else metric}"
        yield label.replace("_", " "), figure, total(name, metric, partition)


def gate(name: str) -> Reading:
    return lambda study: (figure := study.gates[name].body.figure) and float(figure)


def wins(name: str) -> Reading:
    return lambda study: (paired := study.gates[name].body.paired) and paired[0]


def program(study: Study, name: str) -> list[str]:
    return list((study.freeze.body.arms[name] or {}).get("fragments", ()))


def ranking(study: Study) -> dict[str, list[Any]]:
    return next(iter(study.proposals.values())).tables["ranking"]


def tied(study: Study) -> int:
    scores = list(zip(ranking(study)["success"], ranking(study)["contract"], strict=True))
    return scores.count(scores[0])


def failed(study: Study) -> set[str]:
    return set(study.decisions[ADMISSION].body.failed)


def walks_before_opening(fragments: list[str]) -> bool:
    named = [name for name in fragments if name in ("goNonDestination", "openUnvisited")]
    return named == ["goNonDestination", "openUnvisited"]


B5_PROGRAM = ["openUnvisited", "goUnvisitedAny", "goNonDestination"]
B51_GATES = {"beats missing stage", "beats runner-up"}
CANONICAL = SEQUESTERED_ARMS["canonical-program"]["fragments"]
PERFECT = {"success": 8, "contract": 8, "violations": 0}

FIGURES: dict[tuple[str, str], list[tuple[str, float, Reading]]] = {
    ("B5", "b5"): [
        ("selected, on 5 proposal games: success", 5, lambda s: ranking(s)["success"][0]),
        ("selected, on 5 proposal games: contract", 5, lambda s: ranking(s)["contract"][0]),
        *arm("selected", success=6, contract=7, violations=0, invalid=0),
        *arm("reversed", success=5),
        ("successes, selected minus reversed", 1, gate("beats reversed")),
        *arm("missing_stage", success=4),
        *arm("wrong_stop", success=4, violations=107),
        *arm("dqn", success=0),
    ],
    ("B5.1", "b5.1"): [
        *arm("active", success=12, contract=12, violations=0, search_steps=4.17),
        *arm("passive", success=11, contract=11, violations=14, search_steps=6.25),
        ("net wins over passive", 2, gate("beats passive")),
        *arm("missing_stage", success=11, contract=0, violations=128),
        ("successes, active minus missing stage", 1, gate("beats missing stage")),
        ("net wins over runner-up", 0, gate("beats runner-up")),
    ],
    ("B5.2", "b5.2"): [
        ("classes", 8, lambda s: len(ranking(s)["programs"])),
        ("programs in the selected class", 6, lambda s: len(ranking(s)["programs"][0])),
        *arm("representative", success=10, contract=12, violations=0, invalid=0, search_steps=7.92),
        ("wins over rival", 7, wins("beats rival")),
        ("wins over missing stage", 12, wins("beats missing stage")),
        ("games on which the second member differs", 0, gate("class holds")),
        *arm("missing_stage", success=7, contract=0, violations=204),
        *arm("wrong_stop", success=7, contract=0, violations=204),
    ],
    ("B5.2 confirmation", "b5.2"): [
        *arm("representative", CONFIRMATION, **PERFECT, search_steps=11.75),
        *arm("second_member", CONFIRMATION, **PERFECT, search_steps=11.75),
        *arm("rival", CONFIRMATION, **PERFECT, search_steps=15),
        *arm("oracle", CONFIRMATION, search_steps=13.88),
        *arm("missing_stage", CONFIRMATION, success=1, violations=201),
        *arm("wrong_stop", CONFIRMATION, success=1, violations=201),
    ],
}
FINDINGS: dict[str, Callable[[Study, Study, Study], bool]] = {
    "B5 abstains": lambda a, b, c: a.decision == "abstained",
    "B5 fails the reversal margin": lambda a, b, c: "beats reversed" in failed(a),
    "B5 clears its margin over the DQN": lambda a, b, c: "beats dqn" not in failed(a),
    "B5 fails only the reversal margin": lambda a, b, c: failed(a) == {"beats reversed"},
    "B5 selects openUnvisited, goUnvisitedAny, goNonDestination": lambda a, b, c: (
        program(a, "selected") == B5_PROGRAM
    ),
    "B5's best programs tie on success and contract": lambda a, b, c: tied(a) > 1,
    "B5.1 abstains": lambda a, b, c: b.decision == "abstained",
    "B5.1 fails against both the missing stage and the runner-up": lambda a, b, c: (
        failed(b) >= B51_GATES
    ),
    "B5.1 fails nothing else": lambda a, b, c: failed(b) == B51_GATES,
    "B5.1's active sample selects the canonical program": lambda a, b, c: (
        program(b, "active") == CANONICAL
    ),
    "B5.1's two samples select different programs": lambda a, b, c: (
        program(b, "active") != program(b, "passive")
    ),
    "B5.1's passive program has goNonDestination before openUnvisited": lambda a, b, c: (
        walks_before_opening(program(b, "passive"))
    ),
    "B5.1's runner-up differs only in its third fragment": lambda a, b, c: (
        program(b, "active")[:2] == program(b, "runner_up")[:2]
    ),
    "B5.2's rival starts with goUnvisitedAny": lambda a, b, c: (
        program(c, "rival")[:1] == ["goUnvisitedAny"]
    ),
    "B5.2 is admitted": lambda a, b, c: c.decision == "admitted",
    "B5.2 is admitted and confirmed": lambda a, b, c: c.confirmation == "confirmed",
    "The whole arc: abstain, abstain, admit": lambda a, b, c: (
        (a.decision, b.decision, c.decision) == ("abstained", "abstained", "admitted")
    ),
}


@dataclass
class Spread:
    stated: float
    values: list[float]

    @property
    def median(self) -> str:
        return f"{round(median(self.values), 2):g}"

    @property
    def bounds(self) -> tuple[float, float]:
        ordered, tail = sorted(self.values), len(self.values) // 20
        return ordered[tail], ordered[-1 - tail]

    @property
    def range(self) -> str:
        return "{:g} to {:g}".format(*(round(bound, 2) for bound in self.bounds))

    @property
    def place(self) -> str:
        low, high = (round(bound, 2) for bound in self.bounds)
        return "below" if self.stated < low else "above" if self.stated > high else "inside"


class Ladders:
    """Many draws of the ladder, with some settings of its runner changed."""

    def __init__(
        self, context: RunContext, draws: int, without: str = "", **settings: object
    ) -> None:
        """`without` names a split that no partition may draw from."""
        declarations = [
            replace(
                declared,
                runner=declared.runner | settings,
                partitions={
                    name: replace(each, splits=tuple(s for s in each.splits if s != without))
                    for name, each in declared.partitions.items()
                },
            )
            for declared in map(load_declaration, LADDER)
        ]
        self.draws = draws
        rehearsal = Rehearsal(declarations, context, "official")
        self.figures: dict[str, dict[str, Spread]] = defaultdict(dict)
        self.findings, self.selected = Counter[str](), Counter[str]()
        for seed in range(draws):
            self._add(rehearsal.draw(seed))

    def _add(self, studies: list[Study]) -> None:
        named = {study.name: study for study in studies}
        for (title, name), figures in FIGURES.items():
            for label, stated, read in figures:
                if (value := read(named[name])) is not None:
                    spread = self.figures[title].setdefault(label, Spread(stated, []))
                    spread.values.append(value)
        self.findings.update({words: int(holds(*studies)) for words, holds in FINDINGS.items()})
        self.selected[" > ".join(program(studies[-1], "representative"))] += 1

    def share(self, finding: str, holds: bool = True) -> str:
        count = self.findings[finding]
        return percent((count if holds else self.draws - count) / self.draws)

    def interval(self, finding: str, given: str = "") -> str:
        among = self.findings[given] if given else self.draws
        return wilson(self.findings[finding] / among, among).words(share=True)

    @property
    def spreads(self) -> list[Spread]:
        return [spread for figures in self.figures.values() for spread in figures.values()]


def readings(context: RunContext, draws: int) -> Iterator[tuple[str, Ladders]]:
    yield "as shipped", Ladders(context, draws)
    for horizon in (15, 20, 50):
        yield f"horizon {horizon}", Ladders(context, draws, horizon=horizon)
    for rule in sorted(STUMBLES.keys() - {DEFAULT_STUMBLE}):
        yield f"stumbling by {rule}", Ladders(context, draws, stumble=rule)
    for kind in TASK_TYPES[1:]:
        yield kind, Ladders(context, draws, task_types=[kind])


def violating(context: RunContext, fragments: str) -> list[World]:
    """The ladder's games on which this program breaks a precondition."""
    catalogue, policy = context.catalogue("official"), Searcher(tuple(fragments.split(" > ")))
    settings = plan_of(load_declaration(LADDER[-1])).settings
    return [
        world
        for world in catalogue.worlds(settings.task_types)
        if play(start_game(catalogue.game_file(world.id)), policy, settings.horizon).violations
    ]


def gather(games: Path, draws: int, variant_draws: int) -> dict[str, Any]:
    context = RunContext(games)
    worlds = context.catalogue("official").worlds([TASK_TYPES[0]])
    ours = Ladders(context, draws)
    [(usual, _)] = ours.selected.most_common(1)
    return {
        "ours": ours,
        "without_train": Ladders(context, draws, without="train"),
        "usual": usual,
        "violating": Counter(world.split for world in violating(context, usual)),
        "readings": list(readings(context, variant_draws)),
        "games": Counter(world.split for world in worlds),
        "unseen": [world for world in worlds if world.split == UNSEEN_SPLIT],
        "release": release(),
    }


def page(found: dict[str, Any]) -> str:
    words = Path(__file__).with_suffix(".md.j2").read_text(encoding="utf-8")
    template = jinja2.Template(words, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return template.render(found, percent=percent)


@click.command(help=__doc__)
@click.argument("games", type=click.Path(exists=True, path_type=Path))
@click.option("--draws", default=1000, show_default=True)
@click.option("--variant-draws", default=200, show_default=True, help="For each other reading.")
@click.option("--all-figures", is_flag=True, help="Also list those inside our range.")
def main(games: Path, draws: int, variant_draws: int, all_figures: bool) -> None:
    click.echo(page(gather(games, draws, variant_draws) | {"all_figures": all_figures}))


if __name__ == "__main__":
    main()
