"""What a report is about, and the numbers that several of its sections need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Any

from prof_bayes.formats.labels import ParameterLabels
from prof_bayes.model.result import Result
from prof_bayes.report.page.rivals import Contest, Fits, Rival, fits_of_runs, recorded_contest, rival_at, rival_of_runs
from prof_bayes.stats.diagnostics import diagnose
from prof_bayes.studies.real_runs import RealRuns, run_points
from prof_bayes.studies.scans import Scan
from prof_bayes.studies.sensitivity import Sensitivity, sensitivity

Point = Mapping[str, float]

DEFAULT = "default"
_MOST_MOVERS = 8


def lead_name(results: Mapping[str, Result], comparison: Mapping[str, Any] | None) -> str | None:
    """The result that the first screen quotes and the sliders move: the first, or a comparison's choice.

    That is its posterior, unless fresh runs found another of our tunes to be better.
    """
    candidates = []
    if comparison is not None:
        standing = comparison["stability"]["as given"]
        if not comparison["rerun"] or comparison["posterior"] in standing["best"]:
            candidates.append(comparison["posterior"])
        candidates += standing["ranking"]
    return next((name for name in (*candidates, *results) if name in results), None)


@dataclass(frozen=True, eq=False)
class Subject:
    """The arguments of `write_report`, with the lead as the first result. A comparison may have none."""

    results: Mapping[str, Result]
    comparison: Mapping[str, Any] | None
    scans: Sequence[Scan]
    defaults: Mapping[str, Point]
    runs: Mapping[str, RealRuns]
    labels: ParameterLabels
    seed: int

    @property
    def lead_name(self) -> str:
        return next(iter(self.results))

    @property
    def lead(self) -> Result:
        return self.results[self.lead_name]

    def covers(self, point: Point) -> bool:
        """Whether a point has every parameter of the lead's surrogate."""
        return point.keys() >= set(self.lead.problem.space.names)

    @cached_property
    def judged(self) -> dict[str, Mapping[str, Any]]:
        """Each result's `diagnose`."""
        return {
            name: own.details if "observables" in own.details else diagnose(own.problem, own.point, own.widths)
            for name, own in self.results.items()
        }

    @cached_property
    def sensitivity(self) -> Sensitivity | None:
        """Of the lead."""
        return sensitivity(self.lead) if self.results else None

    @cached_property
    def movers(self) -> dict[str, list[tuple[str, float]]]:
        """For each fitted observable, the parameters that move it most, and by how many σ."""
        found = self.sensitivity
        if found is None:
            return {}
        return {
            path: [(name, round(effect, 2)) for name, effect in found.moving(path, _MOST_MOVERS) if isfinite(effect)]
            for path in found.observables
        }

    @cached_property
    def contest(self) -> Contest | None:
        return recorded_contest(self.comparison)

    @cached_property
    def default_points(self) -> Mapping[str, Point]:
        """Those that were given, or else the generator's own, if the lead knows them all."""
        known = self.lead.details.get("defaults") or {}
        if not self.defaults and self.comparison is None and self.covers(known):
            return {DEFAULT: known}
        return self.defaults

    @cached_property
    def default_rivals(self) -> list[Rival]:
        return [rival_at(name, point, self.lead) for name, point in self.default_points.items()]

    @cached_property
    def run_fits(self) -> dict[str, Fits]:
        return fits_of_runs(self.lead, self.runs)

    @cached_property
    def _compared_points(self) -> dict[str, Point]:
        """A comparison's other tunes of the lead's parameters, the baseline first."""
        record = self.comparison or {"tunes": {}}
        names = sorted(record["tunes"], key=lambda name: name != record.get("baseline"))
        points = {name: record["tunes"][name]["point"] for name in names if name != self.lead_name}
        return {name: point for name, point in points.items() if self.covers(point)}

    @cached_property
    def rivals(self) -> list[Rival]:
        """All that is drawn and judged beside the results."""
        found = list(self.contest.tunes) if self.contest else []
        if not self.results:
            return found
        if self.contest is None:
            others = {name: point for name, point in self._compared_points.items() if name not in self.results}
            found += [rival_at(name, point, self.lead) for name, point in others.items()]
        runs = [rival_of_runs(name, own, self.lead, self.run_fits.get(name, {})) for name, own in self.runs.items()]
        return found + self.default_rivals + runs

    @cached_property
    def other_points(self) -> dict[str, Point]:
        """The defaults', the runs' and a comparison's points that have all of the lead's parameters."""
        points = {**self.default_points, **run_points(self.runs, self.lead), **self._compared_points}
        return {name: point for name, point in points.items() if self.covers(point)}
