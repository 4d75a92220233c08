"""Where a parameter's range, and not the data, ends its posterior."""

from prof_bayes.model.result import Posterior

# Of the peak's density: a Gaussian has fallen to this at the ends of its 95% region.
_STILL_DENSE = 0.147


def cutting_bounds(posterior: Posterior) -> dict[str, list[float]]:
    """The ends of each free parameter's range at which its marginal density is still high, where there are any."""
    space = posterior.space
    found: dict[str, list[float]] = {}
    for name, marginal in posterior.marginals.items():
        index = space.names.index(name)
        cell = marginal.x[1] - marginal.x[0]
        for end, bound in ((0, space.low[index]), (-1, space.high[index])):
            if abs(marginal.x[end] - bound) < cell and marginal.density[end] > _STILL_DENSE * marginal.density.max():
                found.setdefault(name, []).append(float(bound))
    return found
