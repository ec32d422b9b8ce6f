"""Scores predictors on jobs that they were not trained on, beside simpler rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from approxsw.errors import InputError
from approxsw.prediction.predictor import Guess, Predictor, value_of
from approxsw.prediction.samples import ALL, PastJob
from approxsw.prediction.training import default_long_seconds, thresholds_for, train

Fold = tuple[Predictor, Sequence[PastJob]]

_MOST_FOLDS = 5


@dataclass(frozen=True)
class Score:
    """How well a rule picks out the long tasks, and how many tasks it chose."""

    precision: float
    recall: float
    chosen: int


@dataclass(frozen=True)
class Evaluation:
    """Each rule's score on one set of tasks, and each feature's importance."""

    tasks: int
    long_tasks: int
    long_seconds: float
    target_recall: float
    scores: dict[str, Score]
    importance: dict[str, float]


def cross_validate(
    jobs: Sequence[PastJob], recall: float, long_seconds: float | None = None
) -> Evaluation:
    """Trains and scores predictors in up to five folds, each of whole jobs."""
    if len(jobs) < 2:
        raise InputError("one job cannot both train and test. Give more reports, or a model first")
    long_seconds, folds = long_seconds or default_long_seconds(jobs), min(len(jobs), _MOST_FOLDS)
    trials = []
    for fold in range(folds):
        others = [job for number, job in enumerate(jobs) if number % folds != fold]
        trials.append((train(others, recall, long_seconds), jobs[fold::folds]))
    return evaluate(trials, recall, long_seconds)


def evaluate(trials: Sequence[Fold], recall: float, long_seconds: float) -> Evaluation:
    """Scores each predictor on the jobs that it is paired with, beside the simpler rules."""
    cases = [(model, s) for model, jobs in trials for job in jobs for s in job.samples]
    long = [sample.seconds > long_seconds for _, sample in cases]
    if not any(long):
        raise InputError(f"no task took over {long_seconds:.3g} s. Give a lower --long")

    def score(chosen: Sequence[bool]) -> Score:
        found = sum(a and b for a, b in zip(chosen, long, strict=True))
        return Score(found / max(sum(chosen), 1), found / sum(long), sum(chosen))

    def at_recall(guesses: Sequence[Guess | None]) -> Score:
        """Scores guesses at the thresholds that suit these very tasks best."""
        known = [(guess, is_long) for guess, is_long in zip(guesses, long, strict=True) if guess]
        wanted = math.ceil(recall * sum(long))
        least = thresholds_for([guess for guess, _ in known], [x for _, x in known], wanted)
        return score([guess is not None and guess.passes(least) for guess in guesses])

    guesses = [model.guess(s.features) if s.glimpsed else None for model, s in cases]
    by_rate = [Guess(-s.features["relative_rate"], 0) if s.glimpsed else None for _, s in cases]
    passed = [bool(g and g.passes(m.thresholds)) for g, (m, _) in zip(guesses, cases, strict=True)]
    scores = {
        "dds": at_recall(guesses),
        "static-only": at_recall([Guess(value_of(m.static_time, s.features), 0) for m, s in cases]),
        "rate rule": at_recall(by_rate),
        "delay alone": score([sample.glimpsed for _, sample in cases]),
        "dds as trained": score(passed),
    }
    gains = {name: fmean(model.importance.get(name, 0) for model, _ in trials) for name in ALL}
    importance = dict(sorted(gains.items(), key=lambda pair: -pair[1]))
    return Evaluation(len(cases), sum(long), long_seconds, recall, scores, importance)
