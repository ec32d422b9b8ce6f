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
from approxsw.pipeline import constants_p4, program
from approxsw.pipeline.program import CONFIG_FILE, P4_SOURCES, P4INFO_FILE, Program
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
        p4c = subprocess.run([P4C, *includes, *outputs, source], capture_output=True, text=True)
        if p4c.returncode:
            raise InputError(f"{P4C} could not compile {source}:\n{p4c.stderr.rstrip()}")
        sys.stderr.write(p4c.stderr)
        raw = Program.load(folder)
    config = json.loads(raw.config, object_hook=_without_paths)
    return Program(json.dumps(config, separators=(",", ":")).encode() + b"\n", raw.p4info)


def _without_paths(node: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in node.items() if key not in ("source_info", "program")}


def compile_sume_adapter() -> Program:
    """Compiles the SUME program from its exported sources, so tests run what goes to a board."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in flat_sources().items():
            Path(scratch, name).write_text(text, "utf-8")
        return compile_program(_SUME_ADAPTER, Path(scratch))


def renew() -> None:
    """Rewrites the generated P4 constants, and p4c's output for both programs."""
    for name, text in constants_p4.files().items():
        (P4_SOURCES / name).write_text(text, "utf-8")
    with ThreadPoolExecutor() as pool:
        builds = {
            program.COMPILED: pool.submit(compile_program, TOP_FILE),
            program.COMPILED_SUME: pool.submit(compile_sume_adapter),
        }
    for folder, build in builds.items():
        folder.mkdir(exist_ok=True)
        build.result().save(folder)
        digest = program.sources_hash(folder.name)
        (folder / program.SOURCES_HASH_FILE).write_text(digest + "\n", "utf-8")


if __name__ == "__main__":
    try:
        renew()
    except InputError as error:
        sys.exit(str(error))
