"""The texts that the experiment's 16 tasks count."""

import random
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from approxsw.errors import InputError
from approxsw.job.input.finder import InputFinder
from approxsw.job.input.sources import Piece, clean_blocks
from approxsw.lab import workload
from approxsw.lab.workload import TASKS, TEXT_BYTES

_LOG_LINES_A_TASK = 500
_URL_FIELD = 6
_MAX_PIECES = 5000


@dataclass(frozen=True)
class Dataset:
    """A named series of texts, from which each trial draws 16."""

    name: str
    description: str
    texts: Sequence[str]

    def draw(self, rng: random.Random) -> Sequence[str]:
        """Returns 16 consecutive texts, from a random start."""
        start = rng.randrange(len(self.texts) - TASKS + 1)
        return self.texts[start : start + TASKS]


def of_the_paper(folder: Path, skip: int) -> list[Dataset]:
    """Returns the paper's three data sets, from the folder's texts after the first `skip`."""
    texts = workload.load_texts(folder, skip + TASKS)[skip:]
    if len(texts) < TASKS:
        after = f" after the first {skip}" if skip else ""
        raise InputError(
            f"the experiment needs {TASKS} texts, and {folder} has {len(texts)}{after}"
        )
    return [
        Dataset("Dataset1", "1 file, 16 times", texts[:1] * TASKS),
        Dataset("Dataset2", "8 files, twice each", workload.in_pairs(texts)),
        Dataset("Dataset3", "16 files", texts),
    ]


def of_chunks(path: Path) -> Dataset:
    """Returns a data set of a long text, or a folder's texts, cut at line ends into 10 kB each."""
    chunks, lines = [], bytearray()
    for line in _lines(path):
        lines += line
        if len(lines) >= TEXT_BYTES:
            chunks.append(lines.decode(errors="replace"))
            lines.clear()
            if len(chunks) == _MAX_PIECES:
                break
    return _checked(path, "consecutive pieces of 10 kB", chunks)


def of_log(path: Path) -> Dataset:
    """Returns a data set of a web log's URLs.

    Each line becomes one word, padded to the line's length, so that the word count serves here too.
    """
    numbers: defaultdict[bytes, int] = defaultdict(count().__next__)
    words = (
        f"url{numbers[fields[_URL_FIELD]]} ".ljust(len(line))
        for line in _lines(path)
        if len(fields := line.split()) > _URL_FIELD
    )
    tasks = islice(zip(*[words] * _LOG_LINES_A_TASK, strict=False), _MAX_PIECES)
    return _checked(path, "runs of 500 requests in Common Log Format", list(map("".join, tasks)))


def _checked(path: Path, description: str, texts: list[str]) -> Dataset:
    texts = [text for text in texts if any(map(str.isalnum, text))]
    if len(texts) < TASKS:
        raise InputError(f"the experiment needs {TASKS} {description}, and {path} has {len(texts)}")
    return Dataset(path.absolute().name, description, texts)


def _lines(path: Path) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        for source in InputFinder(Path(scratch), None, must_be_text=False).find([str(path)]):
            rest = b""
            for block in clean_blocks(Piece(source, 0, source.size)):
                *lines, rest = (rest + block).split(b"\n")
                yield from (line + b"\n" for line in lines)
