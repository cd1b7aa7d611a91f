"""Binds all that `--code` gives by the freeze, and holds a study of format 2 to it."""

from collections.abc import Callable
from copy import replace
from functools import partial
from pathlib import Path

import msgspec

from ledger.errors import BadInput, Violation
from ledger.format import bodies
from ledger.format.events import Draft
from ledger.rules.amendments import CODE_PREFIX, frozen_files
from ledger.rules.state import Study
from ledger.store.home import Home
from ledger.studies.files import patterns_for
from ledger.studies.freezing import FrozenFiles
from relic_engine.playing.context import RunContext
from relic_engine.playing.usercode import UserCode
from relic_engine.studies.parts import has_agents, needs_own_code


class FrozenCode(msgspec.Struct, frozen=True):
    """The code is read anew before it is bound or compared, so that what runs is what matched."""

    ledger: Path
    home: Home
    context: RunContext

    def read_for_freeze(self) -> None:
        paths, leave_out = self.context.code.paths, self.context.leave_out
        self.context.code = UserCode.read(paths, {p: patterns_for(p, leave_out) for p in paths})

    def bound_in(self, freeze: Draft, study: Study) -> Draft:
        assert isinstance(freeze.body, bodies.Frozen)
        code = self.context.code
        if study.format == 1 or not needs_own_code(study):
            return freeze
        # A lone file of fragments was bound at registration, whatever its line ends.
        registered = () if has_agents(study) else study.registered.body.parts.values()
        skipped = [file.path for file in code.files if file.digest in registered]
        places = _by_name([path for path in code.paths if path not in skipped])
        bound = FrozenFiles(self.ledger, self.home, study).bind(places, self.context.leave_out)
        body = msgspec.structs.replace(freeze.body, instruments=bound)
        return replace(freeze, body=body).carrying(compared=tuple(sorted(bound)))

    def require_given(self, study: Study) -> Callable[[], tuple[str, ...]]:
        """Refuses unless exactly the frozen files are given, and loads no others.

        The function that it returns compares them again, and names the parts that it compared.
        """
        frozen = frozen_files(study)
        deviated = {each.body.part: each.body.found for each in study.deviations}
        due = {part: now for part in frozen if (now := deviated.get(part, frozen[part]))}
        if not frozen:
            return tuple
        places = self._places(study, list(due))
        without = {path: due[part].get("without", ()) for part, path in places.items()}
        self.context.code = UserCode.read(self.context.code.paths, without)
        compare = partial(FrozenFiles(self.ledger, self.home, study).compare, places)
        compare()
        return compare

    def _places(self, study: Study, parts: list[str]) -> dict[str, Path]:
        given = _by_name(list(self.context.code.paths))
        lacking = [part for part in parts if part not in given]
        extra = [name for name in given if name not in parts]
        if len(lacking) == len(extra) == 1 and has_agents(study):
            given[lacking.pop()] = given.pop(extra.pop())  # It was renamed, if it matches.
        if lacking:
            names = ", ".join(part.removeprefix(CODE_PREFIX) for part in lacking)
            raise BadInput(
                f"{study.name!r} froze {names}, which is its author's own code and is never loaded"
                " unasked. Name each with --code."
            )
        if extra and has_agents(study):
            assert study.freeze is not None
            raise Violation(
                4, f"{given[extra[0]]} was not frozen", study.freeze.seq, "Leave it out."
            )
        return {part: given[part] for part in parts}


def _by_name(paths: list[Path]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for path in paths:
        name = f"{CODE_PREFIX}{path.resolve().name if path.is_dir() else path.name}"[:100]
        if named.setdefault(name, path) != path:
            raise BadInput(f"{named[name]} and {path} have one name. Rename one.")
    return named
