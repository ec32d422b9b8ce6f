"""A word count that takes a set time, in 100 equal bursts. It stands for a user's slow mapper.

    paced_mapper.py [OPTION...] SECONDS[,SECONDS...] SLOWDOWN [SLOW_TASK[:SLOWDOWN]...]

    --bursts=N       another number of bursts
    --by-line        each line is a burst and takes a burst's time, so the mapper is splittable
    --smooth         a slow task writes smaller bursts, not rarer ones
    --busy           it computes for its time, and sleeps only for its slowdown
    --throttle=FILE  whichever attempt can lock this file is slow, as if on a throttled worker

Tasks take the times in turn. It runs as a script and imports little, so that many start quickly.
"""

import fcntl
import os
import re
import sys
import time
import unicodedata

BURSTS = 100


def words_of(text: str) -> list[str]:
    """Returns a text's words, normalised and in lower case."""
    return re.findall(r"\w+", unicodedata.normalize("NFC", text).lower())


def bursts_of(words: list[str], count: int = BURSTS) -> list[bytes]:
    """Returns the words as Map output, cut into `count` bursts of nearly equal length."""
    cuts = [len(words) * burst // count for burst in range(count + 1)]
    return [
        "".join(f"{w}\t1\n" for w in words[cuts[i] : cuts[i + 1]]).encode() for i in range(count)
    ]


def main() -> None:
    """Writes the words of stdin as Map output, at the pace that the arguments set."""
    began_at = time.monotonic()
    options = dict(a.partition("=")[::2] for a in sys.argv[1:] if a.startswith("--"))
    times, slowdown, *slow_tasks = sys.argv[1 + len(options) :]
    task = os.environ["mapreduce_task_partition"]  # noqa: SIM112
    first_attempt = os.environ["mapreduce_task_attempt_id"].endswith("_0")  # noqa: SIM112
    factors = dict(slow.partition(":")[::2] for slow in slow_tasks if first_attempt)
    slow = task in factors or ("--throttle" in options and _locks(options["--throttle"]))
    stretch = float(factors.get(task) or slowdown) if slow else 1

    seconds = times.split(",")
    bursts = round(int(options.get("--bursts", BURSTS)) * (stretch if "--smooth" in options else 1))
    interval = float(seconds[int(task) % len(seconds)]) * stretch / bursts
    text = sys.stdin.buffer.read().decode()
    by_line = (bursts_of(words_of(line), 1)[0] for line in text.split("\n")[:-1])
    output = by_line if "--by-line" in options else bursts_of(words_of(text), bursts)
    for number, burst in enumerate(output, 1):
        if "--busy" in options:
            _compute(interval / stretch)
        time.sleep(max(began_at + number * interval - time.monotonic(), 0))
        sys.stdout.buffer.write(burst)
        sys.stdout.flush()


def _locks(path: str) -> bool:
    try:
        fcntl.flock(os.open(path, os.O_RDONLY | os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _compute(seconds: float) -> None:
    until = time.process_time() + seconds
    while time.process_time() < until:
        sum(range(500))


if __name__ == "__main__":
    main()
