"""Whether a result can be trusted, in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from prof_bayes.model.result import Posterior, Result
from prof_bayes.report.text.tables import with_error

Finding = tuple[str, str]

_METHODS = {
    "minuit": "Minuit",
    "nested": "nested sampling",
    "mcmc": "Markov chain Monte Carlo",
    "bayesopt": "Bayesian optimisation",
    "professor": "Professor",
}
_FEW_SAMPLES = 400
_POOR_P_VALUE = 0.01


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def headline(result: Result) -> str:
    space, data = result.problem.space, result.problem.data
    fixed = len(space.names) - space.dimension
    return (
        f"{counted(space.dimension, 'parameter')} tuned{f' ({fixed} more fixed)' if fixed else ''} to "
        f"{counted(len(data), 'bin')} of {counted(len(data.bins.histograms), 'observable')}, "
        f"by {_METHODS.get(result.method, result.method)}"
        + (f", from {counted(result.events, 'generated event')}." if result.events else ".")
    )


def _posterior_findings(result: Result, posterior: Posterior) -> Iterator[Finding]:
    samples = f"{posterior.ess:,.0f} effective samples"
    if posterior.ess < _FEW_SAMPLES:
        yield "warning", f"The posterior rests on only {samples}, so its regions are rough."
    else:
        agreement = "" if posterior.r_hat is None else f", and R-hat between its chains is {posterior.r_hat:.4f}"
        yield "good", f"The posterior rests on {samples}{agreement}."
    if posterior.calibrated:
        yield "good", (
            f"The intervals are calibrated. They allow for disagreement between observables (temperature "
            f"{posterior.temperature:.3g}) and for Monte Carlo noise, as measured from {posterior.noise_source}."
        )  # fmt: skip
    elif not result.problem.errors.calibrated:
        yield "note", "The intervals take the stated errors at face value. They are too narrow if the fit is poor."
    if result.minuit is not None:
        widths = posterior.std
        ratios = [widths[name] / error for name, error in result.minuit.errors.items() if error and widths[name]]
        if ratios and np.median(ratios) > 1.5:
            yield "note", f"The posterior is typically {np.median(ratios):.1f} times as wide as Minuit's errors."
    if posterior.log_z is not None:
        yield "note", f"The evidence is ln Z = {with_error(posterior.log_z, posterior.log_z_error)}."


def _fit_finding(judged: Mapping[str, Any]) -> Finding:
    entries = judged["observables"].values()
    chi2, bins = sum(entry["chi2"] or 0 for entry in entries), sum(entry["bins"] for entry in entries)
    poor = sum((entry["p_value"] or 0) < _POOR_P_VALUE for entry in entries)
    # Chance alone puts a few below the threshold.
    expected = _POOR_P_VALUE * len(entries)
    described = poor <= expected + 3 * np.sqrt(expected)
    return "good" if described else "note", (
        f"The tune {'describes' if described else 'does not describe all'} the data within their errors: "
        f"χ² is {chi2:,.1f} for {counted(bins, 'bin')}, and the mean p-value is {judged['mean_p_value']:.3f}. "
        f"Observables with a p-value below {_POOR_P_VALUE}: {poor} of {len(entries)}."
    )


def findings(result: Result, judged: Mapping[str, Any]) -> list[Finding]:
    """The warnings come first. `judged` is what `diagnose` gives."""
    found: list[Finding] = [("warning", warning) for warning in result.warnings]
    if result.minuit is not None and result.minuit.valid and result.problem.space.dimension:
        fit = result.minuit
        found.append(("good", f"Minuit converged, at GOF = {fit.gof:.6g} for {fit.ndof} degrees of freedom."))
    if result.posterior is not None:
        found += _posterior_findings(result, result.posterior)
    elif result.minuit is not None and result.problem.space.dimension:
        found.append(("note", "There is no posterior. Bands come from Minuit's errors, which are usually too small."))
    if "history" in result.details and (objective := result.details.get("objective")) is not None:
        found.append(("note", f"A fresh run at the best point gave an objective of {objective:.4g}."))
    found.append(_fit_finding(judged))
    if len(judged["analyses"]) > 1:
        name, entry = max(judged["analyses"].items(), key=lambda item: item[1].get("pull") or 0)
        if pull := entry.get("pull"):
            text = f"Leaving out one analysis moves a parameter by {pull:.1f}σ at most; that analysis is {name}."
            found.append(("good" if pull < 2 else "note", text))
    if left_out := result.problem.left_out:
        reasons = "; ".join(f"{reason} ({len(names)})" for reason, names in left_out.items())
        found.append(("note", f"Left out of the fit, and listed under Inputs: {reasons}."))
    return sorted(found, key=lambda finding: finding[0] != "warning")
