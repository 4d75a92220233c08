"""A kind of surrogate from outside the package: a plane through each bin's runs."""

from dataclasses import dataclass, replace

import numpy as np

from prof_bayes.model.surrogate import Surrogate
from prof_bayes.surrogate.registry import SURROGATES, SurrogateKind


@dataclass(frozen=True, eq=False)
class Plane(Surrogate):
    kind = "plane"
    ends: np.ndarray
    table: np.ndarray  # (error, constant and slopes, bins)

    @property
    def box(self):
        return self.ends[0], self.ends[1]

    def values(self, points):
        return self.table[1] + points @ self.table[2:]

    def errors(self, points):
        return self.table[0] + 0 * self.values(points)

    def select(self, rows):
        return replace(self, bins=self.bins.select(rows), table=self.table[:, rows])

    def arrays(self):
        return {"ends": self.ends, "table": self.table}


def fit(runs, options, seed):
    table = np.linalg.lstsq(np.c_[np.ones(len(runs)), runs.points], runs.values, rcond=None)[0]
    ends = np.array([runs.points.min(axis=0), runs.points.max(axis=0)])
    return Plane(runs.names, runs.bins, ends, np.vstack([runs.errors.mean(axis=0), table]))


SURROGATES.add("plane", SurrogateKind(fit, lambda names, bins, kept: Plane(names, bins, kept["ends"], kept["table"])))
