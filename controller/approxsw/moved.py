"""Keeps released module paths and names importable after they move. `moved.txt` is the table."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType

with open(__file__.removesuffix("py") + "txt", encoding="ascii") as _table:
    _MOVES = {f"approxsw.{old}": new for old, new in map(str.split, _table)}
_PATHS = {old: f"approxsw.{new}" for old, new in _MOVES.items() if ":" not in old}
_MEMBERS: dict[str, dict[str, str]] = {}
for _module, _name in (old.split(":") for old in _MOVES if ":" in old):
    _MEMBERS.setdefault(_PATHS.get(_module, _module), {})[_name] = _MOVES[f"{_module}:{_name}"]


def _old_member(module: str, name: str) -> object:
    if target := _MEMBERS.get(module, {}).get(name):
        home, _, member = target.rpartition(":")
        return getattr(import_module(f"approxsw.{home}" if home else module), member)
    # A package that has taken a module's path answers for that module's members.
    if module in _PATHS and not name.startswith("__") and not find_spec(f"{module}.{name}"):
        return getattr(import_module(_PATHS[module]), name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class MovedImporter(SourceFileLoader):
    """Imports the modules that have moved, and those whose members have."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, _: object = None
    ) -> ModuleSpec | None:
        """Takes on the modules in the table, and leaves all others to Python."""
        if name not in _PATHS and name not in _MEMBERS:
            return None
        if (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = cls(name, spec.origin)
            return spec
        return ModuleSpec(name, cls(name, ""), is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        """Adds the old names to a module, or puts a moved module itself under its old path."""
        if self.path:
            super().exec_module(module)
            vars(module)["__getattr__"] = partial(_old_member, self.name)
        elif not hasattr(moved := import_module(_PATHS[self.name]), "__path__"):
            sys.modules[self.name] = moved
