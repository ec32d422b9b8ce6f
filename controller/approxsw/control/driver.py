"""What the controller needs from a switch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from approxsw.errors import SwitchError
from approxsw.pipeline.entities import Count, Entity, Update
from approxsw.pipeline.program import Program
from approxsw.topology.model import Target
from approxsw.wire.geometry import Geometry


class Driver(Protocol):
    """Calls to a switch, which may raise `SwitchError`. Packet-ins go to `Controller.receive`."""

    geometry: Geometry

    def write(self, updates: Sequence[Update]) -> None: ...

    def read_entities(self) -> list[Entity]: ...

    def read_counter(self, name: str) -> list[Count]: ...

    def packet_out(self, frame: bytes) -> None: ...


class SwitchSession(Driver, Protocol):
    """A connection in real time. Its events come on a thread of their own."""

    target: Target
    silence_hint: str
    """What to check if probes go unanswered."""

    def runs(self, program: Program) -> bool: ...

    def push(self, program: Program) -> None: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Mastership:
    """The result of an election: whether this controller is the switch's primary."""

    is_primary: bool


StreamEvent = bytes | Mastership | SwitchError
"""A packet-in, the result of an election, or the reason that the stream has ended."""

OnEvent = Callable[[SwitchSession, StreamEvent], None]
Connector = Callable[[Target, OnEvent], SwitchSession]
