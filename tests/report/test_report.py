"""The report's files and words. test_browser.py tries its page in a browser."""

import html
import json
import re
import shlex
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import toy_generator
from odd_names import ODD_LABELS, ODD_NAMES, ODD_PATH, odd_results
from support import (
    ROOT,
    cli,
    command,
    linear_problem,
    needs_yoda,
    plain_monomials,
    summary,
    write_problem,
)

from prof_bayes.formats.runs import read_runs
from prof_bayes.model.histogram import ErrorSource, SourceKind
from prof_bayes.model.notice import as_notices
from prof_bayes.model.observations import source_table
from prof_bayes.model.spec import FitOptions
from prof_bayes.report.page import write_report
from prof_bayes.report.text.health import result_warnings
from prof_bayes.studies.inputs import load_space
from prof_bayes.studies.ipol import build_surrogate
from prof_bayes.studies.scans import fit_error, load_scans
from prof_bayes.studies.storage import save_result
from prof_bayes.studies.tune import tune

needs_pdftotext = pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on the PATH")


def pdf_text(path):
    return subprocess.run(["pdftotext", "-raw", path, "-"], check=True, capture_output=True).stdout.decode()


def page_text(directory):
    page = (directory / "report.html").read_text(encoding="utf-8")
    return html.unescape(re.sub(r"<(style|script)\b.*?</\1>|<[^>]*>", "", page, flags=re.DOTALL))


def figures(directory):
    return {path.stem for path in (directory / "figures").iterdir()}


@pytest.fixture(scope="module")
def odd_report(tmp_path_factory):
    return write_report(odd_results(), tmp_path_factory.mktemp("odd")).parent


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


@pytest.mark.parametrize(
    ("dimension", "limits", "sampler", "words", "drawn"),
    [
        (2, {}, "none", "There is no posterior", {"corner", "influence"}),
        (1, {}, "mcmc", "1 parameter tuned to 60 bins", {"corner", "influence", "sampler"}),
        (3, {"b": (0.5, 0.5)}, "nested", "2 parameters tuned (1 more fixed)", {"corner", "influence", "sampler"}),
        (2, {"a": (0.6, 1)}, "nested", "at a bound: a (in", {"corner", "influence", "sampler"}),
        (1, {"a": (0.5, 0.5)}, "nested", "every parameter is fixed", set()),
    ],
)
def test_every_kind_of_result(tmp_path, dimension, limits, sampler, words, drawn):
    write_report({"tune": tune(linear_problem(dimension, 60, limits=limits)[0], sampler)}, tmp_path)
    assert words in page_text(tmp_path)
    assert figures(tmp_path) == drawn | {"observables", "p-values"} | ({"sensitivity"} if drawn else set())
    assert not re.search(r"\bnan\b", page_text(tmp_path))


def test_the_page_says_whether_the_data_are_described(tmp_path):
    problem = linear_problem(1)[0]
    tight = replace(problem, measured=replace(problem.measured, error=problem.measured.error / 5))
    for case, words in ((problem, "The tune describes the data"), (tight, "does not describe all the data")):
        write_report({"tune": tune(case, "none")}, tmp_path)
        assert words in page_text(tmp_path)


def test_a_report_needs_neither_rivet_nor_yoda_and_is_repeatable(files, tmp_path):
    assert cli(files[0], "-d", files[1], "-o", tmp_path / "tune") == 0
    for out in ("one", "two"):
        subprocess.run(command("report", "tune", "-o", out), cwd=tmp_path, env={"PATH": str(tmp_path)}, check=True)
    assert "Rivet is not on the PATH" in page_text(tmp_path / "one")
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
    assert figures(tmp_path / "report") == {"corner", "influence", "observables", "p-values", "sensitivity"}
    assert cli("report", "absent") == 1 and "is not a result" in capsys.readouterr().err


@needs_yoda
def test_the_fit_band_is_the_standard_error_of_least_squares_with_the_misfit(toy):
    runs = read_runs(toy[0] / "mc")
    design, points = plain_monomials(runs.points, 2), np.array([[1, 1.5, 0.5], [0, 3, 1]])
    variance = np.linalg.lstsq(design, runs.values, rcond=None)[1] / (len(runs) - design.shape[1])
    leverage = np.einsum("pi,ij,pj->p", *(at := plain_monomials(points, 2), np.linalg.inv(design.T @ design), at))
    surrogate = build_surrogate(runs, FitOptions(2, "least-squares"))
    misfit = surrogate.fit_error(points[0]).misfit
    assert fit_error(surrogate, points) == pytest.approx(np.sqrt(np.outer(leverage, variance) + misfit**2), rel=1e-5)


@needs_yoda
def test_scans_tell_a_good_surrogate_from_a_biased_one(toy, tmp_path, capsys):
    home = toy[0]
    good = build_surrogate(runs := read_runs(home / "mc"), FitOptions(3, "least-squares"))
    biased = build_surrogate(replace(runs, values=1.1 * runs.values), FitOptions(3, "least-squares"))
    scans = load_scans(home / "scans", good)
    assert [(scan.name, len(scan.points)) for scan in scans] == [("a", 11), ("c", 11)]
    assert all(0.7 < np.sqrt(np.mean(scan.pulls**2)) < 1.3 for scan in scans)
    assert all(scan.pulls.mean() < -2 for scan in load_scans(home / "scans", biased))
    assert cli("report", home / "tune", "--scan", home / "scans", "--bin", "/TOY/d02-x01-y01#3", "-o", tmp_path) == 0
    assert {"scan_a", "scan_c", "surrogate"} <= figures(tmp_path) and "from 40 runs" in page_text(tmp_path)
    assert cli("report", home / "tune", "--scan", home / "mc", "-o", tmp_path) == 1
    assert "holds no run of a scan" in capsys.readouterr().err


@needs_yoda
def test_a_comparison_with_an_optimisation_is_redone_from_its_directory(toy, tmp_path):
    (home, flags), out = toy, tmp_path / "comparison"
    (tmp_path / "guess.dat").write_text("a 0.8\nb 1.2\nc 0.4\n")
    assert cli("optimize", *flags, "-d", home / "ref", "-o", tmp_path / "search") == 0
    tunes = [word for path in (home / "tune", tmp_path / "search", tmp_path / "guess.dat") for word in ("--tune", path)]
    assert cli("compare", *tunes, *flags, "-o", out) == 0
    (out / "report.html").unlink()
    assert cli("report", out) == 0
    assert {"objectives", "points", "convergence"} <= figures(out)
    ranking = json.loads((out / "comparison.json").read_text())["stability"]["as given"]["ranking"]
    assert f"fitted bins, {ranking[0]} " in page_text(out) and "guess (run)" in page_text(out)
    assert "A fresh run at the best point gave" in page_text(out)


def test_a_comparison_gives_a_page_without_results_or_predictions_but_not_when_damaged(files, tmp_path, capsys):
    (tmp_path / "default.dat").write_text("a 0.1\nb 0.9\nc 0.1\n")
    out = tmp_path / "out"
    assert (
        cli("compare", files[0], "-d", files[1], "--methods", "minuit", "--tune", tmp_path / "default.dat", "-o", out)
        == 0
    )
    assert "Against default, minuit's fitted χ² is lower" in page_text(out)
    record = summary(out, "comparison.json")
    write_report({}, tmp_path / "alone", record)
    assert "minuit is best" in page_text(tmp_path / "alone") and "χ² / bin, default" in page_text(tmp_path / "alone")
    for lost, status in ((("predictions", "chi2", "baseline"), 0), (("stability",), 1)):
        (out / "comparison.json").write_text(json.dumps({key: own for key, own in record.items() if key not in lost}))
        assert cli("report", out) == status
    assert "χ² / bin, default" in page_text(out) and "it lacks 'stability'" in capsys.readouterr().err


def test_the_first_screen_compares_with_the_default(tmp_path):
    problem, slopes = linear_problem(2)
    result = tune(problem, "none")
    write_report({"fit": result}, tmp_path, defaults={"old": {"a": 0.3, "b": 1.5, "z": 1}})
    misses = [10 + slopes @ point - problem.data.value for point in (list(result.point.values()), [0.3, 1.5])]
    ours, theirs = (np.sum((miss / problem.data.error) ** 2) for miss in misses)
    wide = [np.sum(miss**2 / (problem.data.error**2 + (0.05 * problem.data.value) ** 2)) for miss in misses]
    text = page_text(tmp_path)
    assert f"{1 - ours / theirs:.0%} lower than that of old: {ours:,.0f} against {theirs:,.0f} for 24 bins" in text
    assert f"added to the errors, it is {1 - wide[0] / wide[1]:.0%} lower" in text
    assert "old lies outside the sampled box in b" in text and "old also sets z" in text


def test_a_default_is_refused_if_it_lacks_a_parameter_or_a_name(files, tmp_path, capsys):
    (tmp_path / "short.dat").write_text("a 0.5\nb 0.5\n")
    assert cli(files[0], "-d", files[1], "--sampler", "none", "-o", tmp_path / "tune") == 0
    assert cli("report", tmp_path / "tune", "--default", tmp_path / "short.dat") == 1
    assert "short gives no value for c" in capsys.readouterr().err
    assert cli("report", tmp_path / "tune", *["--default", f"x={tmp_path / 'short.dat'}"] * 2) == 1
    assert "a name of its own" in capsys.readouterr().err and not (tmp_path / "tune" / "report.html").exists()


@needs_yoda
def test_real_runs_and_labels_reach_the_page_and_the_tables(toy, tmp_path):
    home, flags = toy
    (tmp_path / "guess.dat").write_text("a 0.8\nb 1.2\nc 0.4\n")
    (tmp_path / "labels").write_text("a $\\alpha$ [GeV]\nb $b$\nc $c$\n")
    for name, point in (("tune", home / "tune" / "point.dat"), ("guess", tmp_path / "guess.dat")):
        assert cli("run", *flags, "--point", point, "--events", 20_000, "-o", tmp_path / name) == 0
    runs = [word for name in ("tune", "guess") for word in ("--run", f"{name}={tmp_path / name}")]
    options = ["--run", f"grid={home / 'mc'}", "--labels", tmp_path / "labels", "--observable", "/TOY/d02"]
    assert cli("report", home / "tune", *runs, *options, "-o", tmp_path / "out") == 0
    text = page_text(tmp_path / "out")
    assert re.search(r"In real runs, the tune's χ² is \d+% lower than that of guess", text)
    assert "$\\alpha$ [GeV]" in text and "Check the tune in the generator" not in text
    assert "\\alpha" in (tmp_path / "out" / "tables" / "parameters.tex").read_text()


@pytest.mark.parametrize("stored_as_sentences", [False, True])
def test_parameters_at_bounds_share_one_warning(stored_as_sentences):
    result = tune(linear_problem(limits={"a": (0.7, 1), "b": (0.8, 1)})[0], "mcmc")
    assert sum(warning.kind == "posterior.at_bound" for warning in result.warnings) == 4
    if stored_as_sentences:
        result = replace(result, warnings=as_notices(map(str, result.warnings)))
    (text,) = (found.text for found in result_warnings(result) if "at a bound" in found.text)
    assert text == "at a bound: a, b (in Minuit's point and the posterior's mode)"


def test_the_page_tells_what_was_left_out_cut_off_or_cannot_be_left_out(tmp_path):
    problem = linear_problem(2, histograms=1, limits={"a": (0.45, 1)})[0]
    sources = [ErrorSource("stat", SourceKind.INDEPENDENT), ErrorSource("sys,<jes>", SourceKind.CORRELATED)]
    measured = replace(problem.measured, source_table=source_table({"/ANA0/d000-x01-y01": sources}))
    problem = replace(problem, measured=measured, left_out={"no error": ["/A/x#1", "/A/x#2", "/A/y"]})
    write_report({"tune": tune(problem, "mcmc")}, tmp_path)
    text = page_text(tmp_path)
    assert "Left out of the fit: 1 whole observable and 2 bins" in text
    assert re.search(r"\na0\.45\d*\[0\.45\d*, [\d.]+\]below\n", text) and re.search(r"\nb[\d.]+\[[^\]]*\]\n", text)
    assert "shift without it / σ" not in text and "Leaving out one" not in text
    assert "ANA0statindependent1" in text and "ANA0sys,<jes>correlated1" in text


def test_a_later_stage_quotes_the_parameters_that_it_carries(tmp_path):
    save_result(tune(linear_problem(2)[0], "mcmc"), tmp_path / "first")
    problem = linear_problem(1, names="b")[0]
    problem = replace(problem, space=load_space(problem.space.ranges, None, priors=tmp_path / "first"))
    write_report({"second": tune(problem, "mcmc")}, tmp_path, defaults={"old": {"b": 0.1}})
    text = page_text(tmp_path)
    assert "not varied in these runs: a." in text and "the earlier tune's posterior" in text and "that of old" in text


def test_a_stored_result_of_format_1_gives_a_report(tmp_path):
    assert cli("report", ROOT / "tests" / "stored" / "format-1" / "result", "-o", tmp_path) == 0
    assert "The tune to quote" in page_text(tmp_path) and "does not record whether its runs" in page_text(tmp_path)
