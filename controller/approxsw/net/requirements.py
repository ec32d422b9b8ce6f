"""What a deployment needs of the machine, and where to get it."""

import importlib.machinery
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from approxsw.errors import InputError
from approxsw.pipeline.compiler import P4C

BMV2_PROGRAM = "simple_switch_grpc"
# Debian's Mininet is installed for the system's Python, out of a virtual environment's sight.
_SYSTEM_PACKAGES = "/usr/lib/python3/dist-packages"


@dataclass(frozen=True)
class Requirement:
    """A program or privilege that a feature needs, and how to get it."""

    name: str
    purpose: str
    remedy: str
    find: Callable[[], str | None]
    """Says where it is, or None if it is missing."""


def require(requirements: Iterable[Requirement]) -> None:
    """Raises an `InputError` that lists every missing requirement, if there is one."""
    if missing := [f"  {r.name}: {r.remedy}" for r in requirements if r.find() is None]:
        raise InputError("\n".join(["this needs what the machine lacks:", *missing]))


def mininet_spec() -> importlib.machinery.ModuleSpec | None:
    """Finds the Mininet package, looking in the system's packages first."""
    return importlib.machinery.PathFinder.find_spec("mininet", [_SYSTEM_PACKAGES, *sys.path])


def _find_mininet() -> str | None:
    spec = mininet_spec()
    return os.path.dirname(spec.origin) if spec and spec.origin and shutil.which("mnexec") else None


def _find_root() -> str | None:
    if os.geteuid() != 0:
        return None
    # Root in a container may still be barred from making namespaces.
    trial = ["unshare", "--net", "--mount", "true"]
    barred = shutil.which(trial[0]) and subprocess.run(trial, capture_output=True).returncode
    return None if barred else "this user"


def _p4lang(name: str, purpose: str, package: str, repository: str) -> Requirement:
    remedy = f"install p4lang-{package}: https://github.com/p4lang/{repository}#readme"
    return Requirement(name, purpose, remedy, partial(shutil.which, name))


def _debian(name: str, purpose: str, package: str) -> Requirement:
    remedy = f"apt install {package}, and have /usr/sbin on PATH"
    return Requirement(name, purpose, remedy, partial(shutil.which, name))


ROOT = Requirement(
    "root", "Mininet", "run it with sudo, and in a container with --privileged", _find_root
)
MININET = (
    ROOT,
    Requirement("Mininet", "--topology, net up", "apt install mininet", _find_mininet),
    _debian("ip", "Mininet", "iproute2"),
    _debian("ifconfig", "Mininet", "net-tools"),
    _debian("ethtool", "Mininet", "ethtool"),
)
NFT = _debian("nft", "lossy links", "nftables")
TC = _debian("tc", "slow links", "iproute2")
BMV2 = _p4lang(BMV2_PROGRAM, "--switch bmv2", "bmv2", "behavioral-model")
COMPILER = _p4lang(P4C, "--program, make p4", "p4c", "p4c")
ALL = (COMPILER, BMV2, *MININET, NFT, TC)
