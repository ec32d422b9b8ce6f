"""The rules of the P4→NetFPGA flow that a P4 compiler does not know. See docs/sume-program.md."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from approxsw.sume.outline import Outline
from approxsw.sume.overlay import VERILOG

_STOCK_REGISTERS = {
    "reg_rw": ["index", "newVal", "opCode", "result"],
    "reg_raw": ["index", "newVal", "incVal", "opCode", "result"],
    "reg_praw": ["index", "newVal", "incVal", "opCode", "compVal", "relOp", "result", "boolean"],
}
_KINDS = (
    *_STOCK_REGISTERS,
    *("reg_ifElseRaw", "reg_sub", "reg_multi_raws", "shift_reg", "bloom_filter"),
    *("lrc", "timestamp", "ip_chksum", *VERILOG),
)
_EXTERN = r"extern\s+void"
_DIGEST_BITS = 256
_ADDRESSES, _ADDRESSES_A_TABLE = 2048, 256
_MIN_TABLE_SIZE, _MIN_KEY_BITS = 64, 12
_LARGEST_FRAME_BITS = 8 * 1514
_UNSUPPORTED = {
    r"[/%]": "SDNet has no division or modulo",
    r"(<<|>>)\s*[a-z]": "SDNet is not known to shift by a variable",
    r"&&&|\bvarbit\b|\bexit\b|\bconst\s+entries\b": "SDNet is not known to take this",
    r"\b\w+_t\s*\[\s*\d+\s*\]\s*\w": "SDNet is not known to take header stacks",
    r"\breject\b": "SDNet does not drop a rejected packet. Accept it, and test validity",
    r"\bsume_metadata\s*\.\s*drop\s*=[^=]": "the queues ignore drop. Set dst_port to 0",
}

Findings = Iterator[tuple[int, str]]
"""A rule's messages, each after its offset in the program."""


class Problem(NamedTuple):
    """A broken rule, and the file and line where it is broken."""

    place: str
    rule: str
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {self.text} [{self.rule}]"


def lint(source: Path) -> list[Problem]:
    """Returns every breach of the flow's rules in a P4 program."""
    program = Outline(source)
    return [
        Problem(program.place(offset), rule.__name__.replace("_", "-"), text)
        for rule in RULES
        for offset, text in rule(program)
    ]


def one_call_site(program: Outline) -> Findings:
    """Finds externs that are called from more than one place."""
    for extern in program.blocks(_EXTERN):
        for call in list(re.finditer(rf"\b{extern.name}\s*\(", program.text))[2:]:
            yield call.start(), f"a second call of {extern.name} would get state of its own"


def extern_annotations(program: Outline) -> Findings:
    """Finds externs that do not declare their latency or control width."""
    for extern in program.blocks(_EXTERN):
        for name in ("Xilinx_MaxLatency", "Xilinx_ControlWidth"):
            if extern.annotation(name) is None:
                yield extern.start, f"{extern.name} lacks @{name}"


def extern_kind(program: Outline) -> Findings:
    """Finds externs whose name does not end in exactly one known kind."""
    for extern in program.blocks(_EXTERN):
        kinds = [kind for kind in _KINDS if kind in extern.name]
        if len(kinds) != 1 or not re.fullmatch(rf"\w+_{kinds[0]}", extern.name):
            yield extern.start, f"{extern.name} must be PREFIX_KIND, with just one known kind in it"


def stock_register(program: Outline) -> Findings:
    """Finds stock registers with the wrong parameters, or a control width of 0."""
    for extern in program.blocks(_EXTERN):
        for kind, parameters in _STOCK_REGISTERS.items():
            if extern.name.endswith(kind) and extern.parameter_names != parameters:
                yield extern.start, f"{extern.name} must take {', '.join(parameters)}"
            if extern.name.endswith(kind) and extern.annotation("Xilinx_ControlWidth") == 0:
                yield extern.start, f"{extern.name} needs a control width of at least 1"


def digest_size(program: Outline) -> Findings:
    """Finds a digest that is missing or is not 256 bits wide."""
    digest = next((s for s in program.blocks("struct") if s.name == "digest_data_t"), None)
    bits = sum(map(int, re.findall(r"bit\s*<\s*(\d+)\s*>", digest.body))) if digest else 0
    if bits != _DIGEST_BITS:
        yield digest.start if digest else 0, f"digest_data_t has {bits} bits, not {_DIGEST_BITS}"


def address_budget(program: Outline) -> Findings:
    """Finds a program whose tables and externs need more addresses than the host has."""
    widths = (extern.annotation("Xilinx_ControlWidth") for extern in program.blocks(_EXTERN))
    tables = len(list(program.blocks("table")))
    addresses = _ADDRESSES_A_TABLE * tables + sum(1 << min(w, 64) for w in widths if w)
    if addresses > _ADDRESSES:
        yield 0, f"tables and externs take {addresses} of the host's {_ADDRESSES} addresses"


def top_blocks(program: Outline) -> Findings:
    """Finds top-level blocks that are missing or end in the wrong parameters."""
    blocks = {block.name: block for block in program.blocks("parser|control")}
    for name in ("TopParser", "TopPipe", "TopDeparser"):
        if (block := blocks.get(name)) is None:
            yield 0, f"the flow's wrapper needs a {name}"
        elif block.parameter_names[-2:] != ["digest_data", "sume_metadata"]:
            yield block.start, f"{name}'s last parameters must be digest_data and sume_metadata"


def packet_region(program: Outline) -> Findings:
    """Finds a parser or deparser whose packet region cannot hold a whole frame."""
    for block in program.blocks("parser|control"):
        bits = block.annotation("Xilinx_MaxPacketRegion") or 0
        if block.name in ("TopParser", "TopDeparser") and bits < _LARGEST_FRAME_BITS:
            yield block.start, f"@Xilinx_MaxPacketRegion must be {_LARGEST_FRAME_BITS} bits or more"


def table_place(program: Outline) -> Findings:
    """Finds tables outside TopPipe, or a program without any table."""
    tables = list(program.blocks("table"))
    if not tables:
        yield 0, "the flow's Makefile fails without a table"
    pipes = [control for control in program.blocks("control") if control.name == "TopPipe"]
    for table in tables:
        if not any(pipe.start < table.start < pipe.end for pipe in pipes):
            yield table.start, f"the flow's API finds {table.name}'s actions only in TopPipe"


def table_shape(program: Outline) -> Findings:
    """Finds tables with too few entries or too narrow a key."""
    for table in program.blocks("table"):
        size = re.search(r"\bsize\s*=\s*(\d+)\s*;", table.body)
        if not size or int(size[1]) < _MIN_TABLE_SIZE:
            yield table.start, f"{table.name} needs a plain size of {_MIN_TABLE_SIZE} or more"
        keys = re.findall(r"(\w+)\s*:\s*(?:exact|ternary|lpm)\b", table.body)
        if sum(program.width_of(key) or _MIN_KEY_BITS for key in keys) < _MIN_KEY_BITS:
            yield table.start, f"{table.name} needs a key of {_MIN_KEY_BITS} bits or more"


def parameter_name(program: Outline) -> Findings:
    """Finds action parameters whose names would make the flow's API skip them."""
    for action in program.blocks("action"):
        for name in action.parameter_names:
            if "hit" in name or "padding" in name:
                problem = f"the flow's API would skip {name}, as it has hit or padding in it"
                yield action.start, problem


def sdnet_subset(program: Outline) -> Findings:
    """Finds P4 constructs that SDNet does not support, or is not known to."""
    for pattern, text in _UNSUPPORTED.items():
        for match in re.finditer(pattern, program.text):
            yield match.start(), f"{match[0].strip()}: {text}"


RULES: tuple[Callable[[Outline], Findings], ...] = (
    one_call_site,
    extern_annotations,
    extern_kind,
    stock_register,
    digest_size,
    address_budget,
    top_blocks,
    packet_region,
    table_place,
    table_shape,
    parameter_name,
    sdnet_subset,
)
