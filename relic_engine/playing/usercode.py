"""The user's own fragments, stop predicates and agents, from files that the user has named."""

import sys
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ledger.errors import BadInput, LedgerError
from ledger.format import canonical
from ledger.toml import read_text


class UserCodeFailed(BadInput):
    pass


@dataclass(frozen=True)
class SourceFile:
    digest: str
    """Of the whole file, since a function's behaviour depends on all that it calls."""
    path: Path = field(compare=False)
    text: str = field(compare=False)


@dataclass(frozen=True)
class UserCode:
    """Carries the text, so that a worker runs exactly what was digested."""

    files: tuple[SourceFile, ...] = ()

    @classmethod
    def read(cls, paths: Iterable[Path]) -> "UserCode":
        texts = {path: read_text(path) for path in paths}
        return cls(tuple(SourceFile(canonical.digest(t.encode()), p, t) for p, t in texts.items()))

    def source_of(self, name: str) -> SourceFile:
        for file in self.files:
            if callable(getattr(_load(file), name, None)):
                return file
        raise BadInput(
            f"{name!r} is not built in, and no file given with --code defines it."
            if self.files
            else f"{name!r} is not built in. If it is your own code, name its file with --code."
        )

    def function(self, name: str) -> Callable[..., Any]:
        file = self.source_of(name)
        function = getattr(_load(file), name)

        def guarded(*arguments: object, **settings: object) -> Any:
            try:
                return function(*arguments, **settings)
            except LedgerError:
                raise
            except Exception as error:
                raise _failure(file, error) from error

        return guarded


@cache
def _load(file: SourceFile) -> ModuleType:
    module = ModuleType(f"relic_user_code_{file.digest[:16]}")
    module.__file__ = str(file.path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(file.text, file.path, "exec"), module.__dict__)
    except Exception as error:
        raise _failure(file, error) from error
    return module


def _failure(file: SourceFile, error: Exception) -> UserCodeFailed:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(file.path)]
    place = f"{file.path}, line {lines[-1]}" if lines else file.path
    return UserCodeFailed(f"{place}: {type(error).__name__}: {error}")
