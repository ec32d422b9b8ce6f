"""Scores predictors on jobs that they were not trained on, beside simpler rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from approxsw.errors import InputError
from approxsw.prediction.features import ALL
from approxsw.prediction.predictor import Guess, Predictor, value_of
from approxsw.prediction.samples import PastJob
from approxsw.prediction.thresholds import thresholds_for
from approxsw.prediction.training import default_long_seconds, train

Trial = tuple[Predictor, Sequence[PastJob]]

_MOST_FOLDS = 5


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float
    chosen: int


@dataclass(frozen=True)
class Evaluation:
    tasks: int
    long_tasks: int
    long_seconds: float
    target_recall: float
    scores: dict[str, Score]
    importance: dict[str, float]


def cross_validate(
    jobs: Sequence[PastJob], recall: float, long_seconds: float | None = None
) -> Evaluation:
    if len(jobs) < 2:
        raise InputError("one job cannot both train and test. Give more reports, or a model first")
    long_seconds, folds = long_seconds or default_long_seconds(jobs), min(len(jobs), _MOST_FOLDS)
    trials: list[Trial] = []
    for fold in range(folds):
        others = [job for number, job in enumerate(jobs) if number % folds != fold]
        trials.append((train(others, recall, long_seconds), jobs[fold::folds]))
    return evaluate(trials, recall, long_seconds)


def evaluate(trials: Sequence[Trial], recall: float, long_seconds: float) -> Evaluation:
    cases = [(model, s) for model, jobs in trials for job in jobs for s in job.samples]
    long = [sample.seconds > long_seconds for _, sample in cases]
    if not any(long):
        raise InputError(f"no task took over {long_seconds:.3g} s. Give a lower --long")

    def score(chosen: Sequence[bool]) -> Score:
        found = sum(a and b for a, b in zip(chosen, long, strict=True))
        return Score(found / max(sum(chosen), 1), found / sum(long), sum(chosen))

    def at_recall(guesses: Sequence[Guess | None]) -> Score:
        """Every rule gets the best thresholds for these very tasks."""
        known = [(guess, is_long) for guess, is_long in zip(guesses, long, strict=True) if guess]
        least = thresholds_for(
            [guess for guess, _ in known], [x for _, x in known], math.ceil(recall * sum(long))
        )
        return score([guess is not None and guess.passes(least) for guess in guesses])

    guesses = [model.guess(s.features) if s.glimpsed else None for model, s in cases]
    limits = [model.thresholds for model, _ in cases]
    scores = {
        "dds": at_recall(guesses),
        "static-only": at_recall([Guess(value_of(m.static_time, s.features), 0) for m, s in cases]),
        "rate rule": at_recall(
            [Guess(-s.features["relative_rate"], 0) if s.glimpsed else None for _, s in cases]
        ),
        "delay alone": score([sample.glimpsed for _, sample in cases]),
        "dds as trained": score(
            [g is not None and g.passes(limit) for g, limit in zip(guesses, limits, strict=True)]
        ),
    }
    gains = {name: fmean(model.importance.get(name, 0) for model, _ in trials) for name in ALL}
    importance = dict(sorted(gains.items(), key=lambda pair: -pair[1]))
    return Evaluation(len(cases), sum(long), long_seconds, recall, scores, importance)
