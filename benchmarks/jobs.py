"""Runs `approxsw run` as a user would, and looks at what it did."""

import json
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

import psutil

from benchmarks.measure import check, command

_LOOK_SECONDS = 0.25


@dataclass
class JobRun:
    folder: Path
    seconds: float = 0.0
    report: dict[str, Any] = field(default_factory=dict)
    peak_bytes: int = 0
    """Of the largest process. This and the next are known only for a job that was observed."""
    controller_seconds: float = 0.0

    @property
    def output(self) -> Path:
        return self.folder / "out.txt"

    @property
    def task_seconds(self) -> float:
        """From the first task's start to the result, so without the switch's start."""
        return float(
            self.report["seconds"] - min(t["started"] for t in self.report["task_details"])
        )

    def rows(self) -> dict[str, list[Decimal]]:
        lines = (line.split("\t") for line in self.output.read_text("utf-8").split("\n")[:-1])
        return {key: list(map(Decimal, numbers)) for key, *numbers in lines}

    def sums(self) -> dict[str, Decimal]:
        return {key: numbers[0] for key, numbers in self.rows().items()}


def run_job(folder: Path, *arguments: object, report: bool = True, observe: bool = False) -> JobRun:
    outcome, report_file = JobRun(folder), folder / "report.json"
    job = command("run", *arguments, "-o", outcome.output, *["--report", report_file] * report)
    began_at = time.perf_counter()
    with (folder / "stderr.txt").open("w+") as said:
        with subprocess.Popen(job, stdin=subprocess.DEVNULL, stderr=said) as process:
            while observe and process.poll() is None:
                _look(process.pid, outcome)
                time.sleep(_LOOK_SECONDS)
        outcome.seconds = time.perf_counter() - began_at
        said.seek(0)
        check(process.returncode == 0, said.read())
    outcome.report = json.loads(report_file.read_bytes()) if report else {}
    return outcome


def _look(pid: int, outcome: JobRun) -> None:
    with suppress(psutil.Error):
        master = psutil.Process(pid)
        for process in (master, *master.children(recursive=True)):
            with suppress(psutil.Error, OSError, IndexError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = int(status.split("VmHWM:")[1].split()[0]) * 1024
                outcome.peak_bytes = max(outcome.peak_bytes, peak)
                if "approxsw.runtime.daemons.controller_daemon" in process.cmdline():
                    outcome.controller_seconds = sum(process.cpu_times()[:2])
