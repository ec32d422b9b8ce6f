"""The two halves of the reliable transport."""

from approxsw.job.transport.inbox import Inbox
from approxsw.job.transport.outbox import Batch
from approxsw.job.transport.send_window import MAX_WINDOW, SendWindow
from approxsw.wire.constants import Kind
from approxsw.wire.packet import Packet


def output(sequence):
    return Packet(Kind.MAP_OUTPUT, 1, sequence=sequence, batch=1, payload=b"%d\n" % sequence)


def busy_window():
    """A window that has grown to its full size, with plenty left to send."""
    window = SendWindow()
    window.waiting.extend([Batch(b"a\n", 1)] * 1000)
    for _ in range(5):
        window.take_due(0)
        window.acknowledge(0, window.sent_packets, 0)
    return window


def test_an_inbox_delivers_once_and_in_order_and_its_bitmap_shows_only_early_packets():
    inbox = Inbox()
    for sequence in (1, 0, 0, 1, 3):
        inbox.take(output(sequence))
    assert (b"".join(inbox.lines), inbox.records, inbox.early_bitmap) == (b"0\n1\n", 2, 0b10)


def test_joined_parts_keep_their_records():
    first, second = Inbox(), Inbox()
    for inbox in (first, second):
        inbox.take(output(0))
    first.extend(second)
    assert (b"".join(first.lines), first.records) == (b"0\n0\n", 2)


def test_the_first_missing_packet_is_sent_again_and_the_window_halves():
    window = busy_window()
    first, *later = window.take_due(0)
    assert len(later) + 1 == MAX_WINDOW
    window.acknowledge(0, first.sequence, (1 << MAX_WINDOW) - 2)
    assert window.take_due(0) == [first]  # Nothing may pass what an ACK's bitmap can cover.
    window.acknowledge(0, window.sent_packets, 0)
    assert len(window.take_due(0)) == MAX_WINDOW // 2
