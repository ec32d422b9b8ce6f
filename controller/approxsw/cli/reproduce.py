"""`approxsw reproduce`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

from approxsw.cli.display.terminal import printable, say
from approxsw.cli.options import declared
from approxsw.errors import InputError
from approxsw.files import check_destinations, make_folder, write_together
from approxsw.options.placement import SwitchName, SwitchOptions

if TYPE_CHECKING:
    from approxsw.lab.paper.experiment import Cell

_ROW = "{:<18}{:<12}{:<18}{:>16}{:>11}{:>8}"
_SEEDS, _LIVE_SEEDS, _SWEEP_SEEDS = 20, 3, 5


def reproduce(
    folder: Annotated[
        Path, Argument(metavar="FOLDER", help="At least 16 texts, such as articles.")
    ],
    output: Annotated[
        Path, Option("-o", "--output", metavar="FOLDER", help="For the pictures and the JSON.")
    ] = Path("reproduction"),
    seeds: Annotated[
        int | None,
        Option(metavar="N", min=1, max=10_000, help=f"[default: {_SEEDS}, or {_LIVE_SEEDS} live]"),
    ] = None,
    sweep_seeds: Annotated[
        int, Option(metavar="N", min=0, max=10_000, help="For each point of a sweep. 0 skips them.")
    ] = _SWEEP_SEEDS,
    methods: Annotated[str | None, Option(metavar="M,M", help="[default: all five]")] = None,
    skip: Annotated[int, Option(metavar="N", min=0, help="Leave out the first N texts.")] = 0,
    log: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Also count this web log's URLs.")
    ] = None,
    chunks: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Also count 10 kB pieces of this text.")
    ] = None,
    live: Annotated[bool, Option("--live", help="Run in real time, and without sweeps.")] = False,
    switch: Annotated[str, declared("switch")] = "embedded",
    topology: Annotated[str | None, declared("topology")] = None,
) -> None:
    """Repeat the paper's accuracy experiment. Our methods stand beside its own."""
    try:
        from approxsw.lab.paper import datasets, experiment, figures, trials
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is missing. Run: pip install 'approxsw[report]'") from None

    names = {name.strip() for name in (methods or ",".join(experiment.METHODS)).lower().split(",")}
    if unknown := names - set(experiment.METHODS):
        raise InputError(f"--methods takes {', '.join(experiment.METHODS)}, not {min(unknown)!r}")
    if SwitchOptions(switch=switch, topology=topology) != SwitchOptions() and not live:
        raise InputError("--switch and --topology need --live")
    sets = datasets.of_the_paper(folder, skip)
    sets += [*map(datasets.of_log, log or ()), *map(datasets.of_chunks, chunks or ())]
    make_folder(output)
    results = str(output / "results.json")
    check_destinations([results])

    chosen = [method for method in experiment.METHODS if method in names]
    cells = experiment.comparison(sets, chosen, seeds or (_LIVE_SEEDS if live else _SEEDS))
    if sweep_seeds and not live:
        cells += experiment.sweeps(sets[1], sweep_seeds)
    runner = partial(trials.run_live, cast(SwitchName, switch), topology) if live else None
    say(f"Running {sum(cell.seeds for cell in cells):,} jobs of 16 tasks.")
    print(_ROW.format("data set", "method", "", "share error", "coverage", "width"), flush=True)
    for cell in experiment.measure(cells, runner):
        print(_row(cell), flush=True)

    document = experiment.to_json(sets, cells, f"live on {switch}" if live else "virtual")
    pictures = [(str(output / name), png) for name, png in figures.pictures(sets, cells)]
    write_together([(results, document.encode()), *pictures])
    say(f"Wrote results.json and {len(pictures)} pictures to {output}.")


def _row(cell: "Cell") -> str:
    error = cell.measures["share_error"]
    spread = "" if error.standard_error is None else f" ± {100 * error.standard_error:.1f}"
    coverage, width = (
        f"{cell.measures[name].mean:.1%}" if name in cell.measures else ""
        for name in ("coverage", "width")
    )
    setting = f"{cell.swept} {getattr(cell.setup, cell.swept)}" if cell.swept else ""
    name = printable(cell.dataset.name)[:17]
    row = _ROW.format(
        name, cell.setup.method, setting, f"{error.mean:.1%}{spread}", coverage, width
    )
    return row.rstrip()
