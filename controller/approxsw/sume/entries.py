"""The controller's entities, as entries of the SUME program's tables."""

from collections.abc import Iterable

from approxsw.errors import RejectedWriteError
from approxsw.pipeline.entities import Entity, Entry
from approxsw.wire.constants import BANK_SLOTS, CPU_PORT
from approxsw.wire.geometry import SUME

CABLE_PORTS = (1, 2, 3, 4)
# 5 to 7 are the host's nf1 to nf3, which only the self-test uses.
PORT_BITS = {1: 0x01, 2: 0x04, 3: 0x10, 4: 0x40, CPU_PORT: 0x02, 5: 0x08, 6: 0x20, 7: 0x80}

_GROUPS_A_GROUP = BANK_SLOTS // SUME.slots


def on_board(entities: Iterable[Entity]) -> list[Entry]:
    """Returns the board's table entries for the controller's entities.

    Multicast groups are left out: floods reach all cables, and reducers make the copies.
    """
    entries = [entity for entity in entities if isinstance(entity, Entry)]
    lanes = [entry for entry in entries if entry.table == "lanes"]
    return [*_packed(lanes), *(_translated(entry) for entry in entries if entry.table != "lanes")]


def bank_of_controller(entry: Entry) -> Entry:
    """Converts a board's `banks` entry back to the controller's group numbers."""
    job, group = entry.key
    return Entry(entry.table, (job, group // _GROUPS_A_GROUP), entry.action, entry.arguments)


def command(entry: Entry) -> str:
    """Returns the line of the flow's commands.txt that adds an entry."""
    key, arguments = (" ".join(map(hex, numbers)) for numbers in (entry.key, entry.arguments))
    return f"table_cam_add_entry {entry.table} {entry.action} {key} => {arguments}".rstrip()


def _translated(entry: Entry) -> Entry:
    if entry.table == "hosts":
        if entry.arguments[0] not in PORT_BITS:
            raise RejectedWriteError(f"the board has ports 1 to 4, and no {entry.arguments[0]}")
        return Entry(entry.table, entry.key, entry.action, (PORT_BITS[entry.arguments[0]],))
    if entry.table == "banks":
        job, group = entry.key
        return Entry(entry.table, (job, group * _GROUPS_A_GROUP), entry.action, entry.arguments)
    return entry


def _packed(lanes: list[Entry]) -> list[Entry]:
    """Packs all lanes into one entry, since the program can look a table up only once."""
    slots = sum(1 << (16 * lane.key[1] + lane.arguments[0] % SUME.slots) for lane in lanes)
    high, low = divmod(slots, 1 << 64)
    return [Entry("lanes", (0,), "stand_ins", (low, high))] if lanes else []
