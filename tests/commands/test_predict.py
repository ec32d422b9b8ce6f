import gzip
import json
import shlex
import sys

import pytest

from approxsw.lab import priced_mapper, workload
from tests.prediction.test_model_files import changed
from tests.support.jobs import sequential

LINES = "".join(f"line{n} of many\n" for n in range(60))

# Only parts can end the job, unless one of them leaves the file "failed".
STUCK_WHOLE = """
if os.environ["mapreduce_task_attempt_id"].endswith("_0"):
    while not os.path.exists("failed"):
        time.sleep(0.02)
elif os.environ.get("PARTS_FAIL") and os.environ["mapreduce_task_attempt_id"].endswith("_2"):
    sys.exit("no header")
for line in sys.stdin:
    print(*(f"{word}\\t1" for word in line.split()), sep="\\n")
    print("reporter:counter:Input,Lines,1", file=sys.stderr)
"""


@pytest.fixture
def split_job(shell):
    """Its model takes every task for a very long one."""
    shell.write("model", changed(time=[50], delay=0.05))
    mapper = shell.python_mapper(STUCK_WHOLE)
    options = "--predictor", "model", "--workers", 4, "--report", "report.json"
    return "run", "in", "-o", "out", "--mapper", mapper, *options


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (LINES, ()),
        ("\ufeff" + LINES.replace("\n", "\r\n")[:-2], ("--reducers", 3, "--method", "median")),
        (gzip.compress(LINES.encode()), ()),
        (LINES.encode("utf-16"), ("--encoding", "utf-16")),
        (LINES, ("--engine", "dask")),
    ],
    ids=["plain", "windows", "gzip", "utf-16", "dask"],
)
def test_parts_give_the_result_and_the_counters_of_the_whole(shell, split_job, content, options):
    shell.write("in", content)
    _, said = shell(*split_job, *options)
    assert shell.read("out") == sequential(LINES)
    assert "Predicted 1 task long and split 1, of which 1 finished" in said
    assert shell.report()["counters"] == {"Input": {"Lines": 60}}
    assert b'class="split"' in shell("report", "report.json", "-o", "-")[0]


def test_a_map_only_job_keeps_its_order(shell, split_job):
    shell.write("in", LINES)
    shell(*split_job, "--reducer", "NONE")
    assert shell.read("out").decode() == "".join(f"{word}\t1\n" for word in LINES.split())


def test_a_part_that_fails_leaves_the_task_to_its_first_attempt(shell, split_job):
    shell.write("in", LINES)
    job = shell.start(*split_job, "--cmdenv", "PARTS_FAIL=1")
    assert b"task 0 goes on whole" in job.stderr.readline()
    shell.write("failed", "")
    shell.finish(job)
    assert shell.read("out") == sequential(LINES)
    assert shell.report()["counters"] == {"Input": {"Lines": 60}}


@pytest.mark.parametrize("engine", ["local", "dask"])
def test_first_attempts_give_way_to_their_parts_when_tasks_are_waiting(shell, split_job, engine):
    workload.write_inputs([LINES] * 3, shell.folder / "in")
    shell.write("model", changed(time=[50], delay=0.05))
    # The quota allows two splits, so the third task has to end by itself.
    mapper = shell.python_mapper(STUCK_WHOLE.replace('"_0"', '("0_0", "1_0")', 1))
    shell(*split_job, "--workers", 2, "--mapper", mapper, "--engine", engine)
    assert shell.read("out") == sequential(*[LINES] * 3)
    assert shell.report()["counters"] == {"Input": {"Lines": 180}}
    assert shell.report()["retries"] == 0


def test_reports_train_a_model_that_is_judged_on_other_jobs(shell):
    mapper = shlex.join([sys.executable, "-I", "-S", priced_mapper.__file__, "0.03", "6"])
    lines = "".join(LINES.splitlines(True)[:20])
    texts = [lines.upper() if task < 3 else lines for task in range(40)]
    workload.write_inputs(texts, shell.folder / "in")
    job = "run", "in", "-o", "out", "--mapper", mapper, "--workers", 14, "--glimpse-delay", 0.05
    for report in "abc":
        shell(*job, "--method", "wait", "--report", report)

    assert "too little history" in shell("predict", "train", "a", "a", "-o", "m", status=2)[1]
    shell("predict", "train", "a", "b", "-o", "model", "--long", 2.5)
    assert "was trained on b" in shell("predict", "evaluate", "model", "c", "b", status=2)[1]
    result = json.loads(shell("predict", "evaluate", "model", "c", "--json")[0])
    assert result["tasks"] == 40 and result["scores"]["dds"]["recall"] == 1
    assert result["scores"]["dds"]["precision"] > result["scores"]["static-only"]["precision"]
    assert b"rate rule" in shell("predict", "evaluate", "a", "b", "c", "--long", 2.5)[0]
    shell(*job, "--predictor", "model")
    assert shell.read("out") == sequential(*texts)
