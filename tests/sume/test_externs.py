"""The Verilog, on Icarus and under Verilator's lint. `make soak` sends 100,000 requests each."""

import os
import re
import subprocess

import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from approxsw.pipeline.program import P4_SOURCES
from approxsw.sume.outline import Outline
from approxsw.sume.overlay import VERILOG
from tests.support.tools import require_verilog

REQUESTS = os.environ.get("APPROXSW_REQUESTS", "3000")


@pytest.fixture(params=VERILOG)
def module(request, tmp_path):
    """The template, filled in as the flow does it."""
    text = VERILOG[request.param].read_text()
    path = tmp_path / f"{request.param}.v"
    path.write_text(text.replace("@MODULE_NAME@", request.param).replace("@EXTERN_NAME@", "x"))
    return path


def test_an_extern_does_what_its_model_and_its_p4_declaration_say(module):
    require_verilog("iverilog")
    declarations = Outline(P4_SOURCES / "sume/externs.p4").blocks(r"extern\s+void")
    [extern] = (extern for extern in declarations if extern.name.endswith(module.stem))
    bits_in, bits_out = (
        sum(map(int, re.findall(rf"\b{way} bit<(\d+)>", extern.parameters)))
        for way in ("in", "out")
    )
    variables = {
        "KIND": module.stem,
        "LATENCY": str(extern.annotation("Xilinx_MaxLatency")),
        "WIDTHS": f"{bits_in + 1} {bits_out}",
        "REQUESTS": REQUESTS,
    }
    runner = get_runner("icarus")
    runner.build(sources=[module], hdl_toplevel=module.stem, build_dir=module.parent)
    results = runner.test("tests.sume.extern_bench", module.stem, extra_env=variables)
    assert get_results(results) == (1, 0)


def test_verilator_has_no_complaint(module):
    require_verilog("verilator")
    command = ["verilator", "--lint-only", "-Wall", "--default-language", "1364-2001", module]
    lint = subprocess.run(command, capture_output=True, text=True)
    assert (lint.returncode, lint.stderr) == (0, "")
