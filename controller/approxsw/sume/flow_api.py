"""A real board's tables and registers, through the flow's own API in a Python 2 process."""

import json
import select
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from approxsw.errors import RejectedWriteError, SwitchError
from approxsw.pipeline.entities import Entry
from approxsw.sume.board import REGISTERS
from approxsw.sume.project import FLOW_FILES, PYTHON2, Project

# The first answer waits for scapy's import.
_FIRST_ANSWER_SECONDS = 30.0
_ANSWER_SECONDS = 5.0
_FAILED_ACCESS = 0xDEADBEEF
_REMEDY = (
    "Check that you are root, that sume_riffa is loaded and that nf0 is up. "
    "A board's first bitstream may need a reboot, and then approxsw sume push again"
)


class FlowApi:
    """A `Board` that passes each call to `flow/table_server.py`."""

    def __init__(self, project: Project, switch: str | None = None) -> None:
        project.require_api()
        self._switch = switch
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [PYTHON2, "-B", FLOW_FILES / "table_server.py"],
            cwd=project.api,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,
        )
        self._patience = _FIRST_ANSWER_SECONDS

    def close(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError), self._process, self._log:
            pass

    def add(self, entry: Entry) -> None:
        self._table("add", entry, entry.action, list(map(hex, entry.arguments)))

    def delete(self, entry: Entry) -> None:
        self._table("delete", entry)

    def holds(self, entry: Entry) -> bool:
        [(found, _)] = self._table("read", entry)
        return bool(found == "True")

    def read_register(self, name: str) -> Sequence[int]:
        # A counter may pass through 0xdeadbeef, but two do not at once.
        calls = [[name, index] for index in range(max(REGISTERS[name], 2))]
        results, printed = self._call("p4_regs_api", "reg_read", calls)
        values = [value % (1 << 32) for value in results]
        if printed or values.count(_FAILED_ACCESS) > 1:
            problem = printed.strip() or f"{_FAILED_ACCESS:#x}, the sign of a failed access"
            raise self._failure(f"reading the register {name} gave {problem}")
        return values[: REGISTERS[name]]

    def _table(self, verb: str, entry: Entry, *more: object) -> list[Any]:
        arguments = [entry.table, list(map(hex, entry.key)), *more]
        results, printed = self._call("p4_tables_api", f"table_cam_{verb}_entry", [arguments])
        # A key that is absent has a status of its own.
        refused = "ERROR" in printed if verb == "read" else printed.strip() != "success"
        if refused or not results:
            raise RejectedWriteError(
                f"the board would not {verb} {entry}: {printed.strip()}. The table may be full, "
                "or the board may run another bitstream: see approxsw sume selftest",
                self._switch,
            )
        return results

    def _call(self, module: str, function: str, calls: list[list[Any]]) -> tuple[list[Any], str]:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        with suppress(BrokenPipeError):
            requests.write(json.dumps([module, function, calls]).encode() + b"\n")
            requests.flush()
        # The flow's library waits for ever for a table that is not there.
        if not select.select([answers], [], [], self._patience)[0]:
            self._process.kill()
            raise self._failure(f"{function} got no answer from the board")
        if not (answer := answers.readline()):
            self._log.seek(0)
            last_lines = self._log.read().decode(errors="replace").splitlines()[-3:]
            raise self._failure(f"the flow's API has ended: {' '.join(last_lines)}")
        self._patience = _ANSWER_SECONDS
        results, printed = json.loads(answer)
        return results, printed

    def _failure(self, problem: str) -> SwitchError:
        return SwitchError(f"{problem}. {_REMEDY}", self._switch)
