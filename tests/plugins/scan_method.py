"""A method from outside the package: the best of many random points."""

import numpy as np

from prof_bayes import Result
from prof_bayes.methods.registry import METHODS, SurrogateMethod


def scan(problem, spec):
    points = problem.space.from_unit(problem.space.draw(20_000, np.random.default_rng(spec.seed)))
    chi2 = np.square((problem.values(points) - problem.data.value) / problem.data.error).sum(axis=1)
    return Result("scan", problem, problem.space.named(points[chi2.argmin()]))


METHODS.add("scan", SurrogateMethod(scan))
