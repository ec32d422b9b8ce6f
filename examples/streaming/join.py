from stages import run


def map_line(line):
    table, user, value = line.split(",", 2)
    yield user, 0 if table == "user" else 1, value  # A user's name sorts before their orders.


def reduce_group(user, values):
    name = None
    for tag, value in values:
        if tag == "0":
            name = value
        elif name is not None:
            yield user, name, value


run(map_line, reduce_group)
