from stages import run


def map_line(line):
    document, _, text = line.partition("\t")
    for word in text.split():
        yield word, document


def reduce_group(word, values):
    yield word, ",".join(dict.fromkeys(document for (document,) in values))


run(map_line, reduce_group)
