"""The user's own fragments, stop predicates and agents, from files that the user has named."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.rules.declarations import hint
from ledger.store.files import read_text
from relic_engine.policy import Fragment, Stop, View

MAX_COMMAND_CHARACTERS = 500
"""The longest episode then still fits in one batch of evidence."""


class UserCodeFailed(BadInput):
    pass


@dataclass(frozen=True)
class SourceFile:
    digest: str
    """Of the whole file, since a function's behaviour depends on all that it calls."""
    path: Path
    text: str = field(compare=False, repr=False)


@dataclass(frozen=True)
class UserCode:
    """Carries the text, so that a worker runs exactly what was digested."""

    files: tuple[SourceFile, ...] = ()

    @classmethod
    def read(cls, paths: Iterable[Path]) -> "UserCode":
        texts = {read_text(path): path for path in paths}
        return cls(tuple(SourceFile(canonical.digest(t.encode()), p, t) for t, p in texts.items()))

    def defines(self, name: str) -> bool:
        return any(name in _defined(file) for file in self.files)

    def source_of(self, name: str) -> SourceFile:
        match [file for file in self.files if name in _defined(file)]:
            case [file]:
                return file
            case [first, second, *_]:
                raise BadInput(f"Both {first.path} and {second.path} define {name!r}.")
        if not self.files:
            raise BadInput(f"{name!r} is not built in. If it is yours, name its file with --code.")
        if any(hasattr(_load(file), name) for file in self.files):
            raise BadInput(
                f"{name!r} is imported or no function, so the digest of a file given with --code"
                " would not bind it. Define it in one."
            )
        advice = hint(name, [name for file in self.files for name in _defined(file)])
        raise BadInput(f"{name!r} is not built in, and no file given with --code has it. {advice}")

    def digest_of(self, name: str, settings: Mapping[str, Any] | None = None) -> str:
        """What binds a function, provided that it can be called with a view and these settings."""
        file = self.source_of(name)
        function = _defined(file)[name]
        if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
            raise BadInput(f"{_start(file, name)}: {name} must return, and not be async or yield.")
        try:
            inspect.signature(function).bind(None, **(settings or {}))
        except (TypeError, ValueError) as error:
            call = ", ".join(["view", *(f"{key}=..." for key in settings or ())])
            raise BadInput(f"{_start(file, name)}: {name}({call}) fails: {error}.") from None
        return file.digest

    def fragment(self, name: str, settings: Mapping[str, Any] | None = None) -> Fragment:
        """A fragment or an agent. Whatever text it returns can be played and signed."""
        file = self.source_of(name)
        function = _defined(file)[name]

        def act(view: View) -> str | None:
            answer = _guarded(file, lambda: function(view, **(settings or {})))
            if isinstance(answer, str):
                return answer[:MAX_COMMAND_CHARACTERS].encode(errors="replace").decode()
            if answer is not None:
                raise UserCodeFailed(
                    f"{_start(file, name)}: {name} returned a value of type"
                    f" {type(answer).__name__}. It must return a command's text, or None."
                )
            return None

        return act

    def stop(self, name: str) -> Stop:
        file = self.source_of(name)
        function = _defined(file)[name]
        return lambda view: bool(_guarded(file, lambda: bool(function(view))))


@cache
def _defined(file: SourceFile) -> dict[str, Callable[..., Any]]:
    module = _load(file)
    return {
        name: value
        for name, value in vars(module).items()
        if callable(value)
        and not (inspect.isroutine(value) and value.__module__ != module.__name__)
        and not inspect.isclass(value)
    }


@cache
def _load(file: SourceFile) -> ModuleType:
    module = ModuleType(f"relic_user_code_{file.digest[:16]}")
    vars(module).update(__file__=str(file.path))
    sys.modules[module.__name__] = module
    _guarded(file, lambda: exec(compile(file.text, file.path, "exec"), vars(module)))
    return module


def _guarded(file: SourceFile, call: Callable[[], object]) -> object:
    try:
        return call()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file.path)]
        if not lines and isinstance(error, SyntaxError) and error.lineno:
            lines = [error.lineno]
        place = f"{file.path}, line {lines[-1]}" if lines else file.path
        said = error.msg if isinstance(error, SyntaxError) else _said(error)
        raise UserCodeFailed(f"{place}: {type(error).__name__}: {said}") from error


def _said(error: BaseException) -> str:
    try:
        return str(error)[:1000]
    except Exception:
        return "it cannot be shown"


def _start(file: SourceFile, name: str) -> str:
    code = getattr(inspect.unwrap(_defined(file)[name]), "__code__", None)
    return f"{file.path}, line {code.co_firstlineno}" if code else str(file.path)
