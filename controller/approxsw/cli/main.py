"""The `approxsw` command."""

import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Annotated, NoReturn

import typer

import approxsw
from approxsw.cli.display.terminal import Interrupted, log_to_stderr, say
from approxsw.cli.options import Commands
from approxsw.errors import ApproxSWError
from approxsw.startup import load

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

# Each is a module of this package, with a function of its name or a group called `app`.
_COMMANDS = (
    *("run", "complete", "report", "demo", "reproduce", "doctor", "controller", "worker", "decode"),
    *("net", "ctl", "predict", "shed", "sume"),
)


def make_app(names: Sequence[str] = _COMMANDS) -> Commands:
    """Returns the command line with these subcommands. Only their modules are imported."""
    app = Commands(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_approxsw)
    for name in names:
        module = import_module(f"approxsw.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(epilog=getattr(module, "EXAMPLES", None))(getattr(module, name))
    return app


def __getattr__(name: str) -> Commands:
    """Makes `app`, the whole command line, for a program that imports it."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    app = globals()[name] = make_app()
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"approxsw {approxsw.__version__}")
        raise typer.Exit


def _approxsw(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Run MapReduce jobs through a P4 switch that answers for their stragglers."""


def _interrupt(_number: int, _frame: object) -> NoReturn:
    # A second Ctrl-C must not cut the clean-up short.
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise Interrupted


def main() -> None:
    """Runs the command line, and turns errors and stop signals into a message and a status."""
    for number in _STOP_SIGNALS:
        # Under nohup, SIGHUP stays ignored.
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _interrupt)
    log_to_stderr()
    try:
        names = [name for name in sys.argv[1:2] if name in _COMMANDS] or _COMMANDS
        for name in names:
            load(f"approxsw.cli.{name}")
        make_app(names)(prog_name="approxsw")
    except ApproxSWError as error:
        _exit(str(error), error.exit_status)
    except OSError as error:
        _exit(str(error), 1)
    except Interrupted:
        _exit("interrupted", 1)


def _exit(message: str, status: int) -> NoReturn:
    with suppress(OSError):
        say(f"approxsw: {message}")
    sys.exit(status)
