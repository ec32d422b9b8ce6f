"""Expressions, evaluated in 64 bits.

BMv2 computes without bounds and p4c masks each result to its width, so wrapping changes nothing.
"""

from approxsw.softswitch.translator.fields import Fields, Json, UnsupportedError, check_width

_INFIX = {op: op for op in ("+", "-", "*", "&", "|", "^", "==", "!=", "<", "<=", ">", ">=")}
_INFIX |= {"and": "&&", "or": "||"}
_PREFIX = {"not": "!", "~": "~", "d2b": "!!", "b2d": "(uint64_t)"}
# C leaves a shift by 64 or more undefined, and P4 makes it 0.
_SHIFTS = {"<<": "shift_left", ">>": "shift_right"}


def expression(node: Json, fields: Fields) -> str:
    """Returns the C for an expression or an operand."""
    if "op" in node:
        return _operation(node, fields)
    value = node["value"]
    match node["type"]:
        case "expression":
            return expression(value, fields)
        case "field":
            return f"(uint64_t){fields.get(value)}"
        case "hexstr":
            return constant(value)
        case "bool":
            return str(int(value))
        case "runtime_data" | "local":
            return f"arguments[{value}]"
        case other:
            raise UnsupportedError(f"an operand of type {other}")


def constant(text: str) -> str:
    """Returns the C literal for a hexadecimal constant."""
    value = int(text, 16)
    if value < 0:
        raise UnsupportedError(f"the negative constant {text}")
    check_width(f"the constant {text}", value.bit_length())
    return f"UINT64_C({value:#x})"


def _operation(node: Json, fields: Fields) -> str:
    def side(name: str) -> str:
        return expression(node[name], fields)

    op = node["op"]
    if op in _INFIX:
        return f"({side('left')} {_INFIX[op]} {side('right')})"
    if op in _PREFIX:
        return f"({_PREFIX[op]}{side('right')})"
    if op in _SHIFTS:
        return f"{_SHIFTS[op]}({side('left')}, {side('right')})"
    if op == "?":
        return f"({side('cond')} ? {side('left')} : {side('right')})"
    raise UnsupportedError(f"the operator {op}")
