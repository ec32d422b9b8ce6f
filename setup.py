"""Builds the C parts. The embedded switch is translated from p4c's committed output."""

import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, "controller")
from approxsw.pipeline.program import Program
from approxsw.softswitch.translator.translate import translate

PACKAGE = Path("controller/approxsw")
SWITCH = "approxsw.softswitch._v1model"


class TranslateAndBuild(build_ext):
    def build_extension(self, extension: Extension) -> None:
        if extension.name == SWITCH:
            header = Path(self.build_temp, "program.h")
            header.parent.mkdir(parents=True, exist_ok=True)
            header.write_text(translate(Program.load().config), "utf-8")
            extension.include_dirs.append(str(header.parent))
        self.force = True  # Dates say nothing about headers and translated code.
        super().build_extension(extension)


def native(name: str, sources: str) -> Extension:
    files = sorted(map(str, PACKAGE.glob(sources)))
    return Extension(name, files, extra_compile_args=["-O2", "-g0", "-fno-semantic-interposition"])


setup(
    cmdclass={"build_ext": TranslateAndBuild},
    ext_modules=[
        native(SWITCH, "softswitch/native/*.c"),
        native("approxsw.job._tally", "job/native/tally.c"),
        native("approxsw.job._packing", "job/native/packing.c"),
    ],
)
