"""`approxsw shed`."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Option

from approxsw.cli.display.terminal import printable, say
from approxsw.cli.options import Commands
from approxsw.errors import InputError
from approxsw.files import check_destinations, make_folder, write_together

if TYPE_CHECKING:
    from approxsw.lab.shedding.compare import Point
    from approxsw.shedding.plan import Plan

_FORMAT_VERSION = 1
_MOST_STREAMS = 16
_ROW = "{:<10}{:>8}{:>9}{:>13}{:>11}{:>15}"

_Number = TypeVar("_Number", int, float)

app = Commands(no_args_is_help=True, help="Plan what to drop when nodes are overloaded.")


@app.command()
def plan(
    model_file: Annotated[str, Argument(metavar="MODEL", help="Nodes and streams, as JSON.")],
    rates: Annotated[str, Option(metavar="R,R", help="One for each stream, in the model's order.")],
    planner: Annotated[
        str, Option(metavar="NAME", help="solver, solver-w, c-fit or d-fit.")
    ] = "solver",
    epsilon: Annotated[
        float, Option(metavar="SHARE", help="How much of the best throughput may be lost.")
    ] = 0.05,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show what share of each stream to keep at the given rates."""
    from approxsw.shedding.files import load_model
    from approxsw.shedding.planners import checked_rates, make_planner

    model = load_model(model_file)
    offered = checked_rates(model, _numbers(rates, float, "--rates", "1,0.5"))
    planner = planner.lower()
    table = make_planner(planner, model, epsilon)
    found = table.lookup(offered)
    for stream, rate in zip(model.streams, offered, strict=True):
        if rate > stream.max_rate:
            say(
                f"approxsw: {stream.name} is over its max_rate of {stream.max_rate:g}. The plan "
                "is feasible, but may be further than epsilon from the best"
            )
    if as_json:
        setting = {"version": _FORMAT_VERSION, "planner": planner, "epsilon": epsilon}
        print(json.dumps({**setting, **_rounded(found), "entries": table.entries}, indent=1))
    else:
        print(printable(_described(found, model.capacities)))


@app.command()
def compare(
    model_file: Annotated[
        str | None, Argument(metavar="[MODEL]", help="Vary epsilon on this model.")
    ] = None,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FOLDER", help="For the picture and the JSON.")
    ] = Path("shed-comparison"),
    epsilons: Annotated[
        str, Option(metavar="E,E", help="The errors to allow.")
    ] = "0.01,0.02,0.05,0.1,0.2",
    streams: Annotated[str, Option(metavar="N,N", help="The numbers of streams.")] = "2,3,4,5",
) -> None:
    """Compare the planners. Plot time, table size and messages against epsilon and streams."""
    try:
        from approxsw.lab.shedding import compare, picture
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error.name} is missing. Run: pip install 'approxsw[report,shed]'"
        ) from None
    from approxsw.shedding.files import load_model

    shares = sorted(set(_numbers(epsilons, float, "--epsilons", "0.05,0.1")))
    counts = sorted(set(_numbers(streams, int, "--streams", "2,3")))
    if not all(0 < share < 1 for share in shares):
        raise InputError("--epsilons takes shares over 0 and under 1")
    if not all(1 <= count <= _MOST_STREAMS for count in counts):
        raise InputError(f"--streams takes numbers from 1 to {_MOST_STREAMS}")
    model = None if model_file is None else load_model(model_file)
    make_folder(output)
    results, drawing = str(output / "results.json"), str(output / "planners.png")
    check_destinations([results, drawing], [Path(os.path.realpath(model_file or os.devnull))])

    points = []
    print(_ROW.format("planner", "streams", "epsilon", "CPU seconds", "entries", "message bytes"))
    for point in compare.measure(model, shares, counts):
        points.append(point)
        print(_row(point), flush=True)
    write_together([(results, compare.to_json(points).encode()), (drawing, picture.draw(points))])
    say(f"Wrote results.json and planners.png to {output}.")


def _numbers(text: str, kind: Callable[[str], _Number], flag: str, example: str) -> list[_Number]:
    try:
        return [kind(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{flag} takes numbers such as {example}, not {text!r}") from None


def _rounded(found: "Plan") -> dict[str, object]:
    """Returns the plan's fields to 12 digits, so that a full node reads as exactly full."""

    def tidy(number: float) -> float:
        return float(f"{number:.12g}")

    return {
        field: {name: tidy(n) for name, n in value.items()}
        if isinstance(value, dict)
        else tidy(value)
        for field, value in found._asdict().items()
    }


def _described(found: "Plan", capacities: Mapping[str, float]) -> str:
    shares = [*found.keep.items(), *found.local.items()]
    width = max(map(len, ["stream", *found.keep, *found.local, *capacities]))
    lines = [f"{'stream':<{width}}{'keep':>12}"]
    lines += [f"{name:<{width}}{share:>12.1%}" for name, share in shares]
    lines += ["", f"{'node':<{width}}{'load':>12}{'capacity':>12}"]
    lines += [f"{n:<{width}}{load:>12.4g}{capacities[n]:>12.4g}" for n, load in found.load.items()]
    return "\n".join([*lines, "", f"Weighted throughput: {found.throughput:.6g}"])


def _row(point: "Point") -> str:
    costs = ("too large", "", "")
    if point.seconds is not None:
        costs = (f"{point.seconds:.3f}", f"{point.entries:,}", f"{point.message_bytes:,}")
    return _ROW.format(point.planner, point.streams, f"{point.epsilon:g}", *costs).rstrip()
