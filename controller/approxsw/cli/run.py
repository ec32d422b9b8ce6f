"""`approxsw run`. Its options are declared in `approxsw.options`."""

from inspect import signature
from typing import Annotated, Any

from typer import Argument, Exit, Option

from approxsw.cli import BEGAN_AT
from approxsw.cli.display import progress_display
from approxsw.cli.display.summary import summarise
from approxsw.cli.display.terminal import say
from approxsw.cli.options import run_parameters
from approxsw.runtime import api

EXAMPLES = """\b
Examples:
  approxsw run books/ -o counts.txt
  approxsw run 'logs/*.gz' -o - --mapper ./statuses.py --workers 16
  approxsw run logs/ -o out.txt --mapper ./map.py --reducer ./reduce.py
  approxsw run logs/ -o out.txt --intervals --finish-within 60 --report job.json
"""
_APPROXIMATE_STATUS = 3


def run(
    inputs: Annotated[
        list[str],
        Argument(metavar="INPUT", help="Files (gzip too), folders, globs, URLs, or - for stdin."),
    ],
    output: Annotated[
        str, Option("-o", "--output", metavar="OUT", help="The result's file, or - for stdout.")
    ],
    fail_if_approximate: Annotated[
        bool, Option("--fail-if-approximate", help="Exit with 3 if the result is approximate.")
    ] = False,
    **options: Any,
) -> None:
    """Run a job through the switch. It writes each key's sum, or the reducer's output."""
    given = {name: value for name, value in options.items() if value is not None}
    with progress_display() as on_progress:
        result = api.run(inputs, output, **given, on_progress=on_progress, began_at=BEGAN_AT)
    say(summarise(result.report))
    if fail_if_approximate and not result.exact:
        raise Exit(_APPROXIMATE_STATUS)


_inputs, _output, _fail, _ = signature(run).parameters.values()
_parameters = [_inputs, _output, *run_parameters(), _fail.replace(kind=_fail.KEYWORD_ONLY)]
vars(run)["__signature__"] = signature(run).replace(parameters=_parameters)
run.__annotations__ = {parameter.name: parameter.annotation for parameter in _parameters}
