"""The methods and the lab's commands, in real time."""

import json
import os
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest

from approxsw.job.reduction import TopKey
from approxsw.lab import workload
from approxsw.lab.page import views
from tests.support.jobs import TEXTS, sequential, stuck_once_mapper


def test_the_default_estimates_a_straggler_from_its_twin(shell):
    workload.write_inputs(TEXTS[:4] * 2, shell.folder / "in")
    options = "--mapper", workload.paced_command(2, [1]), "--workers", 8
    stdout, stderr = shell("run", "in", "-o", "-", *options)
    assert stdout == sequential(*TEXTS[:4] * 2)
    assert "Proxied task 1 by median" in stderr and "estimated from mostly task 5" in stderr


def test_a_backup_is_exact_whatever_the_order_of_output(shell):
    workload.write_inputs(TEXTS, shell.folder / "in")
    options = "--mapper", stuck_once_mapper(shell, 5), "--workers", 8, "--method", "backup"
    stdout, stderr = shell("run", "in", "-o", "-", *options, "--fail-if-approximate")
    assert stdout == sequential(*TEXTS)
    assert "Exact result" in stderr and "Started 1 backup, of which 1 won" in stderr


def test_a_backup_that_fails_leaves_the_first_attempt_to_finish(shell):
    for task in range(4):
        shell.write(f"in/{task}", "a\t1\n")
    mapper = "sh -c 'case $mapreduce_task_attempt_id in *_1) exit 9;; *2_0) cat go;; esac; cat'"
    os.mkfifo(shell.folder / "go")
    job = shell.start("run", "in", "-o", "-", "--mapper", mapper, "--method", "backup")
    assert b"going on with the other attempt of task 2" in job.stderr.readline()
    shell.write("go", "")
    assert shell.finish(job)[0] == b"a\t4\n"


def test_the_papers_rules_count_exactly_without_a_straggler(shell):
    assert shell("run", shell.write("in", TEXTS[0]), "-o", "-", "--paper")[0] == sequential(
        TEXTS[0]
    )


def test_a_job_that_cannot_finish_in_time_fails_and_keeps_the_old_output(shell):
    shell.write("out", "old")
    options = "--mapper", "sleep 600", "--finish-within", 1
    _, stderr = shell("run", shell.write("in", "x"), "-o", "out", *options, status=1)
    assert "passes --max-proxied" in stderr and shell.read("out") == b"old"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--intervals --method drop", "Use --method median or mean"),
        ("--paper --max-proxied 0.1", "does not go with --max-proxied"),
        ("--paper --policy a:B", "Give only one"),
        ("--finish-within nan", "--finish-within must be"),
        ("--similarity-window 0", "--similarity-window must be"),
    ],
)
def test_options_that_cannot_work_are_refused(shell, options, message):
    assert message in shell("run", shell.write("in", "x"), "-o", "-", *options.split(), status=2)[1]


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.names, self.text = set(), []
        self.feed(content.decode())

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.text.append(data)


def test_the_page_keeps_keys_and_file_names_as_text(shell):
    key, name = '<script>alert("{{ 1 }}")</script>', '"><img src=x onerror=alert(1)>'
    shell("run", shell.write(name, f"{key}\t7"), "-o", "out", "--mapper", "cat", "--report", "r")
    shell("report", "r", "-o", "page.html")
    page = Page(shell.read("page.html"))
    assert {key, name, "Timeline", "Similarity", "Top keys"} <= set(page.text)
    assert not page.names & {"script", "img", "src", "href", "onerror"}


def test_the_page_draws_an_interval_that_holds_zero_from_zero():
    keys = [TopKey("a", "-10", "-50", "10"), TopKey("b", "-30", "-40", "-20")]
    rows = views.key_rows(SimpleNamespace(top_keys=keys))
    assert [(row.interval.left, row.interval.width) for row in rows] == [(0, 100), (40, 40)]


@pytest.mark.slow
def test_reproduce_writes_its_figures_and_their_numbers(shell):
    texts = [f"{n} {text[n * 100 :]}" for n, text in enumerate(TEXTS * 2)]
    workload.write_inputs(texts, shell.folder / "in")
    options = "--seeds", 2, "--sweep-seeds", 0, "--methods", "drop,median"
    assert b"Dataset3" in shell("reproduce", "in", *options)[0]
    document = json.loads(shell.read("reproduction/results.json"))
    errors = {(r["dataset"], r["method"]): r["share_error"] for r in document["results"]}
    assert errors["Dataset1", "median"] == {"mean": 0, "standard_error": 0, "trials": 2}
    assert errors["Dataset3", "drop"]["mean"] == pytest.approx(0.94, abs=0.01)
    assert document["table_1"][2]["words"] == pytest.approx(
        workload.count_words(texts).total(), 0.1
    )
    for picture in ("table-1", "figure-3", "figure-4", "share-error"):
        assert shell.read(f"reproduction/{picture}.png").startswith(b"\x89PNG")


def test_reproduce_says_how_many_texts_it_needs(shell):
    assert "needs 16 texts" in shell("reproduce", workload.BUILT_IN_TEXTS, status=2)[1]
