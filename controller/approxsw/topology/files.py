"""Reads topology files: ours, and those of p4lang/tutorials."""

import json
import logging
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from approxsw.errors import InputError
from approxsw.topology.model import Topology
from approxsw.topology.schema import VERSION, TopologySpec
from approxsw.topology.wiring import WiringError, wire

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("builtin").glob("*.json"))}
_MAX_FILE_BYTES = 1 << 20

log = logging.getLogger(__name__)


def load_topology(name: str) -> Topology:
    """Takes the name of a built-in topology, or a file."""
    try:
        with BUILT_IN.get(name.lower(), Path(name)).open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"cannot read the topology {name}: {error.strerror}. "
            f"Name a file, or one of {', '.join(BUILT_IN)}"
        ) from None
    try:
        spec = _parse(content)
        topology = wire(spec)
    except WiringError as error:
        raise InputError(f"{name}, {error}") from None
    if spec.ignored:
        log.warning("%s: ignoring %s, which ApproxSW sets itself", name, ", ".join(spec.ignored))
    return topology


def _parse(content: bytes) -> TopologySpec:
    if len(content) > _MAX_FILE_BYTES:
        raise WiringError("size", "a topology file has at most 1 MiB")
    try:
        # Nothing in a topology depends on letter case.
        document = json.loads(content.lower(), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise WiringError(place, f"this is not JSON ({error.msg})") from None
    except WiringError:
        raise
    except (ValueError, RecursionError):
        raise WiringError("content", "this is not JSON in UTF-8") from None
    if isinstance(document, dict) and document.get("version", VERSION) not in (
        VERSION,
        str(VERSION),
    ):
        raise WiringError("version", f"this release reads version {VERSION}. Upgrade ApproxSW")
    try:
        return TopologySpec.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        steps = (f"[{s}]" if isinstance(s, int) else f".{s}" for s in first["loc"] if s != "[key]")
        place = "".join(steps).lstrip(".") or "content"
        raise WiringError(
            place, _PLAINER.get(first["type"], first["msg"]).removeprefix("Value error, ")
        ) from None


_PLAINER = {
    "extra_forbidden": "there is no such setting",
    "model_type": "this should be an object in braces",
    "string_pattern_mismatch": "a MAC address looks like 08:00:00:00:01:11",
}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise WiringError(key, "this name appears twice in one object")
        members[key] = value
    return members
