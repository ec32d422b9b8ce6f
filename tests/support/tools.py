"""What a test needs of the machine, and how it waits."""

import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from approxsw.net import requirements

ROOT = Path(__file__).parents[2]
# The SUME flow's scripts are for Python 2.7, and also run under this interpreter.
PYTHON2 = os.environ.get("APPROXSW_PYTHON2", sys.executable)


def require_p4(tool):
    if shutil.which(tool) is None:
        _skip_unless("APPROXSW_REQUIRE_P4", f"{tool} is not on PATH")


def require_verilog(tool):
    if shutil.which(tool) is None:
        _skip_unless("APPROXSW_REQUIRE_VERILOG", f"{tool} is not on PATH")


def require_mininet():
    needs = (*requirements.MININET, requirements.NFT, requirements.TC)
    if missing := [need.name for need in needs if need.find() is None]:
        _skip_unless("APPROXSW_REQUIRE_MININET", f"Mininet needs {', '.join(missing)}")


def _skip_unless(variable, reason):
    if os.environ.get(variable) == "1":
        pytest.fail(f"{reason}, and {variable}=1")
    pytest.skip(reason)


def screen_blocks(screen):
    """What a pseudo-terminal is sent. Linux marks its last writer's end with an error."""
    with suppress(OSError), open(screen, "rb", buffering=0) as reader:
        while block := reader.read(4096):
            yield block


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result
