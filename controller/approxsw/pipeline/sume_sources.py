"""The SUME program as the P4→NetFPGA flow takes it: one folder, with every table in TopPipe.

The flow's scripts address an action as `TopPipe.NAME`, and no public project has a table anywhere
else. So a stage with a table is pasted into TopPipe, whose parameters have the same names.
"""

import re
import textwrap
from pathlib import Path

from approxsw.pipeline.program import P4_SOURCES

_PIPELINE_FILE = "pipeline.p4"

_INCLUDE = re.compile(r'#include "(?:.*/)?(.+)"')
_NAME_ANNOTATION = re.compile(r'^ *@name\("\.\w+"\)\n', re.MULTILINE)
_STAGE = re.compile(
    r"(?P<preamble>.*)^control (?P<type>\w+)\([^)]*\) \{\n"
    r"(?P<declarations>.*)\n^    apply \{\n(?P<body>.*)^    \}\n\}\n",
    re.MULTILINE | re.DOTALL,
)


def flat_sources(root: Path = P4_SOURCES) -> dict[str, str]:
    """Returns the text of each of the SUME program's files, by name."""
    paths = sorted([*root.glob("include/**/*.p4"), *root.glob("sume/*.p4")])
    sources = {path.name: _INCLUDE.sub(r'#include "\1"', path.read_text("utf-8")) for path in paths}
    for name in [name for name, text in sources.items() if "\n    table " in text]:
        stage = _STAGE.fullmatch(_NAME_ANNOTATION.sub("", sources[name]))
        assert stage, f"{name} has a table, so it must be one control"
        sources[_PIPELINE_FILE] = _paste(stage, name, sources[_PIPELINE_FILE])
        sources[name] = f"{stage['preamble']}// The control itself is part of TopPipe.\n"
    return sources


def _paste(stage: re.Match[str], file: str, pipeline: str) -> str:
    instance = re.search(rf"^    {stage['type']}\(\) (\w+);\n", pipeline, re.MULTILINE)
    assert instance, f"TopPipe has no {stage['type']}"
    body = textwrap.indent(stage["body"], "    ")
    return pipeline.replace(instance[0], f"\n    // {file}\n{stage['declarations']}\n").replace(
        f"{instance[1]}.apply(hdr, meta);", f"{{ // {file}\n{body}        }}"
    )
