from collections import Counter

from approxsw.lab.paced_mapper import bursts_of
from approxsw.lab.simulation.scripts import Script


def task(topic=0, *, words=400, seconds=2.0, slowdown=1.0, bursts=40):
    """Tasks on one topic are twins, and share no word with other topics."""
    text = [f"t{topic}w{n % 200}" for n in range(words)]
    return Script(6 * words, bursts_of(text, bursts), seconds, slowdown)


def with_stragglers(tasks, slow, topics=None, **options):
    return [
        task(n % (topics or tasks), slowdown=20 if n in slow else 1, **options)
        for n in range(tasks)
    ]


def exact_sums(scripts):
    lines = (line for script in scripts for burst in script.bursts for line in burst.splitlines())
    return Counter(line.split(b"\t")[0].decode() for line in lines)


def log(keys, costs=None, seconds_a_line=0.01, values=None):
    """A task that writes one record for each line, as a mapper of log lines does."""
    bursts = [b"%s\t%d\n" % pair for pair in zip(keys, values or [1] * len(keys), strict=True)]
    return Script(100 * len(keys), bursts, seconds_a_line * len(keys), costs=costs or ())


def true_sums(scripts):
    sums = Counter()
    for line in (line for s in scripts for burst in s.bursts for line in burst.splitlines()):
        key, value = line.split(b"\t")
        sums[key.decode()] += int(value)
    return sums
