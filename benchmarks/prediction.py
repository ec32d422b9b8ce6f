"""Prediction of long tasks, on paced tasks and on a spelling check of real text."""

import difflib
import logging
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import quantiles

from approxsw.lab import paced_mapper, priced_mapper, workload
from approxsw.prediction.history import past_job
from approxsw.prediction.model_file import dump_predictor
from approxsw.prediction.samples import RECALL
from approxsw.runtime import api
from benchmarks.jobs import run_command, run_job
from benchmarks.large_jobs import read_corpus, uneven_splits
from benchmarks.measure import BenchSetup, Figure, check, collect, ratios

_TASKS, _WORKERS, _LONG_TASKS, _TIMES_LONGER = 96, 32, 4, 16
_LINES, _WORDS_A_LINE, _TASK_SECONDS = 32, 10, 1.0
_EARLIER_RUNS = 3
_TRAINING_TASKS, _JUDGED_TASKS = 4096, 10_240
_DELAY_SECONDS = 0.02
_KNOWN_FROM = 5
_WORD = re.compile(r"[a-z]{4,}")

log = logging.getLogger(__name__)


def long_tasks(setup: BenchSetup) -> Iterator[Figure]:
    """Times paced tasks of equal size, of which a few are long because of what they hold."""
    rng, model = random.Random(0), setup.scratch / "model.json"
    words = paced_mapper.words_of(" ".join(workload.load_texts(setup.texts, 8)))
    words = [word[:5].ljust(5, "x") for word in words if word.isascii() and word.isalpha()]

    def line() -> str:
        return " ".join(rng.choices(words, k=_WORDS_A_LINE)) + "\n"

    def texts(long_count: int) -> list[str]:
        long = rng.sample(range(_TASKS), long_count)
        plain = ["".join(line() for _ in range(_LINES)) for _ in range(_TASKS)]
        return [text.upper() if task in long else text for task, text in enumerate(plain)]

    reports = [setup.scratch / f"earlier-{run}.json" for run in range(_EARLIER_RUNS)]
    for report in reports:
        _run_priced(setup.scratch, texts(_LONG_TASKS), "--method", "wait")
        (setup.scratch / "report.json").rename(report)
    run_command(setup.scratch, "predict", "train", *reports, "-o", model)

    title, predictor = "Four long tasks in 96", "ApproxSW with a predictor"
    ways: dict[str, tuple[object, ...]] = {
        "wait": ("--method", "wait"),
        "backup": ("--method", "backup"),
        "splittable": ("--splittable",),
        predictor: ("--method", "backup", "--predictor", model),
    }

    def rounds() -> Iterator[tuple[str, float]]:
        for _ in range(setup.repeats):
            job = texts(_LONG_TASKS)
            for name, options in ways.items():
                yield name, _run_priced(setup.scratch, job, *options)
            # A few percent are hard to tell from noise, so jobs with no long tasks take more turns.
            for name in ("backup", predictor, predictor, "backup") * 3:
                yield f"calm {name}", _run_priced(setup.scratch, texts(0), *ways[name])

    times = collect(rounds())
    gains = ratios(times[predictor], times["wait"])
    costs = ratios(times[f"calm {predictor}"], times["calm backup"])
    yield from (Figure(f"{title}: {name}", "s", times[name], title) for name in ways)
    yield Figure(f"{title}: a predictor against wait", "times", gains)
    dealing = ratios(times["splittable"], times[predictor])
    yield Figure(f"{title}: splittable against a predictor", "times", dealing)
    yield Figure("No long tasks: a predictor against none", "times", costs)


def _run_priced(scratch: Path, texts: list[str], *options: object) -> float:
    mapper = priced_mapper.command(_TASK_SECONDS / _LINES, _TIMES_LONGER)
    folder = workload.write_inputs(texts, scratch / "in")
    outcome = run_job(scratch, folder, "--mapper", mapper, "--workers", _WORKERS, *options)
    exact = outcome.report["exact"] and outcome.sums() == workload.count_words(texts)
    check(exact, "a job that had to be exact was not")
    return outcome.seconds


class _Speller:
    """A mapper that corrects words. An unknown one costs a search of those with its initial."""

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


def spelling(setup: BenchSetup) -> Iterator[Figure]:
    """Trains and judges a predictor on a spelling check, whose cost comes from its text."""
    if not (documents := read_corpus("linux-doc")) or not find_spec("lightgbm"):
        log.warning("the spelling check needs Debian's linux-doc and LightGBM, so it is left out")
        return
    from approxsw.prediction import evaluation, training

    # Whole documents go to one job or the other, so no task has a neighbour in the history.
    rng, title = random.Random(0), "Spelling check"
    rng.shuffle(documents)
    cut = len(documents) * _TRAINING_TASKS // (_TRAINING_TASKS + _JUDGED_TASKS)
    run = partial(api.run, mapper=_Speller("".join(documents)), glimpse_delay=_DELAY_SECONDS)

    def inputs(texts: Sequence[str], tasks: int) -> Path:
        splits = uneven_splits("".join(texts).splitlines(True), tasks, rng)
        return workload.write_inputs(splits, setup.scratch / f"spelling-{tasks}")

    earlier = run(inputs(documents[:cut], _TRAINING_TASKS), method="wait")
    model = training.train([past_job("earlier", earlier.report)])
    (model_file := setup.scratch / "model.json").write_bytes(dump_predictor(model))
    job = inputs(documents[cut:], _JUDGED_TASKS)
    waited, split = run(job, method="wait"), run(job, predictor=model_file)
    check(split.exact and split.sums == waited.sums, "splitting changed the result")

    trial = model, [past_job("later", waited.report)]
    result = evaluation.evaluate([trial], RECALL, model.long_seconds)
    yield Figure(f"{title}: tasks over {model.long_seconds:.2f} s", "tasks", [result.long_tasks])
    for rule, score in result.scores.items():
        yield Figure(f"{title}: {rule}, precision", "%", [100 * score.precision])
        yield Figure(f"{title}: {rule}, recall", "%", [100 * score.recall])
    for name, gain in list(result.importance.items())[:5]:
        yield Figure(f"{title}: importance of {name}", "", [gain])
    for name, report in (("wait", waited.report), ("a predictor", split.report)):
        cuts = quantiles([1000 * (t.ended - (t.started or 0)) for t in report.task_details], n=1000)
        for percent, milliseconds in (("50", cuts[499]), ("99", cuts[989]), ("99.9", cuts[998])):
            yield Figure(f"{title}: {name}, {percent}th percentile", "ms", [milliseconds])
        yield Figure(f"{title}: {name}, the job", "s", [report.seconds])
