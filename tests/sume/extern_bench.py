"""The cocotb bench. It drives one extern with random requests, and compares it with a model."""

import os
import random
from collections import deque

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge

READ, CLEAR, UPDATE, OUTPUT, ACK = range(1, 6)


def packed(*fields):
    """Each field is a value and its width, and the first takes the top bits."""
    word = 0
    for value, width in fields:
        word = word << width | value
    return word


def random_op(rng):
    return rng.choices([READ, CLEAR, UPDATE, OUTPUT, ACK], [3, 0.3, 8, 4, 2])[0]


class RunningMax:
    def __init__(self):
        self.slots = [[0, 0, 0] for _ in range(16)]

    def request(self, rng):
        records, status = (rng.getrandbits(rng.choice([4, width])) for width in (48, 64))
        slot = rng.choice([2, 3, rng.randrange(16)])
        return (random_op(rng), 8), (slot, 4), (rng.randrange(16), 4), (records, 48), (status, 64)

    def answer(self, op, slot, reducer, records, status):
        first = slot // 2 * 2
        page = self.slots[first : first + 2]
        before = packed(*(field for cell in page for field in zip(cell, (16, 48, 64), strict=True)))
        cell = self.slots[slot]
        if op == CLEAR:
            self.slots[first : first + 2] = [0, 0, 0], [0, 0, 0]
        if op in (OUTPUT, ACK):
            cell[0] = cell[0] & ~(1 << reducer) | (op == OUTPUT) << reducer
        if op in (OUTPUT, UPDATE):
            cell[1:] = max(cell[1], records), max(cell[2], status)
        return before


class FetchAndOr:
    def __init__(self):
        self.cells = {}

    def request(self, rng):
        index = rng.choice([0, 32767, 1 << rng.randrange(15), rng.randrange(32768)])
        generation = rng.choices([7, 0, 7 ^ 1 << rng.randrange(32)], [30, 1, 1])[0]
        return (index, 15), (generation, 32), (rng.randrange(16), 4)

    def answer(self, index, generation, slot):
        written_in, senders = self.cells.get(index, (None, 0))
        before = senders if written_in == generation else 0
        self.cells[index] = generation, before | 1 << slot
        return packed((before, 16), (before | 1 << slot, 16))


class RowAdd:
    def __init__(self):
        self.rows = [[0] * 16 for _ in range(16)]

    def request(self, rng):
        slot = rng.choice([9, rng.randrange(16)])
        op = random_op(rng)
        # One row is never cleared, so that its counts grow large.
        return (READ if (op, slot) == (CLEAR, 9) else op, 8), (slot, 4), (rng.getrandbits(16), 16)

    def answer(self, op, slot, senders):
        row = self.rows[slot]
        if op == CLEAR:
            self.rows[slot] = [0] * 16
        if op == UPDATE:
            self.rows[slot] = [(count + (senders >> n & 1)) % 65536 for n, count in enumerate(row)]
        return packed(*((count, 16) for count in row))


MODELS = {"running_max": RunningMax, "fetch_and_or": FetchAndOr, "row_add": RowAdd}


@cocotb.test()
async def every_request_is_answered_like_the_model_after_the_declared_latency(dut):
    model, rng = MODELS[os.environ["KIND"]](), random.Random(6)
    latency, requests_left = int(os.environ["LATENCY"]), int(os.environ["REQUESTS"])
    in_valid, in_data = dut.tuple_in_x_input_VALID, dut.tuple_in_x_input_DATA
    out_valid, out_data = dut.tuple_out_x_output_VALID, dut.tuple_out_x_output_DATA
    assert [len(in_data), len(out_data)] == list(map(int, os.environ["WIDTHS"].split()))

    Clock(dut.clk_lookup, 5, "ns").start()
    dut.rst.value, in_valid.value, in_data.value = 1, 0, 0
    for _ in range(4):
        await FallingEdge(dut.clk_lookup)
    dut.rst.value = 0

    due = deque([(False, None)] * latency)
    while requests_left or any(valid for valid, _ in due):
        valid, expected = due.popleft()
        assert out_valid.value == valid
        assert expected is None or out_data.value.to_unsigned() == expected

        # Mostly back to back. Idle cycles and skipped calls carry data that must not count.
        valid, called = bool(requests_left and rng.random() < 0.85), rng.random() < 0.85
        fields = model.request(rng)
        in_valid.value, in_data.value = valid, packed((called, 1), *fields)
        answer = model.answer(*(value for value, _ in fields)) if valid and called else None
        due.append((valid, answer))
        requests_left -= valid
        await FallingEdge(dut.clk_lookup)
