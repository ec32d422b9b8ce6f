"""Dealt parts and sweeps hold every line of the input once."""

import gzip
import random
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approxsw.job.input import sources
from approxsw.job.input.dealer import Dealer
from approxsw.job.input.finder import InputFinder
from approxsw.job.input.hands import Hand, line_numbers
from approxsw.job.input.splits import plan_splits
from approxsw.job.input.sweeps import plan_sweeps

NUMBERED = b"".join(b"%d\n" % n for n in range(1, 1001))
SAVED_AS = {
    "plain": bytes,
    "crlf and a bom": lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
    "no last newline": lambda text: text.removesuffix(b"\n"),
    "gzip": gzip.compress,
}
texts = st.lists(st.text("ab\n\n\ré", max_size=200), min_size=1, max_size=3)


def splits_of(folder, contents, tasks=None):
    names = [folder / f"in{n}" for n in range(len(contents))]
    for name, content in zip(names, contents, strict=True):
        name.write_bytes(content)
    finder = InputFinder(folder, None, must_be_text=True)
    return plan_splits(finder.find(list(map(str, names))), tasks, finder.make_plain)


def lines_of(*splits):
    return b"".join(block for split in splits for _, block in split.blocks()).split(b"\n")[:-1]


def dealt_twice(dealer, first, second, seed=0):
    rng = random.Random(seed)
    parts = dealer.deal(0, None, first, rng)
    return [finer for part in parts for finer in dealer.deal(0, part, second, rng)]


@given(texts, st.integers(2, 9), st.integers(2, 9), st.integers(0, 99), st.booleans())
def test_parts_of_parts_hold_every_line_once(texts, first, second, seed, keeps_order):
    with tempfile.TemporaryDirectory() as folder:
        [split] = splits_of(Path(folder), [text.encode() for text in texts], tasks=1)
        parts = dealt_twice(Dealer([split], keeps_order), first, second, seed)
        arrange = list if keeps_order else sorted
        assert arrange(lines_of(*parts)) == arrange(lines_of(split))
        assert len(parts) == 1 or all(map(lines_of, parts))


@pytest.mark.parametrize("block_bytes", [3, 7, 1 << 16])
@pytest.mark.parametrize("saved", SAVED_AS)
def test_a_file_is_dealt_alike_however_it_was_saved(tmp_path, monkeypatch, saved, block_bytes):
    def hands(content):
        parts = Dealer(splits_of(tmp_path, [content])).deal(0, None, 5, random.Random(1))
        return list(map(lines_of, parts))

    clean = hands(NUMBERED)
    monkeypatch.setattr(sources, "BLOCK_BYTES", block_bytes)
    assert hands(SAVED_AS[saved](NUMBERED)) == clean


def test_a_run_of_lines_is_spread_evenly_over_the_parts(tmp_path):
    parts = Dealer(splits_of(tmp_path, [NUMBERED])).deal(0, None, 10, random.Random(0))
    in_run = [sum(333 <= int(line) < 433 for line in lines_of(part)) for part in parts]
    assert sum(in_run) == 100 and set(in_run) <= {9, 10, 11}


def test_lines_that_repeat_with_the_number_of_parts_are_spread_too(tmp_path):
    parts = Dealer(splits_of(tmp_path, [NUMBERED])).deal(0, None, 10, random.Random(0))
    assert max(sum(line.endswith(b"0") for line in lines_of(part)) for part in parts) < 25


def test_stored_hands_pick_the_same_lines_in_every_release():
    numbers = line_numbers([Hand(2, 5, seed=7), Hand(1, 3, seed=8)])
    assert [next(numbers) for _ in range(6)] == [7, 17, 39, 49, 66, 80]


@pytest.mark.parametrize("keeps_order", [False, True])
@pytest.mark.parametrize("saved", SAVED_AS)
def test_a_single_line_is_named_by_its_file_and_number(tmp_path, saved, keeps_order):
    forty = b"".join(NUMBERED.splitlines(True)[:40])
    for split in splits_of(tmp_path, [SAVED_AS[saved](forty)] * 2, tasks=3):
        dealer, files = Dealer([split], keeps_order), Counter()
        for part in dealt_twice(dealer, 6, 40):
            [line], [file] = lines_of(part), {s.name for s, block in part.blocks() if block}
            assert dealer.name_line(part) == f"line {int(line)} of {file}"
            files[file] += 1
        assert files.total() == len(lines_of(split))


@given(texts, st.integers(0, 300), st.integers(0, 99), st.sampled_from(["\n", "\r\n"]))
def test_sweeps_hold_every_line_once(texts, pieces, seed, newline):
    contents = [("\ufeff" + text.replace("\n", newline) * 9).encode() for text in texts]
    with tempfile.TemporaryDirectory() as folder:
        splits = splits_of(Path(folder), contents)
        sweeps = plan_sweeps(splits, pieces, seed)
        assert sorted(lines_of(*sweeps.splits)) == sorted(lines_of(*splits))
        assert list(sweeps.numbers) == sorted(sweeps.numbers)


def test_the_first_sweeps_are_a_fair_share_of_every_stretch_of_every_file(tmp_path):
    files = [b"".join(b"%d %05d\n" % (file, n) for n in range(20_000)) for file in range(3)]
    sweeps = plan_sweeps(splits_of(tmp_path, files), 120, seed=3)
    first = [split for split, sweep in zip(*sweeps[:2], strict=True) if sweep < 10]
    stretches = Counter(line[:4] for line in lines_of(*first))
    assert sweeps.cover_files and len(stretches) == 60
    assert all(200 <= lines <= 300 for lines in stretches.values())


def test_a_line_of_a_sweep_is_named_by_its_number_in_the_file(tmp_path):
    dealer = Dealer(plan_sweeps(splits_of(tmp_path, [NUMBERED]), 20, seed=0).splits)
    for part in dealer.deal(3, None, 1000, random.Random(0)):
        assert dealer.name_line(part) == f"line {int(lines_of(part)[0])} of {tmp_path}/in0"
