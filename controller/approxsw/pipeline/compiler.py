"""Runs p4c. `python -m approxsw.pipeline.compiler` renews the committed output."""

import json
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from approxsw.errors import InputError
from approxsw.pipeline import constants_p4
from approxsw.pipeline.program import (
    COMPILED,
    COMPILED_SUME,
    CONFIG_FILE,
    P4_SOURCES,
    P4INFO_FILE,
    SOURCES_HASH_FILE,
    Program,
    sources_hash,
)
from approxsw.pipeline.sume_sources import flat_sources

P4C = "p4c-bm2-ss"
TOP_FILE = P4_SOURCES / "v1model" / "approxsw.p4"
_SUME_ADAPTER = P4_SOURCES / "sume" / "adapter" / "adapter.p4"


def compile_program(source: Path, *more_includes: Path) -> Program:
    """Compiles a v1model program. Files in its own tree take precedence over the package's."""
    if not source.is_file():
        raise InputError(f"cannot compile {source}: there is no such file")
    if shutil.which(P4C) is None:
        raise InputError(f"{P4C} is not on PATH. Install p4c: https://github.com/p4lang/p4c")
    source = source.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        includes = [f"-I{path}" for path in (*more_includes, source.parent.parent, P4_SOURCES)]
        outputs = ["-o", str(folder / CONFIG_FILE), "--p4runtime-files", str(folder / P4INFO_FILE)]
        p4c = subprocess.run(
            [P4C, *includes, *outputs, str(source)], capture_output=True, text=True, check=False
        )
        if p4c.returncode:
            raise InputError(f"{P4C} could not compile {source}:\n{p4c.stderr.rstrip()}")
        sys.stderr.write(p4c.stderr)
        raw = Program.load(folder)
    config = json.loads(raw.config, object_hook=_without_paths)
    return Program(json.dumps(config, separators=(",", ":")).encode() + b"\n", raw.p4info)


def _without_paths(node: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in node.items() if key not in ("source_info", "program")}


def compile_sume_adapter() -> Program:
    """From the exported sources, so that what is tested is what goes to a board."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in flat_sources().items():
            Path(scratch, name).write_text(text, "utf-8")
        return compile_program(_SUME_ADAPTER, Path(scratch))


def renew() -> None:
    for name, text in constants_p4.files().items():
        (P4_SOURCES / name).write_text(text, "utf-8")
    with ThreadPoolExecutor() as pool:
        programs = {
            COMPILED: pool.submit(compile_program, TOP_FILE),
            COMPILED_SUME: pool.submit(compile_sume_adapter),
        }
    for folder, program in programs.items():
        folder.mkdir(exist_ok=True)
        program.result().save(folder)
        (folder / SOURCES_HASH_FILE).write_text(sources_hash(folder.name) + "\n", "utf-8")


if __name__ == "__main__":
    try:
        renew()
    except InputError as error:
        sys.exit(str(error))
