"""Runs a controller in real time, over P4Runtime."""

import logging
import math
import queue
import time
from collections.abc import Callable, Sequence
from functools import partial

from approxsw.control.controller import Controller
from approxsw.control.p4runtime import Client, Mastership, StreamEvent
from approxsw.errors import SwitchError
from approxsw.pipeline.codec import Codec
from approxsw.pipeline.program import Program
from approxsw.topology.model import Target

_RETRY_SECONDS = 0.25

log = logging.getLogger(__name__)


class Service:
    """One thread does all the work. Others hand it theirs through `submit`."""

    def __init__(self, controller: Controller, targets: Sequence[Target], program: Program) -> None:
        self._controller = controller
        self._targets = {target.name: target for target in targets}
        self._program = program
        self._codec = Codec(program.p4info)
        self._clients: dict[str, Client] = {}
        self._connect_at = dict.fromkeys(self._targets, 0.0)
        self._work: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._stopped = False

    def submit(self, work: Callable[[], object]) -> None:
        self._work.put(work)

    def stop(self) -> None:
        self.submit(partial(setattr, self, "_stopped", True))

    def start(self) -> None:
        """Returns once every switch forwards, and raises if one cannot be made to."""
        while len(self._controller.switches) < len(self._targets) and not self._stopped:
            self._turn()

    def run(self) -> None:
        """Goes on until `stop`. After any failure it connects again, and reads the state anew."""
        while not self._stopped:
            try:
                self._turn()
            except SwitchError as error:
                log.warning("%s", error)
                self.close()

    def close(self) -> None:
        for name in list(self._clients):
            self._disconnect(name)

    def _turn(self) -> None:
        now = time.monotonic()
        for name in [name for name, at in self._connect_at.items() if at <= now]:
            del self._connect_at[name]
            # The newest controller wins, so a restarted one unseats its own half-closed stream.
            election_id = time.time_ns() // 1000
            self._clients[name] = Client(self._targets[name], self._codec, election_id, self._post)

        self._controller.step(now)
        wake_at = min(self._controller.next_step_at(now), *self._connect_at.values(), math.inf)
        try:
            work = self._work.get(timeout=max(wake_at - time.monotonic(), 0))
        except queue.Empty:
            return
        work()

    def _post(self, client: Client, event: StreamEvent) -> None:
        self.submit(partial(self._handle, client, event))

    def _handle(self, client: Client, event: StreamEvent) -> None:
        name = client.target.name
        if self._clients.get(name) is not client:
            return
        if isinstance(event, bytes):
            self._controller.receive(name, event, time.monotonic())
        elif isinstance(event, SwitchError):
            raise event
        elif event == Mastership(is_primary=True):
            if client.cookie() != self._program.cookie:
                client.push(self._program)
            self._controller.attach(name, client, time.monotonic())
        else:
            log.info("another controller has taken %s, so this one stands by", name)
            self._controller.detach(name)

    def _disconnect(self, name: str) -> None:
        self._controller.detach(name)
        self._clients.pop(name).close()
        self._connect_at[name] = time.monotonic() + _RETRY_SECONDS
