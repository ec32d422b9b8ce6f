"""Writes to the terminal. File names, keys and a mapper's messages stay text there."""

import logging
import re
import sys

# Control characters but tab and newline, those that reorder text, and bytes that are not UTF-8.
_UNSAFE = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Interrupted(BaseException):
    """Ctrl-C or SIGTERM. Typer would give a KeyboardInterrupt its own message and exit status."""


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str) -> None:
    """Messages go to stderr, since stdout may carry a result."""
    print(printable(text), file=sys.stderr, flush=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"approxsw: {record.getMessage()}")


def log_to_stderr() -> None:
    logger = logging.getLogger("approxsw")
    logger.addHandler(_Notices())
    logger.setLevel(logging.INFO)
    logger.propagate = False


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
