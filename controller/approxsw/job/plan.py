"""What every host knows of a job."""

from dataclasses import dataclass
from typing import NamedTuple

from approxsw.wire.packet import Address


class Attempt(NamedTuple):
    task: int
    number: int = 0


@dataclass(frozen=True)
class Plan:
    job: int
    master: Address
    reducer: Address
    hash_threshold: int
