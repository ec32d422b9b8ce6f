"""What the controller needs from a switch."""

from collections.abc import Sequence
from typing import Protocol

from approxsw.pipeline.entities import Count, Entity, Update


class Driver(Protocol):
    """Packet-ins go the other way, to `Controller.receive`. A failure raises `SwitchError`."""

    def write(self, updates: Sequence[Update]) -> None: ...

    def read_entities(self) -> list[Entity]: ...

    def read_counter(self, name: str) -> list[Count]: ...

    def packet_out(self, frame: bytes) -> None: ...
