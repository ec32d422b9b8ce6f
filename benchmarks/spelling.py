"""Prediction on a job whose cost comes from its data: a spelling check of the kernel's guide."""

import difflib
import gzip
import logging
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import quantiles

from approxsw.lab import workload
from approxsw.prediction.history import past_job
from approxsw.prediction.model_file import dump_predictor
from approxsw.prediction.samples import RECALL
from approxsw.runtime import api
from benchmarks.measure import BenchSetup, Figure, check
from benchmarks.splits import CORPORA, uneven_splits

_TRAINING_TASKS, _TASKS = 4096, 10_240
_DELAY_SECONDS = 0.02
_KNOWN_FROM = 5
_WORD = re.compile(r"[a-z]{4,}")
_TITLE = "Spelling check"

log = logging.getLogger(__name__)


class _Speller:
    """A known word costs a look-up, and any other a search among those with its first letter."""

    def __init__(self, text: str) -> None:
        counts = Counter(_WORD.findall(text.lower()))
        self._known = {word for word, count in counts.items() if count >= _KNOWN_FROM}
        self._by_letter = defaultdict(list)
        for word in sorted(self._known):
            self._by_letter[word[0]].append(word)

    def __call__(self, line: str) -> Iterator[tuple[str, int]]:
        for word in _WORD.findall(line.lower()):
            if word not in self._known:
                word = (*difflib.get_close_matches(word, self._by_letter[word[0]], 1), word)[0]
            yield word, 1


def figures(setup: BenchSetup) -> Iterator[Figure]:
    folder, pattern = CORPORA["linux-doc"]
    if not (files := sorted(folder.rglob(pattern))) or not find_spec("lightgbm"):
        log.warning("the spelling check needs Debian's linux-doc and LightGBM, so it is left out")
        return
    from approxsw.prediction import evaluation, training

    # Whole documents go to one job or the other, so no task has a neighbour in the history.
    rng = random.Random(0)
    rng.shuffle(files)
    documents = [gzip.decompress(file.read_bytes()).decode(errors="replace") for file in files]
    cut = len(documents) * _TRAINING_TASKS // (_TRAINING_TASKS + _TASKS)
    run = partial(api.run, mapper=_Speller("".join(documents)), glimpse_delay=_DELAY_SECONDS)

    def inputs(texts: Sequence[str], tasks: int) -> Path:
        splits = uneven_splits("".join(texts).splitlines(True), tasks, rng)
        return workload.write_inputs(splits, setup.scratch / f"spelling-{tasks}")

    earlier = run(inputs(documents[:cut], _TRAINING_TASKS), method="wait")
    model = training.train([past_job("earlier", earlier.report)])
    (model_file := setup.scratch / "model.json").write_bytes(dump_predictor(model))
    job = inputs(documents[cut:], _TASKS)
    waited, split = run(job, method="wait"), run(job, predictor=model_file)
    check(split.exact and split.sums == waited.sums, "splitting changed the result")

    trial = model, [past_job("later", waited.report)]
    result = evaluation.evaluate([trial], RECALL, model.long_seconds)
    yield Figure(f"{_TITLE}: tasks over {model.long_seconds:.2f} s", "tasks", [result.long_tasks])
    for rule, score in result.scores.items():
        yield Figure(f"{_TITLE}: {rule}, precision", "%", [100 * score.precision])
        yield Figure(f"{_TITLE}: {rule}, recall", "%", [100 * score.recall])
    for name, gain in list(result.importance.items())[:5]:
        yield Figure(f"{_TITLE}: importance of {name}", "", [gain])
    for name, report in (("wait", waited.report), ("a predictor", split.report)):
        cuts = quantiles([1000 * (t.ended - (t.started or 0)) for t in report.task_details], n=1000)
        for percent, milliseconds in (("50", cuts[499]), ("99", cuts[989]), ("99.9", cuts[998])):
            yield Figure(f"{_TITLE}: {name}, {percent}th percentile", "ms", [milliseconds])
        yield Figure(f"{_TITLE}: {name}, the job", "s", [report.seconds])
