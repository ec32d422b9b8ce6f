from stages import run


def map_line(line):
    for word in line.split():
        yield word, 1


def reduce_group(word, values):
    yield word, sum(int(count) for (count,) in values)


run(map_line, reduce_group)
