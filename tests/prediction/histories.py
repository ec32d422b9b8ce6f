import random

from approxsw.prediction.samples import PastJob, Sample, features
from approxsw.wire.glimpse import Glimpse


def sample(rng, seconds, rate, keys=40):
    rate *= rng.uniform(0.8, 1.2)
    glimpse = Glimpse(0.25, 0.05, int(rate / 5), rate, 300, 0, keys, 5, 0.5, 1)
    return Sample(features(2000, 1, glimpse), seconds * rng.uniform(0.95, 1.05))


def past_job(seed, long_tasks=4, unpredictable=0):
    """Long tasks write slowly. The unpredictable have many keys, and every third is long."""
    rng = random.Random(seed)
    samples = [sample(rng, 1, 300) for _ in range(96 - long_tasks)]
    samples += [sample(rng, 16, 20) for _ in range(long_tasks)]
    samples += [sample(rng, 1 if n % 3 else 30, 300, keys=90) for n in range(unpredictable)]
    return PastJob(f"job {seed}", str(seed), 0.2, samples)
