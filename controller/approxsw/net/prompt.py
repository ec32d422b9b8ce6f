"""Mininet's prompt, with `approxsw` as one of its commands."""

import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

from approxsw.net.emulation import Emulation, import_mininet


def prompt(emulation: Emulation) -> None:
    """Runs the prompt until the user leaves. Ctrl-C ends a command, not the network."""
    commands = {"do_approxsw": _do_approxsw}
    command_line = type("Prompt", (import_mininet("cli").CLI,), commands)
    import_mininet("log").setLogLevel("output")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        command_line(emulation.mininet)
    finally:
        signal.signal(signal.SIGINT, previous)


def _do_approxsw(_prompt: Any, line: str) -> None:
    """Run approxsw, such as: approxsw run --net FILE -o OUT, or approxsw ctl status"""
    command = f"exec {shlex.quote(sys.executable)} -m approxsw {line}"
    with subprocess.Popen(command, shell=True) as process:
        while process.returncode is None:
            with suppress(KeyboardInterrupt):  # The command had the Ctrl-C too, and is cleaning up.
                process.wait()
