"""Jobs that work through their input in random order, and stop early."""

import gzip
import random
from collections import Counter

import pytest

from approxsw.job.records.sums import sorted_lines

STATUSES = """awk '{ print $2 "\\t1" }'"""


def write_logs(shell, pack=bytes):
    """Four days, of which the last has an outage. Returns the true counts."""
    rng, truth = random.Random(0), Counter()
    for day in range(4):
        statuses = rng.choices([b"200", b"404", b"503"], [80, 15, 5], k=20_000)
        statuses[15_000:] = [b"503"] * 5000 if day == 3 else statuses[15_000:]
        truth.update(statuses)
        shell.write(f"in/{day}", pack(b"".join(b"/index.html %s\r\n" % s for s in statuses)))
    return truth


@pytest.mark.parametrize("pack", [bytes, pytest.param(gzip.compress, marks=pytest.mark.slow)])
def test_a_job_stops_within_its_bound_and_can_be_completed(shell, pack):
    truth = write_logs(shell, pack)
    options = "--mapper", STATUSES, "--splittable", "--max-error", 0.1, "--intervals"
    _, summary = shell("run", "in", "-o", "out", "--report", "report.json", *options)
    assert "Stopped after a random" in summary and "within 10%" in summary
    rows = {
        key: list(map(int, rest)) for key, *rest in map(bytes.split, shell.read("out").splitlines())
    }
    assert rows.keys() == truth.keys()
    for key, (value, low, high) in rows.items():
        assert 0.9 * value <= low <= truth[key] <= high <= 1.1 * value
    report = shell.report()
    assert len(report["proxied_tasks"]) > report["tasks"] / 2
    assert "a random sample of the input" in shell("report", "report.json", "-o", "-")[0].decode()

    assert (
        f"with {len(report['proxied_tasks'])} tasks run again"
        in shell("complete", "report.json")[1]
    )
    assert shell.read("out") == sorted_lines(truth)


def test_an_input_too_small_to_sample_is_counted_exactly(shell):
    output, summary = shell("run", shell.write("in", "a b\na\n"), "-o", "-", "--max-error", 0.5)
    assert output == b"a\t2\nb\t1\n" and "Exact result" in summary


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--max-error 5", "a share between 0 and 1"),
        ("--max-error nan", "a share between 0 and 1"),
        ("--max-error 0.1 --paper", "does not go with --paper"),
        ("--max-error 0.1 --method wait", "does not go with --method wait"),
        ("--max-error 0.1 --reducer cat", "does not go with a --reducer"),
    ],
)
def test_a_bound_that_cannot_work_is_refused(shell, options, message):
    assert message in shell("run", shell.write("in", "x"), "-o", "-", *options.split(), status=2)[1]
