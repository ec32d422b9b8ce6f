"""Reads topology files: ours, and those of p4lang/tutorials."""

import logging
import os
from pathlib import Path

from approxsw.documents import MAX_FILE_BYTES, DocumentError, parse
from approxsw.errors import InputError
from approxsw.files import PathName
from approxsw.topology.model import Topology
from approxsw.topology.schema import VERSION, TopologySpec
from approxsw.topology.wiring import WiringError, wire

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("builtin").glob("*.json"))}

log = logging.getLogger(__name__)


def load_topology(name: PathName) -> Topology:
    """Reads a built-in topology by its name, or a file."""
    name = os.fspath(name)
    try:
        with BUILT_IN.get(name.lower(), Path(name)).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"cannot read the topology {name}: {error.strerror}. "
            f"Name a file, or one of {', '.join(BUILT_IN)}"
        ) from None
    try:
        # Nothing in a topology depends on letter case.
        spec = parse(content.lower(), TopologySpec, VERSION)
        topology = wire(spec)
    except (DocumentError, WiringError) as error:
        raise InputError(f"{name}, {error}") from None
    if spec.ignored:
        log.warning("%s: ignoring %s, which ApproxSW sets itself", name, ", ".join(spec.ignored))
    return topology
