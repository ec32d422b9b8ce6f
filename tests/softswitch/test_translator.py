import json

import pytest

from approxsw.pipeline.program import Program
from approxsw.softswitch.translator.fields import UnsupportedError
from approxsw.softswitch.translator.translate import translate


def first_keyed_table(program):
    return next(table for table in program["pipelines"][0]["tables"] if table["key"])


CHANGES = {
    "header stacks": lambda p: p["header_stacks"].append({"name": "labels"}),
    "the primitive resubmit": lambda p: p["actions"][0]["primitives"].append(
        {"op": "resubmit", "parameters": []}
    ),
    "the field scalars.wide: 128 bits": lambda p: p["header_types"][0]["fields"].append(
        ["wide", 128]
    ),
    "the operator sat_cast": lambda p: p["pipelines"][0]["conditionals"][0].update(
        expression={"op": "sat_cast"}
    ),
    "the lpm or masked key": lambda p: first_keyed_table(p)["key"][0].update(match_type="lpm"),
    "the checksum algorithm crc16": lambda p: p["calculations"][0].update(algo="crc16"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_what_the_embedded_switch_cannot_run_is_refused_by_name(name):
    program = json.loads(Program.load().config)
    CHANGES[name](program)
    with pytest.raises(UnsupportedError, match=name):
        translate(json.dumps(program).encode())
