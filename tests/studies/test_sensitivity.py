"""Who fixes what, against closed forms and against fits that are really done again."""

from dataclasses import replace

import numpy as np
import pytest
from support import linear_problem, polynomial_problem

from prof_bayes.model.prior import Prior
from prof_bayes.studies.sensitivity import sensitivity
from prof_bayes.studies.tune import tune


def errors(problem):
    return np.array(list(tune(problem, "none").minuit.errors.values()))


def test_an_observable_fixes_a_parameter_that_does_not_move_it_by_pinning_its_partner():
    # The first measures a + b to 0.001 and the second b to 0.002, so var(a) = 0.001² + 0.002².
    problem = polynomial_problem([[0, 1, 1], [0, 0, 1]], 2, [1.0, 0.5], [0.001, 0.002], histograms=2)
    found = sensitivity(tune(problem, "none"))
    first, second = found.observables
    assert found.share == pytest.approx(np.array([[0.2, 0], [0.8, 1]]), abs=1e-3)
    assert found.effect == pytest.approx(np.array([[1000, 1000], [0, 500]]), rel=1e-4)
    assert [path for path, _ in found.fixing("a")] == [second, first]
    assert [path for path, _ in found.fixing("b")] == [second]
    assert [name for name, _ in found.moving(second)] == ["b"]
    assert found.telling(1) == [second]


@pytest.mark.parametrize("seed", range(3))
def test_shares_and_widenings_are_what_new_fits_show(seed):
    problem, _ = linear_problem(seed=seed, error=0.002)
    found = sensitivity(tune(problem, "none"))
    assert found.share.sum(axis=0) + found.prior_share == pytest.approx(1)
    data, before = problem.data, errors(problem)
    for number, path in enumerate(found.observables):
        own = data.bins.paths == path
        assert errors(problem.keeping(~own)) / before == pytest.approx(found.widening[number], rel=3e-3)
        sharper = replace(problem, measured=replace(data, error=data.error / np.where(own, 1.02, 1)))
        assert np.log(before / errors(sharper)) / np.log(1.02) == pytest.approx(found.share[number], abs=0.02)


def test_priors_get_their_share_and_fixed_parameters_none():
    table = [[0, 1, 0, 1]] * 2
    more = {"priors": {"a": Prior("normal", (0.5, 0.01))}, "limits": {"c": (0.5, 0.5)}}
    found = sensitivity(tune(polynomial_problem(table, 3, [1.0, 1.0], 0.01, **more), "none"))
    assert found.parameters == ("a", "b")
    assert found.prior_share == pytest.approx([1 / 3, 1], abs=1e-3)
    assert found.fixing("b") == []
    assert sensitivity(tune(polynomial_problem([[0, 1]], 1, [0.5], 0.1, limits={"a": (0.5, 0.5)}), "none")) is None
