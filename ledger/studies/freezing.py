"""Remembers where a study's frozen files are, compares them, and drafts deviations."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from ledger.errors import BadInput, Violation
from ledger.format import bodies
from ledger.format.events import Draft
from ledger.rules.amendments import allows_same, frozen_files
from ledger.rules.declarations import require_known
from ledger.rules.state import Study
from ledger.store.home import Home
from ledger.studies.files import Files, Marks, patterns_for
from ledger.wording import command_line

Bound = dict[str, Any]
"""What a freeze records of a file or folder."""
Places = Mapping[str, str | os.PathLike[str]]
"""Where each part is, by its name."""


class FreezeMismatch(Violation):
    """A frozen part differs or is absent. Use `locate` or `deviate` to continue."""

    part: str


class SameArms(Violation):
    """Two arms are identical. To continue, name them in `deviate`."""

    arms: list[str]


class FrozenFiles:
    """One study's frozen files on this machine. Only digests in the ledger decide what matches."""

    def __init__(self, ledger: Path, home: Home, study: Study) -> None:
        self.ledger, self.home, self.study = ledger, home, study
        self._setting = setting_name(study, "parts")
        self._kept = home.setting(self._setting) or self._kept_by_format_1()

    def bind(self, places: Places, leave_out: str | Iterable[str] = ()) -> dict[str, Bound]:
        """What to freeze of each part. `leave_out` holds patterns for paths within folders.

        A part that is as a deviation last found it counts as what was frozen.
        """
        bound, marks, leave_out = {}, {}, _listed(leave_out)
        for part, path in _paths(places).items():
            bound[part], marks[part] = self._read(part, path, patterns_for(path, leave_out))
            if [bound[part]] == self._deviated(part)[-1:]:
                bound[part] = frozen_files(self.study)[part]
        if self.study.freeze is None or bound.items() <= frozen_files(self.study).items():
            self._remember(_paths(places), marks)
        return bound

    def compare(self, places: Places | None = None, *, only: bool = False) -> tuple[str, ...]:
        """Refuses on any difference or absence, and returns the parts that it compared.

        `places` names where parts are now. They are remembered if they match. With `only`, no
        other part is compared.
        """
        paths, marks = self._places(places), {}
        for part, frozen in frozen_files(self.study).items():
            if only and part not in (places or ()):
                continue
            deviated = self._deviated(part)
            accepted = [frozen, *filter(None, deviated[-1:])]
            if (path := paths.get(part)) is None or not path.exists():
                if part in (places or ()) or (self._is_due(part) and deviated[-1:] != [None]):
                    raise self._refusal(part, path, None)
                continue
            for bound in reversed(accepted):
                found, now = self._read(part, path, bound.get("without", ()))
                if found == bound:
                    marks[part] = now
                    break
            else:
                if part in (places or ()) or not self._is_excused(part, now):
                    raise self._refusal(part, path, now)
        self._remember(paths, marks)
        return tuple(sorted(marks))

    def deviations(
        self, why: str, places: Places, leave_out: str | Iterable[str] = ()
    ) -> list[Draft]:
        """An event for each part that differs or is absent. Later comparisons accept that state."""
        paths, marks, drafts, leave_out = self._places(places), {}, [], _listed(leave_out)
        for part, frozen in frozen_files(self.study).items():
            last, found = [frozen, *self._deviated(part)][-1], None
            if (path := paths.get(part)) and (path.exists() or part in places):
                before = (last or frozen).get("without", ())
                without = sorted({*before, *patterns_for(path, leave_out)})
                found, marks[part] = self._read(part, path, without)
            if found not in (frozen, last) and (found or self._is_due(part)):
                drafts.append(Draft(bodies.Deviated(why, part, found, study=self.study.name)))
        self._remember(paths, marks)
        return drafts

    def contents(self, part: str) -> dict[str, str]:
        """The path of each of a part's files by its relative name, which is "" for a lone file."""
        path = self._places(None).get(part)
        if path is None or not path.exists():
            raise self._refusal(part, path, None)
        without = frozen_files(self.study)[part].get("without", ())
        files = Files(self.ledger, self.home)
        return files.listing(path, without) if path.is_dir() else {"": str(path)}

    def parts_at(self, path: Path) -> list[str]:
        """The parts that were frozen as this file or folder, or as a folder of this file alone."""
        path, frozen = path.resolve(), frozen_files(self.study)
        return [
            part
            for part, place in self._places(None).items()
            if part in frozen
            and place.resolve() in (path, path.parent if frozen[part].get("files") == 1 else None)
        ]

    def hand_on(self, heir: Study) -> tuple[str, ...]:
        """Lets a study with the same freeze find these parts, and returns their names."""
        self.home.save_setting(setting_name(heir, "parts"), self._kept)
        return tuple(sorted(self._kept))

    def _deviated(self, part: str) -> list[Bound | None]:
        return [each.body.found for each in self.study.deviations if each.body.part == part]

    def _is_due(self, part: str) -> bool:
        """Whether the part's files must be present: not for frozen bytes, nor in format 1."""
        envelope = self.study.freeze.envelope if self.study.freeze else None
        return self.study.format > 1 and envelope is not None and part in envelope.compared

    def _is_excused(self, part: str, now: Marks) -> bool:
        """Format 1 lets a folder gain files. The verdict then says that it was not compared."""
        before = self._kept.get(part, {}).get("marks")
        changes = _changes(before, now) if before and self.study.format == 1 else {}
        return set(changes.values()) == {"was added"}

    def _read(self, part: str, path: Path, without: Sequence[str]) -> tuple[Bound, Marks]:
        files = Files(self.ledger, self.home, self._kept.get(part, {}).get("marks"))
        if path.is_dir() and part in self._kept and not any(path.iterdir()):
            return {"kind": "folder", "files": 0}, {}
        return files.bind(path, without), files.marks

    def _places(self, given: Places | None) -> dict[str, Path]:
        for part in given or ():
            require_known(part, frozen_files(self.study), "That", "frozen file or folder")
        found = {}
        for part, kept in self._kept.items():
            found[part] = path = Path(_unescaped(kept["path"]))
            # A project that was moved or copied whole has its files beside this ledger.
            beside = kept.get("beside") and self.ledger.parent / _unescaped(kept["beside"])
            if beside and beside != path and beside.exists():
                found[part] = beside
        return found | _paths(given or {})

    def _remember(self, paths: Mapping[str, Path], marks: Mapping[str, Marks]) -> None:
        kept = dict(self._kept)
        for part, found in marks.items():
            path, folder = paths[part], self.ledger.parent
            beside = _escaped(path.relative_to(folder)) if path.is_relative_to(folder) else ""
            kept[part] = {"path": _escaped(path), "beside": beside, "marks": found}
        if kept != self._kept:
            self.home.save_setting(self._setting, kept)
            self._kept = kept

    def _kept_by_format_1(self) -> dict[str, Any]:
        if self.study.format > 1 or self.study.freeze is None:
            return {}
        kept = self.home.setting(setting_name(self.study, self.study.freeze.digest))
        return {
            part: {"path": _escaped([*each["folders"], *each["marks"]][0]), "marks": each["marks"]}
            for part, each in kept.items()
            if each["marks"]
        }

    def _refusal(self, part: str, path: Path | None, now: Marks | None) -> Violation:
        kept, name = self._kept.get(part, {}), self.study.name
        if path is None:
            reason = f"This machine does not know where the files are that were frozen as {part!r}"
        elif now is None:
            reason = f"{path} is gone since it was frozen as {part!r}"
        elif _escaped(path) == kept.get("path") and (changes := _changes(kept["marks"], now)):
            listed = "; ".join(f"{file} {what}" for file, what in sorted(changes.items())[:3])
            more = f" (and {len(changes) - 3:,} more)" if len(changes) > 3 else ""
            reason = f"{listed}{more} since it was frozen as {part!r}"
        else:
            reason = f"{path} differs from what was frozen as {part!r}"
        moved = [f"{part}={path}"] if path and _escaped(path) != kept.get("path") else []
        locate = command_line(self.ledger, "locate", name, f"{part}=PATH")
        deviate = command_line(self.ledger, "deviate", name, *moved, "--why", "REASON")
        refusal = FreezeMismatch(
            4,
            reason,
            self.study.freeze.seq if self.study.freeze else None,
            f"Put it back, or name its place with `{locate}`. Or sign a deviation, which every"
            f" verdict then shows: `{deviate}`.",
        )
        refusal.part = part
        return refusal


def require_distinct(study: Study, arms: Collection[str], reason: str) -> None:
    """Refuses identical arms, unless a deviation says that this is intended."""
    if study.format > 1 and not allows_same(study, arms):
        options = " ".join(f"--same {arm}" for arm in sorted(arms))
        refusal = SameArms(
            4,
            reason,
            None,
            "If that is meant, as in an A/A test, first sign a deviation, which every verdict then"
            f" shows: `relic-ledger deviate {study.name} {options} --why REASON`.",
        )
        refusal.arms = sorted(arms)
        raise refusal


def setting_name(study: Study, what: str) -> str:
    return f"{study.registered.hash[:32]}-{what[:32]}"


def _escaped(path: str | Path) -> str:
    """A path need not be UTF-8, and a setting must be."""
    return quote(os.fsencode(path))


def _unescaped(text: str) -> str:
    return os.fsdecode(unquote_to_bytes(text))


def _listed(patterns: str | Iterable[str]) -> list[str]:
    return [patterns] if isinstance(patterns, str) else list(patterns)


def _paths(places: Places) -> dict[str, Path]:
    for part, place in places.items():
        if not isinstance(place, str | os.PathLike) or not os.fspath(place):
            raise BadInput(f"Give the path of a file or folder for {part!r}.")
    return {part: Path(place).absolute() for part, place in places.items()}


def _changes(before: Marks, now: Marks) -> dict[str, str]:
    changed = (file for file in before.keys() & now.keys() if before[file][0] != now[file][0])
    return {
        **dict.fromkeys(now.keys() - before.keys(), "was added"),
        **dict.fromkeys(before.keys() - now.keys(), "is gone"),
        **dict.fromkeys(changed, "has changed"),
    }
