"""The runs of one search: those that it starts from, and those that it asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from prof_bayes.errors import FilePath, InputError, ProfBayesError, unknown_name
from prof_bayes.formats.pooling import pool
from prof_bayes.formats.run_table import combine
from prof_bayes.formats.runs import read_run, read_runs
from prof_bayes.formats.screening import screen
from prof_bayes.generate.run_record import generator_warnings
from prof_bayes.generate.store import Request, RunStore
from prof_bayes.model.bins import abridge
from prof_bayes.model.notice import Notice, as_notices
from prof_bayes.model.problem import OpenTarget
from prof_bayes.model.runs import Run, Runs
from prof_bayes.model.space import ParameterSpace
from prof_bayes.stats.objective import Objective


def read_earlier(sources: Sequence[FilePath], space: ParameterSpace, fill: Mapping[str, float]) -> Runs | None:
    """The pooled runs of `sources`, in the space's parameters. An earlier search's result stands for its runs."""
    names = space.names
    for name, value in fill.items():
        if name not in names:
            raise InputError(f"--fill: {unknown_name('parameter', name, names)}")
        if not np.isfinite(value):
            raise InputError(f"--fill: {name} needs a finite value, not {value}")
    if not sources:
        if fill:
            raise InputError("--fill is for the runs of --from")
        return None
    found = {}
    for source in sources:
        holder = Path(source, "runs")
        runs = read_runs([holder if (holder / ".store").is_dir() else source])
        if lacking := [name for name in names if name not in runs.names and name not in fill]:
            flags = " ".join(f"--fill {name}=VALUE" for name in lacking)
            raise InputError(f"its runs lack {abridge(lacking)}. Give the value that they had: {flags}", source)
        found[str(source)] = _in_parameters(runs, names, fill)
        if strangers := _set_otherwise(runs, [space.whole_point(space.named(p)) for p in found[str(source)].points]):
            raise InputError(f"its runs set {abridge(strangers)}: give a range or a value in --ranges too", source)
    return pool(found)


def _set_otherwise(runs: Runs, points: list[dict[str, float]]) -> list[str]:
    """The runs' parameters that the search would not set as they did, if it ran at their `points`."""
    return [
        name
        for name, column in zip(runs.names, runs.points.T, strict=True)
        if not np.allclose(column, [point.get(name, np.nan) for point in points], atol=0)
    ]


def _in_parameters(runs: Runs, names: Sequence[str], fill: Mapping[str, float]) -> Runs:
    columns = {name: np.full(len(runs), value) for name, value in fill.items()}
    columns |= dict(zip(runs.names, runs.points.T, strict=True))
    return replace(runs, names=tuple(names), points=np.column_stack([columns[name] for name in names]))


class Campaign:
    """`made` are the search's own sound runs, and `spent` the events that it asked for, failed runs included."""

    def __init__(self, store: RunStore, target: OpenTarget, objective: Objective, earlier: Runs | None):
        self.store = store
        self.target = target
        self.objective = objective
        self.earlier = earlier
        self.made: list[Run] = []
        self.spent = 0
        self._failures: dict[str, str] = {}
        self._failed_points: list[np.ndarray] = []

    def add(self, stage: str, points: np.ndarray, events: int) -> list[Run]:
        """Run at `points` (runs, parameters), or at those that an earlier command chose. Gives the sound runs.

        Parameters that are carried along from an earlier tune are set too.
        """
        space = self.target.space
        requests = self.store.planned(f"{stage}-") or [
            Request(f"{stage}-{index:03}", space.whole_point(space.named(point)), events)
            for index, point in enumerate(points)
        ]
        batch = self.store.generate(requests)
        self.spent += sum(request.events for request in requests)
        fresh = []
        for name, directory in batch.done.items():
            try:
                fresh.append(read_run(directory))
            except InputError as error:
                batch.failed[name] = str(error)
        self._failures |= batch.failed
        self._failed_points += [space.vector(request.point) for request in requests if request.name in batch.failed]
        if not self.made:
            if len(fresh) < space.dimension + 2:
                reason = next(iter(batch.failed.values()))
                raise ProfBayesError(f"{len(batch.failed)} of the first {len(requests)} runs failed: {reason}")
            self._pin_data(fresh)
        self.made += fresh
        return fresh

    def _pin_data(self, first: list[Run]) -> None:
        """Only runs can tell which bins there are. Weights that select none are refused before they are pinned."""
        data = self.target.for_runs(screen(combine(first))).data
        self.objective.counted(data)
        self.store.pin({"data and weights": data.digest()[:12]})

    def own_runs(self) -> Runs:
        """The search's own runs, on common bins."""
        return _in_parameters(screen(combine(self.made)), self.target.space.names, {})

    def all_runs(self) -> Runs:
        """The earlier runs and its own."""
        own = self.own_runs()
        return own if self.earlier is None else pool({"from": self.earlier, "runs": own})

    @property
    def sound_points(self) -> np.ndarray:
        """(runs, parameters): of the search's own runs."""
        return np.array([self.target.space.vector(run.point) for run in self.made])

    @property
    def failed_points(self) -> np.ndarray:
        """(runs, parameters)."""
        return np.reshape(self._failed_points, (-1, len(self.target.space.names)))

    def promising(self, points: np.ndarray, box: ParameterSpace) -> np.ndarray:
        """(points,): false where the nearest run, in units of the `box`, has failed."""
        if not self._failed_points:
            return np.ones(len(points), dtype=bool)
        units = box.to_unit(points)
        sound = box.to_unit(self.sound_points)
        failed = box.to_unit(self.failed_points)
        return cdist(units, sound).min(axis=1) < cdist(units, failed).min(axis=1)

    def warnings(self) -> list[Notice]:
        found = list(as_notices(generator_warnings([self.store.directory / run.name for run in self.made])))
        if self._failures:
            first, reason = next(iter(self._failures.items()))
            found.append(Notice("search.runs_failed", first, reason, count=len(self._failures)))
        return found
