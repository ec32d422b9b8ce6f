"""`approxsw demo`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

_ROW = "{:<16}{:>8}{:>13}   {}"


def demo(
    folder: Annotated[
        Path | None,
        Argument(metavar="FOLDER", help="Takes its first 8 texts. [default: 8 built-in ones]"),
    ] = None,
) -> None:
    """Compare the methods live. Of 16 tasks, two are 20 times slower."""
    from approxsw.lab import demo as experiment

    trials = experiment.trials(folder)
    print("16 word counts of 1 s each, on 8 pairs of texts. Two are made 20 times slower.")
    print("The switch is not told which. Waiting for them takes 20 s, so that run comes last.\n")
    print(_ROW.format("method", "time", "share error", "proxied tasks"), flush=True)
    for trial in trials:
        proxied = ", ".join(map(str, trial.report.proxied_tasks)) or "none"
        time, error = f"{trial.report.seconds:.1f} s", f"{trial.share_error:.0%}"
        print(_ROW.format(trial.name, time, error, proxied), flush=True)
    print("\nShare error: the miscounted words, as a share of the two slow tasks' words.")
