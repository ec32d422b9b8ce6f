"""The files that turn a new project of the P4→NetFPGA flow into ApproxSW."""

import json
from collections.abc import Mapping
from pathlib import Path

from approxsw.errors import InputError
from approxsw.pipeline.program import P4_SOURCES
from approxsw.pipeline.sume_sources import flat_sources
from approxsw.sume import entries, testdata
from approxsw.sume.project import FLOW_FILES, Project

VERILOG = {path.stem: path for path in sorted((P4_SOURCES / "sume" / "externs").glob("*.v"))}

_REGISTRY_FILE = "externs/approxsw_externs.py"
_REGISTRATION = "\nimport approxsw_externs\nextern_data.update(approxsw_externs.EXTERNS)\n"


def overlay() -> dict[str, str]:
    """Returns each file's text by path. externs/ is for the flow, and the rest for the project."""
    return {
        **{f"src/{name}": text for name, text in flat_sources().items()},
        "src/commands.txt": "".join(f"{entries.command(e)}\n" for e in testdata.INITIAL_ENTRIES),
        "testdata/gen_testdata.py": (FLOW_FILES / "gen_testdata.py").read_text("utf-8"),
        "testdata/cases.json": json.dumps(list(testdata.cases()), indent=1) + "\n",
        _REGISTRY_FILE: (FLOW_FILES / "approxsw_externs.py").read_text("utf-8"),
        **{
            f"externs/{kind}/hdl/EXTERN_{kind}_template.v": path.read_text("utf-8")
            for kind, path in VERILOG.items()
        },
    }


def export(folder: Path, *, force: bool) -> int:
    """Writes the overlay and returns its file count. Only `force` replaces a file that differs."""
    files = {folder / name: text for name, text in overlay().items()}
    for path, text in files.items():
        if not force and path.is_file() and path.read_bytes() != text.encode():
            raise InputError(f"{path} exists and differs. Name another folder, or add --force")
    _write(files)
    return len(files)


def install(project: Project) -> None:
    """Writes the overlay into the flow's tree, and registers our externs there."""

    def place(name: str) -> Path:
        if name == _REGISTRY_FILE:
            return project.registry.with_name(Path(name).name)
        root = project.sdnet / "templates" if name.startswith("externs/") else project.folder
        return root / name

    _write({place(name): text for name, text in overlay().items()})
    if _REGISTRATION.encode() not in project.registry.read_bytes():
        with project.registry.open("a", encoding="ascii") as registry:
            registry.write(_REGISTRATION)


def _write(files: Mapping[Path, str]) -> None:
    for path, text in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
            if text.startswith("#!"):
                path.chmod(0o755)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
