"""Checks the fast engine against ALFWorld, state by state.

Run it as `python -m relic_engine.games.compare`. A transcript holds commands and ALFWorld's
states alone, so a stored one can check any later version of the fast engine.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import click
import orjson

from ledger.errors import BadInput, LedgerError
from relic_engine.games.catalogue import open_catalogue
from relic_engine.games.compare_walks import random_command, verb, winning_plan
from relic_engine.games.engines import start_game
from relic_engine.games.gamefile import GameFile, split_sentence, text_digest
from relic_engine.games.generated.package import installed_package
from relic_engine.games.interface import Game, State

WALK_STEPS = 40
STEPS_AFTER_WINNING = 8


class Episode(NamedTuple):
    commands: list[str]
    states: list[State]
    """The first state, and one for each command."""


class Difference(NamedTuple):
    label: str
    commands: list[str]
    reference: State
    fast: State | str
    """The fast engine's state, or its error message."""


@dataclass
class Comparison:
    games: int = 0
    games_won: int = 0
    steps: int = 0
    inadmissible: int = 0
    verbs: Counter[str] = field(default_factory=Counter)
    differences: list[Difference] = field(default_factory=list)

    def add(self, file: GameFile, episodes: list[Episode]) -> None:
        self.games += 1
        self.games_won += any(state.won for episode in episodes for state in episode.states)
        for commands, states in episodes:
            for command, before in zip(commands, states, strict=False):
                self.steps += 1
                if command in before.admissible:
                    self.verbs[verb(command)] += 1
                else:
                    self.inadmissible += 1
        self.differences += islice(_differences(file, episodes), 1)


def compare(
    files: Iterable[GameFile],
    *,
    seed: int = 0,
    steps: int = WALK_STEPS,
    jobs: int = 1,
    cache: Path | None = None,
) -> Comparison:
    """Plays a winning plan and a random walk on each game, and keeps its first difference."""
    comparison = Comparison()
    transcribe = partial(_cached_transcript, seed=seed, steps=steps, cache=cache)
    waiting = iter(files)
    with ThreadPoolExecutor(jobs) as threads:
        # In batches, so that neither games nor an interrupt wait behind the whole sweep.
        while batch := list(islice(waiting, 4 * jobs)):
            for file, episodes in zip(batch, threads.map(transcribe, batch), strict=True):
                comparison.add(file, episodes)
    return comparison


def sample_games(data: Path | None, size: int | None, seed: int) -> Iterator[GameFile]:
    """A seeded sample of the official games or, without data, of the generated worlds."""
    catalogue = open_catalogue(data)
    worlds = sorted(catalogue.worlds(), key=lambda world: text_digest(f"{seed} {world.id}"))
    return (catalogue.game_file(world.id, world.task_type) for world in worlds[:size])


def under_installed_rules(file: GameFile) -> GameFile:
    """The same problem and task sentence, with the domain and grammar of the installed alfworld."""
    package = installed_package()
    _, placeholder = split_sentence(package.grammar)
    grammar = package.grammar.replace(placeholder, split_sentence(file.grammar)[1])
    return replace(file, domain=package.domain, grammar=grammar, walkthrough=())


def transcript(file: GameFile, seed: int, steps: int) -> list[Episode]:
    """What ALFWorld does along a winning plan and a little past it, then along a random walk."""
    game = start_game(file, "alfworld")
    plan = list(file.walkthrough)
    with suppress(BadInput):  # A refusal is reported when the states are compared.
        plan = plan or winning_plan(file)
    chance = Random(f"{seed} {text_digest(file.problem)}")
    return [_episode(game, plan, STEPS_AFTER_WINNING, chance), _episode(game, [], steps, chance)]


def _cached_transcript(file: GameFile, seed: int, steps: int, cache: Path | None) -> list[Episode]:
    if cache is None:
        return transcript(file, seed, steps)
    key = text_digest(repr((file.domain, file.problem, file.grammar, seed, steps)))
    path = cache / f"{key}.json"
    if not path.exists():
        episodes = transcript(file, seed, steps)
        cache.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        unfinished.write_bytes(orjson.dumps(episodes, default=list))
        unfinished.replace(path)
    return [
        Episode(commands, [State(text, tuple(offered), won) for text, offered, won in states])
        for commands, states in orjson.loads(path.read_bytes())
    ]


def _episode(game: Game, plan: list[str], random_steps: int, chance: Random) -> Episode:
    episode = Episode(list(plan), [game.reset(), *map(game.step, plan)])
    for _ in range(random_steps):
        episode.commands.append(random_command(*episode, chance))
        episode.states.append(game.step(episode.commands[-1]))
    return episode


def _differences(file: GameFile, episodes: list[Episode]) -> Iterator[Difference]:
    game = None
    for commands, states in episodes:
        for played, expected in enumerate(states):
            try:
                game = game or start_game(file, "fast")
                found: State | str = game.step(commands[played - 1]) if played else game.reset()
            except BadInput as refusal:
                found = str(refusal)
            if found != expected:
                yield Difference(file.label, commands[:played], expected, found)


def _summary(title: str, comparison: Comparison) -> str:
    verbs = ", ".join(f"{verb} {count:,}" for verb, count in sorted(comparison.verbs.items()))
    return "\n".join(
        [
            f"{title}: {comparison.games:,} games ({comparison.games_won:,} won), "
            f"{comparison.steps:,} steps, {len(comparison.differences):,} games differ",
            f"  {verbs}, inadmissible {comparison.inadmissible:,}",
            *(f"  {difference}" for difference in comparison.differences),
        ]
    )


_COUNT = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@click.option("--data", type=click.Path(path_type=Path), help="Official games: a zip or folder.")
@click.option("--sample", type=_COUNT, show_default="all", help="Official games to compare.")
@click.option("--current", type=_COUNT, default=30, help="Of those, again under installed rules.")
@click.option("--generated", type=_COUNT, default=30, help="Generated worlds to compare.")
@click.option("--steps", type=_COUNT, default=WALK_STEPS, help="Length of each random walk.")
@click.option("--seed", default=0, help="Fixes the samples and the walks.")
@click.option("--jobs", type=_COUNT, default=1, help="ALFWorld processes.")
@click.option("--cache", type=click.Path(path_type=Path), help="Folder for ALFWorld's transcripts.")
def main(
    data: Path | None,
    sample: int | None,
    current: int,
    generated: int,
    steps: int,
    seed: int,
    jobs: int,
    cache: Path | None,
) -> None:
    """Compares the fast engine with ALFWorld. Exits with 1 if any state differs."""
    differs = False
    try:
        groups = {"Generated worlds": sample_games(None, generated, seed)}
        if data:
            again = islice(sample_games(data, sample, seed), current)
            groups["Official games, installed rules"] = map(under_installed_rules, again)
            groups["Official games, their own rules"] = sample_games(data, sample, seed)
        for title, files in groups.items():
            comparison = compare(files, seed=seed, steps=steps, jobs=jobs, cache=cache)
            click.echo(_summary(title, comparison))
            differs |= bool(comparison.differences)
    except (LedgerError, OSError) as error:
        click.echo(error, err=True)
        sys.exit(BadInput.exit_status)
    sys.exit(differs)


if __name__ == "__main__":
    main()
