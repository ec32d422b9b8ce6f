"""Serves the flow's Python 2 API to ApproxSW, a line of JSON each way. It runs in sw/CLI."""

import importlib
import json
import os
import sys

MYPY = False  # Python 2 has no typing.
if MYPY:
    from typing import Any  # noqa: F401


class Printed:
    """Collects printed text, since the API prints its statuses and errors and returns nothing."""

    text = ""

    def write(self, text):
        # type: (str) -> None
        self.text += text

    def flush(self):
        # type: () -> None
        pass


def native(value):
    # type: (Any) -> Any
    """Converts JSON's strings to `str`. Python 2 reads them as `unicode`, which the API refuses."""
    if isinstance(value, list):
        return [native(item) for item in value]
    return value if isinstance(value, int) else str(value)


def serve():
    # type: () -> None
    """Answers each request on standard input with the calls' results and what they printed."""
    # The API's C libraries print too, so answers get a descriptor of their own.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.path.insert(0, os.getcwd())
    modules = {name: importlib.import_module(name) for name in ("p4_regs_api", "p4_tables_api")}
    for line in iter(sys.stdin.readline, ""):
        module, function, calls = native(json.loads(line))
        printed = sys.stdout = sys.stderr = Printed()
        try:
            results = [getattr(modules[module], function)(*arguments) for arguments in calls]
        except SystemExit:  # The API exits when an entry does not fit the table.
            results = []
        finally:
            sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
        answers.write(json.dumps([results, printed.text]) + "\n")
        answers.flush()


if __name__ == "__main__":
    serve()
