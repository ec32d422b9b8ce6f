from stages import run


def map_line(line):
    yield line.split()


def reduce_group(station, values):
    yield station, max((temperature for (temperature,) in values), key=float)


run(map_line, reduce_group)
