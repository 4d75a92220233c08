"""From a ranges file and parameter files to the runs of one `run` command."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prof_bayes.errors import FilePath, InputError, unknown_name
from prof_bayes.formats.limits import Ranges
from prof_bayes.formats.params import read_params
from prof_bayes.formats.ranges import read_axes
from prof_bayes.generate import designs
from prof_bayes.generate.executors import Workers
from prof_bayes.generate.store import Batch, Request, RunStore
from prof_bayes.model.generator import Generator


@dataclass(frozen=True)
class Plan:
    """`ranges` hold every requested point. `settings` must agree for a directory to be resumed."""

    purpose: str
    requests: list[Request]
    ranges: Ranges
    seed: int
    settings: dict[str, Any]

    def carry_out(
        self,
        generator: Generator,
        directory: FilePath,
        workers: Workers | None = None,
        prepare_only: bool = False,
    ) -> Batch:
        """Make the runs that the directory lacks or, with `prepare_only`, just their filled cards."""
        settings = {**self.settings, "prepare only": prepare_only}
        with RunStore(directory, generator, self.purpose, seed=self.seed, workers=workers, settings=settings) as store:
            return store.prepare(self.requests) if prepare_only else store.generate(self.requests)


def _read_points(files: Sequence[FilePath], ranges: Ranges) -> dict[str, dict[str, float]]:
    """Points named by their files, or by their directories where the file is params.dat or names repeat."""
    paths = [Path(file, "params.dat") if Path(file).is_dir() else Path(file) for file in files]
    stems = [path.stem for path in paths]
    fixed = {name: low for name, (low, high) in ranges.items() if low == high}
    names = list(ranges)
    points: dict[str, dict[str, float]] = {}
    for path in paths:
        point = fixed | read_params(path)
        names = names or list(point)
        if strangers := [name for name in point if name not in names]:
            raise InputError(unknown_name("parameter", strangers[0], names), path)
        if absent := [name for name in names if name not in point]:
            raise InputError(f"gives no value for {absent[0]}", path)
        by_directory = path.stem == "params" or stems.count(path.stem) > 1
        label = (path.absolute().parent.name if by_directory else path.stem).lstrip(".")
        if label in points:
            raise InputError(f"is the second point that would be called {label}: rename one", path)
        points[label] = {name: point[name] for name in names}
    return points


def plan_runs(
    events: int,
    *,
    ranges_file: FilePath | None = None,
    runs: int | None = None,
    sampler: str = "sobol",
    point_files: Sequence[FilePath] = (),
    replicas: int = 1,
    scan: Sequence[str] | None = None,
    steps: int = 11,
    constraints: Sequence[str] = (),
    seed: int = 0,
) -> Plan:
    """A grid (`runs`), scans (`scan`, through one point or the centre), or else the given points."""
    if (runs is not None) == (scan is not None or bool(point_files)):
        raise InputError("ask for one of a grid (-n), given points (--point) and scans (--scan)")
    if replicas > 1 and (runs is not None or scan is not None):
        raise InputError("--replicas is for given points, not for grids or scans")
    if ranges_file is None and (runs is not None or scan is not None):
        raise InputError("grids and scans need --ranges")
    axes = read_axes(ranges_file) if ranges_file else {}
    ranges = {name: axis.span for name, axis in axes.items()}
    points = _read_points(point_files, ranges)
    settings: dict[str, Any] = {"events": events, "ranges": ranges, "constraints": list(constraints)}
    if runs is not None:
        purpose = "grid"
        settings["sampler"] = sampler
        settings["bias functions"] = {name: axis.bias for name, axis in axes.items() if axis.bias}
        settings["patches"] = {name: axis.edges for name, axis in axes.items() if len(axis.edges) > 2}
        requests = designs.grid(axes, runs, events, sampler=sampler, constraints=constraints, seed=seed)
    elif scan is not None:
        if len(points) > 1:
            raise InputError("scans pass through one --point")
        purpose = "scan"
        centre = next(iter(points.values()), {name: (low + high) / 2 for name, (low, high) in ranges.items()})
        settings["centre"] = centre
        names = scan or [name for name, (low, high) in ranges.items() if low < high]
        requests = designs.scans(ranges, centre, names, steps, events, constraints=constraints)
    else:
        purpose = "points"
        requests = designs.at_points(points, replicas, events, constraints=constraints)
    return Plan(purpose, requests, _box_around(requests, ranges), seed, settings)


def _box_around(requests: Sequence[Request], ranges: Ranges) -> Ranges:
    """The ranges, widened to hold every requested point."""
    box = {}
    for name in requests[0].point:
        values = [*(request.point[name] for request in requests), *ranges.get(name, ())]
        box[name] = (min(values), max(values))
    return box
