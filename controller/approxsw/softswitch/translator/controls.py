"""Ingress and egress: tables and conditions, joined by jumps."""

from collections.abc import Iterator

from approxsw.softswitch.translator.c_syntax import block, identifier
from approxsw.softswitch.translator.expressions import constant, expression
from approxsw.softswitch.translator.fields import Fields, Json, UnsupportedError


def keyed_tables(program: Json) -> list[Json]:
    """Returns the tables that a controller can write, in the order that the core numbers them."""
    return [t for pipeline in program["pipelines"] for t in pipeline["tables"] if t["key"]]


def table_declarations(program: Json) -> Iterator[str]:
    """Yields the C declarations of the number of tables and of their shapes."""
    tables = keyed_tables(program)
    arguments = max(len(action["runtime_data"]) for action in program["actions"])
    yield f"#define TABLES {len(tables)}"
    shapes = (f"{{{len(t['key'])}, {arguments}, {t['max_size']}}}," for t in tables)
    yield from block("static const struct table_shape table_shapes[TABLES] =", shapes, "};")


def control_functions(program: Json, fields: Fields) -> Iterator[str]:
    """Yields a C function each for ingress and egress."""
    numbers = {table["name"]: number for number, table in enumerate(keyed_tables(program))}
    for pipeline in program["pipelines"]:
        body = ["const uint64_t *hit;", _go_to(pipeline["init_table"])]
        for condition in pipeline["conditionals"]:
            test = expression(condition["expression"], fields)
            body.append(f"node_{identifier(condition['name'])}:")
            body.append(f"if ({test}) {_go_to(condition['true_next'])}")
            body.append(_go_to(condition["false_next"]))
        for table in pipeline["tables"]:
            body.append(f"node_{identifier(table['name'])}:")
            if table["key"]:
                body += _lookup(table, numbers[table["name"]], fields)
            body += _miss(table)
        parameters = "struct fields *restrict f, struct state *restrict state, struct table *tables"
        yield from block(f"static void {pipeline['name']}({parameters})", body)


def _lookup(table: Json, number: int, fields: Fields) -> Iterator[str]:
    if table["type"] != "simple" or table.get("entries") or table.get("direct_meters"):
        raise UnsupportedError(f"a profile, meter or constant entries in {table['name']}")
    key = []
    for part in table["key"]:
        if part["match_type"] != "exact" or part["mask"]:
            raise UnsupportedError(f"the {part['match_type']} or masked key of {table['name']}")
        key.append(str(fields.get(part["target"])))

    words = f"(const uint64_t[]){{{', '.join(key)}}}"
    yield f"hit = table_find(&tables[{number}], {words}, {len(key)});"
    for action in table["action_ids"]:
        steps = [f"action_{action}(f, state, hit + 1);", _after(table, action, "__HIT__")]
        yield from block(f"if (hit && *hit == {action})", steps)


def _miss(table: Json) -> Iterator[str]:
    default = table["default_entry"]
    if not default["action_entry_const"]:
        raise UnsupportedError(f"the changeable default action of {table['name']}")
    data = ", ".join(map(constant, default["action_data"]))
    arguments = f"(const uint64_t[]){{{data}}}" if data else "NULL"
    yield f"action_{default['action_id']}(f, state, {arguments});"
    yield _after(table, default["action_id"], "__MISS__")


def _after(table: Json, action: int, result: str) -> str:
    successors = table["next_tables"]
    action_name = table["actions"][table["action_ids"].index(action)]
    return _go_to(successors[result if result in successors else action_name])


def _go_to(node: str | None) -> str:
    return "return;" if node is None else f"goto node_{identifier(node)};"
