"""The options of `approxsw run`, and what they come to when they are taken together."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import get_args

from approxsw.files import PathName, names_of
from approxsw.job.progress import OnProgress
from approxsw.job.records.aggregates import Aggregate
from approxsw.job.shuffle.memory import POOL_BYTES
from approxsw.job.spec.commands import MapFunction
from approxsw.options import checks
from approxsw.options.checks import STALL_TIMEOUT_SECONDS, MethodName, Size
from approxsw.options.declaration import OptionGroup, option
from approxsw.options.placement import ClusterOptions
from approxsw.options.streaming import StreamingOptions
from approxsw.wire.settings import Settings

# `--help` shows these first, in this order.
EVERYDAY = ("mapper", "reducer", "method", "workers", "tasks", "report")
_METHODS = ", ".join(get_args(MethodName))


@dataclass(frozen=True, kw_only=True)
class JobOptions(OptionGroup):
    """Input and resources."""

    mapper: str | MapFunction | None = option(
        None, "CMD", "Turns lines into key<TAB>value lines. [default: count words]"
    )
    report: PathName | None = option(None, "FILE", "Also write a report, as JSON.")
    workers: int | None = option(None, "N", "Tasks that run at once. [default: one a core]")
    tasks: int | None = option(None, "N", "Cut the input into N splits. [default: one a file]")
    encoding: str | None = option(None, "NAME", "The input's encoding. [default: utf-8]")
    stall_timeout: float = option(
        STALL_TIMEOUT_SECONDS, "SECONDS", "Fail when nothing has moved for this long."
    )
    shuffle_memory: Size = option(POOL_BYTES, "SIZE", "Each reducer's read pool. [default: 16MiB]")
    memory_limit: Size | None = option(
        None, "SIZE", "What a reducer may use. [default: its share of the machine]"
    )


@dataclass(frozen=True, kw_only=True)
class StragglerOptions(OptionGroup):
    """Late tasks and estimates."""

    method: MethodName = option("auto", "NAME", f"What to do about a late task: {_METHODS}.")
    intervals: bool = option(False, None, "Add each key's 95% interval, and give the total's.")
    finish_within: float | None = option(None, "SECONDS", "Give the best answer by then, or fail.")
    deadline: float | None = option(
        None, "SECONDS", "Stop waiting for late tasks this long after the first task ends."
    )
    max_proxied: float = option(
        Settings.max_proxied, "SHARE", "The most of the input that may be given up and estimated."
    )
    theta: float = option(
        Settings.theta, "SHARE", "A task is late under this share of its peers' rate."
    )
    exponent: float = option(Settings.exponent, "E", "Weigh stand-ins by similarity to this power.")
    paper: bool = option(False, None, "Follow the paper's rules, without the safeguards.")
    similarity_window: float | None = option(
        None, "SECONDS", "Tasks share a key only within a window of this length."
    )
    seed: int = option(Settings.seed, "N", "Seeds the choice of copies and of what to shed.")
    predictor: PathName | None = option(None, "MODEL", "Split the tasks that it predicts long.")
    glimpse_delay: float | None = option(
        None, "SECONDS", "Predict from this much of a task's output. [default: 0.2]"
    )
    shed: bool = option(False, None, "Under overload, let the switches keep only a sample.")
    weight: float | None = option(None, "W", "This job's worth under overload. [default: 1]")

    def settings(self, aggregate: Aggregate) -> Settings:
        """Returns the policy's settings for a job with this aggregate."""
        # Shedding gives up exactness only under overload, unless a time is set as well.
        only_sheds = self.shed and self.finish_within is None and self.deadline is None
        exact, sums = self.predictor is not None or only_sheds, aggregate.estimable
        method = checks.choose_method(self.method, paper=self.paper, sums=sums, exact=exact)
        policy = self.seed, self.theta, self.exponent, self.max_proxied, self.deadline, self.paper
        return checks.choose_settings(str(method), *policy, self.similarity_window, sums=sums)


@dataclass(frozen=True)
class RunOptions(ClusterOptions, StreamingOptions, StragglerOptions, JobOptions):
    """All the arguments of `approxsw.run`."""

    inputs: PathName | Iterable[PathName]
    output: PathName | None = None
    _: KW_ONLY
    on_progress: OnProgress | None = None
    began_at: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._tidy(inputs=names_of(self.inputs))
        checks.check_limits(self.tasks, self.workers, self.stall_timeout, self.finish_within)

    @property
    def places(self) -> int:
        """How many tasks may run at once."""
        # The paper's rule takes a task that starts late for a straggler.
        all_at_once = self.by_hand or self.cluster is not None or self.paper
        return self.workers or (checks.MAX_WORKERS if all_at_once else checks.default_workers())
