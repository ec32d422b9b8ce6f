"""The paper's workload, and how its results are scored."""

import shlex
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from itertools import cycle, islice, pairwise
from pathlib import Path

from approxsw.errors import InputError
from approxsw.job.input.finder import InputFinder
from approxsw.job.input.sources import Piece, text_blocks
from approxsw.job.records.sums import Number
from approxsw.lab import paced_mapper

TASKS = 16
SLOWDOWN = 20
TEXT_BYTES = 10_000
BUILT_IN_TEXTS = Path(__file__).with_name("texts")


def load_texts(folder: Path, count: int) -> list[str]:
    """Returns the first 10 kB of the folder's first texts. A shorter one is repeated to fit."""
    texts = []
    with tempfile.TemporaryDirectory() as scratch:
        for source in InputFinder(Path(scratch), None, must_be_text=True).find([str(folder)]):
            with closing(text_blocks([Piece(source, 0, source.size)])) as blocks:
                _, text = next(blocks, (source, ""))
            if paced_mapper.words_of(text[:TEXT_BYTES]):
                filled = text * (TEXT_BYTES // len(text) + 1)
                texts.append(filled.encode()[:TEXT_BYTES].decode(errors="ignore"))
            if len(texts) == count:
                break
    if not texts:
        raise InputError(f"{folder} holds no text with words in it")
    return texts


def in_pairs(texts: Sequence[str]) -> list[str]:
    """Returns 16 tasks' texts, in which task i and task i + 8 have the same one."""
    return list(islice(cycle(texts), TASKS // 2)) * 2


def in_lines(text: str, count: int = paced_mapper.BURSTS) -> str:
    """Returns a text's words as `count` lines of nearly equal length."""
    words = text.split()
    cuts = [len(words) * line // count for line in range(count + 1)]
    return "".join(" ".join(words[start:end]) + "\n" for start, end in pairwise(cuts))


def write_inputs(texts: Sequence[str], folder: Path) -> Path:
    """Writes one file for each task's text, and returns the folder."""
    folder.mkdir(exist_ok=True)
    digits = max(len(str(len(texts) - 1)), 3)  # A folder is read in order of name.
    for task, text in enumerate(texts):
        (folder / f"task-{task:0{digits}}.txt").write_text(text, "utf-8")
    return folder


def paced_command(
    seconds: float | Sequence[float],
    slow_tasks: Iterable[int | str] = (),
    slowdown: float = SLOWDOWN,
    *,
    smooth: bool = False,
    bursts: int = paced_mapper.BURSTS,
    busy: bool = False,
    throttle: Path | None = None,
    by_line: bool = False,
) -> str:
    """Returns the shell command that runs `paced_mapper` with these settings."""
    script = [sys.executable, "-I", "-S", paced_mapper.__file__, *["--smooth"] * smooth]
    script += [f"--bursts={bursts}"] * (bursts != paced_mapper.BURSTS)
    script += ["--busy"] * busy + [f"--throttle={throttle}"] * (throttle is not None)
    script += ["--by-line"] * by_line
    times = ",".join(map(str, seconds)) if isinstance(seconds, Sequence) else seconds
    return shlex.join([*script, *map(str, (times, slowdown, *slow_tasks))])


def count_words(texts: Iterable[str]) -> Counter[str]:
    """Returns the exact word counts of the texts."""
    return Counter(word for text in texts for word in paced_mapper.words_of(text))


def share_error(
    sums: Mapping[str, Number], texts: Sequence[str], slow_tasks: Iterable[int]
) -> float:
    """Returns the L1 distance from the exact counts, as a share of the slow tasks' output."""
    exact = count_words(texts)
    distance = sum(abs(float(sums.get(key, 0)) - exact[key]) for key in exact.keys() | sums.keys())
    return distance / count_words(texts[task] for task in slow_tasks).total()
