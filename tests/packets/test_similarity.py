"""The key table and Algorithm 1."""

import random

import pytest

from approxsw.control.similarity import Matrix
from approxsw.pipeline.entities import Update, Verb
from approxsw.policy.similarity import shared_keys
from tests.support.frames import keyed, output, read_page, read_row, watch


def nonzero(row):
    return {slot: count for slot, count in enumerate(row) if count}


def test_a_shared_key_counts_in_the_row_of_its_later_sender(rig):
    bank, last = rig.last_bank, rig.slots - 1
    rig.insert(watch(bank))
    rig.exchange(2, keyed(0, 10), keyed(0, 11), keyed(last, 10), keyed(5, 10), keyed(5, 11))
    assert nonzero(read_row(rig, bank, 0)) == {0: 2}
    assert nonzero(read_row(rig, bank, last)) == {0: 1, last: 1}
    assert nonzero(read_row(rig, bank, 5)) == {0: 2, 5: 2, last: 1}


def test_a_key_counts_once_and_only_when_announced(rig):
    rig.insert(watch(0))
    rig.exchange(2, keyed(0, 10), keyed(1, 10), keyed(1, 10), keyed(0, 10), output(2, key_hash=10))
    assert [nonzero(read_row(rig, 0, slot)) for slot in range(3)] == [{0: 1}, {0: 1, 1: 1}, {}]


def test_a_new_generation_forgets_the_keys(rig):
    rig.insert(watch(0, generation=1))
    rig.exchange(2, keyed(0, 10))
    rig.driver.write([Update(Verb.MODIFY, watch(0, generation=2))])
    rig.exchange(2, keyed(1, 10))
    assert nonzero(read_row(rig, 0, 1)) == {1: 1}


@pytest.mark.v1model
def test_banks_share_no_keys(rig):
    rig.insert(watch(0), watch(1, group=1))
    rig.exchange(2, keyed(0, 10), keyed(65, 10))
    assert nonzero(read_row(rig, 1, 1)) == {1: 1}


def test_the_matrix_equals_similarity_by_its_definition(rig):
    rng = random.Random(2)
    hashes = [rng.getrandbits(32) for _ in range(30)]
    hashes += [key_hash ^ 1 << 20 for key_hash in hashes[:5]]  # These share a cell.
    sent = [(rng.randrange(rig.slots), rng.choice(hashes)) for _ in range(600)]
    rig.insert(watch(0))
    for start in range(0, len(sent), 30):
        rig.exchange(2, *(keyed(*pair) for pair in sent[start : start + 30]))

    words, tasks = b"".join(read_page(rig, "SIMILARITY", n) for n in range(16)), range(rig.slots)
    matrix = Matrix(words, rig.slots, rig.slots)
    expected = shared_keys({task: [h for t, h in sent if t == task] for task in tasks})
    assert {task: dict(enumerate(matrix.shared_keys(task))) for task in tasks} == expected
