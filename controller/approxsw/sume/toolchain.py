"""Checks the vendor's tools before hours are spent on them."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator

from approxsw.sume.project import Project

_VERSION = "2018.2"
_RELEASE = re.compile(r"(?<!\d)20\d\d\.\d(?!\d)")
_ANSWER_SECONDS = 120


def lacks(project: Project, *, build: bool) -> Iterator[str]:
    """What is missing, each with its remedy."""
    tools = {"vivado": "Vivado", "xsct": "the Xilinx SDK"}
    tools |= {"sdnet": "SDNet", "p4c-sdnet": "SDNet"} if build else {}
    for tool, product in tools.items():
        if (path := shutil.which(tool)) is None:
            yield f"{tool} is not on PATH: source the settings64.sh of {product} {_VERSION}"
        elif build and (release := _release(tool, path)) not in (None, _VERSION):
            yield f"{tool} is version {release}, and the flow works only with {_VERSION}"

    if build and not _succeeds("python", "-c", "import sys, scapy; sys.exit(sys.version > '3')"):
        yield "the flow's scripts need `python` on PATH to be Python 2.7, with scapy"
    libraries = project.tree / "lib/sw/std/hwtestlib/libsume.so", project.sdnet / "sw/sume/rwaxi"
    for library in libraries:
        if not library.is_file():
            yield f"there is no {library}: run make in its folder, as the flow's set-up does"


def _release(tool: str, path: str) -> str | None:
    """Only Vivado is known to tell. The others are installed in a folder named for theirs."""
    text = _output(tool, "-version") if tool == "vivado" else os.path.realpath(path)
    found: list[str] = _RELEASE.findall(text)
    return None if not found else found[0 if tool == "vivado" else -1]


def _run(*arguments: str) -> subprocess.CompletedProcess[bytes] | None:
    try:
        return subprocess.run(
            arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=_ANSWER_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None


def _output(*arguments: str) -> str:
    return process.stdout.decode(errors="replace") if (process := _run(*arguments)) else ""


def _succeeds(*arguments: str) -> bool:
    return (process := _run(*arguments)) is not None and process.returncode == 0
