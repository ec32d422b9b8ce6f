"""ApproxSW: a P4 switch and its controller that take the straggler tail off MapReduce jobs."""

from importlib import import_module
from typing import TYPE_CHECKING

from approxsw.errors import ApproxSWError, InputError, JobError, SwitchError

if TYPE_CHECKING:
    from approxsw.runtime.api import Progress, Report, Result, run
    from approxsw.runtime.completion import complete
    from approxsw.runtime.report_file import load_report

__version__ = "0.1.0"
__all__ = [
    "ApproxSWError",
    "InputError",
    "JobError",
    "Progress",
    "Report",
    "Result",
    "SwitchError",
    "complete",
    "load_report",
    "run",
]
_MODULES = {"complete": "completion", "load_report": "report_file"}


def __getattr__(name: str) -> object:
    """Imports the API on first use, so that the package's other processes do not pay for it."""
    if name not in __all__:
        raise AttributeError(f"module 'approxsw' has no attribute {name!r}")
    return getattr(import_module(f"approxsw.runtime.{_MODULES.get(name, 'api')}"), name)
