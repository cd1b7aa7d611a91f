"""Imports the user's files from memory, in as many independent copies as are wanted.

Each copy is a package of its own. Within it, `import prompts` finds that copy's `prompts`, so two
arms that run the same files share no globals.
"""

import builtins
import importlib
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, resolve_name
from itertools import count
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_NUMBERS = count()
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
_OURS = ("ledger", "relic_engine")


@dataclass(frozen=True)
class SourceFile:
    module: str
    """Its dotted name, which starts with that of the file or folder that was given."""
    digest: str
    path: Path
    text: str = field(compare=False, repr=False)


class ModuleTree:
    """The modules that some files make, and the names by which they import each other."""

    def __init__(self, files: Sequence[SourceFile], given: Sequence[Path]) -> None:
        self.files = {file.module: file for file in files}
        self.packages = {file.module for file in files if file.path.name == "__init__.py"}
        for name in self.files:
            while name := name.rpartition(".")[0]:
                self.packages.add(name)
        self.top_level = {name.partition(".")[0]: name.partition(".")[0] for name in self.files}
        for name in sorted(self.files.keys() | self.packages):
            # As beside a script, what lies directly in a folder is imported by its own name.
            if name.count(".") == 1 and name.partition(".")[2] not in self.top_level:
                self.top_level[name.partition(".")[2]] = name
        self.neighbourhood = {path.resolve().parent for path in given}
        self._by_path = {file.path.resolve(): file.module for file in files}

    def module_for(self, top: str) -> str | None:
        """The module that `import top` means, if it is one of these."""
        if top in _OURS or top in self.top_level:
            return None if top in _OURS else self.top_level[top]
        # The import path may lead into a given folder, as it does after `pip install -e`.
        with suppress(ImportError, ValueError):
            if (spec := find_spec(top)) and spec.origin:
                return self._by_path.get(_resolved(spec.origin))
        return None


class ModuleCopy:
    """One copy of the user's modules, each run when it is first imported."""

    def __init__(self, sources: ModuleTree, *, only_given: bool = False) -> None:
        """With `only_given`, a file that lies beside the given ones cannot be imported."""
        self._sources, self._only_given = sources, only_given
        self._root = f"relic_user_code_{next(_NUMBERS)}"
        self._names = [self._root]
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._importlib = ModuleType("importlib")
        vars(self._importlib).update(
            import_module=self._import_module, __getattr__=partial(getattr, importlib)
        )
        sys.modules[self._root] = root = ModuleType(self._root)
        root.__path__ = [self]  # type: ignore[list-item]
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(0, _Finder)

    def load(self, module: str) -> ModuleType:
        return importlib.import_module(f"{self._root}.{module}")

    def owns(self, module: str) -> bool:
        return module.partition(".")[0] == self._root

    def close(self) -> None:
        for name in self._names:
            sys.modules.pop(name, None)

    def find_spec(self, name: str) -> ModuleSpec:
        own = name.partition(".")[2]
        if own not in self._sources.files and own not in self._sources.packages:
            raise ModuleNotFoundError(f"No module named {own!r}", name=name)
        self._names.append(name)
        return ModuleSpec(name, self, is_package=own in self._sources.packages)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if file := self._sources.files.get(module.__name__.partition(".")[2]):
            vars(module).update(__file__=str(file.path), __builtins__=self._builtins)
            exec(_compiled(file), vars(module))

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        top, dot, rest = name.partition(".")
        own = None if level else self._sources.module_for(top)
        importer = (globals or {}).get("__name__")
        # A file that imports its own name means the library of that name.
        if own and (own in self._sources.packages or importer != f"{self._root}.{own}"):
            module = __import__(f"{self._root}.{own}{dot}{rest}", fromlist=fromlist)
            return module if fromlist else self.load(own)
        module = __import__(name, globals, locals, fromlist, level)
        if self._only_given and not level and top not in _OURS:
            self._refuse_neighbour(sys.modules[top])
        return self._importlib if module is importlib else module

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        return self._import(resolve_name(name, package), fromlist=["__name__"])

    def _refuse_neighbour(self, module: ModuleType) -> None:
        for place in getattr(module, "__path__", None) or [getattr(module, "__file__", None)]:
            folder = _resolved(place).parent if isinstance(place, str) else None
            if folder in self._sources.neighbourhood and folder.name not in _LIBRARY_FOLDERS:
                raise ImportError(
                    f"{place} was not given with --code, so nothing would bind it, and all arms"
                    " would share its state. Give it too"
                )


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        root, dot, _ = name.partition(".")
        if dot and root.startswith("relic_user_code_") and root in sys.modules:
            copy: Any = sys.modules[root].__path__[0]
            spec: ModuleSpec = copy.find_spec(name)
            return spec
        return None


@lru_cache(1024)
def _resolved(place: str) -> Path:
    return Path(place).resolve()


@lru_cache(1024)
def _compiled(file: SourceFile) -> CodeType:
    return compile(file.text, file.path, "exec", dont_inherit=True)
