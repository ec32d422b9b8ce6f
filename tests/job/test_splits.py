import gzip
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approxsw.errors import InputError
from approxsw.job.input import sources, splits
from approxsw.job.input.finder import InputFinder
from approxsw.job.input.sources import clean_blocks
from approxsw.job.records.aggregates import LineBuffer
from approxsw.job.worker.word_count import WordCount


def read_splits(folder, files, tasks=None, encoding=None):
    """What each task's mapper is given."""
    for name, content in files.items():
        (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "in" / name).write_bytes(content)
    inputs = InputFinder(folder, encoding, must_be_text=True)
    planned = splits.plan_splits(inputs.find([str(folder / "in")]), tasks, inputs.make_plain)
    return [b"".join(b for piece in s.pieces for b in clean_blocks(piece)) for s in planned]


@given(st.lists(st.text("ab\n", max_size=60), min_size=1, max_size=4), st.integers(1, 12))
def test_n_splits_hold_every_line_once_and_whole(texts, tasks):
    with tempfile.TemporaryDirectory() as folder:
        parts = read_splits(Path(folder), {str(n): t.encode() for n, t in enumerate(texts)}, tasks)
    assert len(parts) == tasks
    assert all(part.endswith(b"\n") for part in parts if part)
    assert b"".join(parts).decode().splitlines() == [x for t in texts for x in t.splitlines()]


def test_the_word_count_takes_many_tiny_files_in_few_steps(tmp_path):
    for number in range(1000):
        (tmp_path / str(number)).write_text("one two")
    inputs = InputFinder(tmp_path, None, must_be_text=True)
    [split] = splits.plan_splits(inputs.find([str(tmp_path)]), 1, inputs.make_plain)
    mapper, output, steps = WordCount(split), LineBuffer(), 0
    while not mapper.done:
        mapper.advance(output)
        steps += 1
    assert output.take() == b"one\t1\ntwo\t1\n" * 1000 and steps == 2


def test_splits_are_near_equal(tmp_path):
    parts = read_splits(tmp_path, {"a": b"line\n" * 900, "b.gz": gzip.compress(b"line\n" * 100)}, 8)
    assert {len(part) for part in parts} == {625}


def test_a_folder_is_taken_by_name_without_hidden_files(tmp_path):
    files = {"b": b"2", "a/z": b"1", ".git/x": b"no", ".hidden": b"no", "c": b""}
    assert read_splits(tmp_path, files) == [b"1\n", b"2\n", b""]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_large_file_is_split(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(splits, "SPLIT_BYTES", 1000)
    assert read_splits(tmp_path, {"a": pack(b"line\n" * 600)}) == [b"line\n" * 200] * 3


@pytest.mark.parametrize("block_bytes", [3, 4, 5, 1000])
def test_a_bom_and_crlf_vanish_wherever_the_blocks_end(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block_bytes)
    files = {"a": b"\xef\xbb\xbfone\r\n\r\nt\rwo\r\nend", "b": b"\xef\xbb\xbf"}
    assert read_splits(tmp_path, files) == [b"one\n\nt\rwo\nend\n", b""]


@pytest.mark.parametrize("tasks", [None, 1])
@pytest.mark.parametrize("encoding", ["UTF-16", "utf-16-be", "cp1252", "utf-8-sig"])
def test_a_named_encoding_becomes_utf8(tmp_path, encoding, tasks):
    files = {"a": gzip.compress("café\r\n".encode(encoding))}
    assert read_splits(tmp_path, files, tasks, encoding) == ["café\n".encode()]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text".encode("utf-16-le"), "--encoding utf-16"),
        (gzip.compress(bytes(range(1, 256)) * 50)[:-9], "damaged gzip"),
        (b"\x1f\x8b\x08", "damaged gzip"),
    ],
)
def test_unreadable_content_is_refused_by_file(tmp_path, content, message):
    with pytest.raises(InputError, match=f"in/bad .*{message}"):
        read_splits(tmp_path, {"bad": content})
