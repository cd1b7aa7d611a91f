"""Programs: fragments in order of priority, asked one at a time or all at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import permutations
from math import perm

from ledger.errors import BadInput
from relic_engine.policy.fragments import BUILT_IN, Fragment
from relic_engine.policy.named import as_command, named
from relic_engine.policy.view import View

MAX_PROGRAMS = 50_000

Program = tuple[str, ...]
"""Names of fragments. At each step, the first that proposes a command acts."""


def programs(fragment_names: Iterable[str] = BUILT_IN, length: int = 3) -> tuple[Program, ...]:
    """Every ordered choice of `length` different fragments, in permutation order."""
    names = tuple(fragment_names)
    if len(set(names)) < len(names):
        raise BadInput(f"The fragment {max(names, key=names.count)!r} is listed more than once.")
    if not 1 <= length <= len(names):
        raise BadInput(f"A program takes 1 to {len(names)} of these fragments, not {length}.")
    if perm(len(names), length) > MAX_PROGRAMS:
        raise BadInput(
            f"Choosing {length} of {len(names)} fragments gives more than {MAX_PROGRAMS:,} "
            "programs, which is the limit. Use fewer fragments or shorter programs."
        )
    return tuple(permutations(names, length))


def propose(program: Program, fragments: Mapping[str, Fragment], view: View) -> str | None:
    for name in program:
        if (command := as_command(fragments[name](view), name)) is not None:
            return command
    return None


class ProgramSet:
    """Many programs, asked together at a cost that hardly depends on their number.

    A set of programs is an integer, whose bit i stands for the i-th program.
    """

    def __init__(self, programs: Sequence[Program], fragments: Mapping[str, Fragment]) -> None:
        self.everyone = (1 << len(programs)) - 1
        self._priorities = [
            (name, named(fragments, name, "fragment"), listing)
            for name, listing in _priorities(tuple(programs))
        ]

    def group_by_command(self, group: int, view: View) -> dict[str | None, int]:
        """Splits a set of programs by what they propose. No fragment is asked twice."""
        answers: dict[str, str | None] = {}
        parties: dict[str | None, int] = {}
        for name, fragment, listing in self._priorities:
            if asking := group & listing:
                if name not in answers:
                    answers[name] = as_command(fragment(view), name)
                if (command := answers[name]) is not None:
                    parties[command] = parties.get(command, 0) | asking
                    group ^= asking
                    if not group:
                        return parties
        if group:
            parties[None] = group
        return parties


def members(group: int) -> Iterator[int]:
    """The positions of a set's programs."""
    bits = bin(group)
    position = bits.find("1")
    while position >= 0:
        yield len(bits) - 1 - position
        position = bits.find("1", position + 1)


@lru_cache(maxsize=16)
def _priorities(programs: tuple[Program, ...]) -> list[tuple[str, int]]:
    """Each fragment with the programs that list it first, then likewise for second, and so on."""
    listings: dict[tuple[int, str], int] = {}
    for position, program in enumerate(programs):
        bit = 1 << position
        for place in enumerate(program):
            listings[place] = listings.get(place, 0) | bit
    return [(name, listing) for (_, name), listing in sorted(listings.items())]
