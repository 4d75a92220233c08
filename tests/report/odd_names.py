"""Results in which every name looks like HTML or TeX."""

from dataclasses import replace

import numpy as np
from support import linear_problem

from prof_bayes.studies.tune import tune

ODD_NAMES = ["<b>a</b>", "$b_1$", "_c"]
ODD_PATH = "/ANA0/<i>d_$0$</i>"
ODD_LABELS = ["_<u>$x_1$", "</script>&amp;"]


def odd_results():
    """Two of them, one with a posterior."""
    problem = linear_problem(names=ODD_NAMES)[0]
    bins = problem.measured.bins
    bins = replace(bins, paths=np.where(bins.paths == bins.paths[0], ODD_PATH, bins.paths))
    problem = replace(
        problem,
        measured=replace(problem.measured, bins=bins),
        surrogate=replace(problem.surrogate, bins=bins),
        warnings=("<em>take care</em>",),
    )
    return {label: tune(problem, sampler) for label, sampler in zip(ODD_LABELS, ("mcmc", "none"), strict=True)}
