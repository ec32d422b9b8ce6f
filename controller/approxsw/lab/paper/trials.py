"""One seeded job of the experiment, under the virtual clock or in real time."""

import random
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from approxsw.job.records.aggregates import SUM
from approxsw.lab import workload
from approxsw.lab.paced_mapper import BURSTS, bursts_of, words_of
from approxsw.lab.paper.datasets import Dataset
from approxsw.lab.simulation.cluster import Cluster
from approxsw.lab.simulation.scripts import Script
from approxsw.lab.workload import SLOWDOWN, TASKS
from approxsw.options.checks import MethodName, choose_method
from approxsw.options.placement import SwitchName
from approxsw.options.run import RunOptions
from approxsw.runtime.api import run
from approxsw.runtime.result import Result
from approxsw.wire.constants import KEY_CELL_BITS
from approxsw.wire.settings import Settings

# Long enough for 16 mappers and BMv2 to keep their pace on two cores, at one record a packet.
_LIVE_TASK_SECONDS = 4.0


@dataclass(frozen=True)
class Setup:
    """A trial's settings. The paper's methods run under its rules, and ours under the defaults."""

    method: MethodName
    theta: float = Settings.theta
    exponent: float = Settings.exponent
    table_bits: int = KEY_CELL_BITS
    stragglers: int = 2
    slowdown: float = SLOWDOWN

    @property
    def paper(self) -> bool:
        return not choose_method(self.method).estimates


class Draw(NamedTuple):
    """The texts, times and stragglers that a seed picks, alike for every method and clock."""

    seed: int
    texts: Sequence[str]
    seconds: Sequence[float]
    slow_tasks: Sequence[int]


def draw(dataset: Dataset, stragglers: int, seed: int) -> Draw:
    """Returns the texts, task times and stragglers for a seed."""
    rng = random.Random(seed)
    seconds = [rng.uniform(0.9, 1.1) for _ in range(TASKS)]
    slow_tasks = sorted(rng.sample(range(TASKS), TASKS)[:stragglers])
    return Draw(seed, dataset.draw(rng), seconds, slow_tasks)


def run_virtual(setup: Setup, drawn: Draw) -> Result:
    """Runs one trial in the simulator, under the virtual clock."""
    scripts = []
    for task, text in enumerate(drawn.texts):
        slowdown = setup.slowdown if task in drawn.slow_tasks else 1
        bursts = bursts_of(words_of(text), round(BURSTS * slowdown))
        scripts.append(Script(len(text.encode()), bursts, drawn.seconds[task], slowdown))
    settings = RunOptions((), **_options(setup, drawn)).settings(SUM)
    cluster = Cluster(seed=drawn.seed)
    if setup.table_bits < KEY_CELL_BITS:
        cluster.network.key_mask = (1 << setup.table_bits) - 1
    return cluster.submit(scripts, settings, TASKS, intervals=not setup.paper).finish()


def run_live(switch: SwitchName, topology: str | None, setup: Setup, drawn: Draw) -> Result:
    """Runs one trial in real time, with paced mappers."""
    seconds = [_LIVE_TASK_SECONDS * share for share in drawn.seconds]
    with tempfile.TemporaryDirectory(prefix="approxsw-") as scratch:
        return run(
            workload.write_inputs(drawn.texts, Path(scratch)),
            mapper=workload.paced_command(seconds, drawn.slow_tasks, setup.slowdown, smooth=True),
            workers=TASKS,
            switch=switch,
            topology=topology,
            **_options(setup, drawn),
        )


def _options(setup: Setup, drawn: Draw) -> dict[str, Any]:
    # The budget is lifted, so that a sweep's many stragglers are estimated rather than waited for.
    rules = {"paper": True} if setup.paper else {"intervals": True, "max_proxied": 1.0}
    given = {"method": setup.method, "theta": setup.theta, "exponent": setup.exponent}
    return {"seed": drawn.seed, **given, **rules}
