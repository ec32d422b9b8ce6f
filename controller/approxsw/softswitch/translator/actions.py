"""Actions, their primitives, and the registers and counters that they touch."""

from collections.abc import Iterator

from approxsw.softswitch.translator.c_syntax import block, c_type, identifier, mask
from approxsw.softswitch.translator.expressions import expression
from approxsw.softswitch.translator.fields import Field, Fields, Json, UnsupportedError, check_width


def state_declaration(program: Json) -> Iterator[str]:
    """Yields the C struct of registers and counters, and a function that finds counter cells."""
    members = []
    for register in program["register_arrays"]:
        check_width(f"the register {register['name']}", register["bitwidth"])
        cell = c_type(register["bitwidth"])
        members.append(f"{cell} {_array(register['name'])}[{register['size']}];")
    cases = []
    for counter in program["counter_arrays"]:
        if counter["is_direct"]:
            raise UnsupportedError(f"the direct counter {counter['name']}")
        name = _array(counter["name"])
        members.append(f"struct count {name}[{counter['size']}];")
        cases.append(f"if (counter == {counter['id']}) return CELL(state->{name}, index);")

    yield from block("struct state", members, "};")
    signature = "static struct count *counter_cell(struct state *state, int counter, size_t index)"
    yield from block(signature, [*cases, "return NULL;"])


def action_functions(program: Json, fields: Fields) -> Iterator[str]:
    """Yields a C function for each action."""
    for action in program["actions"]:
        for parameter in action["runtime_data"]:
            check_width(f"the parameter {parameter['name']}", parameter["bitwidth"])
        yield f"/* {identifier(action['name'])} */"
        yield from block(
            f"INLINE void action_{action['id']}"
            "(struct fields *restrict f, struct state *restrict state, const uint64_t *arguments)",
            (line for call in action["primitives"] for line in primitive(call, fields)),
        )


def primitive(call: Json, fields: Fields) -> Iterator[str]:
    """Yields the C statements for one call of a primitive."""
    operands = call["parameters"]

    def name(position: int) -> str:
        return str(operands[position]["value"])

    def value(position: int) -> str:
        return expression(operands[position], fields)

    def array(position: int) -> str:
        return f"state->{_array(name(position))}"

    match call["op"]:
        case "assign" | "set":
            yield _assign(fields.get(operands[0]["value"]), value(1))
        case "register_read":
            yield _assign(fields.get(operands[0]["value"]), f"READ({array(1)}, {value(2)})")
        case "register_write":
            yield f"WRITE({array(0)}, {value(1)}, {value(2)});"
        case "count":
            yield f"count_packet(CELL({array(0)}, {value(1)}), f->standard_metadata_packet_length);"
        case "mark_to_drop":
            yield "f->standard_metadata_egress_spec = DROP_PORT;"
            yield "f->standard_metadata_mcast_grp = 0;"
        case "truncate":
            yield f"f->truncated_to = {value(0)};"
        case "add_header":
            clear = (f"{field} = 0;" for field in fields.of(name(0)))
            yield from block(f"if (!{fields.validity(name(0))})", clear)
            yield f"{fields.validity(name(0))} = 1;"
        case "remove_header":
            yield f"{fields.validity(name(0))} = 0;"
        case other:
            raise UnsupportedError(f"the primitive {other}")


def _assign(field: Field, value: str) -> str:
    return f"{field} = {value} & {mask(field.width)};"


def _array(name: str) -> str:
    return f"array_{identifier(name)}"
