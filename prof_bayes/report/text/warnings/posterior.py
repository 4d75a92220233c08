"""Warnings about a tune's point and its posterior."""

from prof_bayes.model.bins import abridge

_POINTS = {"mode": "the posterior's mode", "minuit": "Minuit's point", "professor": "Professor's point"}


def extrapolates(point: str, name: str, *, value: float, low: float, high: float) -> str:
    box = f"{low:g} to {high:g}"
    return f"{_POINTS[point]} has {name} = {value:.6g}, outside the sampled box ({box}): it extrapolates"


def at_bound(point: str, name: str, *, value: float) -> str:
    return f"{_POINTS[point]} has {name} at a bound ({value:.6g})"


def pushed_out(name: str, *, low: float, high: float) -> str:
    return (
        f"the data push {name} out of the sampled box, which cuts off its interval: widen it to {low:.4g} to {high:.4g}"
    )


def sparse_bins(*bins: str) -> str:
    return f"under half of the runs fill these bins, so they have no say in the posterior: {abridge(bins, 3)}"


def unconstrained(*names: str) -> str:
    return f"not constrained by the data, so the prior decides: {', '.join(names)}"


def several_modes(*names: str) -> str:
    return f"the posterior has several modes, seen in {', '.join(names)}"


def not_calibrated() -> str:
    return (
        "not calibrated: the surrogate shows nothing of its runs' noise, so the intervals may be too narrow. "
        "Give the runs with -r"
    )


def total_errors_only(*bins: str, correlation: float | None = None) -> str:
    share = "" if correlation is None else f" (correlated by {correlation})"
    return f"only a total error is given, which counts as systematic{share}, for {abridge(bins, 2)}"


def sole_source(name: str, path: str) -> str:
    return f"{path} fixes {name} nearly alone, so no other observable checks it"


def counted_twice(*paths: str) -> str:
    return (
        f"the prior's own tune was fitted to these too, so they count twice and the intervals are too narrow: "
        f"{abridge(paths, 3)}. Give them weight 0"
    )


def similar_names(earlier: str, own: str) -> str:
    return (
        f"the earlier tune's {earlier} is carried along as another parameter than {own}: "
        "if they are the same, spell them alike in both"
    )


def stages_disagree(*, share: float) -> str:
    return (
        f"these data pull the tune into the outermost {share:.0%} of the earlier posterior, whose shape there is only "
        "extrapolated: tune to both stages' data at once if you can"
    )


def all_fixed() -> str:
    return "every parameter is fixed, so there is no posterior"
