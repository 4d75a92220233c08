"""The runs of one optimisation: asking for them, and holding what they gave."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from prof_bayes.errors import InputError, ProfBayesError
from prof_bayes.formats.run_table import combine
from prof_bayes.formats.runs import read_run
from prof_bayes.formats.screening import screen
from prof_bayes.generate.store import Request, RunStore, generator_warnings
from prof_bayes.model.notice import Notice, as_notices
from prof_bayes.model.observations import Observations
from prof_bayes.model.runs import Run, Runs
from prof_bayes.model.space import ParameterSpace
from prof_bayes.stats.objective import Objective

_NOISE_DRAWS = 32


class Trials:
    """`units`, `values`, `errors` and `events` have a row for each sound run, in the fitted bins.

    Only runs can tell which bins there are, so `observe` gives the data for the first of them.
    Scores are those of a run of `final_events`, whatever the size of the runs behind them.
    """

    data: Observations

    def __init__(
        self,
        store: RunStore,
        space: ParameterSpace,
        observe: Callable[[Runs], Observations],
        objective: Objective,
        final_events: int,
    ):
        self.store, self.space, self.objective, self.final_events = store, space, objective, final_events
        self._observe = observe
        self.runs: list[Run] = []
        self.failures: dict[str, str] = {}
        self.spent = 0
        self._tables: list[np.ndarray] = []

    def add(self, stage: str, units: np.ndarray, events: int) -> int:
        """Run at these points, or at those an earlier command chose. Returns how many runs are sound."""
        requests = self.store.planned(f"{stage}-") or [
            Request(f"{stage}-{index:03}", self.space.named(self._point(unit)), events)
            for index, unit in enumerate(units)
        ]
        batch = self.store.generate(requests)
        self.spent += sum(request.events for request in requests)
        fresh = []
        for name, directory in batch.done.items():
            try:
                fresh.append(read_run(directory))
            except InputError as error:
                batch.failed[name] = str(error)
        self.failures |= batch.failed
        if len(self.runs) + len(fresh) < min(len(requests), self.space.dimension + 2):
            reason = next(iter(batch.failed.values()))
            raise ProfBayesError(f"{len(batch.failed)} of the first {len(requests)} runs failed: {reason}")
        if not self.runs:
            self.data = self._observe(screen(combine(fresh)))
            self.bin_count = int(self.objective.counted(self.data).sum())
        self.runs += fresh
        self._tables += [self._in_fitted_bins(run) for run in fresh]
        self.units = self.space.to_unit(np.array([self.space.vector(run.point) for run in self.runs]))
        self.events = np.array([run.events for run in self.runs])
        self.values, self.errors = self._without_gaps()
        return len(fresh)

    def _point(self, unit: np.ndarray) -> np.ndarray:
        # Rounding must not carry a point at a bound beyond the generator's own limit.
        return np.clip(self.space.from_unit(unit), self.space.low, self.space.high)

    def _in_fitted_bins(self, run: Run) -> np.ndarray:
        if not np.isfinite(run.table[2]).any():
            return np.full((2, len(self.data)), np.nan)
        alone = combine([run])
        rows = alone.bins.rows_of(self.data.bins)
        return np.where(rows >= 0, [alone.values[0, rows], alone.errors[0, rows]], np.nan)

    def _without_gaps(self) -> tuple[np.ndarray, np.ndarray]:
        """A small run may leave a bin undefined. The nearest run that has it stands in."""
        tables = np.array(self._tables)
        gaps = np.isnan(tables[:, 0])
        for row in np.flatnonzero(gaps.any(axis=1)):
            by_distance = np.argsort(np.linalg.norm(self.units - self.units[row], axis=1))
            columns = np.flatnonzero(gaps[row])
            donors = by_distance[(~gaps[np.ix_(by_distance, columns)]).argmax(axis=0)]
            tables[row, 0, columns] = tables[donors, 0, columns]
            tables[row, 1, columns] = tables[donors, 1, columns] * np.sqrt(self.events[donors] / self.events[row])
        return tables[:, 0], tables[:, 1]

    def final_errors(self) -> np.ndarray:
        """(runs, bins): the MC errors that each run would have with `final_events`."""
        return self.errors * np.sqrt(self.events / self.final_events)[:, None]

    def chi2(self, values: np.ndarray, final_error: np.ndarray) -> np.ndarray:
        return self.bin_count * self.objective(self.data, values, final_error) ** 2

    def noise(self, final_error: np.ndarray) -> float:
        """What its own fluctuations add, on average, to the χ² of a run of `final_events`."""
        signs = np.random.default_rng(0).choice([-1, 1], (_NOISE_DRAWS, len(self.data)))
        return float(self.chi2(self.data.value + signs * final_error, final_error).mean())

    def allowed(self, units: np.ndarray) -> np.ndarray:
        inside = ((units >= 0) & (units <= 1)).all(axis=-1)
        return inside & self.space.allowed(self.space.from_unit(units))

    def with_prior(self, chi2: np.ndarray, units: np.ndarray) -> np.ndarray:
        """The cost to minimise: χ² and the normal priors, and infinite where a point is not allowed."""
        cost = chi2 + self.space.prior_chi2(units)
        return np.where(self.allowed(units) & np.isfinite(cost), cost, np.inf)

    def warnings(self) -> list[Notice]:
        found = list(as_notices(generator_warnings([Path(self.store.directory, run.name) for run in self.runs])))
        if self.failures:
            first, reason = next(iter(self.failures.items()))
            found.append(Notice("search.runs_failed", first, reason, count=len(self.failures)))
        gaps = np.isnan(np.array(self._tables)[:, 0])
        if gaps.any():
            bins = self.data.bins.names(gaps.any(axis=0))
            found.append(Notice("search.gaps_filled", *bins, runs=int(gaps.any(axis=1).sum())))
        return found
