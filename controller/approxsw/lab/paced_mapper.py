"""A word count that takes a set time, in 100 equal bursts. It stands for a user's slow mapper.

    paced_mapper.py [--smooth] [--bursts=N] SECONDS[,SECONDS...] SLOWDOWN [SLOW_TASK...]

Tasks take the times in turn. With --smooth, a slow task writes smaller bursts, not rarer ones.
It runs as a script and imports little, so that 16 of them start quickly.
"""

import os
import re
import sys
import time
import unicodedata

BURSTS = 100


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFC", text).lower())


def bursts_of(words: list[str], count: int = BURSTS) -> list[bytes]:
    cuts = [len(words) * burst // count for burst in range(count + 1)]
    return [
        "".join(f"{w}\t1\n" for w in words[cuts[i] : cuts[i + 1]]).encode() for i in range(count)
    ]


def main() -> None:
    began_at = time.monotonic()
    options = dict(a.partition("=")[::2] for a in sys.argv[1:] if a.startswith("--"))
    times, slowdown, *slow_tasks = sys.argv[1 + len(options) :]
    task = os.environ["mapreduce_task_partition"]  # noqa: SIM112
    first_attempt = os.environ["mapreduce_task_attempt_id"].endswith("_0")  # noqa: SIM112
    stretch = float(slowdown) if first_attempt and task in slow_tasks else 1
    seconds = times.split(",")
    bursts = round(int(options.get("--bursts", BURSTS)) * (stretch if "--smooth" in options else 1))
    interval = float(seconds[int(task) % len(seconds)]) * stretch / bursts
    words = words_of(sys.stdin.buffer.read().decode())
    for number, burst in enumerate(bursts_of(words, bursts), 1):
        time.sleep(max(began_at + number * interval - time.monotonic(), 0))
        sys.stdout.buffer.write(burst)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
