"""Counts in the switch's captures what reaches the master, and the heartbeats that do not."""

from collections.abc import Iterator
from pathlib import Path

from approxsw.lab import workload
from approxsw.wire.constants import Kind
from benchmarks.jobs import run_job
from benchmarks.measure import BenchSetup, Figure, check

_TASKS = 16
_TITLE = "Packets a task"
_KIND_OFFSET = 14 + 20 + 8 + 3


def figures(setup: BenchSetup) -> Iterator[Figure]:
    texts = workload.in_pairs(workload.load_texts(setup.texts, _TASKS // 2))
    job = workload.write_inputs(texts, setup.scratch / "load"), "--workers", _TASKS
    captures = setup.scratch / "captures"
    for seconds in (1, 4, 16):
        heard, reports = [], []
        for _ in range(setup.repeats):
            mapper = workload.paced_command(seconds)
            outcome = run_job(setup.scratch, *job, "--mapper", mapper, "--pcap", captures)
            check(outcome.sums() == workload.count_words(texts), "the counts are wrong")
            heard.append(len(_kinds(captures / "s1-eth1_out.pcap")) / _TASKS)
            sent = _kinds(captures / "s1-eth2_in.pcap") + _kinds(captures / "s1-eth3_in.pcap")
            reports.append(sent.count(Kind.HEARTBEAT) / _TASKS)
        yield Figure(f"{_TITLE}: {seconds} s, to the master", "packets", heard, _TITLE)
        yield Figure(f"{_TITLE}: {seconds} s, a report every 100 ms", "packets", reports, _TITLE)


def _kinds(capture: Path) -> list[int]:
    from scapy.utils import RawPcapReader  # Slow to import.

    with RawPcapReader(str(capture)) as frames:
        return [frame[_KIND_OFFSET] for frame, _ in frames]
