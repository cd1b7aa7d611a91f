"""The user's own fragments, stop predicates and agents, from the files and folders of `--code`."""

import inspect
import os
import symtable
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import msgspec

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.rules.declarations import hint
from ledger.store.files import read_text
from ledger.store.home import Home
from ledger.studies.files import Files
from relic_engine.playing.modules import ModuleCopy, ModuleTree, SourceFile
from relic_engine.policy import Fragment, Stop, View

MAX_COMMAND_CHARACTERS = 500
"""The longest episode then still fits in one batch of evidence."""


class UserCodeFailed(BadInput):
    pass


class UserCode(msgspec.Struct, frozen=True, dict=True):
    """Carries the text of each Python file, so that a worker runs exactly what was digested."""

    paths: tuple[Path, ...] = ()
    """As they were given: Python files, other files and folders."""
    files: tuple[SourceFile, ...] = ()

    @classmethod
    def read(cls, paths: Iterable[Path], leave_out: Mapping[Path, Sequence[str]] = {}) -> UserCode:
        given = {path.resolve(): path for path in paths}
        outer = [path for real, path in given.items() if given.keys().isdisjoint(real.parents)]
        named: dict[str, Path] = {}
        for path in outer:
            if not path.exists():
                raise BadInput(f"There is no file or folder at {path}.")
            if path.is_dir() or _is_python(path):
                first = named.setdefault(_module_name(path), path)
                if first != path:
                    raise BadInput(f"{first} and {path} would be imported by one name. Rename one.")
        files = (
            file
            for name, path in named.items()
            for file in _python_files(name, path, leave_out.get(path, ()))
        )
        return cls(tuple(outer), tuple(files))

    @cached_property
    def sources(self) -> ModuleTree:
        return ModuleTree(self.files, self.paths)

    @property
    def digest(self) -> str:
        """Of the Python text. A single file's does not depend on its name or its line ends."""
        if len(self.files) == 1:
            return self.files[0].digest
        return canonical.digest_of({f.module.partition(".")[2]: f.digest for f in self.files})

    def split(self) -> list[UserCode]:
        """Each given file or folder that holds Python, by itself."""
        inside = {
            path: tuple(f for f in self.files if f.module.split(".")[0] == _module_name(path))
            for path in self.paths
        }
        return [UserCode((path,), files) for path, files in inside.items() if files]

    def part_with(self, name: str) -> UserCode:
        """The given file or folder that defines this name."""
        file = self.source_of(name)
        return next(part for part in self.split() if file in part.files)

    def defines(self, name: str) -> bool:
        return bool(self._defining(name))

    def source_of(self, name: str) -> SourceFile:
        """The file that defines `name`, which may be spelled `module.name`."""
        match self._defining(name):
            case [file]:
                return file
            case [first, second, *_]:
                raise BadInput(
                    f"Both {first.path} and {second.path} define {name!r}. Name one, as in"
                    f" {first.module.rpartition('.')[2]}.{name}."
                )
        if not self.paths:
            raise BadInput(f"{name!r} is not built in. If it is yours, name its file with --code.")
        for file in self.files:
            if name in file.text or "." not in file.module:
                self.guarded(partial(_symbols, file))
        names = [symbol for file in self.files for symbol in _parsed(file).items()]
        if (name, False) in names:
            raise BadInput(
                f"{name!r} is imported, so the digest of a file given with --code would not bind"
                " it. Define it in one."
            )
        for part in self.split():
            # A lone file may make its names as it runs.
            if "." not in (file := part.files[0]).module:
                module = part.guarded(partial(_shared_modules(part).load, file.module))
                if getattr(getattr(module, name, None), "__module__", "") == module.__name__:
                    return file
        advice = hint(name, [symbol for symbol, defined in names if defined])
        raise BadInput(f"{name!r} is not built in, and no file given with --code has it. {advice}")

    def load(self, name: str, modules: ModuleCopy) -> Any:
        """The function or class of this name, in that copy of the modules."""
        file = self.source_of(name)
        module = self.guarded(lambda: modules.load(file.module))
        found = getattr(module, name.rpartition(".")[2], None)
        if not callable(found):
            raise BadInput(f"{file.path}: {name} is neither a function nor a class.")
        return found

    def check_call(
        self, name: str, called: Any, first: str | None, settings: Mapping[str, Any]
    ) -> None:
        """Refuses what cannot be called with the argument `first`, if any, and these settings."""
        if inspect.isgeneratorfunction(called) or inspect.isasyncgenfunction(called):
            raise BadInput(f"{self.place(called, name)}: {name} must return, and not yield.")
        positional = [first] if first else []
        try:
            inspect.signature(called).bind(*positional, **settings)
        except (TypeError, ValueError) as error:
            call = ", ".join([*positional, *(f"{key}=..." for key in settings)])
            raise BadInput(f"{self.place(called, name)}: {name}({call}) fails: {error}.") from None

    def digest_of(self, name: str) -> str:
        """What binds a fragment or a stop predicate, provided that it takes a view."""
        part = self.part_with(name)
        with closing(ModuleCopy(part.sources)) as modules:
            function = part.load(name, modules)
        if inspect.iscoroutinefunction(function) or inspect.isclass(function):
            raise BadInput(f"{self.place(function, name)}: {name} must not be async, or a class.")
        self.check_call(name, function, "view", {})
        return part.digest

    def fragment(self, name: str) -> Fragment:
        """Whatever text it returns can be played and signed."""
        function = _pure_function(self, name)

        def act(view: View) -> str | None:
            answer = self.guarded(lambda: function(view))
            if isinstance(answer, str):
                return answer[:MAX_COMMAND_CHARACTERS].encode(errors="replace").decode()
            if answer is not None:
                raise UserCodeFailed(
                    f"{self.place(function, name)}: {name} returned a value of type"
                    f" {type(answer).__name__}. It must return a command's text, or None."
                )
            return None

        return act

    def stop(self, name: str) -> Stop:
        function = _pure_function(self, name)
        return lambda view: self.guarded(lambda: bool(function(view)))

    def guarded[Result](self, call: Callable[[], Result]) -> Result:
        """Turns whatever the user's code raises into an error with its file and line."""
        try:
            return call()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise self.failure(error) from error

    def failure(self, error: BaseException) -> UserCodeFailed:
        own = {str(file.path) for file in self.files}
        frames = traceback.walk_tb(error.__traceback__)
        places = [(frame.f_code.co_filename, line) for frame, line in frames]
        if isinstance(error, SyntaxError):
            places.append((str(error.filename), error.lineno or 1))
        lines = [f"{path}, line {line}: " for path, line in places if path in own]
        said = "it cannot be shown"
        with suppress(Exception):
            said = error.msg if isinstance(error, SyntaxError) else str(error)[:1000]
        return UserCodeFailed(f"{''.join(lines[-1:])}{type(error).__name__}: {said}")

    def place(self, function: Any, name: str) -> str:
        code = getattr(inspect.unwrap(function), "__code__", None)
        if code is None:
            return str(self.source_of(name).path)
        return f"{code.co_filename}, line {code.co_firstlineno}"

    def _defining(self, name: str) -> list[SourceFile]:
        module, _, symbol = name.rpartition(".")
        return [
            file
            for file in self.files
            if symbol in file.text
            and (not module or f".{file.module}".endswith(f".{module}"))
            and _parsed(file).get(symbol)
        ]


@cache
def _pure_function(code: UserCode, name: str) -> Any:
    """A fragment imports only from the file or folder that it is in, which is what binds it."""
    part = code.part_with(name)
    return part.load(name, _shared_modules(part))


@cache
def _shared_modules(code: UserCode) -> ModuleCopy:
    return ModuleCopy(code.sources)


@cache
def _symbols(file: SourceFile) -> dict[str, bool]:
    """The names at a file's top level, and whether it defines each, as against importing it."""
    table = symtable.symtable(file.text, str(file.path), "exec")
    bound = (each for each in table.get_symbols() if each.is_assigned() or each.is_imported())
    return {symbol.get_name(): symbol.is_assigned() for symbol in bound}


def _parsed(file: SourceFile) -> dict[str, bool]:
    """A broken script elsewhere in a folder is no obstacle, until something imports it."""
    try:
        return _symbols(file)
    except SyntaxError, ValueError:
        return {}


def _is_python(path: Path) -> bool:
    return path.suffix == ".py"


def _module_name(path: Path) -> str:
    return (path.resolve().name if path.is_dir() else path.stem).replace(".", "_") or "_"


def _python_files(name: str, path: Path, leave_out: Sequence[str]) -> Iterator[SourceFile]:
    """Of a folder, only those that a freeze would bind."""
    if not path.is_dir():
        yield _source_file(name, path)
        return
    for relative in sorted(Files(Path(os.devnull), Home()).listing(path, leave_out)):
        if relative.endswith(".py") and relative.count(".") == 1:
            module = f"{name}/{relative}".removesuffix(".py").removesuffix("/__init__")
            # A script that cannot be read is no obstacle, until something imports it.
            with suppress(BadInput):
                yield _source_file(module.replace("/", "."), path / relative)


def _source_file(module: str, path: Path) -> SourceFile:
    text = read_text(path)
    return SourceFile(module, canonical.digest(text.encode()), path, text)
