"""`approxsw predict`."""

import json
import math
import os
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from approxsw.cli.display.terminal import plural, say
from approxsw.cli.options import Commands
from approxsw.errors import InputError
from approxsw.files import check_destinations, write_together
from approxsw.prediction.model_file import NotAPredictorError, dump_predictor, load_predictor
from approxsw.prediction.samples import RECALL

if TYPE_CHECKING:
    from approxsw.prediction.evaluation import Evaluation

app = Commands(no_args_is_help=True, help="Learn from past jobs which tasks will be long.")

Recall = Annotated[float, Option(metavar="SHARE", help="The share of long tasks to find.")]
Long = Annotated[
    float | None,
    Option(metavar="SECONDS", help="A task is long past this. [default: four median tasks]"),
]

_SHOWN_FEATURES = 8


@app.command()
def train(
    reports: Annotated[
        list[str], Argument(metavar="REPORT.json", help="From approxsw run --report.")
    ],
    output: Annotated[str, Option("-o", "--output", metavar="MODEL", help="The model's file.")],
    recall: Recall = RECALL,
    long: Long = None,
) -> None:
    """Make a model for approxsw run --predictor."""
    _check(recall, long)
    from approxsw.prediction import training
    from approxsw.prediction.history import load_history

    check_destinations([output], (Path(os.path.realpath(name)) for name in reports))
    jobs = load_history(reports)
    model = training.train(jobs, recall, long)
    write_together([(output, dump_predictor(model))])
    times = [sample.seconds for job in jobs for sample in job.samples]
    say(
        f"Trained on {plural(len(times), 'task')} of {plural(len(jobs), 'job')}. "
        f"{sum(seconds > model.long_seconds for seconds in times):,} took over "
        f"{model.long_seconds:.3g} s, where a typical one took {model.typical_seconds:.3g} s."
    )


@app.command()
def evaluate(
    files: Annotated[
        list[str],
        Argument(
            metavar="[MODEL] REPORT.json",
            help="Without a model, each job is judged by one that is trained on the others.",
        ),
    ],
    recall: Recall = RECALL,
    long: Long = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Compare a model with simpler rules. Show precision at a recall, and what it relies on."""
    _check(recall, long)
    from approxsw.prediction import evaluation
    from approxsw.prediction.history import check_delays, load_history

    try:
        model = load_predictor(files[0])
    except NotAPredictorError:
        result = evaluation.cross_validate(load_history(files), recall, long)
    else:
        if len(files) == 1:
            raise InputError("after the model, name the reports to judge it on")
        jobs = load_history(files[1:])
        if seen := [job.name for job in jobs if job.fingerprint in model.jobs]:
            raise InputError(f"the model was trained on {seen[0]}. Judge it on other jobs")
        check_delays(jobs, model.delay, files[0])
        result = evaluation.evaluate([(model, jobs)], recall, long or model.long_seconds)
    print(json.dumps(asdict(result), indent=1) if as_json else _text(result))


def _check(recall: float, long: float | None) -> None:
    if not 0 < recall <= 1:
        raise InputError("--recall must be a share over 0 and up to 1, such as 0.989")
    if long is not None and not 0 < long < math.inf:
        raise InputError("--long must be more than 0 seconds")
    if find_spec("lightgbm") is None:
        raise InputError("lightgbm is missing. Run: pip install 'approxsw[predict]'")


def _text(result: "Evaluation") -> str:
    lines = [
        f"{result.long_tasks:,} of {plural(result.tasks, 'task')} took over "
        f"{result.long_seconds:.3g} s. The target recall is {result.target_recall:.1%}.",
        "",
        f"{'Rule':<18}{'Precision':>10}{'Recall':>10}{'Chosen':>10}",
        *(
            f"{rule:<18}{score.precision:>10.1%}{score.recall:>10.1%}{score.chosen:>10,}"
            for rule, score in result.scores.items()
        ),
        "",
        f"{'Feature':<18}{'Importance':>10}",
    ]
    gains = list(result.importance.items())[:_SHOWN_FEATURES]
    return "\n".join([*lines, *(f"{name:<18}{gain:>10.3f}" for name, gain in gains)])
