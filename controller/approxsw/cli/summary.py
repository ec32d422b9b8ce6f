"""The few lines that end a run."""

from approxsw.cli.terminal import plural
from approxsw.runtime.report import Report, TaskReport

_DESCRIBED_TASKS = 8


def summarise(report: Report) -> str:
    totals = (
        f"{plural(report.keys, 'key')} from {plural(report.records, 'record')}, "
        f"{plural(report.tasks, 'task')}, {report.seconds:.2f} s"
    )
    if report.exact:
        lines = [f"Exact result: {totals}."]
    else:
        proxied = [report.task_details[task] for task in report.proxied_tasks]
        lines = [
            f"Approximate result: {totals}.",
            f"Proxied {'task' if len(proxied) == 1 else 'tasks'} "
            f"{', '.join(map(str, report.proxied_tasks))} by {report.method}, "
            f"which saved an estimated {report.seconds_saved:.1f} s.",
            *map(_describe, proxied[:_DESCRIBED_TASKS]),
        ]
    if unwatched := sum(not task.watched for task in report.task_details):
        lines.append(f"The switch did not watch {plural(unwatched, 'task')}, so the job waited.")
    return "\n".join(lines)


def _describe(task: TaskReport) -> str:
    name = task.input[0]["file"] if task.input else "no input"
    return (
        f"  task {task.id} ({name}): sent {task.records:,} of about "
        f"{plural(task.expected_records, 'record')}; {sum(task.stand_ins.values()):,} stood in, "
        f"{task.shortfall:,} short"
    )
