"""Judge tunes by an objective: standard errors, ties, and whether the ranking survives other choices."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import ndtr, stdtr

from prof_bayes.errors import InputError
from prof_bayes.formats.paths import analysis_of
from prof_bayes.model.bins import Bins
from prof_bayes.model.observations import Observations
from prof_bayes.stats.objective import PAPER_FLOOR, Objective
from prof_bayes.studies.compare_records import Chi2, Chi2Table, NotJudged, Pair, Standing

TIE_LEVEL = 0.05
ADDED_PERCENT = 5.0  # of the data: about what generators are held to be good for
_BLOCKS = 5
_STEP = 1e-3


@dataclass(frozen=True, eq=False)
class Prediction:
    """Fresh runs at a point, or one row from a surrogate: `values` and `errors` are (replicas, bins).

    For a surrogate, `noise` holds its runs' residuals and `leverage` how they reach the point, where known.
    Tunes that land on one point share one Prediction.
    """

    bins: Bins
    values: np.ndarray
    errors: np.ndarray
    fresh: bool
    noise: np.ndarray | None = None
    leverage: np.ndarray | None = None

    def has(self, bins: Bins) -> np.ndarray:
        """A mask of those of `bins` that have numbers in every replica."""
        rows = self.bins.rows_of(bins)
        return (rows >= 0) & np.isfinite(self.values + self.errors).all(axis=0)[rows]

    def at(self, data: Observations) -> tuple[np.ndarray, np.ndarray]:
        rows = self.bins.rows_of(data.bins)
        return self.values[:, rows], self.errors[:, rows]

    def pooled(self, data: Observations) -> tuple[np.ndarray, np.ndarray]:
        """The replicas' mean and its error, both (bins,)."""
        values, errors = self.at(data)
        return values.mean(axis=0), np.sqrt(np.square(errors).mean(axis=0) / len(errors))


class Scores:
    """Each tune's mean objective, with the errors of those means and of their differences."""

    def __init__(self, objective: Objective, data: Observations, predictions: Mapping[str, Prediction]):
        self._predictions = predictions
        distinct = list(dict.fromkeys(predictions.values()))
        each = {p: np.array([objective(data, *row) for row in zip(*p.at(data), strict=True)]) for p in distinct}
        self.replicas = {name: each[prediction] for name, prediction in predictions.items()}
        self.mean = {name: float(found.mean()) for name, found in self.replicas.items()}
        self._slopes = {prediction: _response(objective, data, prediction) for prediction in distinct}
        # Three replicas measure their own scatter poorly, so the tunes pool theirs, as a multiple of what
        # independent bins would give. Bins share events, and the multiple is seldom 1.
        repeated = [p for p in distinct if len(each[p]) > 1 and self._slopes[p].any()]
        self._degrees = sum(len(each[p]) - 1 for p in repeated)
        excess = sum(len(each[p]) * each[p].var() / np.square(self._slopes[p]).sum() for p in repeated)
        self._inflation = excess / self._degrees if self._degrees else 1.0

    def _covariance(self, one: Prediction, other: Prediction) -> float:
        if one.fresh or other.fresh:
            return self._inflation * np.square(self._slopes[one]).sum() / len(one.values) if one is other else 0.0
        if one.leverage is None or other.leverage is None:
            return np.nan
        if one.noise is not other.noise:
            return 0.0
        return float((self._slopes[one] @ self._slopes[other]) * (one.leverage @ other.leverage))

    def error(self, name: str) -> float:
        return float(np.sqrt(self._covariance(self._predictions[name], self._predictions[name])))

    def difference(self, first: str, second: str) -> Pair:
        """`better` is the winner's name, or None for a tie. Without an error to judge by, p_value is NaN."""
        one, other = self._predictions[first], self._predictions[second]
        gap = self.mean[first] - self.mean[second]
        variance = self._covariance(one, one) + self._covariance(other, other) - 2 * self._covariance(one, other)
        error = 0.0 if one is other else float(np.sqrt(np.maximum(variance, 0)))
        sigmas = 0.0 if gap == 0 else abs(gap) / error if error else np.inf
        p_value = float(2 * (stdtr(self._degrees, -sigmas) if self._degrees else ndtr(-sigmas)))
        better = None if p_value > TIE_LEVEL else first if gap < 0 else second
        return {"tunes": [first, second], "difference": gap, "error": error, "significance": sigmas,
                "p_value": p_value, "better": better, "tie": better is None}  # fmt: skip

    def pairs(self) -> list[Pair]:
        return [self.difference(first, second) for first, second in combinations(self.mean, 2)]

    def standing(self) -> Standing:
        """The tunes from best to worst, and those that tie with the best."""
        ranking = sorted(self.mean, key=self.mean.__getitem__)
        best = [name for name in ranking if self.difference(ranking[0], name)["tie"]]
        errors = {name: self.error(name) for name in ranking}
        return {"objectives": self.mean, "errors": errors, "ranking": ranking, "best": best}

    def chi2(self, name: str, bins: int, baseline: str | None) -> Chi2:
        """χ² = N·O², as the mean over replicas, and its ratio to the baseline's."""
        chi2 = bins * float(np.square(self.replicas[name]).mean())
        found: Chi2 = {"chi2": chi2, "error": 2 * bins * self.mean[name] * self.error(name)}
        if baseline not in self.mean or not self.mean[baseline] or not self.mean[name]:
            return found
        one, other = self._predictions[name], self._predictions[baseline]
        relative_variance = (
            self._covariance(one, one) / self.mean[name] ** 2
            + self._covariance(other, other) / self.mean[baseline] ** 2
            - 2 * self._covariance(one, other) / (self.mean[name] * self.mean[baseline])
        )
        found["ratio"] = chi2 / (bins * float(np.square(self.replicas[baseline]).mean()))
        found["ratio_error"] = (
            2 * found["ratio"] * float(np.sqrt(np.maximum(relative_variance, 0))) * (one is not other)
        )
        better = self.difference(name, baseline)["better"]
        found["against_baseline"] = "tie" if better is None else "better" if better == name else "worse"
        return found


def chi2_tables(
    label: str, objective: Objective, data: Observations, predictions: Mapping[str, Prediction], baseline: str | None
) -> dict[str, Chi2Table]:
    """Under `label`, with the errors as they are, and under `label`_5_percent with that much of the data added."""
    bins = int(objective.counted(data).sum())
    tables: dict[str, Chi2Table] = {}
    for key, percent in ((label, objective.theory_error), (f"{label}_{ADDED_PERCENT:g}_percent", ADDED_PERCENT)):
        scores = Scores(replace(objective, theory_error=percent), data, predictions)
        standing = scores.standing()
        tables[key] = {
            "bins": bins,
            "added_percent": percent,
            "tunes": {name: scores.chi2(name, bins, baseline) for name in standing["ranking"]},
            "ranking": standing["ranking"],
            "best": standing["best"],
        }
    return tables


def _response(objective: Objective, data: Observations, prediction: Prediction) -> np.ndarray:
    """How the objective moves along each direction of the prediction's noise."""
    values, errors = (table.mean(axis=0) for table in prediction.at(data))
    if prediction.fresh:
        directions = np.random.default_rng(0).standard_normal((200, len(data))) * errors / np.sqrt(200)
    elif prediction.noise is not None:
        directions = prediction.noise[:, prediction.bins.rows_of(data.bins)]
    else:
        return np.zeros(1)
    return (objective(data, values + _STEP * directions, errors) - objective(data, values, errors)) / _STEP


def _variations(objective: Objective, data: Observations) -> Iterator[tuple[str, Objective, Observations]]:
    yield "as given", objective, data
    yield "no error floor", replace(objective, floor=0.0), data
    yield f"errors below {PAPER_FLOOR:g} become 1", replace(objective, floor=PAPER_FLOOR), data
    for percent in (1, 5):
        yield f"{percent}% of the data added to errors", replace(objective, theory_error=percent), data
    yield "no histograms that sum below 0.1", replace(objective, cut=0.1), data
    for correlation in (0.5, 0.9):
        yield f"bin correlation {correlation}", replace(objective, correlation=correlation), data
    paths = np.array(list(data.bins.histograms))
    analyses = np.array([analysis_of(path) for path in paths])
    groups = {name: paths[analyses == name] for name in np.unique(analyses)}
    for block in np.array_split(paths, min(_BLOCKS, len(paths))):
        last = block[-1].removeprefix(block[0].rpartition("/")[0] + "/")
        groups[block[0] + (f" to {last}" if len(block) > 1 else "")] = block
    for label, group in groups.items():
        if len(group) < len(paths):
            yield f"without {label}", objective, data.select(~np.isin(data.bins.paths, group))


def stability(
    objective: Objective, data: Observations, predictions: Mapping[str, Prediction]
) -> dict[str, Standing | NotJudged]:
    """The standing under other error floors, cuts, correlations and sets of observables. Nothing is refitted."""
    found: dict[str, Standing | NotJudged] = {}
    for label, varied, part in _variations(objective, data):
        try:
            found[label] = Scores(varied, part, predictions).standing()
        except InputError as error:  # such as a cut that leaves nothing
            found[label] = {"not_judged": str(error)}
    return found
