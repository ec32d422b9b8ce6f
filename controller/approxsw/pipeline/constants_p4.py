"""Writes `wire.constants` as P4, so that each number is defined once."""

from approxsw.wire import constants
from approxsw.wire.constants import PAGE_WORDS, Flag, Kind, Outcome, Store

# These set widths and array sizes, where SDNet's older front end wants literals.
_MACROS = ("BANKS", "SLOT_BITS", "BANK_SLOTS", "KEY_CELL_BITS", "LANES", "DRAW_BITS", "PAGE_WORDS")
_WIDTHS = {
    "MAGIC": 16,
    "VERSION": 8,
    "HEADER_BYTES": 16,
    "MAX_PAYLOAD_BYTES": 16,
    "FIRST_SERVICE_PORT": 16,
    "SERVICE_PORT_MASK": 16,
    "CPU_PORT": 8,
    "FLOOD_GROUP": 16,
}


def render() -> str:
    values = vars(constants)
    words = [f"F({index})" for index in range(PAGE_WORDS)]
    word_rows = [" ".join(words[start : start + 8]) for start in range(0, PAGE_WORDS, 8)]
    sections = [
        ["// Written by `make p4` from approxsw/wire/constants.py. Make changes there."],
        [f"#define {name} {values[name]}" for name in _MACROS],
        [f"const bit<{width}> {name} = {values[name]:#x};" for name, width in _WIDTHS.items()],
        [f"#define FLAG_{flag.name}_BIT {flag.bit_length() - 1}" for flag in Flag],
        *(
            [f"#define {enum.__name__.upper()}_{m.name} 8w{m.value:#04x}" for m in enum]
            for enum in (Kind, Store, Outcome)
        ),
        [f"#define OUTCOMES {len(Outcome)}"],
        [" \\\n    ".join(["#define FOR_EACH_PAGE_WORD(F)", *word_rows])],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"
