"""Grids of Poisson counts with a known response, and data scattered by their errors about a known point."""

from dataclasses import dataclass, replace

import numpy as np
from support import make_bins, problem_with

import prof_bayes as pb
from prof_bayes.model.runs import Runs


def ripple(x):
    """Two values of the first parameter give the same prediction."""
    return np.column_stack([np.cos(2.2 * x[:, 0]) * 1.2 - 0.3, x[:, 1:]])


def bend(x):
    """Only one curved combination of the first two parameters matters."""
    return np.column_stack([x[:, 0] + 0.9 * np.sin(2 * x[:, 1]), 0 * x[:, 1], x[:, 2:]])


@dataclass(frozen=True)
class Grid:
    parameters: int = 3
    runs: int = 48
    histograms: int = 16
    bins: int = 8
    events: int = 30_000
    data_error: float = 0.02
    response: float = 0.2
    fall: float = 3.0
    features: object = None
    link: object = np.exp
    copies: int = 1
    heavy: bool = False
    first_truth: tuple = (0.2, 0.8)
    model_error: float = 0.0

    def make(self, seed):
        """The runs, the data, their errors, the true point, and the true response as a function."""
        rng = np.random.default_rng([seed, 12])
        x = np.linspace(0, 1, self.bins)
        spectrum = np.tile(np.exp(-self.fall * x) / np.exp(-self.fall * x).sum(), self.histograms)
        shapes = np.cos(np.pi * np.arange(3)[:, None] * x)
        slopes = self.response * 0.8 * rng.normal(size=(self.parameters, self.histograms, 3)) @ shapes

        def listed(table):
            by_histogram = table.reshape(*table.shape[:-1], self.histograms, self.bins)
            return np.repeat(by_histogram, self.copies, axis=-2).reshape(*table.shape[:-1], -1)

        def expected(points):
            centred = 2 * np.atleast_2d(points) - 1
            features = self.features(centred) if self.features else centred
            return spectrum * self.link(features @ slopes.reshape(self.parameters, -1))

        shape = self.runs, self.parameters
        points = (rng.random(shape).argsort(axis=0) + rng.random(shape)) / self.runs
        counts = rng.poisson(self.events * expected(points)).astype(float)
        variances = counts.copy()
        if self.heavy:
            hit = rng.integers(self.runs), rng.choice(len(spectrum), self.histograms, replace=False)
            counts[hit] += 5000
            variances[hit] += 5000**2
        truth = rng.uniform(0.2, 0.8, self.parameters)
        truth[0] = rng.uniform(*self.first_truth)
        exact = expected(truth)[0]
        data = exact * (1 + np.hypot(self.data_error, self.model_error) * rng.normal(size=len(exact)))
        runs = Runs(
            tuple(f"{run:04}" for run in range(self.runs)),
            tuple("abcdefghijklmnopqrstuvwxyz"[: self.parameters]),
            points,
            make_bins(self.copies * len(exact), self.copies * self.histograms),
            listed(counts / self.events),
            listed(np.sqrt(variances) / self.events),
            np.full(self.runs, float(self.events)),
        )
        return runs, listed(data), listed(self.data_error * exact), truth, lambda points: listed(expected(points))

    def problem(self, seed, fit=pb.build_surrogate, weights=1.0, **space):
        """The calibrated problem, and the true point."""
        runs, data, errors, truth, _ = self.make(seed)
        return problem_with(fit(runs), data, errors, weights, pb.ErrorModel(), **space), truth

    def but(self, **changes):
        return replace(self, **changes)
