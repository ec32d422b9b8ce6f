"""Every release's commands, signatures and module paths still hold. More may be added."""

import json
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest

from tests.released import surface

RELEASES = [json.loads(path.read_bytes()) for path in sorted(Path(__file__).parent.glob("*.json"))]
# Nothing called this, and no document named it.
REMOVED = {"approxsw.runtime.choices": ["choose_mapper"]}


def released(part):
    cases = [item for release in RELEASES for item in release[part].items()]
    assert cases
    return pytest.mark.parametrize(("name", "then"), cases, ids=[name for name, _ in cases])


@pytest.fixture(scope="module")
def commands():
    return surface.commands()


@released("commands")
def test_a_command_keeps_its_options_and_requires_no_more(commands, name, then):
    now = commands[name]
    assert {key: now.get(key) for key in then} == then
    assert not [key for key in now.keys() - then.keys() if now[key]["required"]]


@released("api")
def test_a_documented_name_keeps_its_members_and_their_parameters(name, then):
    now = surface.members(pkgutil.resolve_name(name))
    assert then.keys() <= now.keys()
    for member, parameters in then.items():
        if parameters is not None:
            assert {key: now[member].get(key) for key in parameters} == parameters
            added = now[member].keys() - parameters.keys()
            assert not [key for key in added if now[member][key]["default"] is None]


@released("modules")
def test_a_module_imports_with_its_classes_and_functions(name, then):
    module = import_module(name)
    assert [member for member in then.split() if not hasattr(module, member)] == REMOVED.get(
        name, []
    )
