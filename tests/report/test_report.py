"""The report: its figures against closed forms, and its page in a real browser."""

import html
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import toy_generator
from matplotlib.path import Path as Outline
from scipy.stats import chi2
from support import (
    LEP,
    cli,
    linear_problem,
    needs_data,
    needs_rivet,
    needs_yoda,
    plain_monomials,
    write_problem,
)

from prof_bayes.formats.runs import read_runs
from prof_bayes.model.spec import MinuitOptions
from prof_bayes.report.figures import minuit_plots
from prof_bayes.report.figures.joint import Joint
from prof_bayes.report.gallery import observable_blocks
from prof_bayes.report.labels import Labels, rivet_labels
from prof_bayes.report.overlay import corner_figure
from prof_bayes.report.page import write_report
from prof_bayes.report.style import INK, colour, file_stems
from prof_bayes.report.tex import pieces_of, plain_text, tidied
from prof_bayes.studies.scans import fit_error, load_scans
from prof_bayes.studies.tune import tune
from prof_bayes.surrogate.fitting import fit_surrogate

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
CHROMIUM_FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)
ODD_NAMES = ["<b>a</b>", "$b_1$", "_c"]
ODD_PATH = "/ANA0/<i>d_$0$</i>"
ODD_LABELS = ["_<u>$x_1$", "</script>&amp;"]

needs_pdftotext = pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on the PATH")


def pdf_text(path):
    return subprocess.run(["pdftotext", "-raw", path, "-"], check=True, capture_output=True).stdout.decode()


def page_text(directory):
    page = (directory / "report.html").read_text(encoding="utf-8")
    return html.unescape(re.sub(r"<(style|script)>.*?</\1>|<[^>]*>", "", page, flags=re.DOTALL))


def figures(directory):
    return {path.stem for path in (directory / "figures").iterdir()}


def area(outline):
    return abs(sum(np.sum(p[:-1, 0] * p[1:, 1] - p[1:, 0] * p[:-1, 1]) for p in outline.to_polygons())) / 2


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (CHROMIUM and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    as_root = ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in [*CHROMIUM_FLAGS.split(), *as_root, f"user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.set_window_size(1300, 1000)
        yield driver


def visit(browser, directory):
    """Open the page, which must ask for nothing else, log nothing, and show all its pictures."""
    address = (directory / "report.html").as_uri()
    browser.get("about:blank")
    for log in ("browser", "performance"):
        browser.get_log(log)
    browser.get(address)
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert [url for url in asked if not url.startswith("data:")] == [address]
    assert browser.get_log("browser") == []
    assert min(browser.execute_script("return [...document.images].map(image => image.naturalWidth)")) > 100


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
    return browser.execute_script(script, selector)


@pytest.fixture(scope="module")
def odd_report(tmp_path_factory):
    """Two results overlaid, in which every name looks like HTML or TeX."""
    problem = linear_problem(names=ODD_NAMES)[0]
    bins = problem.measured.bins
    bins = replace(bins, paths=np.where(bins.paths == bins.paths[0], ODD_PATH, bins.paths))
    problem = replace(
        problem,
        measured=replace(problem.measured, bins=bins),
        surrogate=replace(problem.surrogate, bins=bins),
        warnings=("<em>take care</em>",),
    )
    results = {label: tune(problem, sampler) for label, sampler in zip(ODD_LABELS, ("mcmc", "none"), strict=True)}
    return write_report(results, tmp_path_factory.mktemp("odd")).parent


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """A grid, scans and a tune of the toy generator, and the flags that name it."""
    home = tmp_path_factory.mktemp("toy")
    toy_generator.write_reference(home / "ref", seed=1)
    ranges = toy_generator.write_ranges(home / "ranges.dat")
    flags = ["--generator", "command", "--command", shlex.join(toy_generator.COMMAND), "--ranges", ranges]
    assert cli("run", *flags, "-n", 40, "--events", 20_000, "-o", home / "mc") == 0
    assert cli("run", *flags, "--scan", "a", "c", "--events", 20_000, "-o", home / "scans") == 0
    assert cli(home / "mc", "-d", home / "ref", "-o", home / "tune") == 0
    return home, flags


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


def test_an_observables_plot_puts_data_prediction_and_ratio_where_its_ticks_say():
    problem, slopes = linear_problem(bins=6, histograms=1)
    result = tune(problem, "none")
    sketch = observable_blocks({"fit": result}, {"fit": result.details})[1].observables[0].sketch
    ticks = np.array([(text.y + 2.5, float(text.text)) for text in sketch.texts if text.align == 1 and text.size == 7])
    main, ratio = (np.polynomial.Polynomial.fit(*part.T, 1) for part in (ticks[:-3], ticks[-3:]))
    lines = [s.parts[0][::2, 1] for s in sketch.shapes if (s.colour, s.width) == (colour(0), 0.8)]
    dots = next(shape for shape in sketch.shapes if shape.round_ends and shape.colour == INK)
    predicted = 10 + slopes @ list(result.point.values())
    assert main(dots.parts[:, 0, 1]) == pytest.approx(problem.data.value)
    assert main(lines[0]) == pytest.approx(predicted)
    assert ratio(lines[1]) == pytest.approx(predicted / problem.data.value)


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


@pytest.mark.parametrize(
    ("tex", "plain"),
    [
        (r"$1/N \mathrm{d}{N}/\mathrm{d}{\xi_p}$", "1/N dN/dξp"),
        (r"Mean $\Sigma^\pm$, 5\% of $\frac{a+b}{2}$", "Mean Σ±, 5% of (a+b)/2"),
        (r"\ensuremath{p_\perp}\xspace [\text{G\text{e\kern-0.15ex{}V}\xspace}\xspace]", "p⊥ [GeV]"),
        (r"$x \ge \unknown{{$", "x ≥unknown "),
    ],
)
def test_tex_becomes_plain_text(tex, plain):
    assert plain_text(tidied(tex)) == plain


def test_scripts_are_raised_and_lowered():
    assert [(piece.text, np.sign(piece.rise)) for piece in pieces_of("$M_h^{2}/s$")][:3] == [
        ("M", 0),
        ("h", -1),
        ("2", 1),
    ]


@needs_rivet
def test_labels_are_rivets_also_for_options_and_spires_names():
    jets, sphericity = "/JADE_OPAL_2000_I513337/d18-x01-y02", "/ALEPH_1996_S3486095:OPT=1/d01-x01-y01"
    found = rivet_labels([sphericity, jets, "/UNKNOWN/d01", "odd"], [jets])
    assert (found[sphericity].title, found[sphericity].x) == ("Sphericity, $S$ (charged)", "$S$")
    assert len(found[jets].categories) == 31 and 0 < float(found[jets].categories[0]) < 1e-4
    assert found["/UNKNOWN/d01"] == Labels()


def test_names_stay_text_in_the_page(browser, odd_report):
    visit(browser, odd_report)
    assert texts(browser, "h1") == [", ".join(ODD_LABELS)]
    assert texts(browser, "#result table")[0].count(ODD_NAMES[0]) == 1
    assert set(ODD_NAMES) <= set(texts(browser, "td")) and ODD_PATH in texts(browser, "td a")
    assert {ODD_PATH, *ODD_LABELS} <= set(texts(browser, "svg text"))
    assert "Warning: <em>take care</em>" in texts(browser, ".warning")
    assert texts(browser, "u, em, i, td b, main script") == []


@needs_pdftotext
def test_names_stay_text_in_the_figures(odd_report):
    (influence, _), (traces,) = (
        sorted(odd_report.glob(f"figures/{kind}_*"))[::-1] for kind in ("influence", "sampler")
    )
    expected = {
        odd_report / "figures" / "corner.pdf": [*ODD_NAMES, *ODD_LABELS],
        odd_report / "figures" / "observables.pdf": [ODD_PATH, *ODD_LABELS],
        odd_report / "figures" / "p-values.pdf": ODD_LABELS,
        influence: [*ODD_NAMES, ODD_PATH],
        traces: ODD_NAMES,
    }
    for path, names in expected.items():
        text = pdf_text(path)
        assert [name for name in names if name not in text] == [], path.name


@needs_data
@needs_rivet
def test_the_lep_report_is_small_and_sorts_and_filters(browser, tmp_path):
    (tmp_path / "weights").write_text("/ALEPH 1\n/DELPHI 1\n/JADE 1\n")
    flags = ["-d", LEP / "ref", "-w", tmp_path / "weights", "-o", tmp_path]
    assert cli(LEP / "professor" / "ipol.dat", *flags) == cli("report", tmp_path) == 0
    assert (tmp_path / "report.html").stat().st_size < 10e6
    assert figures(tmp_path) == {"corner", "observables", "p-values", "influence", "sampler"}
    visit(browser, tmp_path)
    assert texts(browser, "#observable-table td:nth-child(2)")[0] == "Sphericity, S (charged)"
    assert texts(browser, "#inputs pre")[0].startswith("prof2-bayes ") and "iminuit" in texts(browser, "#inputs")[0]
    judged = json.loads((tmp_path / "summary.json").read_text())["observables"]
    headings = texts(browser, "#observable-table th")
    for heading, key, style in (("χ²", "chi2", ".1f"), ("p-value", "p_value", ".2g")):
        column = headings.index(heading) + 1
        for descending in (False, True):
            browser.find_element("css selector", f"#observable-table th:nth-child({column}) button").click()
            expected = [format(x, style) for x in sorted((e[key] for e in judged.values()), reverse=descending)]
            assert texts(browser, f"#observable-table td:nth-child({column})") == expected + [""] * (180 - len(judged))
    plots = browser.execute_script("return [...document.querySelectorAll('#plots svg')].map(plot => plot.ariaLabel)")
    assert plots == texts(browser, "#observable-table td:first-child")
    browser.find_element("id", "filter").send_keys("aleph_2001")
    shown = texts(browser, "#observable-table tr:not([hidden]) td:first-child")
    assert sorted(shown) == [path for path in judged if "ALEPH_2001" in path]
    assert len(texts(browser, "#plots > :not([hidden])")) == len(shown) and browser.get_log("browser") == []


@pytest.mark.parametrize(
    ("dimension", "limits", "sampler", "words", "drawn"),
    [
        (2, {}, "none", "There is no posterior", {"corner", "influence"}),
        (1, {}, "mcmc", "1 parameter tuned to 60 bins", {"corner", "influence", "sampler"}),
        (3, {"b": (0.5, 0.5)}, "nested", "2 parameters tuned (1 more fixed)", {"corner", "influence", "sampler"}),
        (2, {"a": (0.6, 1)}, "nested", "has a at a bound", {"corner", "influence", "sampler"}),
        (1, {"a": (0.5, 0.5)}, "nested", "every parameter is fixed", set()),
        (20, {}, "mcmc", "20 parameters tuned", {"corner", "influence", "sampler"}),
    ],
)
def test_every_kind_of_result(tmp_path, dimension, limits, sampler, words, drawn):
    write_report({"tune": tune(linear_problem(dimension, 60, limits=limits)[0], sampler)}, tmp_path)
    assert words in page_text(tmp_path) and figures(tmp_path) == drawn | {"observables", "p-values"}
    assert "nan " not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_page_says_whether_the_data_are_described(tmp_path):
    problem = linear_problem(1)[0]
    tight = replace(problem, measured=replace(problem.measured, error=problem.measured.error / 5))
    for case, words in ((problem, "The tune describes the data"), (tight, "does not describe all the data")):
        write_report({"tune": tune(case, "none")}, tmp_path)
        assert words in page_text(tmp_path)


def test_a_report_needs_neither_rivet_nor_yoda_and_is_repeatable(files, tmp_path):
    script = "import sys; sys.modules.update(rivet=None, yoda=None); from prof_bayes.cli.main import main; exit(main())"
    assert cli(files[0], "-d", files[1], "-o", tmp_path / "tune") == 0
    for out in ("one", "two"):
        subprocess.run([sys.executable, "-c", script, "report", "tune", "-o", out], cwd=tmp_path, check=True)
    assert "Rivet is not installed" in page_text(tmp_path / "one")
    for name in ("report.html", "figures/corner.pdf", "figures/observables.pdf"):
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()


def test_results_of_other_parameters_and_data_overlay_and_replace_an_old_report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, problem in (("x", linear_problem(2)[0]), ("y", linear_problem(2, 30, 5, names="bc")[0])):
        ipol, data = write_problem(tmp_path / name, problem)
        assert cli(ipol, "-d", data, "--sampler", "none", "-o", f"{name}/tunes") == 0
    assert cli("report", "x/tunes", "y/tunes/summary.json") == 0
    text = page_text(tmp_path / "report")
    assert "x/tunes, y/tunes" in text and "differ in their bins" in text and "/ANA0/d004-x01-y01" in text
    assert "influence_y_tunes" in figures(tmp_path / "report")
    assert cli("report", "x", "-o", "report") == 0
    assert figures(tmp_path / "report") == {"corner", "influence", "observables", "p-values"}
    assert cli("report", "absent") == 1 and "is not a result" in capsys.readouterr().err


@needs_yoda
def test_the_fit_band_is_the_standard_error_of_least_squares(toy):
    runs = read_runs(toy[0] / "mc")
    design, points = plain_monomials(runs.points, 2), np.array([[1, 1.5, 0.5], [0, 3, 1]])
    variance = np.linalg.lstsq(design, runs.values, rcond=None)[1] / (len(runs) - design.shape[1])
    leverage = np.einsum("pi,ij,pj->p", *(at := plain_monomials(points, 2), np.linalg.inv(design.T @ design), at))
    found = fit_error(fit_surrogate(runs, 2, "least-squares"), points)
    assert found == pytest.approx(np.sqrt(np.outer(leverage, variance)), rel=1e-5)


@needs_yoda
def test_scans_tell_a_good_surrogate_from_a_biased_one(toy, tmp_path, capsys):
    home = toy[0]
    good = fit_surrogate(runs := read_runs(home / "mc"), 3, "least-squares")
    biased = fit_surrogate(replace(runs, values=1.1 * runs.values), 3, "least-squares")
    scans = load_scans(home / "scans", good)
    assert [(scan.name, len(scan.points)) for scan in scans] == [("a", 11), ("c", 11)]
    assert all(0.7 < np.sqrt(np.mean(scan.pulls**2)) < 1.3 for scan in scans)
    assert all(scan.pulls.mean() < -2 for scan in load_scans(home / "scans", biased))
    assert cli("report", home / "tune", "--scan", home / "scans", "--bin", "/TOY/d02-x01-y01#3", "-o", tmp_path) == 0
    assert {"scan_a", "scan_c", "surrogate"} <= figures(tmp_path) and "from 40 runs" in page_text(tmp_path)
    assert cli("report", home / "tune", "--scan", home / "mc", "-o", tmp_path) == 1
    assert "holds no run of a scan" in capsys.readouterr().err


@needs_yoda
def test_a_comparison_with_an_optimisation_is_redone_from_its_directory(browser, toy, tmp_path):
    (home, flags), out = toy, tmp_path / "comparison"
    (tmp_path / "guess.dat").write_text("a 0.8\nb 1.2\nc 0.4\n")
    assert cli("optimize", *flags, "-d", home / "ref", "-o", tmp_path / "search") == 0
    tunes = [word for path in (home / "tune", tmp_path / "search", tmp_path / "guess.dat") for word in ("--tune", path)]
    assert cli("compare", *tunes, *flags, "-o", out) == 0
    (out / "report.html").unlink()
    assert cli("report", out) == 0
    assert {"objectives", "points", "convergence"} <= figures(out)
    visit(browser, out)
    ranking = json.loads((out / "comparison.json").read_text())["stability"]["as given"]["ranking"]
    assert texts(browser, "#comparison .scroll:first-of-type td:first-child") == ranking and ranking[-1] == "guess"
    assert "A fresh run at the best point gave" in texts(browser, "#result")[0]
