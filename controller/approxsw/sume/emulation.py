"""A board in software: the SUME program, behind its adapter, in the embedded core."""

import struct
from collections.abc import Callable, Sequence

from approxsw.pipeline.entities import Entry, Group, Replica
from approxsw.pipeline.program import COMPILED_SUME
from approxsw.softswitch.core import Core
from approxsw.sume.board import REGISTERS
from approxsw.sume.entries import CABLE_PORTS

# These two must match p4src/sume/adapter/adapter.p4.
CABLES = Group(1, frozenset(Replica(port, 0) for port in CABLE_PORTS))
WINDOW_PORT = 8


def read_window(name: str, exchange: Callable[[bytes], bytes]) -> list[int]:
    """Reads a register array by exchanging frames with the adapter's window port."""
    array = list(REGISTERS).index(name)
    requests = (struct.pack("!11xBH", array, index) for index in range(REGISTERS[name]))
    return [int.from_bytes(exchange(request)[:6]) for request in requests]


class EmulatedBoard:
    """A `Board` whose tables and registers are in the embedded core."""

    def __init__(self) -> None:
        self.core = Core(COMPILED_SUME)
        self.core.put(CABLES)

    def add(self, entry: Entry) -> None:
        self.core.put(entry)

    def delete(self, entry: Entry) -> None:
        self.core.remove(entry)

    def holds(self, entry: Entry) -> bool:
        return entry.identity in self.core.entities

    def read_register(self, name: str) -> Sequence[int]:
        return read_window(name, lambda request: self.core.process(WINDOW_PORT, request)[0][1])
