"""A word count in which each line takes a set time, and longer if it begins with a capital.

    priced_mapper.py SECONDS_A_LINE TIMES_LONGER

So its time comes from its data alone. It runs as a script and imports little.
"""

import sys
import time


def command(seconds_a_line: float, times_longer: float = 1) -> str:
    """Returns the shell command that runs this mapper."""
    import shlex  # Imported here, so that the script starts quickly.

    script = sys.executable, "-I", "-S", __file__
    return shlex.join([*script, str(seconds_a_line), str(times_longer)])


def as_lines(words: list[str], count: int, first_word: str) -> str:
    """Returns the words as `count` lines, each of which begins with `first_word`."""
    return "".join(f"{first_word} {' '.join(words[n::count])}\n" for n in range(count))


def main() -> None:
    """Writes the words of stdin as Map output, and sleeps for each line's time."""
    due_at = time.monotonic()
    seconds, times_longer = map(float, sys.argv[1:])
    for line in sys.stdin.buffer:
        due_at += seconds * (times_longer if line[:1].isupper() else 1)
        time.sleep(max(due_at - time.monotonic(), 0))
        sys.stdout.buffer.write(b"".join(word + b"\t1\n" for word in line.lower().split()))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
