"""The figures show the numbers that they claim to."""

import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.path import Path as Outline
from matplotlib.text import Text
from scipy.stats import chi2
from support import linear_problem, needs_rivet, polynomial_problem, write_runs

from prof_bayes.errors import InputError
from prof_bayes.formats.labels import ParameterLabel
from prof_bayes.model.bins import MAX_AXES, Bins
from prof_bayes.model.result import Posterior
from prof_bayes.model.runs import Runs
from prof_bayes.model.spec import MinuitOptions
from prof_bayes.report.figures import minuit_plots
from prof_bayes.report.figures.bin_axis import bin_axis
from prof_bayes.report.figures.joint import Joint
from prof_bayes.report.figures.observables import choose_observables, observable_figure, save_observables
from prof_bayes.report.figures.sensitivity import sensitivity_figure
from prof_bayes.report.labels import Labels, drawable, rivet_labels
from prof_bayes.report.overlay import corner_figure
from prof_bayes.report.style import file_stems
from prof_bayes.stats.cut_off import cutting_bounds
from prof_bayes.studies.real_runs import SURROGATE, compared_goodness, load_real_runs, run_points
from prof_bayes.studies.sensitivity import sensitivity
from prof_bayes.studies.tune import tune


@pytest.fixture(scope="module")
def fit():
    return tune(linear_problem(bins=12, histograms=2)[0], "none")


def runs_at(directory, result, points, values, errors=0.01, bins=None):
    values = np.array(values, dtype=float)
    names = tuple(f"{number}" for number in range(len(values)))
    errors = np.broadcast_to(errors, values.shape)
    bins = bins or result.problem.data.bins
    runs = Runs(names, tuple(result.point), np.array(points), bins, values, errors, np.full(len(values), np.nan))
    return write_runs(directory, runs)


def drawn(axes, label):
    return [artist for artist in (*axes.lines, *axes.collections) if artist.get_label() == label]


def with_samples(result, samples):
    return replace(result, posterior=Posterior(result.problem.space, samples, result.point, 1.0, len(samples)))


def test_replicas_are_averaged_and_several_points_make_an_envelope(fit, tmp_path):
    data, here = fit.problem.data.value, list(fit.point.values())
    runs_at(tmp_path / "tune", fit, [here] * 2, [data * 1.01, data * 1.03], [[0.03], [0.04]])
    runs_at(tmp_path / "eigen", fit, [[0.1] * 3, [0.9] * 3], [data * 0.98, data * 1.04])
    runs_at(tmp_path / "rival", fit, [[0.2] * 3], [data * 0.99])
    runs = load_real_runs({"_t": tmp_path / "tune", "e": tmp_path / "eigen", "r": tmp_path / "rival/0"}, fit)
    assert runs["_t"].errors == pytest.approx(0.025)
    assert run_points(runs, fit) == {"r": dict.fromkeys("abc", 0.2)}

    main, ratio = observable_figure({"fit": fit}, fit.problem.data.bins.paths[0], runs).axes
    assert [text.get_text() for text in main.get_legend().get_texts()] == ["data", "_t", "e", "r"]
    assert drawn(main, "data")[0].get_ydata() == pytest.approx(data[:6])
    assert drawn(main, "_t")[0].get_ydata()[::2] == pytest.approx(1.02 * data[:6])
    assert drawn(ratio, "r")[0].get_ydata() == pytest.approx(0.99)
    assert set(drawn(ratio, "e")[0].get_paths()[0].vertices[:, 1].round(6)) == {0.98, 1.04}
    assert all([main.get_ylabel(), ratio.get_ylabel(), ratio.get_xlabel()])


def test_without_a_run_at_the_tune_the_surrogate_stands_in():
    problem, slopes = linear_problem(bins=6, histograms=1)
    result = tune(problem, "none")
    _, ratio = observable_figure({"fit": result}, problem.data.bins.paths[0]).axes
    line, _ = drawn(ratio, "tune (surrogate, 68%)")
    assert line.get_ydata()[::2] == pytest.approx((10 + slopes @ list(result.point.values())) / problem.data.value)


def test_every_ratio_beyond_the_scale_is_marked(fit, tmp_path):
    factors = np.r_[5, 1, 1, 0.1, np.ones(8)]
    runs = load_real_runs({"r": runs_at(tmp_path, fit, [[0.2] * 3], [fit.problem.data.value * factors])}, fit)
    _, ratio = observable_figure({"fit": fit}, fit.problem.data.bins.paths[0], runs).axes
    marks = {line.get_marker(): list(line.get_xdata()) for line in drawn(ratio, "_off scale")}
    assert marks == {"^": [0.5], "v": [3.5]}


def test_runs_are_normalised_as_the_weights_ask(fit, tmp_path):
    data = fit.problem.data
    result = replace(fit, problem=replace(fit.problem, measured=replace(data, norm=np.full(len(data), "normA"))))
    runs = load_real_runs({"r": runs_at(tmp_path, fit, [[0.2] * 3], [3 * data.value])}, result)
    _, ratio = observable_figure({"fit": result}, data.bins.paths[0], runs).axes
    assert drawn(ratio, "r")[0].get_ydata() == pytest.approx(1)


def test_a_small_run_does_not_seem_to_fit_better(fit, tmp_path):
    data = fit.problem.data
    sizes = {"small": 0.5, "large": 0.01}
    directories = {n: runs_at(tmp_path / n, fit, [[0.2] * 3], [data.value + 1], e) for n, e in sizes.items()}
    judged = compared_goodness(fit, load_real_runs(directories, fit))
    assert list(judged) == [SURROGATE, "small", "large"]
    for name in sizes:
        total = sum(entry["chi2"] for entry in judged[name]["analyses"].values())
        assert total == pytest.approx(np.sum(1 / (data.error**2 + 0.25)))


def test_runs_that_do_not_belong_are_refused_and_gaps_are_named(fit, tmp_path, caplog):
    data = fit.problem.data
    cases = {
        "other bins": replace(data.bins, xmax=data.bins.xmax - 0.5),
        "none of the tune's": replace(data.bins, paths=np.char.add(data.bins.paths, "x")),
    }
    for number, (cause, bins) in enumerate(cases.items()):
        with pytest.raises(InputError, match=cause):
            load_real_runs({"r": runs_at(tmp_path / str(number), fit, [[0.2] * 3], [data.value], bins=bins)}, fit)
    with pytest.raises(InputError, match="not a run directory"):
        load_real_runs({"r": tmp_path / "absent"}, fit)
    half = runs_at(tmp_path / "half", fit, [[0.2] * 3], [data.value[:6]], bins=data.bins.select(slice(6)))
    assert list(compared_goodness(fit, load_real_runs({"r": half}, fit))["r"]["analyses"]) == ["ANA0"]
    assert f"no numbers for {data.bins.paths[6]}" in caplog.text


def test_the_surrogate_stands_in_for_a_histogram_that_the_tunes_run_lacks(fit, tmp_path):
    data = fit.problem.data
    half = runs_at(tmp_path, fit, [list(fit.point.values())], [data.value[:6]], bins=data.bins.select(slice(6)))
    runs = load_real_runs({"run": half}, fit)
    legends = [observable_figure({"": fit}, path, runs).axes[0].get_legend() for path in data.bins.histograms]
    assert [legend.get_texts()[1].get_text() for legend in legends] == ["run", "tune (surrogate, 68%)"]


def test_an_empty_bin_is_not_taken_as_exact(tmp_path):
    result = tune(polynomial_problem([[1, 1]] * 3, 1, [1.5] * 3, 0.001, mc_error=0.1), "none")
    runs = load_real_runs({"r": runs_at(tmp_path, result, [[0.2]], [[1.5, 1.5, 0]], [1, 1, 0])}, result)
    one_event = 1**2 / 1.5
    chi2 = compared_goodness(result, runs)["r"]["analyses"]["ANA0"]["chi2"]
    assert chi2 == pytest.approx((1.5 / one_event) ** 2, rel=1e-4)


def test_an_envelope_of_noise_is_warned_of(fit, tmp_path, caplog):
    rng = np.random.default_rng(0)
    values = fit.problem.data.value + 0.1 * rng.normal(size=(12, 12))
    for error, warned in ((0.02, False), (0.1, True)):
        load_real_runs({"e": runs_at(tmp_path / str(error), fit, rng.random((12, 3)), values, error)}, fit)
        assert ("own noise" in caplog.text) == warned


def test_chosen_observables_get_a_page_each(tmp_path):
    results = {"fit": tune(linear_problem(bins=20, histograms=10)[0], "none")}
    assert len(choose_observables(results)) == 6
    paths = choose_observables(results, ["/ANA1/d00[13]", "/ANA1/d001-x01-y01", "/ANA0/d000"])
    assert paths == ["/ANA1/d001-x01-y01", "/ANA1/d003-x01-y01", "/ANA0/d000-x01-y01"]
    save_observables(results, paths, tmp_path / "o.pdf")
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "o.pdf").read_bytes())) == 3
    with pytest.raises(InputError, match="no observable with data is called /ANA7"):
        choose_observables(results, ["/ANA7"])


def test_two_axes_are_laid_out_slice_by_slice():
    cells = np.full((4, MAX_AXES, 2), np.nan)
    cells[:, :2] = [[[0, 1], [5, 6]], [[0, 1], [6, 8]], [[1, 2], [5, 6]], [[1, 2], [6, 8]]]
    places = np.arange(1.0, 5)
    x = bin_axis(Bins(np.full(4, "/A/h"), np.arange(4), places, places, cells), Labels(x="$p$", y="$y$", z="$N$"))
    assert (list(x.left), x.cuts, x.ticks) == ([0, 2, 1, 3], (2,), {1: "5 to 6", 3: "6 to 8"})
    assert (x.label, x.value_label) == ("slices of $y$, each along $p$", "$N$")


def test_an_open_bin_gets_a_width():
    x = bin_axis(Bins(np.full(2, "/A/h"), np.arange(2), np.array([0.0, 2]), np.array([2, np.inf])), Labels())
    assert list(x.right) == [2, 4]


def test_the_sensitivity_figure_prints_shares_under_symbols():
    problem = polynomial_problem([[0, 1, 1], [0, 0, 1]], 2, [1.0, 0.5], [0.001, 0.002], histograms=2)
    left, _ = sensitivity_figure(sensitivity(tune(problem, "none")), {"a": ParameterLabel("$x$", "GeV")}).axes
    assert [text.get_text() for text in left.get_xticklabels()] == ["$x$", "b"]
    cells = {tuple(map(int, text.get_position())): text.get_text() for text in left.texts if text.get_text().isdigit()}
    assert cells == {(0, 0): "20", (0, 1): "80", (1, 1): "100"}


def test_a_range_cuts_off_what_is_still_dense_there(fit):
    rng = np.random.default_rng(0)
    samples = np.c_[rng.normal(0.5, 0.1, 8000), 1 - np.abs(rng.normal(0, 0.1, 8000)), rng.random(8000)].clip(0, 1)
    result = with_samples(fit, samples)
    assert cutting_bounds(result.posterior) == {"b": [1], "c": [0, 1]}
    figure = corner_figure({"fit": result}, {"Monash": {"a": 0.3, "b": 0.8}}, {"a": ParameterLabel("$x$", "GeV")})
    assert {"cut off by the range", "Monash", "the tune"} <= {text.get_text() for text in figure.legends[0].texts}
    assert figure.axes[2].get_xlabel() == "$x$ [GeV]"
    assert [[0.3, 0.8]] in [line.get_xydata().tolist() for line in figure.axes[1].lines]
    value, low, high = map(float, re.findall(r"[\d.]+", figure.axes[0].get_title()))
    assert (value, low, high) == pytest.approx((fit.point["a"], 0.4, 0.6), abs=0.015)


def test_a_crowded_corner_keeps_its_text_on_the_page_and_apart():
    names = [f"StringFlav:parameterNumber{number}" for number in range(10)]
    result = tune(linear_problem(10, names=names)[0], "none")
    figure = corner_figure({"fit": with_samples(result, np.random.default_rng(0).beta(5, 5, (1000, 10)))})
    figure.draw_without_rendering()
    texts = [text for axes in figure.axes for text in (*axes.texts, axes.xaxis.label, axes.yaxis.label)]
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    assert len(boxes) == 29
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize(
    ("tex", "shown"),
    [
        (r"Mean $\Sigma^\pm$, 5\% of R\&D", r"Mean $\Sigma^\pm$, 5% of R&D"),
        (r"$x$ and $\alpha \unknown$", "$x$ and α"),
        (r"$y$ in $\beta", "$y$ in β"),
    ],
)
def test_what_matplotlib_cannot_set_is_spelt_out(tex, shown):
    assert drawable(tex).strip() == shown


def test_odd_names_stay_text():
    problem, _ = linear_problem(names=["$a_$", "<b>", "_c"])
    result = tune(problem, "none")
    figures = {
        r"\$a_\$": sensitivity_figure(sensitivity(result)),
        r"\$x_\$ (surrogate, 68%)": observable_figure({"$x_$": result, "y": result}, problem.data.bins.paths[0]),
    }
    for name, figure in figures.items():
        figure.draw_without_rendering()  # as mathematics, these names would raise
        assert name in [text.get_text() for text in figure.findobj(Text)]


def area(outline):
    return abs(sum(np.sum(p[:-1, 0] * p[1:, 1] - p[1:, 0] * p[:-1, 1]) for p in outline.to_polygons())) / 2


@pytest.mark.parametrize("correlation", [0, 0.999])
@pytest.mark.parametrize("level", [0.68, 0.95])
def test_a_gaussians_region_is_its_ellipse(correlation, level):
    covariance = np.array([[1e-8, correlation], [correlation, 1e8]])
    samples = np.random.default_rng(0).normal(size=(20_000, 2)) @ np.linalg.cholesky(covariance).T
    region = Joint(samples, np.array([-1, -1e6]), np.array([1, 1e6]), 20_000).region(level)
    scaled = Outline(region.vertices / [1e-4, 1e4], region.codes)
    assert area(scaled) == pytest.approx(np.pi * chi2(2).ppf(level) * np.sqrt(1 - correlation**2), rel=0.04)
    assert scaled.contains_points(samples / [1e-4, 1e4]).mean() == pytest.approx(level, abs=0.01)


def test_regions_part_between_modes_and_reach_a_bound():
    rng, low, high = np.random.default_rng(0), np.zeros(2), np.ones(2)
    modes = rng.choice([0.25, 0.75], (8000, 1)) + rng.normal(size=(8000, 2)) * [0.01, 0.05]
    region = Joint(modes, low, high, 8000).region(0.68)
    assert len(region.to_polygons()) == 2
    assert area(region) == pytest.approx(2 * np.pi * chi2(2).ppf(0.68) * 0.01 * 0.05, rel=0.07)
    region = Joint(0.1 * np.abs(rng.normal(size=(8000, 2))), low, high, 8000).region(0.68)
    assert region.vertices.min() == 0 and region.contains_point((0.002, 0.002))
    assert area(region) == pytest.approx(np.pi * chi2(2).ppf(0.68) * 0.1**2 / 4, rel=0.07)


def test_minuits_ellipse_is_where_chi_squared_rises_by_2_3():
    problem, slopes = linear_problem(2)
    result = tune(problem, "none")
    (ellipse,) = corner_figure({"fit": result}).axes[1].lines
    steps = ellipse.get_xydata() - list(result.point.values())
    assert ((steps @ slopes.T / problem.data.error) ** 2).sum(axis=1) == pytest.approx(2.2958, rel=0.01)


def test_minuits_scans_have_safe_names_and_the_right_curves(tmp_path, monkeypatch):
    names = ["/Herwig/X:y", "Herwig_X_Y", "fixed"]
    problem, slopes = linear_problem(names=names, limits={"fixed": (0.6, 0.6)})
    drawn = {}
    monkeypatch.setattr(minuit_plots, "save_figure", lambda figure, path: drawn.update({path.name: figure}))
    minuit_plots.draw_minuit(problem, MinuitOptions(), tmp_path, profiles=True, contours=True)
    stems = ("profile_Herwig_X_y", "profile_Herwig_X_Y-2", "contour_Herwig_X_Y__Herwig_X_y")
    assert set(drawn) == {f"{prefix}{stem}.pdf" for stem in stems for prefix in ("", "mn")}
    hessian = (slopes[:, :2].T / problem.data.error**2) @ slopes[:, :2]
    for prefix, curvature in (("", hessian[0, 0]), ("mn", 1 / np.linalg.inv(hessian)[0, 0])):
        x, y = drawn[f"{prefix}{stems[0]}.pdf"].axes[0].lines[1].get_data()
        assert np.polyfit(x, y, 2)[0] == pytest.approx(curvature, rel=0.01)
    assert file_stems(["..", "", "a/../b"]) == ["unnamed", "unnamed-2", "a_.._b"]


@needs_rivet
def test_labels_are_rivets_also_for_options_and_spires_names():
    jets, sphericity = "/JADE_OPAL_2000_I513337/d18-x01-y02", "/ALEPH_1996_S3486095:OPT=1/d01-x01-y01"
    found = rivet_labels([sphericity, jets, "/UNKNOWN/d01", "odd"], [jets])
    assert (found[sphericity].title, found[sphericity].x) == ("Sphericity, $S$ (charged)", "$S$")
    assert len(found[jets].categories) == 31 and 0 < float(found[jets].categories[0]) < 1e-4
    assert found["/UNKNOWN/d01"] == Labels()
