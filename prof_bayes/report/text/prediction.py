"""A prediction as text for a terminal."""

import numpy as np

from prof_bayes.model.regions import Marginal
from prof_bayes.model.result import LEVELS
from prof_bayes.report.text.tables import goodness_text, region_text, rounded, table, with_error
from prof_bayes.studies.predict import Prediction


def bin_marginal(prediction: Prediction, label: str) -> Marginal | None:
    """None if the bin has one value only."""
    values, posterior = prediction.distributions[label], prediction.result.posterior
    if np.ptp(values) <= 1e-12 * np.abs(values).max():
        return None
    return Marginal(values, values.min(), values.max(), posterior.ess if posterior else None)


def _bin_row(prediction: Prediction, label: str) -> list[str]:
    values, marginal = prediction.distributions[label], bin_marginal(prediction, label)
    if marginal is None:
        return [label, rounded(values[0], None), "", "", "1"]
    regions = [region_text(marginal.region(level), values.std()) for level in LEVELS.values()]
    return [label, with_error(values.mean(), values.std()), *regions, str(len(marginal.peaks))]


def prediction_text(prediction: Prediction) -> str:
    bands, source = prediction.bands, prediction.goodness["source"]
    parts = [f"χ² from {'the surrogate' if source == 'surrogate' else f'the run in {source}'}"]
    parts[0] += "\n" + goodness_text(prediction.goodness)
    if prediction.eigentunes:
        names, shown = prediction.result.problem.space.free_names, ["mode", *prediction.eigentunes]
        points = [[prediction.points[label][name] for name in names] for label in shown]
        scales = np.ptp(points, axis=0) / 10
        rows = ([label, *map(rounded, point, scales, strict=True)] for label, point in zip(shown, points, strict=True))
        parts.append(table(["", *names], rows))
    if prediction.distributions:
        header = ["bin", "mean", "68% region", "95% region", "modes"]
        parts.append(table(header, (_bin_row(prediction, label) for label in prediction.distributions)))
    made = f"bands for {len(bands.bins)} bins from {bands.points} samples, {len(prediction.points)} parameter files"
    return "\n\n".join([*parts, made + (f" and {len(prediction.cards)} cards" if prediction.cards else "")])
