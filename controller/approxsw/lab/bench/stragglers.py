"""The paper's workload: 16 paced tasks of 2 s, with and without two that are 20 times slower."""

import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

from approxsw.lab import workload
from approxsw.lab.bench.measure import Figure, check, command, execute, seconds_for

_TASK_SECONDS = 2.0


def figures(repeats: int, scratch: Path, folder: Path, options: Sequence[str]) -> Iterator[Figure]:
    pairs = workload.TASKS // 2
    texts = workload.in_pairs(workload.load_texts(folder, pairs))
    inputs = workload.write_inputs(texts, scratch / "pairs")
    output, report = scratch / "out.txt", scratch / "report.json"

    def trial(method: str, slow: Sequence[int], seed: int) -> tuple[float, float]:
        mapper = workload.paced_command(_TASK_SECONDS, slow)
        job = command("run", inputs, "-o", output, "--report", report, "--mapper", mapper, *options)
        job += ["--workers", str(workload.TASKS), "--method", method, "--seed", str(seed)]
        seconds = seconds_for(lambda: execute(job))
        proxied = json.loads(report.read_text("utf-8"))["proxied_tasks"]
        check(proxied == sorted(slow), f"tasks {proxied} were proxied, and {slow} were slow")
        lines = (line.split("\t") for line in output.read_text("utf-8").splitlines())
        sums = {key: int(value) for key, value in lines}
        error = workload.share_error(sums, texts, slow or [0])
        check(bool(slow) or error == 0, "a job without stragglers was not exact")
        return seconds, 100 * error

    rng = random.Random(0)
    plain: list[float] = []
    results: dict[str, list[tuple[float, float]]] = {"drop": [], "random": [], "similarity": []}
    for seed in range(repeats):
        # Two different pairs, so that both twins finish.
        slow = [pair + pairs * rng.randrange(2) for pair in rng.sample(range(pairs), 2)]
        plain.append(trial("similarity", [], seed)[0])
        for method, trials in results.items():
            trials.append(trial(method, slow, seed))

    yield Figure("16 paced tasks, no stragglers", "s", plain)
    for method, trials in results.items():
        ratios = [seconds / base for (seconds, _), base in zip(trials, plain, strict=True)]
        errors = [error for _, error in trials]
        yield Figure(f"  two stragglers, {method}: time", "times", ratios)
        yield Figure(f"    share error, with a mean of {mean(errors):.1f}%", "%", errors)
