"""Warnings about how Minuit, Professor and the samplers fared."""

from prof_bayes.model.bins import abridge


def minuit_on_constraint() -> str:
    return "Minuit's point lies on the edge of a constraint, which its errors ignore"


def minuit_not_converged() -> str:
    return "Minuit did not converge, so its point and errors are doubtful: try --scan-num 1000"


def minuit_far_from_mode(*names: str, sigmas: float) -> str:
    return (
        f"Minuit's point is over {sigmas:g}σ from the posterior's mode in {', '.join(names)}: "
        "it is a local minimum, lies outside the box, or follows MC errors that change with the parameters"
    )


def bins_without_width(*bins: str) -> str:
    return f"chi2xsec gives no weight to bins without a width, as in Professor: {abridge(bins)}"


def professor_ignores_priors() -> str:
    return "Professor knows no priors or constraints, and tuned without them"


def high_r_hat(*, r_hat: float, good: float) -> str:
    return f"R-hat is {r_hat:.3f}, above {good}: give more --steps"


def few_live_points(*, asked: int, used: int) -> str:
    return f"{asked} live points are too few for this problem, so {used} were used"
