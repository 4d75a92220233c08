"""The tables hold the result's numbers, and a real LaTeX prints users' names as they are."""

import re
import shutil
import string
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from support import linear_problem

from prof_bayes.formats.labels import ParameterLabel, read_labels
from prof_bayes.model.result import Posterior
from prof_bayes.report.latex import chi2_table, escaped, parameters_table, write_tables
from prof_bayes.studies.inputs import load_space
from prof_bayes.studies.real_runs import RealRuns
from prof_bayes.studies.storage import save_result
from prof_bayes.studies.tune import tune

needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="pdflatex or pdftotext is not on the PATH"
)


def typeset(directory, body):
    """The text that LaTeX makes of it, with no package."""
    page = r"\pdfpagewidth=60cm \textwidth=55cm"
    (directory / "paper.tex").write_text(rf"\documentclass{{article}}{page}\begin{{document}}{body}\end{{document}}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=directory, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-1500:]
    return subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=directory, text=True)


def rows(table):
    return [line.removesuffix(r" \\").split(" & ") for line in table.splitlines() if " & " in line]


def result_with(names):
    """The first parameter is Gaussian, the second piles up at its bound, and the third is fixed."""
    result = tune(linear_problem(names=names, limits={names[2]: (0.6, 0.6)})[0], "none")
    rng = np.random.default_rng(0)
    samples = np.c_[rng.normal(0.4, 0.02, 20_000), np.abs(rng.normal(0, 0.1, 20_000)), np.full(20_000, 0.6)]
    point = dict(zip(names, (0.41, 0.0, 0.6), strict=True))
    return replace(result, point=point, posterior=Posterior(result.problem.space, samples, point, 1.0, 20_000))


def rival(result, offset):
    data = result.problem.data
    point = dict.fromkeys(result.point, 2.5e-7)
    return RealRuns(data.bins, (point,), (data.value + offset * data.error)[None], 1e-9 * data.error[None], 0)


def test_the_parameters_are_the_point_with_its_68_percent_region():
    result = result_with("abc")
    header, a, b, c = rows(parameters_table({"": result}, {"M": rival(result, 0)}, {"a": ParameterLabel("$x$")}))
    assert header == ["Parameter", "Tune", r"68\% region", "Range", "M"]
    assert a[:2] + a[3:] == ["$x$", "$0.410$", "$[0.00, 1.00]$", r"$2.5\times10^{-7}$"]
    assert [float(end) for end in re.findall(r"[\d.]+", a[2])] == pytest.approx([0.38, 0.42], abs=0.002)
    assert "dagger" in b[2] and "dagger" not in a[2]
    assert c[1:3] == ["$0.6$", "fixed"]


def test_a_parameter_carried_from_an_earlier_stage_has_its_region(tmp_path):
    save_result(tune(linear_problem(2, names="ab")[0], "nested"), tmp_path)
    problem, _ = linear_problem(2, names="bc")
    result = tune(replace(problem, space=load_space(problem.space.ranges, None, priors=tmp_path)), "nested")
    name, _, region, _ = rows(parameters_table({"": result}))[-1]
    ends = [float(end) for end in re.findall(r"[\d.]+", region)]
    assert name == "a" and ends == pytest.approx(result.whole_posterior.intervals()["a"][0], abs=1e-3)


def test_chi_squared_is_per_bin():
    result = result_with("abc")
    table = rows(chi2_table({"": result}, {"M": rival(result, 2)}))
    assert [(row[0], row[1], row[3]) for row in table[1:]] == [
        ("ANA0", "12", "4.00"),
        ("ANA1", "12", "4.00"),
        ("All", "24", "4.00"),
    ]


@needs_latex
def test_tables_compile_and_names_stay_text(tmp_path):
    names = [r"\input{x}&y", "[1]%#$", "*<a--b>|"]
    result = result_with(names)
    results = {r"\end{tabular}": result, "50%": replace(result, posterior=None)}
    write_tables(results, tmp_path / "several", {"R&D": rival(result, 1)})
    write_tables({"": result}, tmp_path / "one")
    files = [f"{directory}/{name}" for directory in ("several", "one") for name in ("parameters", "chi2")]
    text = typeset(tmp_path, "\n\n".join(rf"\input{{{file}}}" for file in files))
    for name in (*names, *results, "R&D"):
        assert name in text


@needs_latex
def test_any_letter_and_any_accepted_label_compiles(tmp_path):
    letters = string.printable + "".join(map(chr, [*range(0x80, 0x500), *range(0x2000, 0x2300), 0x4E2D, 0x1F600]))
    odd = [r"$\text{a_b \input} α$ 5%", r"$\mathcal{O}(5\%)$ [\$]", r"$\frac{a}{b} ≤ x'$ & ß"]
    (tmp_path / "labels").write_text("".join(f"{n} {text}\n" for n, text in zip("abc", odd, strict=True)))
    result = result_with("abc")
    tables = [parameters_table({"": result}, labels=read_labels(tmp_path / "labels"))]
    tables += [parameters_table({"": result}, labels={"a": label}) for label in read_labels("pythia").values()]
    assert "(U+4E2D)" in typeset(tmp_path, "\n\n".join([" ".join(map(escaped, letters)), *tables]))
