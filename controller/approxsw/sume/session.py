"""A controller's connection to a board: its tables, and the frames on nf0."""

import select
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from approxsw.control.driver import Mastership, StreamEvent, SwitchSession
from approxsw.errors import SwitchError
from approxsw.pipeline.program import Program
from approxsw.softswitch.ports import open_interface
from approxsw.sume.board import holding_board, without_digest
from approxsw.sume.driver import SumeDriver
from approxsw.sume.flow_api import FlowApi
from approxsw.sume.project import Project
from approxsw.sume.testdata import INITIAL_ENTRIES
from approxsw.topology.model import Target

INTERFACE = "nf0"
_LARGEST_FRAME_BYTES = 1 << 14
_OnEvent = Callable[[SwitchSession, StreamEvent], None]


class SumeSession(SumeDriver):
    """A session with a real board. `folder` holds the board's lock and its journal."""

    silence_hint = "Check that it runs ApproxSW's bitstream: approxsw sume push programs it"

    def __init__(self, folder: Path, target: Target, on_event: _OnEvent) -> None:
        self.target = target
        project = Project.from_environment()
        with ExitStack() as stack:
            stack.enter_context(holding_board(folder))
            try:
                self._socket = stack.enter_context(open_interface(target.address))
            except OSError as error:
                raise SwitchError(
                    f"cannot open {target.address}: {error.strerror}. "
                    "It needs root, and the board's driver: modprobe sume_riffa",
                    target.name,
                ) from None
            board = stack.enter_context(closing(FlowApi(project, target.name)))
            super().__init__(board, self._transmit, folder / "sume-entries.json")
            # Read a register first: on a dead board that fails, where a table access hangs.
            self.read_counter("outcomes")
            self.recover(INITIAL_ENTRIES)

            stop, stopper = map(stack.enter_context, socket.socketpair())
            reader = threading.Thread(target=self._read, args=(stop, on_event), daemon=True)
            reader.start()
            stack.callback(reader.join)
            stack.callback(stopper.send, b"!")
            self._resources = stack.pop_all()
        on_event(self, Mastership(is_primary=True))

    def runs(self, program: Program) -> bool:
        """Returns True: the program comes with the bitstream, and only a probe can identify it."""
        return True

    def push(self, program: Program) -> None:
        self.reset()

    def close(self) -> None:
        self._resources.close()

    def _transmit(self, frame: bytes) -> None:
        # A frame that cannot leave is a lost frame, and is sent again like one.
        with suppress(OSError):
            self._socket.send(frame, socket.MSG_DONTWAIT)

    def _read(self, stop: socket.socket, on_event: _OnEvent) -> None:
        try:
            while stop not in select.select([stop, self._socket], [], [])[0]:
                if frame := without_digest(self._socket.recv(_LARGEST_FRAME_BYTES)):
                    on_event(self, frame)
        except OSError as error:
            name, interface = self.target.name, self.target.address
            problem = f"{interface}: {error.strerror}. Run: ip link set {interface} up"
            on_event(self, SwitchError(problem, name))
