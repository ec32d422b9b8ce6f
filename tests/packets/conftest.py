"""Every test here runs on the embedded switch and on BMv2."""

import pytest

from tests.support import targets
from tests.support.rig import open_rig


@pytest.fixture(scope="package", params=["embedded", "bmv2"])
def started_rig(request):
    with open_rig(getattr(targets, request.param)) as rig:
        yield rig


@pytest.fixture
def rig(started_rig):
    started_rig.reset()
    return started_rig
