"""P4Runtime's packet-outs and packet-ins as bytes.

They are nearly all that a stream carries, and the pinned protobuf is pure Python. Both are a
message whose field 2 holds the frame in its field 1. Any other message is left to protobuf.
"""

_PACKET_TAG, _PAYLOAD_TAG = b"\x12", b"\x0a"
_TWO_BYTE_LENGTHS = 1 << 14


def wrap(frame: bytes) -> bytes:
    """Returns the stream message that carries a frame."""
    return _field(_PACKET_TAG, _field(_PAYLOAD_TAG, frame))


def unwrap(message: bytes) -> bytes | None:
    """Returns the frame of a message that carries nothing else, and otherwise None."""
    if not 4 < len(message) < _TWO_BYTE_LENGTHS:
        return None
    inner = 2 + (message[1] >> 7)
    frame = message[inner + 2 + (message[inner + 1] >> 7) :]
    return frame if wrap(frame) == message else None


def _field(tag: bytes, content: bytes) -> bytes:
    length, digits = len(content), bytearray()
    while length >= 0x80:
        digits.append(length & 0x7F | 0x80)
        length >>= 7
    digits.append(length)
    return tag + digits + content
