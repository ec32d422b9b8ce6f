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
