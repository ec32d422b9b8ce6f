"""Writes to the terminal, and escapes control characters in names, keys and mappers' messages."""

import logging
import re
import sys

# Control characters but tab and newline, those that reorder text, and bytes that are not UTF-8.
_UNSAFE = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Interrupted(BaseException):
    """Raised on a stop signal. Typer would give a KeyboardInterrupt its own message and status."""


def printable(text: str) -> str:
    """Returns the text with escapes for the characters that could control a terminal."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str) -> None:
    """Prints a message to stderr, since stdout may carry a result."""
    print(printable(text), file=sys.stderr, flush=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"approxsw: {record.getMessage()}")


def log_to_stderr() -> None:
    """Sends the package's log messages, from INFO up, to stderr."""
    logger = logging.getLogger("approxsw")
    logger.addHandler(_Notices())
    logger.setLevel(logging.INFO)
    logger.propagate = False


def plural(count: int, noun: str) -> str:
    """Returns a count with its noun, such as "1 task" or "2,000 tasks"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
