"""Describes the package's public surface as plain data.

To pin a release, check it out and run `python tests/released/surface.py > tests/released/X.json`.
"""

import ast
import dataclasses
import inspect
import json
import pkgutil
import re
from enum import Enum
from pathlib import Path

import typer

import approxsw
from approxsw.cli.main import app

# What the docs and examples name, and the types that those take or give.
DOCUMENTED = """
    lab.simulation.board:BoardNetwork lab.simulation.clock:Clock lab.simulation.cluster:Cluster
    lab.simulation.cluster:Job lab.simulation.network:Faults lab.simulation.scripts:Script
    job.reduction:TopKey job.reduction:Total pipeline.compiler:renew policy.pace:Pace
    policy.peers:Peers policy.policy:Policy policy.snapshot:Decisions policy.snapshot:Snapshot
    policy.snapshot:Task runtime.remainder:Part runtime.remainder:Recipe runtime.remainder:Remainder
    runtime.report:Pushback runtime.report:ShedReport runtime.report:SplitReport
    runtime.report:TaskReport runtime.watch:RunningTask wire.glimpse:Glimpse wire.layers:ApproxSW
    wire.layers:Probe wire.messages:Proxy wire.settings:Method wire.settings:Settings
"""


def commands(command=None, name="approxsw"):
    """Each command's arguments by position, and its options by flag."""
    command = command or typer.main.get_command(app)
    found = {name: {}}
    for place, parameter in enumerate(command.params):
        is_option = parameter.param_type_name == "option"
        for key in [*parameter.opts, *parameter.secondary_opts] if is_option else [str(place)]:
            found[name][key] = {
                "required": parameter.required,
                "takes_value": not getattr(parameter, "is_flag", False),
                "repeats": parameter.multiple or parameter.nargs == -1,
                "default": None if parameter.default is None else str(parameter.default),
            }
    for word, subcommand in getattr(command, "commands", {}).items():
        found |= commands(subcommand, f"{name} {word}")
    return found


def parameters(function):
    """Each parameter by name: its place unless it is keyword-only, and its default if any."""
    return {
        p.name: {
            "place": None if p.kind is p.KEYWORD_ONLY else place,
            "default": None if p.default is p.empty else re.sub(" at 0x.*", "", repr(p.default)),
        }
        for place, p in enumerate(inspect.signature(function).parameters.values())
    }


def members(thing):
    """What can be called or read on a function or class. Only callables have parameters."""
    if not inspect.isclass(thing):
        return {"()": parameters(thing)}
    if issubclass(thing, Enum):
        return {f"{member.name}={member.value}": None for member in thing}
    found = {field.name: None for field in _fields(thing) if not field.name.startswith("_")}
    for base in reversed(thing.__mro__):
        for name in vars(base) if base.__module__.startswith("approxsw") else ():
            member = getattr(thing, name)
            if name == "__init__" or not name.startswith("_"):
                found[name] = parameters(member) if inspect.isfunction(member) else None
    return found


def _fields(kind):
    is_dataclass = dataclasses.is_dataclass(kind)
    return dataclasses.fields(kind) if is_dataclass else getattr(kind, "fields_desc", ())


def modules():
    """Each module, with the public classes and functions that it defines."""
    root, found = Path(approxsw.__file__).parent, {}
    for path in sorted(root.rglob("*.py")):
        if (path.parent / "__init__.py").exists() and "bench" not in path.relative_to(root).parts:
            name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
            nodes = ast.parse(path.read_bytes()).body
            names = [n.name for n in nodes if isinstance(n, ast.ClassDef | ast.FunctionDef)]
            found[name.removesuffix(".__init__")] = " ".join(n for n in names if n[0] != "_")
    return found


if __name__ == "__main__":
    names = [f"approxsw:{name}" for name in approxsw.__all__]
    names += [f"approxsw.{name}" for name in DOCUMENTED.split()]
    api = {name: members(pkgutil.resolve_name(name)) for name in names}
    print(json.dumps({"commands": commands(), "api": api, "modules": modules()}, indent=1))
