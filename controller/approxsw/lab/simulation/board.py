"""The simulated network with the SUME program and its driver in place of v1model."""

from approxsw.lab.simulation.clock import Clock
from approxsw.lab.simulation.network import Faults, Network
from approxsw.sume.board import without_digest
from approxsw.sume.driver import SumeDriver
from approxsw.sume.emulation import EmulatedBoard
from approxsw.topology.model import Topology


class BoardNetwork(Network):
    """A network whose switch is an emulated NetFPGA-SUME."""

    def __init__(self, clock: Clock, topology: Topology, faults: Faults, seed: int) -> None:
        super().__init__(clock, topology, faults, seed)
        board = EmulatedBoard()
        self.core = board.core
        self.driver = SumeDriver(board, self.packet_out)

    def _packet_in(self, data: bytes) -> None:
        frame = without_digest(data)
        assert frame is not None
        super()._packet_in(frame)
