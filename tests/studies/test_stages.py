"""Two stages against one joint tune, whose posterior is a Gaussian within walls, or is summed on a grid."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import LEP, needs_data, needs_yoda, polynomial_problem

import prof_bayes as pb
from prof_bayes.formats.params import read_params
from prof_bayes.model.prior import Prior
from prof_bayes.studies.inputs import load_space
from prof_bayes.studies.stages import stage_warnings

# A mean from two sets of 2000 effective samples is good to 0.032 σ, and a carried one to about 0.05 σ.
MEAN_SLACK, WIDTH_SLACK = 0.15, 0.1


def linear(names, slopes, truth, error, **more):
    slopes = np.array(slopes, dtype=float)
    table = np.c_[np.zeros(len(slopes)), slopes]
    return polynomial_problem(table, len(names), slopes @ truth, error, names=names, **more)


def after(directory, problem, limits=None):
    return replace(problem, space=load_space(problem.space.ranges, limits, priors=directory))


def saved(problem, directory, sampler="nested"):
    result = pb.tune(problem, sampler)
    pb.save_result(result, directory)
    return result


def assert_like(samples, mean, covariance):
    sigma = np.sqrt(np.diag(covariance))
    assert np.abs((samples.mean(axis=0) - mean) / sigma).max() < MEAN_SLACK
    assert np.abs((np.cov(samples.T) - covariance) / np.outer(sigma, sigma)).max() < 2 * WIDTH_SLACK


def on_grid(log_density, dimension, cells):
    """The mean, covariance and ln ∫ of a density in the unit cube."""
    u = (np.indices([cells] * dimension).reshape(dimension, -1).T + 0.5) / cells
    weights = np.exp(log_density(*u.T))
    return weights @ u / weights.sum(), np.cov(u.T, aweights=weights), np.log(weights.mean())


FIRST = np.array([[1, 1, 0], [0, 1, -1], [0.3, 0, 0.2]])  # in a, b, c
SECOND = np.array([[1, 0, 1], [0, 1, 1], [1, 0, 0]])  # in b, c, d


@pytest.mark.parametrize("sampler", ["nested", "mcmc", "none"])
def test_two_stages_equal_the_closed_form(sampler, tmp_path):
    one, two = np.array([0.5, 0.45, 0.55]), np.array([0.5, 0.58, 0.4])
    first = saved(linear("abc", FIRST, one, 0.02), tmp_path / "first")
    result = saved(after(tmp_path / "first", linear("bcd", SECOND, two, 0.02)), tmp_path / "second", sampler)

    slopes = np.block([[FIRST[:, 1:], np.zeros((3, 1)), FIRST[:, :1]], [SECOND, np.zeros((3, 1))]]) / 0.02
    data = np.r_[FIRST @ one, SECOND @ two] / 0.02
    covariance = np.linalg.inv(slopes.T @ slopes)
    mean = covariance @ slopes.T @ data
    sigma = np.sqrt(np.diag(covariance))
    assert list(result.point) == list("bcda")
    assert np.abs((list(result.point.values()) - mean) / sigma).max() < MEAN_SLACK
    assert abs(first.point["a"] - mean[3]) > 3 * MEAN_SLACK * sigma[3]  # so the carried one had to move
    assert list(result.minuit.errors.values()) == pytest.approx(sigma[:3], rel=WIDTH_SLACK)
    assert read_params(tmp_path / "second/point.dat") == pytest.approx(result.point)
    assert read_params(tmp_path / "second/tune.dat") == pytest.approx(result.point, abs=1e-3)
    assert json.loads((tmp_path / "second/summary.json").read_text())["carried"] == ["a"]
    if sampler != "none":
        assert_like(np.loadtxt(tmp_path / "second/samples.csv", delimiter=",", skiprows=1), mean, covariance)
    if sampler == "nested":
        log_norms = np.linalg.slogdet(2 * np.pi * covariance)[1] - 6 * np.log(2 * np.pi * 0.02**2)
        joint = (log_norms - np.square(slopes @ mean - data).sum()) / 2
        assert first.posterior.log_z + result.posterior.log_z == pytest.approx(joint, abs=0.12)


def test_a_stored_stage_needs_no_earlier_one_and_can_be_the_next_prior(tmp_path):
    first = saved(linear("abc", FIRST, np.full(3, 0.5), 0.02), tmp_path / "1")
    second = saved(after(tmp_path / "1", linear("d", [[1]], [0.3], 0.05)), tmp_path / "2")
    assert second.point == first.point | {"d": pytest.approx(0.3)}
    (tmp_path / "1").rename(tmp_path / "gone")
    loaded = pb.load_result(tmp_path / "2")
    assert loaded.whole_posterior.samples == pytest.approx(second.whole_posterior.samples)
    assert loaded.point == second.point and list(loaded.posterior.mode) == ["d"]

    third = saved(after(tmp_path / "2/summary.json", linear("a", [[1]], [0.5], 0.01)), tmp_path / "3")
    precision = FIRST.T @ FIRST / 0.02**2 + np.diag([0.01**-2, 0, 0])
    widths = dict(zip("abc", np.sqrt(np.diag(np.linalg.inv(precision))), strict=True)) | {"d": 0.05}
    assert third.widths == pytest.approx(widths, rel=WIDTH_SLACK)
    assert pb.tune(pb.load_result(tmp_path / "3").problem).point == pytest.approx(third.point)


@pytest.mark.parametrize("constraints", [[], ["b < a + 0.5"]])
def test_walls_count_once(constraints, tmp_path):
    """`a` peaks beyond its wall, and `b` and the carried `c` are barely measured."""
    slopes = [[1, 0, 0], [1, 0.3, 0], [0, 0.3, -0.3]]
    first = saved(linear("abc", slopes, [-0.1, 0.6, 0.9], [0.2, 0.2, 0.1], constraints=constraints), tmp_path)
    result = pb.tune(after(tmp_path, linear("ab", [[1, -1]], [0.1, 0.1], 0.5)))

    def log_first(a, b, c):
        logs = stats.norm.logpdf([a + 0.1, a + 0.3 * b - 0.08, 0.3 * (b - c) + 0.09], 0, [[0.2], [0.2], [0.1]])
        return logs.sum(axis=0) + np.where(b < a + 0.5 + 1e-9 if constraints else True, 0, -np.inf)

    mean, covariance, log_z = on_grid(lambda a, b, c: log_first(a, b, c) + stats.norm.logpdf(a - b, 0, 0.5), 3, 101)
    assert_like(result.whole_posterior.samples, mean, covariance)
    assert result.posterior.log_z == pytest.approx(log_z - on_grid(log_first, 3, 101)[2], abs=0.08)

    naive = stats.multivariate_normal(first.posterior.samples[:, :2].mean(axis=0), first.posterior.covariance[:2, :2])
    twice = on_grid(lambda a, b: naive.logpdf(np.c_[a, b]) + stats.norm.logpdf(a - b, 0, 0.5), 2, 200)
    with pytest.raises(AssertionError):
        assert_like(np.random.default_rng(0).multivariate_normal(*twice[:2], 20_000), mean[:2], covariance[:2, :2])


def test_two_peaks_stay_two_and_the_carried_parameter_follows(tmp_path):
    # (a - 0.5)² = 0.09, and b = a.
    table = [[0.25, -1, 0, 1, 0, 0], [0, 1, -1, 0, 0, 0]]
    saved(polynomial_problem(table, 2, [0.09, 0], [0.005, 0.02]), tmp_path)
    samples = pb.tune(after(tmp_path, linear("a", [[1]], [0.7], 0.3))).whole_posterior.samples
    odds = stats.norm.pdf(0.8, 0.7, 0.3) / stats.norm.pdf(0.2, 0.7, 0.3)
    assert (samples[:, 0] > 0.5).mean() == pytest.approx(odds / (1 + odds), abs=0.045)
    assert np.abs(samples[:, 0] - 0.5).std() == pytest.approx(0.005 / 0.6, rel=WIDTH_SLACK)
    assert np.diff(samples).std() == pytest.approx(0.02, rel=WIDTH_SLACK)


def test_a_log_uniform_prior_counts_once(tmp_path):
    priors = {"a": Prior("log-uniform", (0.01, 1))}
    saved(linear("ab", [[0, 1]], [0, 0.5], 0.1, priors=priors), tmp_path)
    result = pb.tune(after(tmp_path, linear("a", [[1]], [0.3], 0.2)))
    a = np.geomspace(0.01, 1, 10_000)
    assert result.posterior.mean["a"] == pytest.approx(np.average(a, weights=stats.norm.pdf(a, 0.3, 0.2)), abs=0.02)


def test_fixing_a_shared_parameter_moves_the_others(tmp_path):
    saved(linear("ab", [[1, -1], [1, 0]], [0.5, 0.5], [0.01, 0.05]), tmp_path / "first")
    (tmp_path / "limits").write_text("a 0.55\n")
    result = pb.tune(after(tmp_path / "first", linear("ab", [[0, 0]], [0, 0], 1), tmp_path / "limits"))
    assert result.point == pytest.approx({"a": 0.55, "b": 0.55}, abs=0.01 * MEAN_SLACK)
    assert result.widths["b"] == pytest.approx(0.01, rel=WIDTH_SLACK)


def test_what_cannot_be_a_prior_is_refused(tmp_path):
    problem = linear("a", [[1]], [0.5], 0.1)
    with pytest.raises(pb.InputError, match="no summary.json"):
        after(tmp_path, problem)
    saved(problem, tmp_path / "minuit", "none")
    with pytest.raises(pb.InputError, match="no posterior"):
        after(tmp_path / "minuit", problem)
    saved(problem, tmp_path / "first")
    with pytest.raises(pb.InputError, match="outside its range"):
        load_space({"a": (2, 3)}, priors=tmp_path / "first")


def test_data_fitted_twice_and_names_spelt_otherwise_are_flagged(tmp_path):
    problem = linear(["StringZ:aLund", "b"], [[1, 0], [0, 1]], [0.5, 0.5], 0.1)
    saved(problem, tmp_path)
    space = load_space({"aLund": (0, 1), "b": (0, 1)}, priors=tmp_path)
    twice, spelling = map(str, stage_warnings(space, problem.measured))
    assert "count twice" in twice and "StringZ:aLund" in spelling
    assert not stage_warnings(load_space({"c": (0, 1)}, priors=tmp_path), problem.measured)


@needs_data
@needs_yoda
def test_a_stage_does_not_replace_its_own_prior(tmp_path):
    files = LEP / "professor/ipol.dat", LEP / "ref"
    saved(pb.load_problem(*files), tmp_path)
    before = (tmp_path / "summary.json").read_text()
    with pytest.raises(pb.InputError, match="input"):
        saved(pb.load_problem(*files, priors=tmp_path), tmp_path)
    assert (tmp_path / "summary.json").read_text() == before


@pytest.mark.parametrize(("value", "flagged"), [(0.53, False), (0.7, True)])
def test_stages_that_disagree_are_flagged(value, flagged, tmp_path):
    saved(linear("a", [[1]], [0.5], 0.03), tmp_path)
    result = pb.tune(after(tmp_path, linear("a", [[1]], [value], 0.03)))
    assert any("outermost" in warning for warning in result.warnings) == flagged
