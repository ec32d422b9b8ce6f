"""Puts the translation together as one header, which `native/core.c` includes."""

import hashlib
import json

from approxsw.softswitch.translator import actions, controls, packets
from approxsw.softswitch.translator.fields import Fields, UnsupportedError

_UNSUPPORTED_SECTIONS = (
    "header_stacks",
    "header_unions",
    "meter_arrays",
    "learn_lists",
    "field_lists",
    "parse_vsets",
    "extern_instances",
)


def translate(config: bytes) -> str:
    """Returns the C header for a program in BMv2's JSON."""
    program = json.loads(config)
    for section in _UNSUPPORTED_SECTIONS:
        if program.get(section):
            raise UnsupportedError(section.replace("_", " "))

    fields = Fields(program)
    lines = [
        "/* Translated from p4c's JSON by approxsw.softswitch.translator. */",
        f'#define CONFIG_SHA256 "{hashlib.sha256(config).hexdigest()}"',
        *fields.declaration(),
        *actions.state_declaration(program),
        *controls.table_declarations(program),
        *actions.action_functions(program, fields),
        *packets.parse_function(program, fields),
        *packets.checksum_functions(program, fields),
        *controls.control_functions(program, fields),
        *packets.deparse_function(program, fields),
    ]
    return "\n".join(lines) + "\n"
