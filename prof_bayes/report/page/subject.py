"""What a report is about, and the numbers that several of its sections need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Any

from prof_bayes.formats.labels import ParameterLabels
from prof_bayes.model.result import Result
from prof_bayes.report.page.rivals import Rival, rival_at, rival_of_runs
from prof_bayes.stats.diagnostics import diagnose
from prof_bayes.studies.real_runs import RealRuns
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
    """The arguments of `write_report`. A comparison of others' tunes alone has no results, and so no `lead`."""

    results: Mapping[str, Result]
    comparison: Mapping[str, Any] | None
    scans: Sequence[Scan]
    defaults: Mapping[str, Point]
    runs: Mapping[str, RealRuns]
    labels: ParameterLabels
    seed: int

    @cached_property
    def lead_name(self) -> str:
        name = lead_name(self.results, self.comparison)
        assert name is not None
        return name

    @property
    def lead(self) -> Result:
        return self.results[self.lead_name]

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
        return sensitivity(self.lead)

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
    def rivals(self) -> list[Rival]:
        """The defaults and a comparison's other tunes, on the lead's surrogate; then the real runs."""
        names = set(self.lead.point)
        points = dict(self.defaults)
        known = self.lead.details.get("defaults") or {}
        if not points and names <= set(known):
            points[DEFAULT] = known
        for name, tune in self.comparison["tunes"].items() if self.comparison else ():
            if name not in self.results and set(tune["point"]) == names:
                points.setdefault(name, tune["point"])
        on_surrogate = [rival_at(name, point, self.lead) for name, point in points.items()]
        return on_surrogate + [rival_of_runs(name, runs, self.lead) for name, runs in self.runs.items()]

    @property
    def other_points(self) -> dict[str, Point]:
        """The rivals' points, apart from those at the lead's."""
        return {rival.name: rival.point for rival in self.rivals if rival.point and not rival.at_tune}
