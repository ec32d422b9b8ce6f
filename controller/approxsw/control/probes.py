"""The probes stage: reads and clears registers a page at a time, by packet-out and packet-in."""

import struct
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from approxsw.control.driver import Driver
from approxsw.wire.constants import Kind, Store
from approxsw.wire.frames import CONTROLLER, Frame, pack_frame
from approxsw.wire.packet import Packet

_PROBE = struct.Struct("!B?H")
_WORD_BYTES = 8
# BMv2 queues 64 packets for the CPU port, and drops the rest.
_MAX_IN_FLIGHT = 32
_FIRST_TIMEOUT_SECONDS = 0.05
_LONGEST_TIMEOUT_SECONDS = 2.0


@dataclass
class _Request:
    store: Store
    clear: bool
    pages: dict[int, bytes | None]
    on_answer: Callable[[bytes], None]


@dataclass
class _Probe:
    request: _Request
    page: int
    timeout: float = _FIRST_TIMEOUT_SECONDS
    sent_at: float = 0.0


def probe_packet(store: Store, page: int, *, clear: bool, sequence: int = 0) -> Packet:
    """Returns the packet that asks for one page of a store, and may clear it."""
    return Packet(Kind.PROBE, job=0, sequence=sequence, payload=_PROBE.pack(store, clear, page))


class Prober:
    """Sends probes to a switch, repeats those that go unanswered, and gathers the pages."""

    def __init__(self, driver: Driver, first_sequence: int) -> None:
        self._driver = driver
        self._sequences = count(first_sequence)
        self._waiting: deque[_Probe] = deque()
        self._in_flight: dict[int, _Probe] = {}

    @property
    def idle(self) -> bool:
        return not self._waiting and not self._in_flight

    def ask(
        self,
        store: Store,
        pages: Sequence[int],
        on_answer: Callable[[bytes], None],
        *,
        clear: bool = False,
    ) -> None:
        """Calls `on_answer` with the pages' words, once all of them have arrived."""
        request = _Request(store, clear, dict.fromkeys(pages), on_answer)
        self._waiting.extend(_Probe(request, page) for page in pages)

    def send_due(self, now: float) -> None:
        # A repeat takes a new number, and only its answer counts. The channel keeps order, so no
        # clearing probe is still on its way when a bank is put to use.
        for sequence, probe in list(self._in_flight.items()):
            if now - probe.sent_at >= probe.timeout:
                probe.timeout = min(2 * probe.timeout, _LONGEST_TIMEOUT_SECONDS)
                self._waiting.appendleft(self._in_flight.pop(sequence))

        while self._waiting and len(self._in_flight) < _MAX_IN_FLIGHT:
            probe = self._waiting.popleft()
            probe.sent_at = now
            sequence = next(self._sequences) % (1 << 32)
            self._in_flight[sequence] = probe
            request = probe.request
            packet = probe_packet(request.store, probe.page, clear=request.clear, sequence=sequence)
            self._driver.packet_out(pack_frame(Frame(CONTROLLER, CONTROLLER, packet)))

    def receive(self, page: Packet) -> None:
        words = page.payload[_PROBE.size :]
        whole = len(words) == self._driver.geometry.page_words * _WORD_BYTES
        if not whole or page.sequence not in self._in_flight:
            return
        probe = self._in_flight.pop(page.sequence)
        request = probe.request
        request.pages[probe.page] = words
        if all(request.pages.values()):
            request.on_answer(b"".join(filter(None, request.pages.values())))
