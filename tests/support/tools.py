"""What a test needs of the machine, and how it waits."""

import os
import shutil
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def require_p4(tool):
    if shutil.which(tool) is None:
        reason = f"{tool} is not on PATH"
        if os.environ.get("APPROXSW_REQUIRE_P4") == "1":
            pytest.fail(f"{reason}, and APPROXSW_REQUIRE_P4=1")
        pytest.skip(reason)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result
