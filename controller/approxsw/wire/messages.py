"""The payloads that master, controller and reducer exchange.

Each states how things stand rather than what changed, so loss, repeats and reordering are harmless.
Sets of tasks are bitmaps over one group of 64, with the group's first task in the lowest bit.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

from approxsw.wire.constants import BANK_SLOTS
from approxsw.wire.packet import MalformedPacketError
from approxsw.wire.payload import Payload
from approxsw.wire.settings import Settings

# A master renews its groups this often, and loses them after several renewals are missed.
RENEWAL_SECONDS = 1.0
LEASE_SECONDS = 5.0


class Status(IntEnum):
    """The controller's answer to an OPEN."""

    WATCHED = 0
    NO_BANK = 1
    UNKNOWN_REDUCER = 2
    STATE_LOST = 3


@dataclass(frozen=True)
class GroupState(Payload):
    LAYOUT = struct.Struct("!4s?IQQQQQ")

    reducer_ip: bytes
    was_watched: bool

    # The whole job.
    open_tasks: int
    input_bytes: int
    proxied_bytes: int

    # This group.
    closed: int
    proxied: int
    marked: int


@dataclass(frozen=True)
class Open:
    """Asks the controller to watch a group of tasks, and keeps it informed of them."""

    state: GroupState
    settings: Settings
    sizes: tuple[int, ...]

    def pack(self) -> bytes:
        sizes = struct.pack(f"!B{len(self.sizes)}Q", len(self.sizes), *self.sizes)
        return sizes + self.state.pack() + self.settings.pack()

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        count = data[0] if data else 0
        state_start = 1 + 8 * count
        state = GroupState.unpack(data[state_start:])
        sizes = struct.unpack_from(f"!{count}Q", data, 1)
        if not 0 < count <= BANK_SLOTS or 0 in sizes:
            raise MalformedPacketError(f"a group has 1 to {BANK_SLOTS} tasks, none of size 0")
        return cls(state, Settings.unpack(data[state_start + GroupState.LAYOUT.size :]), sizes)


@dataclass(frozen=True)
class Grant(Payload):
    LAYOUT = struct.Struct("!B")

    status: Status

    def __post_init__(self) -> None:
        object.__setattr__(self, "status", Status(self.status))


@dataclass(frozen=True)
class Mark(Payload):
    LAYOUT = struct.Struct("!Q")

    marked: int


@dataclass(frozen=True)
class Proxy(Payload):
    """The body of a proxy completion. The master's verdict passes it on to the reducer."""

    LAYOUT = struct.Struct("!Qd")

    expected_records: int
    seconds_left: float


def tasks_in(bitmap: int, first_task: int) -> Iterator[int]:
    while bitmap:
        lowest = bitmap & -bitmap
        yield first_task + lowest.bit_length() - 1
        bitmap ^= lowest


def task_bit(task: int) -> int:
    return 1 << task % BANK_SLOTS


def group_of(task: int) -> int:
    return task // BANK_SLOTS
