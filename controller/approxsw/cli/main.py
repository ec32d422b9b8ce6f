"""The `approxsw` command."""

import signal
import sys
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

import approxsw
from approxsw.cli import (
    complete,
    controller,
    ctl,
    decode,
    demo,
    doctor,
    net,
    predict,
    report,
    reproduce,
    run,
    shed,
    sume,
    worker,
)
from approxsw.cli.display.terminal import Interrupted, log_to_stderr, say
from approxsw.cli.options import Commands
from approxsw.errors import ApproxSWError

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

app = Commands(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command(epilog=run.EXAMPLES)(run.run)
app.command()(complete.complete)
app.command()(report.report)
app.command()(demo.demo)
app.command()(reproduce.reproduce)
app.command()(doctor.doctor)
app.command()(controller.controller)
app.command()(worker.worker)
app.command()(decode.decode)
app.add_typer(net.app, name="net")
app.add_typer(ctl.app, name="ctl")
app.add_typer(predict.app, name="predict")
app.add_typer(shed.app, name="shed")
app.add_typer(sume.app, name="sume")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"approxsw {approxsw.__version__}")
        raise typer.Exit


@app.callback()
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
        app(prog_name="approxsw")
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
