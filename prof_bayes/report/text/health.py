"""Whether a result can be trusted, in plain words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from prof_bayes.model.notice import Notice, as_notices
from prof_bayes.model.result import Posterior, Result
from prof_bayes.report.text.tables import counted, with_error
from prof_bayes.report.text.verdict import verdict
from prof_bayes.stats.diagnostics import point_warnings


class Finding(NamedTuple):
    """A sentence, and how the reader should take it."""

    tone: Literal["good", "note", "warning", "step"]
    text: str


_METHODS = {
    "minuit": "Minuit",
    "nested": "nested sampling",
    "mcmc": "Markov chain Monte Carlo",
    "bayesopt": "Bayesian optimisation",
    "professor": "Professor",
}
_POINTS = {"mode": "the posterior's mode", "minuit": "Minuit's point", "professor": "Professor's point"}
_FEW_SAMPLES = 400
_POOR_P_VALUE = 0.01


def headline(result: Result) -> str:
    space, data = result.problem.space, result.problem.data
    fixed = len(space.names) - space.dimension
    return (
        f"{counted(space.dimension, 'parameter')} tuned{f' ({fixed} more fixed)' if fixed else ''} to "
        f"{counted(len(data), 'bin')} of {counted(len(data.bins.histograms), 'observable')}, "
        f"by {_METHODS.get(result.method, result.method)}"
        + (f", from {counted(result.events, 'generated event')}." if result.events else ".")
    )


def _by_point(notices: Sequence[Notice]) -> str:
    """Of notices whose subjects are a point and a parameter. Each parameter is named once."""
    points, names = defaultdict(list), defaultdict(list)
    for point, name in (notice.subjects for notice in notices):
        points[name].append(_POINTS[point])
    for name, own in points.items():
        names[" and ".join(own)].append(name)
    return "; ".join(f"{', '.join(own)} (in {whose})" for whose, own in names.items())


def _grouped(kind: str, notices: Sequence[Notice]) -> list[str]:
    """One sentence for the kinds that come once for each parameter."""
    if len(notices) > 1 and kind == "posterior.at_bound":
        return [f"at a bound: {_by_point(notices)}"]
    if len(notices) > 1 and kind == "posterior.extrapolates":
        return [f"outside the sampled box, where the surrogate extrapolates: {_by_point(notices)}"]
    if len(notices) > 1 and kind == "posterior.pushed_out":
        return [f"the data push {', '.join(notice.subjects[0] for notice in notices)} out of the sampled box"]
    if len(notices) > 1 and kind == "posterior.sole_source":
        pairs = ", ".join(f"{name} by {path}" for name, path in (notice.subjects for notice in notices))
        return [f"fixed by one observable nearly alone, so that no other checks them: {pairs}"]
    return list(notices)


def warning_findings(warnings: Sequence[str]) -> list[Finding]:
    """The warnings, with those of one kind together."""
    by_kind = defaultdict(list)
    for notice in as_notices(warnings):
        by_kind[notice.kind].append(notice)
    return [Finding("warning", text) for kind, own in by_kind.items() for text in _grouped(kind, own)]


def _typed_warnings(result: Result) -> list[str]:
    """Format 1 stored sentences alone. Those about a point are found again, so that they can be grouped."""
    points = {"mode": result.posterior and result.posterior.mode, "minuit": result.minuit and result.minuit.point}
    again = [own for whose, point in points.items() if point for own in point_warnings(result.problem, point, whose)]
    typed = {str(notice): notice for notice in again}
    return [typed.get(warning, warning) for warning in result.warnings]


def _interval_finding(result: Result) -> Finding:
    if found := verdict(result):
        return Finding("good" if found.supported else "warning", found.headline[0].upper() + found.headline[1:])
    if result.posterior is None:
        return Finding("note", "There is no posterior. Errors from a fit alone are usually too small.")
    if not result.problem.errors.calibrated:
        text = "The intervals take the stated errors at face value. They are too narrow if the fit is poor."
        return Finding("note", text)
    return Finding("note", "This result does not record whether its runs support the intervals: tune again to learn.")


def _fit_finding(result: Result, judged: Mapping[str, Any]) -> Finding:
    entries = judged["observables"].values()
    chi2 = sum(entry["chi2"] or 0 for entry in entries)
    bins = sum(entry["bins"] for entry in entries)
    poor = sum((entry["p_value"] or 0) < _POOR_P_VALUE for entry in entries)
    # Chance alone puts a few below the threshold.
    expected = _POOR_P_VALUE * len(entries)
    described = poor <= expected + 3 * np.sqrt(expected)
    text = (
        f"The tune {'describes' if described else 'does not describe all'} the data within their errors: "
        f"χ² is {chi2:,.1f} for {counted(bins, 'bin')}, and {poor} of {counted(len(entries), 'observable')} "
        f"{'has' if poor == 1 else 'have'} a p-value below {_POOR_P_VALUE}."
    )
    budget = result.posterior.budget if result.posterior else None
    if budget is not None and budget.model_error:
        text += f" The intervals allow for a model error of {budget.model_error:.1%}."
    if budget is not None and (factors := budget.scale_factors):
        worst = max(factors, key=factors.__getitem__)
        text += (
            f" The posterior enlarges the errors of {counted(len(factors), 'observable')}, "
            f"by up to {factors[worst]:.1f} times ({worst})."
        )
    return Finding("good" if described else "note", text)


def trust_findings(result: Result, judged: Mapping[str, Any]) -> list[Finding]:
    """Whether the intervals hold, and whether the data are described. `judged` is what `diagnose` gives."""
    return [_interval_finding(result), _fit_finding(result, judged)]


def result_warnings(result: Result) -> list[Finding]:
    """Its own warnings, grouped, and one if its sample is small."""
    found = warning_findings(_typed_warnings(result))
    if result.posterior is not None and result.posterior.ess < _FEW_SAMPLES:
        text = f"The posterior rests on only {result.posterior.ess:,.0f} effective samples, so its regions are rough."
        found.append(Finding("warning", text))
    return found


def _posterior_findings(result: Result, posterior: Posterior) -> Iterator[Finding]:
    if posterior.ess >= _FEW_SAMPLES:
        agreement = "" if posterior.r_hat is None else f", and R-hat between its chains is {posterior.r_hat:.4f}"
        yield Finding("good", f"The posterior rests on {posterior.ess:,.0f} effective samples{agreement}.")
    if posterior.calibrated:
        yield Finding(
            "good",
            f"The intervals are calibrated. They allow for disagreement between observables (temperature "
            f"{posterior.temperature:.3g}) and for Monte Carlo noise, as measured from {posterior.noise_source}.",
        )
    if posterior.budget is not None and (shares := posterior.budget.runs_share):
        name = max(shares, key=lambda name: shares[name])
        yield Finding("note", f"The surrogate's error is at most {shares[name]:.0%} of a variance, that of {name}.")
    if result.minuit is not None:
        widths = posterior.std
        ratios = [widths[name] / error for name, error in result.minuit.errors.items() if error and widths[name]]
        if ratios and np.median(ratios) > 1.5:
            yield Finding(
                "note", f"The posterior is typically {np.median(ratios):.1f} times as wide as Minuit's errors."
            )
    if posterior.log_z is not None:
        yield Finding("note", f"The evidence is ln Z = {with_error(posterior.log_z, posterior.log_z_error)}.")


def _left_out_finding(reason: str, names: Sequence[str]) -> Finding:
    """A list holds bins (`path#n`), whole histograms (`path`), or other inputs such as runs."""
    paths = [name for name in names if name.startswith("/")]
    bins = sum(name.rpartition("#")[2].isdecimal() for name in paths)
    counts = {"whole observable": len(paths) - bins, "bin": bins, "input": len(names) - len(paths)}
    what = " and ".join(counted(number, noun) for noun, number in counts.items() if number)
    return Finding("note", f"Left out of the fit: {what}, for the reason “{reason}”. Inputs lists them.")


def detail_findings(result: Result, judged: Mapping[str, Any]) -> list[Finding]:
    """How the minimiser and the sampler fared, which analysis matters most, and what was left out."""
    found = []
    if result.minuit is not None and result.minuit.valid and result.problem.space.dimension:
        fit = result.minuit
        found.append(Finding("good", f"Minuit converged, at GOF = {fit.gof:.6g} for {fit.ndof} degrees of freedom."))
    if result.posterior is not None:
        found += _posterior_findings(result, result.posterior)
    if "history" in result.details and (objective := result.details.get("objective")) is not None:
        found.append(Finding("note", f"A fresh run at the best point gave an objective of {objective:.4g}."))
    found.append(Finding("note", f"The observables' mean p-value is {judged['mean_p_value']:.3f}."))
    if len(judged["analyses"]) > 1:
        name, entry = max(judged["analyses"].items(), key=lambda item: item[1].get("pull") or 0)
        if pull := entry.get("pull"):
            text = f"Leaving out one analysis moves a parameter by {pull:.1f}σ at most; that analysis is {name}."
            found.append(Finding("good" if pull < 2 else "note", text))
    return found + [_left_out_finding(reason, names) for reason, names in result.problem.left_out.items() if names]
