"""Both samplers against known answers, judged by the errors that they state themselves."""

import numpy as np
import pytest
from known_densities import gaussian, ordered, peaks, ridges, valley, walls
from scipy import stats

from prof_bayes.sampling.convergence import effective_samples, effective_samples_of_families, r_hat
from prof_bayes.sampling.mcmc import run_chains
from prof_bayes.sampling.mixture import Mixture
from prof_bayes.sampling.nested import run_nested
from prof_bayes.sampling.proposal import Proposal
from prof_bayes.sampling.warp import Warp

CASES = {
    "50 dimensions": gaussian(50),
    "walls": walls(12),
    "valley": valley(3),
    "peaks": peaks(20),
    "constraint": ordered(5),
    "flat directions": ridges(2),
}
every_case = pytest.mark.parametrize("known", CASES.values(), ids=CASES)


def pulls(known, u, ess):
    return (u.mean(axis=0) - known.mean) / known.std * np.sqrt(ess)


def assert_standard(found):
    """No column of (runs, ...) is more biased or scattered than standard normal numbers are once in a thousand."""
    squares = np.square(found).sum(axis=0)
    assert np.max(squares) < stats.chi2.isf(1e-3 / np.size(squares), len(found))


@every_case
def test_nested_sampling_is_within_its_errors(known):
    runs = [run_nested(known.density, 2000, np.random.default_rng(seed)) for seed in range(5)]
    assert min(run.ess for run in runs) >= 2000
    assert_standard([pulls(known, run.u, run.ess) for run in runs])
    assert_standard([(run.log_z - known.log_z) / run.log_z_error for run in runs])
    assert np.vstack([run.u for run in runs]).std(axis=0) == pytest.approx(known.std, rel=0.06)
    with pytest.raises(AssertionError):
        assert_standard([(run.log_z - known.log_z - 0.05) / run.log_z_error for run in runs])
    with pytest.raises(AssertionError):
        assert_standard([pulls(known, run.u + 0.1 * known.std, run.ess) for run in runs])


@every_case
def test_chains_are_within_their_errors(known):
    found = []
    for seed in range(2):
        path = run_chains(known.density, 5000, np.random.default_rng(seed), 64).path
        u, ess = path.reshape(-1, path.shape[-1]), effective_samples(path)
        assert r_hat(path)[1] < 1.01 and ess.min() >= 5000
        assert u.std(axis=0) == pytest.approx(known.std, rel=0.07)
        found.append(pulls(known, u, ess))
    assert_standard(found)


def test_peaks_get_their_shares():
    density, shares = CASES["peaks"].density, np.array([0.7, 0.25, 0.05])
    run = run_nested(density, 2000, np.random.default_rng(0))
    chains = run_chains(density, 5000, np.random.default_rng(0), 64).path
    for first, ess in ((run.u[:, 0], run.ess), (chains[..., 0], effective_samples(chains).min())):
        found = np.histogram(first, [0, 0.375, 0.625, 1])[0] / first.size
        assert (np.abs(found - shares) < 4 * np.sqrt(shares * (1 - shares) / ess)).all()


def test_a_quick_run_counts_its_samples_honestly():
    known = walls(6)
    runs = [run_nested(known.density, 500, np.random.default_rng(seed)) for seed in range(40)]
    assert 0.75 < np.std([pulls(known, run.u, run.ess) for run in runs]) < 1.15
    assert 0.65 < np.std([(run.log_z - known.log_z) / run.log_z_error for run in runs]) < 1.35


def test_shells_have_the_volume_of_the_original_prior():
    known = gaussian(4)
    log_volume, log_likelihood, mass = run_nested(known.density, 2000, np.random.default_rng(0)).shells(20)
    # An ellipsoid of radius r has π² r⁴ / 2 times the product of its axes.
    exact = np.log(np.pi**2 * (2 * log_likelihood) ** 2 / 2) + known.log_z - 2 * np.log(2 * np.pi)
    assert log_volume[1:-2] == pytest.approx(exact[1:-2], abs=0.2)
    assert mass == pytest.approx(stats.chi2.sf(-2 * log_likelihood, 4), abs=0.04)


def test_dynesty_agrees():
    dynesty = pytest.importorskip("dynesty")
    density = valley(2, thickness=0.03).density
    theirs = dynesty.NestedSampler(
        lambda u: density.log_likelihood(u[None])[0], lambda u: u, 2, nlive=300, rstate=np.random.default_rng(0)
    )
    theirs.run_nested(print_progress=False)
    ours = run_nested(density, 2000, np.random.default_rng(0))
    assert ours.log_z == pytest.approx(theirs.results.logz[-1], abs=3 * theirs.results.logzerr[-1])


def test_a_proposal_is_normalised_and_its_steps_leave_it_unchanged():
    rng = np.random.default_rng(0)
    u = np.column_stack([rng.exponential(0.05, 2000), rng.random(2000)])
    warp = Warp.fit(u, np.ones(2000), np.zeros(2000, dtype=int))
    assert warp.axes.tolist() == [0, 1]
    covariances = np.array([[[1, 0.8], [0.8, 1]], [[0.1, 0], [0, 0.3]]])
    proposal = Proposal(warp, Mixture(np.array([2.0, 1.0]), np.array([[0, 0], [1.0, -1.0]]), covariances))
    points = drawn = proposal.draw(40_000, rng)
    in_box = ((drawn > [0.01, 0.2]) & (drawn < [0.11, 0.7])).all(axis=1)
    assert np.mean(in_box / np.exp(proposal.log_density(drawn))) == pytest.approx(0.1 * 0.5, rel=0.04)
    for _ in range(10):
        points = proposal.step(points, np.full(len(points), 0.5), rng)
    fresh = proposal.draw(40_000, rng)
    assert stats.ks_2samp(proposal.log_density(points), proposal.log_density(fresh)).pvalue > 1e-3
    assert (stats.ks_2samp(points, fresh).pvalue > 1e-3).all()


def test_copies_count_once():
    samples = np.random.default_rng(0).normal(size=(1000, 2))
    copied = np.column_stack([np.repeat(samples[:200, 0], 5), samples[:, 1]])
    assert effective_samples_of_families(copied, np.repeat(np.arange(200), 5)) == pytest.approx([200, 1000], rel=0.25)
