"""Both samplers against closed forms and quadrature."""

import numpy as np
import pytest
from scipy import integrate, stats
from support import LEP, WILD, linear_problem, needs_data, needs_yoda, polynomial_problem

import prof_bayes as pb
from prof_bayes.model.prior import Prior
from prof_bayes.model.regions import Marginal
from prof_bayes.sampling.convergence import effective_samples, r_hat
from prof_bayes.stats.approximation import approximate

both_samplers = pytest.mark.parametrize("sampler", ["nested", "mcmc"])


def closed_form(problem, slopes, power=2, correlation=0.0, prior=None):
    """Mean, covariance and ln Z of the linear problem, from dense matrices."""
    data = problem.data
    v = data.weight**power / np.mean(data.weight**power)
    same = data.bins.paths[:, None] == data.bins.paths
    c = np.where(np.eye(len(v), dtype=bool), 1, correlation * same)
    inverse = np.linalg.inv(c * np.outer(data.error / np.sqrt(v), data.error / np.sqrt(v)))
    precision, force, y = slopes.T @ inverse @ slopes, slopes.T @ inverse @ (data.value - 10), data.value - 10
    constant = y @ inverse @ y + v @ np.log(2 * np.pi * data.error**2) + np.linalg.slogdet(c)[1]
    if prior:
        mean, sigma = prior
        precision[0, 0] += sigma**-2
        force[0] += mean / sigma**2
        constant += (mean / sigma) ** 2 + np.log(2 * np.pi * sigma**2)
    covariance = np.linalg.inv(precision)
    centre = covariance @ force
    return centre, covariance, (force @ centre - constant + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2


def assert_gaussian(posterior, mean, covariance, log_z):
    sigma = np.sqrt(np.diag(covariance))
    assert posterior.ess >= 2000
    assert np.abs((posterior.samples.mean(axis=0) - mean) / sigma).max() < 0.1
    assert np.abs((posterior.covariance - covariance) / np.outer(sigma, sigma)).max() < 0.13
    assert np.abs((list(posterior.mode.values()) - mean) / sigma).max() < 0.01
    for level, z, slack in ((0.6827, 1, 0.17), (0.95, 1.96, 0.25)):
        for regions, m, s in zip(posterior.intervals(level).values(), mean, sigma, strict=True):
            assert np.array(regions) == pytest.approx(np.array([[m - z * s, m + z * s]]), abs=slack * s)
    if posterior.log_z is not None:
        assert posterior.log_z_error <= 0.4
        assert posterior.log_z == pytest.approx(log_z, abs=3 * posterior.log_z_error)


@both_samplers
@pytest.mark.parametrize("dimension", [1, 3, 20])
def test_linear_gaussian(sampler, dimension):
    problem, slopes = linear_problem(dimension, bins=60)
    assert_gaussian(pb.tune(problem, sampler).posterior, *closed_form(problem, slopes))


@both_samplers
@pytest.mark.parametrize(("power", "correlation"), [(2, 0.0), (1, 0.0), (2, 0.6)])
def test_weights_and_correlations(sampler, power, correlation):
    errors = pb.ErrorModel(calibrated=False, correlation=correlation, weight_power=power)
    problem, slopes = linear_problem(weights=np.linspace(1, 6, 24), errors=errors)
    assert_gaussian(pb.tune(problem, sampler).posterior, *closed_form(problem, slopes, power, correlation))


@both_samplers
def test_normal_prior(sampler):
    problem, slopes = linear_problem(priors={"a": Prior("normal", (0.45, 0.015))})
    result = pb.tune(problem, sampler)
    mean, covariance, log_z = closed_form(problem, slopes, prior=(0.45, 0.015))
    assert_gaussian(result.posterior, mean, covariance, log_z)
    assert list(result.minuit.point.values()) == pytest.approx(mean, abs=1e-3)


@both_samplers
def test_constraint_with_correlation_and_normal_prior(sampler):
    settings = {
        "errors": pb.ErrorModel(calibrated=False, correlation=0.4),
        "priors": {"a": Prior("normal", (0.45, 0.03))},
    }
    free, slopes = linear_problem(**settings)
    mean, covariance, log_z = closed_form(free, slopes, correlation=0.4, prior=(0.45, 0.03))
    normal = np.array([0, 1, -1])
    gap, width = normal @ mean, np.sqrt(normal @ covariance @ normal)
    edge = float(gap + 0.5 * width)
    result = pb.tune(linear_problem(**settings, constraints=[f"b - c > {edge}"])[0], sampler)
    posterior, kept = result.posterior, stats.truncnorm(0.5, np.inf, gap, width)
    differences = posterior.samples @ normal
    assert differences.min() > edge
    assert differences.mean() == pytest.approx(kept.mean(), abs=0.08 * kept.std())
    assert differences.std() == pytest.approx(kept.std(), rel=0.08)
    on_edge = mean + covariance @ normal * 0.5 / width
    assert list(posterior.mode.values()) == pytest.approx(on_edge, abs=1e-5)
    mean, covariance, _ = closed_form(free, slopes, prior=(0.45, 0.03))  # Minuit's χ² has no correlations
    on_edge = mean + covariance @ normal * (edge - normal @ mean) / (normal @ covariance @ normal)
    assert list(result.minuit.point.values()) == pytest.approx(on_edge, abs=1e-5)
    if sampler == "nested":
        prior_share = 1 - (1 + edge) ** 2 / 2
        assert posterior.log_z == pytest.approx(log_z + np.log(stats.norm.sf(0.5) / prior_share), abs=0.35)


def quadrature(density):
    grid = np.linspace(0, 1, 2_000_001)
    return grid, density(grid), integrate.trapezoid(density(grid), grid)


@both_samplers
def test_log_uniform_prior(sampler):
    problem = polynomial_problem([[0, 1]], 1, [0.3], 0.2, priors={"a": Prior("log-uniform", (0.01, 1))})
    posterior = pb.tune(problem, sampler).posterior

    def moment(power):
        return integrate.quad(lambda a: a ** (power - 1) * stats.norm.pdf(a, 0.3, 0.2) / np.log(100), 0.01, 1)[0]

    assert posterior.mean["a"] == pytest.approx(moment(1) / moment(0), abs=0.01)
    assert posterior.mode["a"] == pytest.approx(0.01, abs=1e-4)
    assert sampler == "mcmc" or posterior.log_z == pytest.approx(np.log(moment(0)), abs=0.1)


@both_samplers
def test_two_modes_in_proportion(sampler):
    # (a - 0.5)² = 0.09 has two roots; the second bin favours one, and b is along for the ride.
    table = [[0.25, -1, 0, 1, 0, 0], [0, 1, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0]]
    result = pb.tune(polynomial_problem(table, 2, [0.09, 0.9, 0.5], [0.003, 0.5, 0.02]), sampler)
    grid, density, total = quadrature(
        lambda a: stats.norm.pdf((a - 0.5) ** 2, 0.09, 0.003) * stats.norm.pdf(a, 0.9, 0.5)
    )
    posterior = result.posterior
    assert (posterior.samples[:, 0] > 0.5).mean() == pytest.approx(density[grid > 0.5].sum() / density.sum(), abs=0.035)
    assert [np.mean(region) for region in posterior.intervals(0.95)["a"]] == pytest.approx([0.2, 0.8], abs=0.003)
    assert posterior.mode["a"] == pytest.approx(0.8, abs=1e-3)
    assert any("several modes" in warning for warning in result.warnings)
    assert sampler == "mcmc" or posterior.log_z == pytest.approx(np.log(total), abs=0.3)


@both_samplers
def test_a_narrow_mode_is_not_missed(sampler):
    """Beside a broad, poor fit at a = 0.3 lies a perfect one at 0.9 that is a thousand times narrower."""
    a = np.polynomial.Polynomial([0, 1])
    curve = (3.7 + 3e4 * (a - 0.3) ** 4) * (0.9 - a) / 0.6
    grid, density, total = quadrature(lambda x: stats.norm.pdf(curve(x)))
    share = density[grid > 0.8].sum() / density.sum()
    assert 0.1 < share < 0.9
    posterior = pb.tune(polynomial_problem([curve.coef], 1, [0], 1.0), sampler).posterior
    assert (posterior.samples > 0.8).mean() == pytest.approx(share, abs=0.08)
    assert posterior.mode["a"] == pytest.approx(0.9, abs=1e-5)


@both_samplers
def test_mode_in_a_corner(sampler):
    result = pb.tune(polynomial_problem(np.c_[np.zeros(3), np.eye(3)], 3, [2, -1, 2], 0.01), sampler)
    # Far out in a Gaussian's tail the density is exponential, here with a scale of σ²/distance.
    assert np.abs(result.posterior.samples - [1, 0, 1]).mean(axis=0) == pytest.approx([1e-4] * 3, rel=0.1)
    assert sum("mode has" in warning and "at a bound" in warning for warning in result.warnings) == 3
    assert sampler == "mcmc" or result.posterior.log_z == pytest.approx(3 * stats.norm.logsf(100), abs=0.6)


@both_samplers
@pytest.mark.parametrize("calibrated", [False, True])
@pytest.mark.parametrize("slope", [0, 1])
def test_parameters_that_the_data_do_not_see_keep_their_prior(sampler, calibrated, slope):
    table, errors = np.tile([1, slope, 0], (8, 1)), pb.ErrorModel(calibrated)
    result = pb.tune(polynomial_problem(table, 2, [1.5] * 8, 0.1, histograms=8, errors=errors), sampler)
    assert stats.kstest(result.posterior.samples[:, 1], "uniform").statistic < 0.04
    assert any("not constrained" in warning and warning.endswith("b") for warning in result.warnings)
    assert sum(high - low for low, high in result.posterior.intervals()["b"]) == pytest.approx(0.68, abs=0.04)


def test_too_few_live_points_are_raised():
    problem, slopes = linear_problem()
    result = pb.tune(problem, live_points=5)
    assert_gaussian(result.posterior, *closed_form(problem, slopes))
    assert any("too few" in warning for warning in result.warnings)


def test_the_error_of_ln_z_is_honest():
    problem, slopes = linear_problem(4, error=0.01)
    truth = closed_form(problem, slopes)[2]
    pulls = [(p.log_z - truth) / p.log_z_error for p in (pb.tune(problem, seed=seed).posterior for seed in range(12))]
    assert abs(np.mean(pulls)) < 0.9
    assert 0.4 < np.std(pulls) < 1.7


@both_samplers
def test_seeds_repeat_and_the_scale_of_weights_is_immaterial(sampler):
    one, again, other = (pb.tune(linear_problem(weights=w)[0], sampler, seed=s) for w, s in ((1, 3), (10, 3), (1, 4)))
    assert np.array_equal(one.posterior.samples, again.posterior.samples)
    assert one.posterior.mean != other.posterior.mean


def test_chains_that_disagree_give_no_result():
    ring = polynomial_problem([[0.5, -1, -1, 1, 0, 1]], 2, [0.16], 1e-5)
    with pytest.raises(pb.ProfBayesError, match="chains disagree"):
        pb.tune(ring, "mcmc", chains=6, steps=40)


def test_convergence_figures_of_an_autoregressive_chain():
    rng, chains = np.random.default_rng(0), np.zeros((20_000, 4, 2))
    for step in range(1, len(chains)):
        chains[step] = [0.8, 0] * chains[step - 1] + rng.normal(size=(4, 2))
    assert effective_samples(chains) == pytest.approx([80_000 / 9, 80_000], rel=0.1)
    assert r_hat(chains)[1] < 1.005
    # Chains that differ only across a narrow valley fool each parameter's R-hat, but not the joint one.
    valley = np.stack([100 * chains[..., 1] + chains[..., 0] + 5 * np.arange(4), 100 * chains[..., 1]], axis=-1)
    each, overall = r_hat(valley)
    assert each.max() < 1.01 < 2 < overall


def test_smallest_region_of_a_density_at_a_bound():
    marginal = Marginal(np.random.default_rng(0).exponential(size=20_000), 0, 100)
    assert marginal.region(0.68) == [[0, pytest.approx(-np.log(0.32), rel=0.03)]]
    assert marginal.mode == 0


@needs_data
@needs_yoda
def test_samplers_and_the_gaussian_approximation_agree_on_lep():
    problem = pb.load_problem(LEP / "professor/ipol.dat", LEP / "ref")
    nested, mcmc = (pb.tune(problem, sampler).posterior for sampler in ("nested", "mcmc"))
    assert nested.ess >= 2000 and nested.log_z_error <= 0.4 and mcmc.ess >= 10_000
    width = mcmc.samples.std(axis=0)
    assert np.abs((nested.samples.mean(axis=0) - mcmc.samples.mean(axis=0)) / width).max() < 0.1
    assert nested.samples.std(axis=0) == pytest.approx(width, rel=0.1)
    gaussian = approximate(problem)
    assert np.sqrt(np.diag(gaussian.covariance)) == pytest.approx(width, rel=0.1)
    assert np.abs((gaussian.point - mcmc.samples.mean(axis=0)) / width).max() < 0.3  # a little skewed


@needs_data
@both_samplers
@pytest.mark.parametrize("calibrated", [False, True])
def test_a_chi2_above_1e9_finishes(sampler, calibrated):
    sherpa = WILD / "sherpa-drell-yan"
    files = sherpa / "app_1_0.json", sherpa / "data.json"
    result = pb.tune(pb.load_problem(*files, weights=sherpa / "weights.txt", errors=pb.ErrorModel(calibrated)), sampler)
    assert result.minuit.gof > 1e9
    assert result.posterior.ess >= 2000
    assert not result.posterior.calibrated
