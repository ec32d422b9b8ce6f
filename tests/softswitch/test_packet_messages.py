import random

import pytest
from p4.v1.p4runtime_pb2 import StreamMessageRequest, StreamMessageResponse

from approxsw.pipeline.packet_messages import unwrap, wrap


@pytest.mark.parametrize("size", [1, 60, 124, 125, 126, 127, 128, 129, 1514, 9216, 16_000, 70_000])
@pytest.mark.parametrize("message", [StreamMessageRequest, StreamMessageResponse])
def test_the_bytes_are_protobufs(message, size):
    frame = random.Random(size).randbytes(size)
    assert wrap(frame) == message(packet={"payload": frame}).SerializeToString()
    assert unwrap(wrap(frame)) == (frame if size <= 16_000 else None)


def test_any_other_message_is_left_to_protobuf():
    metadata = [{"metadata_id": 1, "value": b"\x07"}]
    others = [
        StreamMessageResponse(packet={"payload": b"frame", "metadata": metadata}),
        StreamMessageResponse(packet={"metadata": metadata}),
        StreamMessageResponse(arbitration={"device_id": 3, "election_id": {"low": 9}}),
    ]
    whole = wrap(bytes(200))
    messages = [other.SerializeToString() for other in others]
    messages += [whole[:end] for end in range(len(whole))]
    assert set(map(unwrap, messages)) == {None}
