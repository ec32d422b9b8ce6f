"""A job's choices for the policy. They travel to the controller in every OPEN."""

import math
import struct
from dataclasses import dataclass
from enum import IntEnum

from approxsw.wire.packet import Payload

MAX_EXPONENT = 32


class Method(IntEnum):
    """What stands in for a straggler."""

    WAIT = 0
    DROP = 1
    RANDOM = 2
    SIMILARITY = 3
    BACKUP = 4
    MEDIAN = 5
    MEAN = 6
    AUTO = 7
    """As `BACKUP`, but the master may still close a task, and the reducers then estimate it."""

    def __str__(self) -> str:
        return self.name.lower()

    @property
    def copies(self) -> bool:
        return self in (Method.RANDOM, Method.SIMILARITY)

    @property
    def proxies(self) -> bool:
        return self not in (Method.WAIT, Method.BACKUP, Method.AUTO)

    @property
    def backs_up(self) -> bool:
        return self in (Method.BACKUP, Method.AUTO)

    @property
    def estimates(self) -> bool:
        return self in (Method.MEDIAN, Method.MEAN)

    @property
    def estimator(self) -> "Method | None":
        """The method by which reducers estimate a proxied task from its peers, if they do."""
        return Method.MEDIAN if self is Method.AUTO else self if self.estimates else None

    @property
    def may_be_approximate(self) -> bool:
        return self.proxies or self is Method.AUTO


@dataclass(frozen=True)
class Settings(Payload):
    """The options that decide which tasks are stragglers, and what replaces them."""

    LAYOUT = struct.Struct("!BIdddd?d")

    method: Method = Method.SIMILARITY
    seed: int = 0
    theta: float = 0.5
    exponent: float = 4.0
    max_proxied: float = 0.25
    deadline_seconds: float = math.inf
    paper: bool = False
    window_seconds: float = math.inf

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", Method(self.method))
        # Each test is written so that NaN fails it.
        rules = (
            (0 <= self.seed < 1 << 32, f"--seed must be from 0 to {(1 << 32) - 1}"),
            (0 < self.theta < 1, "--theta must lie between 0 and 1"),
            (0 <= self.exponent <= MAX_EXPONENT, f"--exponent must be from 0 to {MAX_EXPONENT}"),
            (0 <= self.max_proxied <= 1, "--max-proxied must be a share from 0 to 1"),
            (self.deadline_seconds >= 0, "--deadline must be 0 seconds or more"),
            (self.window_seconds >= 0.05, "--similarity-window must be 0.05 seconds or more"),
        )
        for holds, message in rules:
            if not holds:
                raise ValueError(message)
