"""The commands on which the two engines are compared."""

import re
from collections import Counter, deque
from collections.abc import Sequence
from random import Random

from relic_engine.games.engines import start_game
from relic_engine.games.gamefile import GameFile
from relic_engine.games.interface import State

INADMISSIBLE_SHARE = 0.1
SEARCH_STATES = 100_000

_NO_PROGRESS = frozenset({"go", "open", "close", "examine", "look", "inventory", "help"})


def verb(command: str) -> str:
    return command.partition(" ")[0]


def winning_plan(file: GameFile) -> list[str]:
    """A winning plan, or an empty one. ALFWorld's own planner takes minutes on some games.

    This is a breadth-first search in the fast engine that moves only what the goal names, and only
    to where the goal names. It proves nothing until ALFWorld has played the plan.
    """
    wanted = set(re.findall(r"(\w+)type\b", file.problem.lower().partition("(:goal")[2]))
    start = start_game(file)
    waiting = deque([(start, start.reset(), list[str](), frozenset[str]())])
    seen: set[tuple[frozenset[str], tuple[str, ...]]] = set()
    while waiting and len(seen) < SEARCH_STATES:
        game, state, plan, done = waiting.popleft()
        for command in state.admissible:
            if wanted and not _may_help(command, wanted):
                continue
            branch = game.copy()
            after = branch.step(command)
            if after.won:
                return [*plan, command]
            progress = done if verb(command) in _NO_PROGRESS else done | {command}
            if (progress, after.admissible) not in seen:
                seen.add((progress, after.admissible))
                waiting.append((branch, after, [*plan, command], progress))
    return []


def _may_help(command: str, wanted: set[str]) -> bool:
    match command.split():
        case ["take", kind, *_]:
            return kind in wanted
        case ["put" | "move", *_, place, _]:
            return place in wanted
    return True


def random_command(commands: Sequence[str], states: Sequence[State], chance: Random) -> str:
    """Favours verbs that are little used so far, or that have many commands to choose from."""
    admissible = states[-1].admissible
    if not admissible or chance.random() < INADMISSIBLE_SHARE:
        stale = {command for state in states for command in state.admissible}
        garbled = [command.upper() for command in admissible[:1]]
        return chance.choice([*sorted(stale.difference(admissible)), *garbled, "", "dance"])
    used = Counter(map(verb, commands))
    offered = Counter(map(verb, admissible))
    weights = [1 / (1 + used[each]) ** 2 / offered[each] ** 0.3 for each in map(verb, admissible)]
    return chance.choices(admissible, weights)[0]
