import numpy as np
import pytest
from scipy.stats import chi2

from prof_bayes.stats.chi2 import chi2_tail


@pytest.mark.parametrize("degrees", [1, 2, 3, 10, 41, 1927, 20_000])
def test_the_tail_is_scipys(degrees):
    values = [0, *chi2.isf([1 - 1e-9, 0.9, 0.5, 1e-3, 1e-200], degrees), 1e12, np.inf]
    assert [chi2_tail(value, degrees) for value in values] == pytest.approx(chi2.sf(values, degrees), rel=1e-9, abs=0)
