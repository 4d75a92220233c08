"""The p-value of a χ². SciPy has it too, but importing that takes a quarter of a small tune's time."""

from math import erfc, exp, inf, lgamma, log, sqrt


def chi2_tail(chi2: float, degrees: int) -> float:
    """The probability of a larger χ². With x = χ²/2, it is Σ xᵃ e⁻ˣ / Γ(a + 1) over a = degrees/2 - 1, ... down to
    0, or down to 1/2 and then with erfc(√x)."""
    x = chi2 / 2
    if x in (0, inf):
        return float(x == 0)
    powers = (twice / 2 for twice in range(degrees % 2, degrees, 2))
    total = sum(exp(a * log(x) - x - lgamma(a + 1)) for a in powers)
    return min(total + degrees % 2 * erfc(sqrt(x)), 1.0)
