"""The parser, the deparser and the checksums."""

from collections.abc import Iterator

from approxsw.softswitch.translator.actions import primitive
from approxsw.softswitch.translator.c_syntax import block, identifier
from approxsw.softswitch.translator.expressions import constant, expression
from approxsw.softswitch.translator.fields import Fields, Json, UnsupportedError, check_width, runs


def parse_function(program: Json, fields: Fields) -> Iterator[str]:
    """Yields the C parser, which returns the payload's offset. As in BMv2, short packets go on."""
    [parser] = program["parsers"]
    body = ["size_t offset = 0;", "uint64_t word;", _go_to(parser["init_state"])]
    for state in parser["parse_states"]:
        body.append(f"state_{identifier(state['name'])}:")
        for operation in state["parser_ops"]:
            body += _parser_operation(operation, program, fields)
        body += _transitions(state, program, fields)
    return block("static size_t parse(struct fields *f, const uint8_t *frame, size_t size)", body)


def _parser_operation(operation: Json, program: Json, fields: Fields) -> Iterator[str]:
    operand = operation["parameters"][0]
    if operation["op"] == "extract" and operand["type"] == "regular":
        size = fields.size(operand["value"])
        yield from block(f"if (size - offset < {size})", _fail(program, "PacketTooShort"))
        for run in runs(fields.of(operand["value"])):
            yield from run.load("frame + offset")
        yield f"{fields.validity(operand['value'])} = 1;"
        yield f"offset += {size};"
    else:
        yield from primitive(operand if operation["op"] == "primitive" else operation, fields)


def _transitions(state: Json, program: Json, fields: Fields) -> Iterator[str]:
    key = "UINT64_C(0)"
    key_bits = 0
    for part in state["transition_key"]:
        if part["type"] != "field":
            raise UnsupportedError(f"a select on a {part['type']}")
        # BMv2 pads each field of the key to whole bytes.
        bits = -(-fields.get(part["value"]).width // 8) * 8
        key = f"(shift_left({key}, {bits}) | {expression(part, fields)})"
        key_bits += bits
    check_width(f"the select in {state['name']}", key_bits)

    for transition in state["transitions"]:
        jump = _go_to(transition["next_state"])
        if "default" in (transition.get("type"), transition["value"]):
            yield jump
            return
        if transition["type"] != "hexstr":
            raise UnsupportedError(f"a transition of type {transition['type']}")
        care = constant(transition["mask"] or f"{(1 << key_bits) - 1:#x}")
        yield f"if ((({key} ^ {constant(transition['value'])}) & {care}) == 0) {jump}"
    yield from _fail(program, "NoMatch")


def _go_to(state: str | None) -> str:
    return "return offset;" if state is None else f"goto state_{identifier(state)};"


def _fail(program: Json, error: str) -> list[str]:
    code = dict(program["errors"])[error]
    return [f"f->standard_metadata_parser_error = {code};", "return offset;"]


def deparse_function(program: Json, fields: Fields) -> Iterator[str]:
    """Yields the C deparser, which writes the valid headers and returns their size."""
    [deparser] = program["deparsers"]
    if deparser.get("primitives"):
        raise UnsupportedError("primitives in the deparser")
    body = ["uint8_t *next = frame;"]
    for header in deparser["order"]:
        stores = [run.store("next") for run in runs(fields.of(header))]
        stores.append(f"next += {fields.size(header)};")
        body += block(f"if ({fields.validity(header)})", stores)
    body.append("return (size_t)(next - frame);")

    yield f"#define MAX_HEADER_BYTES {sum(map(fields.size, deparser['order']))}"
    signature = "static size_t deparse(const struct fields *restrict f, uint8_t *restrict frame)"
    yield from block(signature, body)


def checksum_functions(program: Json, fields: Fields) -> Iterator[str]:
    """Yields the C functions that verify and update checksums."""
    calculations = {calculation["name"]: calculation for calculation in program["calculations"]}
    for purpose in ("verify", "update"):
        body: list[str] = []
        for checksum in program["checksums"]:
            if checksum[purpose]:
                target = fields.get(checksum["target"])
                steps = _csum16(calculations[checksum["calculation"]], fields)
                if purpose == "verify":
                    steps.append(f"if (sum != {target}) f->standard_metadata_checksum_error = 1;")
                else:
                    steps.append(f"{target} = sum;")
                body += block(f"if ({expression(checksum['if_cond'], fields)})", steps)
        yield from block(f"static void {purpose}_checksums(struct fields *f)", body)


def _csum16(calculation: Json, fields: Fields) -> list[str]:
    if calculation["algo"] != "csum16":
        raise UnsupportedError(f"the checksum algorithm {calculation['algo']}")
    if any(part["type"] != "field" for part in calculation["input"]):
        raise UnsupportedError("a checksum over anything but fields")
    parts = list(runs(fields.get(part["value"]) for part in calculation["input"]))
    return [
        f"uint8_t bytes[{sum(run.size for run in parts)}];",
        *(run.store("bytes") for run in parts),
        "uint16_t sum = csum16(bytes, sizeof bytes);",
    ]
