"""Where the user's P4→NetFPGA tree is, from the variables that its tools/settings.sh sets."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from approxsw.errors import InputError

NAME = "approxsw"
PYTHON2 = "python2"
FLOW_FILES = Path(__file__).with_name("flow")

_VARIABLES = ("SUME_FOLDER", "SUME_SDNET", "P4_PROJECT_DIR", "NF_DESIGN_DIR")
_REMEDY = (
    f"Set P4_PROJECT_NAME={NAME} in P4-NetFPGA's tools/settings.sh, and source that file. "
    "sudo drops the variables, so do it in a root shell"
)


@dataclass(frozen=True)
class Project:
    tree: Path
    sdnet: Path
    folder: Path
    design: Path

    @classmethod
    def from_environment(cls) -> Self:
        if missing := [name for name in _VARIABLES if not os.environ.get(name)]:
            raise InputError(f"{missing[0]} is not set. {_REMEDY}")
        if (name := os.environ.get("P4_PROJECT_NAME", "").strip()) != NAME:
            raise InputError(f"P4_PROJECT_NAME is {name or 'not set'}. {_REMEDY}")
        project = cls(*(Path(os.environ[name]).absolute() for name in _VARIABLES))
        if project.folder.name != NAME:
            raise InputError(f"P4_PROJECT_DIR is {project.folder}, another project's. {_REMEDY}")
        if not project.registry.is_file():
            raise InputError(f"there is no {project.registry}. Correct SUME_FOLDER in settings.sh")
        return project

    @property
    def registry(self) -> Path:
        return self.sdnet / "bin" / "extern_data.py"

    @property
    def api(self) -> Path:
        return self.folder / "sw" / "CLI"

    def require_api(self) -> None:
        if shutil.which(PYTHON2) is None:
            raise InputError(f"the flow's API needs {PYTHON2} with scapy, and it is not on PATH")
        if not (self.api / "p4_tables_api.py").is_file():
            raise InputError(
                f"{self.api} has no API for the board yet. Run approxsw sume push, "
                "or copy the whole project's folder from the machine that built the bitstream"
            )
