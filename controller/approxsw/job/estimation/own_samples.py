"""What a reducer keeps of an input that was cut into random units, of which some have finished."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from approxsw.job.input.sweeps import ALWAYS
from approxsw.job.output.trust import Basis, Doubt
from approxsw.job.shuffle.log import Log, LogStore
from approxsw.job.spec.plan import JobPlan

MIN_UNITS = 4
"""A sample of fewer units than this gives no interval."""


class OwnSample:
    """The lines of a dealt task's parts, or of a job's sweeps, by unit."""

    def __init__(self, sizes: Sequence[float], basis: Basis, store: LogStore) -> None:
        self.sizes, self.basis = sizes, basis
        self.lines: defaultdict[int, Log] = defaultdict(lambda: Log(store))
        self.records: Counter[int] = Counter()
        self.unused = Log(store)
        """What unfinished attempts had sent. It is no fair sample, but the truth includes it."""
        self.open_size = float(sum(sizes))
        self.sampled = 0
        """So many of the first units are whole, and stand for all."""
        self.stuck = False
        """True if the mapper hung, or was very slow, on some of the missing lines."""

    @property
    def doubt(self) -> Doubt | None:
        return Doubt.STUCK if self.stuck else Doubt.FEW_PARTS if self.sampled < MIN_UNITS else None

    def add(self, unit: int, lines: Iterable[bytes], records: int, size: float) -> None:
        """Takes the output of `size` of a unit's input."""
        self.lines[unit].extend(lines)
        self.records[unit] += records
        self.open_size -= size


class SweptSample(OwnSample):
    """The output of a job that works through its input in sweeps."""

    def __init__(self, plan: JobPlan, task_sizes: Sequence[int], store: LogStore) -> None:
        sizes = [0] * (plan.sweeps[-1] + 1)
        for sweep, size in zip(plan.sweeps, task_sizes, strict=True):
            sizes[sweep] += size * (sweep != ALWAYS)
        super().__init__(sizes, Basis.PARTS if plan.sweeps_cover_files else Basis.TASKS, store)
        self._sweeps, self._task_sizes = plan.sweeps, task_sizes
        self._open_tasks = Counter(plan.sweeps)

    def add_task(self, task: int, lines: Iterable[bytes], records: int, *, whole: bool) -> None:
        if (sweep := self._sweeps[task]) == ALWAYS:
            self.stuck |= not whole
            return
        self.add(sweep, lines, records, self._task_sizes[task] * whole)
        self._open_tasks[sweep] -= whole
        while self.sampled < len(self.sizes) and not self._open_tasks[self.sampled]:
            self.sampled += 1
