"""The copies that the switch has made in one task's name."""

from approxsw.job.sums import Sums
from approxsw.wire.constants import Kind
from approxsw.wire.geometry import SUME
from approxsw.wire.messages import tasks_in
from approxsw.wire.packet import Packet


def expand_lanes(output: Packet, tasks: int) -> list[Packet]:
    """The copies that a switch which cannot make them has asked for."""
    if not output.lanes:
        return []
    copy = output._replace(kind=Kind.COPY, lanes=0, donor=output.task)
    stragglers = tasks_in(output.donor, output.task - output.task % SUME.slots)
    return [copy._replace(task=task) for task in stragglers if task < tasks]


class Copies:
    """Held apart until the verdict, so that suspicion leaves no trace in the result."""

    def __init__(self) -> None:
        self.records = 0
        self._packets: dict[tuple[int, int], Packet] = {}

    def hold(self, copy: Packet) -> None:
        if self._packets.setdefault((copy.donor, copy.sequence), copy) is copy:
            self.records += copy.batch

    def spend(self, budget: float, sums: Sums) -> dict[int, int]:
        """Adds the earliest copies that fit in `budget` records. Returns the records by donor."""
        taken: dict[int, int] = {}
        for copy in self._packets.values():
            if copy.batch <= budget:
                budget -= copy.batch
                taken[copy.donor] = taken.get(copy.donor, 0) + copy.batch
                sums.add_lines(copy.payload)
        return taken
