"""Just enough of a P4 program's structure for the lint."""

import re
import shutil
import subprocess
import tempfile
from bisect import bisect
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from approxsw.errors import InputError

_SYSTEM_INCLUDES = ("core.p4", "sume_switch.p4")
_ANNOTATIONS = r"(?:@\w+\s*(?:\([^)]*\)\s*)?)*"
_LINE_MARKER = re.compile(r'# (\d+) "(.*)".*')


class Block(NamedTuple):
    """A declaration: a parser, control, struct, table, action or extern function."""

    name: str
    annotations: str
    parameters: str
    body: str
    start: int
    end: int

    def annotation(self, name: str) -> int | None:
        found = re.search(rf"@{name}\s*\(\s*(\d+)\s*\)", self.annotations)
        return int(found[1]) if found else None

    @property
    def parameter_names(self) -> list[str]:
        return re.findall(r"(\w+)\s*(?:,|$)", self.parameters.strip())


class Outline:
    """A preprocessed P4 program, whose declarations can be searched."""

    def __init__(self, source: Path) -> None:
        lines: list[str] = []
        self._starts: list[int] = []
        self._places: list[str] = []
        file, number, offset = source.name, 1, 0
        for line in _preprocess(source).split("\n"):
            if marker := _LINE_MARKER.fullmatch(line):
                number, file = int(marker[1]), Path(marker[2]).name
                continue
            lines.append(re.sub(r'"[^"]*"', '""', line))
            self._starts.append(offset)
            self._places.append(f"{file}:{number}")
            number, offset = number + 1, offset + len(lines[-1]) + 1
        self.text = "\n".join(lines)

    def place(self, offset: int) -> str:
        """Returns the `file:line` that an offset in `text` came from."""
        return self._places[bisect(self._starts, offset) - 1]

    def blocks(self, keyword: str) -> Iterator[Block]:
        """Yields the declarations that start with `keyword`, a regular expression."""
        pattern = rf"({_ANNOTATIONS})\b({keyword})\s+(\w+)\s*(?:\(([^)]*)\))?\s*[{{;]"
        for match in re.finditer(pattern, self.text):
            end = self._closing(match.end()) if match[0].endswith("{") else match.end()
            body = self.text[match.end() : end]
            yield Block(match[3], match[1], match[4] or "", body, match.start(2), end)

    def width_of(self, field: str) -> int | None:
        """Returns the width of the first plain `bit<N>` declared with this name, if any."""
        found = re.search(rf"bit\s*<\s*(\d+)\s*>\s*{re.escape(field)}\b", self.text)
        return int(found[1]) if found else None

    def _closing(self, start: int) -> int:
        depth = 1
        for brace in re.compile("[{}]").finditer(self.text, start):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                return brace.start()
        raise InputError(f"{self.place(start)}: this brace is never closed")


def _preprocess(source: Path) -> str:
    if not source.is_file():
        raise InputError(f"there is no {source}. Name a folder from approxsw sume export")
    if shutil.which("cpp") is None:
        raise InputError("the lint needs the C preprocessor, as p4c does. Run: apt install cpp")
    with tempfile.TemporaryDirectory() as stubs:
        for name in _SYSTEM_INCLUDES:
            Path(stubs, name).touch()
        options = ["-undef", "-nostdinc", "-x", "assembler-with-cpp", "-I", stubs]
        cpp = subprocess.run(
            ["cpp", *options, source.absolute()], capture_output=True, text=True, errors="replace"
        )
    if cpp.returncode:
        raise InputError(f"cannot preprocess {source}:\n{cpp.stderr.rstrip()}")
    return cpp.stdout
