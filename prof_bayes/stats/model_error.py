"""How far the generator misses the data, as a share of their value, learned from the residuals."""

import numpy as np

SHARES = np.geomspace(1e-3, 1.0, 31)
# Residuals are taken as Student's t with this many degrees, so that a few bad bins do not set the error of all.
DEGREES = 4
# The gain in ln L that shows a model error at all.
SIGNIFICANT = 3.0


def learn_model_error(residuals: np.ndarray, variances: np.ndarray, sizes: np.ndarray) -> float:
    """The share κ that `residuals` suggest, if their variance is `variances` + (κ × `sizes`)². All are (bins,).

    It is 0 where the stated errors explain them. One κ serves all bins: histograms that are missed as a whole
    have their scale factors, which gave better tunes of other LEP analyses than a κ for each did.
    """
    total = variances + np.square(np.append(0, SHARES)[:, None] * sizes)
    log_likelihood = -0.5 * (np.log(total) + (DEGREES + 1) * np.log1p(np.square(residuals) / (DEGREES * total)))
    gain = (log_likelihood[1:] - log_likelihood[0]).sum(axis=1)
    if gain.max() < SIGNIFICANT:
        return 0.0
    # With thousands of bins the peak is narrower than the grid, so a parabola finds it between the points.
    best = int(np.clip(gain.argmax(), 1, len(SHARES) - 2))
    below, top, above = gain[best - 1 : best + 2]
    offset = np.clip((above - below) / (2 * max(2 * top - below - above, 1e-12)), -1, 1)
    return float(SHARES[best] * (SHARES[1] / SHARES[0]) ** offset)
