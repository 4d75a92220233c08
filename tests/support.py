"""Made-up problems of known truth, as objects and as files, and the places of optional inputs."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pytest

from prof_bayes.cli.main import main
from prof_bayes.formats.rivet_python import python_for
from prof_bayes.model.bins import Bins
from prof_bayes.model.histogram import Histogram
from prof_bayes.model.problem import Problem
from prof_bayes.model.runs import Runs
from prof_bayes.model.space import ParameterSpace
from prof_bayes.model.spec import ErrorModel
from prof_bayes.programs import ask, find_program, search_path
from prof_bayes.studies.pairing import select_observations
from prof_bayes.surrogate.polynomial import Response
from prof_bayes.surrogate.polynomial_surrogate import Patch, PolynomialSurrogate

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("PROF_BAYES_DATA", ROOT.parent / "shared" / "data"))
LEP, WILD = DATA / "lep", DATA / "wild"
_TUNE = shutil.which("prof2-tune")
PROFESSOR = Path(os.environ.get("PROFESSOR_BIN") or (Path(_TUNE).parent if _TUNE else ROOT / ".envs/professor/bin"))
STATED = ErrorModel(calibrated=False)


def needs_module(name):
    return pytest.mark.skipif(importlib.util.find_spec(name) is None, reason=f"{name} is not installed")


def needs_program(*names):
    missing = [name for name in names if not shutil.which(name, path=search_path())]
    return pytest.mark.skipif(bool(missing), reason=f"{' and '.join(missing)} must be on the PATH")


needs_data = pytest.mark.skipif(not LEP.is_dir(), reason=f"the real inputs are not in {DATA}")
needs_yoda, needs_rivet = needs_program("yoda-config"), needs_program("rivet-config")
needs_pythia = needs_program("pythia8-config", "rivet-config")
needs_professor = pytest.mark.skipif(not (PROFESSOR / "prof2-tune").exists(), reason="Professor is not installed")


def professor(tool, *words, cwd=None):
    """Run one of the real prof2-* tools, or Professor's Python."""
    environment = os.environ | {"PATH": f"{PROFESSOR}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        [PROFESSOR / tool, *map(str, words)], env=environment, cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def oracle(question, *arguments):
    """What a function of oracles.py returns."""
    with tempfile.TemporaryDirectory() as scratch:
        exchange = Path(scratch, "exchange.json")
        exchange.write_text(json.dumps(arguments, default=str))
        ask(python_for("yoda"), str(ROOT / "tests" / "oracles.py"), question, str(exchange))
        return json.loads(exchange.read_text())


def pythia_xmldoc():
    return ask(find_program("pythia8-config"), "--xmldoc")


def cli(*words):
    """The command line, in this process. Gives its exit status."""
    return main([str(word) for word in words])


def command(*words):
    """The command line, for a process of its own."""
    return [sys.executable, str(ROOT / "bin" / "prof2-bayes"), *map(str, words)]


def summary(directory, name="summary.json"):
    return json.loads((Path(directory) / name).read_text())


def plain_monomials(u, order):
    """The slow and obvious way, in Professor's order."""
    u = np.asarray(u, dtype=float)
    terms = [t for degree in range(order + 1) for t in combinations_with_replacement(range(u.shape[-1]), degree)]
    return np.stack([u[..., list(term)].prod(axis=-1) for term in terms], axis=-1)


def make_bins(count, histograms):
    index = np.arange(count) * histograms // count
    numbers = np.arange(count) - np.searchsorted(index, index)
    paths = np.array([f"/ANA{i % 2}/d{i:03}-x01-y01" for i in range(histograms)])
    return Bins(np.sort(paths)[index], numbers, numbers + 0.0, numbers + 1.0)


def references_of(bins, data, error):
    error = np.broadcast_to(error, len(bins))
    return {
        path: Histogram(bins.xmin[rows], bins.xmax[rows], data[rows], error[rows], error[rows])
        for path, rows in bins.histograms.items()
    }


def problem_with(surrogate, data, error, weights=1.0, errors=STATED, **space):
    bins = surrogate.bins
    measured = select_observations(bins, references_of(bins, np.asarray(data, dtype=float), error)).measured
    box = dict(zip(surrogate.names, zip(surrogate.low, surrogate.high, strict=True), strict=True))
    weighted = replace(measured, weight=measured.weight * weights)
    return Problem(ParameterSpace.build(box, **space), weighted, surrogate, errors=errors)


def polynomial_problem(coefficients, dimension, data, error, histograms=1, mc_error=0.0, names=None, **more):
    """`coefficients` is (bins, monomials), in parameters a, b, c, ... that range from 0 to 1."""
    table, low, high = np.array(coefficients, dtype=float), np.zeros(dimension), np.ones(dimension)
    errors = Response(low, high, np.broadcast_to(mc_error, len(table))[:, None].astype(float))
    patch = Patch(low, high, Response(low, high, table), errors)
    names = tuple(names or "abcdefghijklmnopqrstuvwxyz"[:dimension])
    return problem_with(PolynomialSurrogate(names, make_bins(len(table), histograms), (patch,)), data, error, **more)


def linear_problem(dimension=3, bins=24, histograms=4, seed=0, error=0.1, **more):
    """The problem, and the slopes (bins, parameters) of its predictions, which are 10 at the origin."""
    rng = np.random.default_rng(seed)
    slopes = rng.normal(size=(bins, dimension)) + 0.7 * rng.normal(size=(bins, 1))
    sigma = error * rng.uniform(0.5, 1.5, bins)
    data = 10 + slopes @ np.linspace(0.4, 0.6, dimension) + sigma * rng.normal(size=bins)
    return polynomial_problem(np.c_[np.full(bins, 10), slopes], dimension, data, sigma, histograms, **more), slopes


class Toy:
    """A quadratic generator of a, b and c in the unit box, with independent noise in each bin."""

    names = ("a", "b", "c")

    def __init__(self, bins=20, histograms=5, seed=0):
        rng = np.random.default_rng(seed)
        self.bins = make_bins(bins, histograms)
        self.table = np.c_[np.full(bins, 10), 2 * rng.normal(size=(bins, 3)), 0.2 * rng.normal(size=(bins, 6))]

    def __call__(self, points):
        return plain_monomials(points, 2) @ self.table.T

    def runs(self, count=40, noise=0.05, seed=0):
        rng = np.random.default_rng([seed, 7])
        points = (np.array([rng.permutation(count) for _ in self.names]).T + rng.random((count, 3))) / count
        errors = noise * rng.uniform(0.9, 1.1, (count, len(self.bins)))
        values = self(points) + errors * rng.normal(size=errors.shape)
        names = tuple(f"{index:04}" for index in range(count))
        return Runs(names, self.names, points, self.bins, values, errors, np.full(count, np.nan))


def yoda_text(bins, values, errors, prefix=""):
    """YODA 1 scatters, written without the package's own writer."""
    text = ""
    for path, rows in bins.histograms.items():
        text += f"BEGIN YODA_SCATTER2D_V2 {prefix}{path}\nPath: {prefix}{path}\nType: Scatter2D\n---\n"
        for low, high, y, e in zip(bins.xmin[rows], bins.xmax[rows], values[rows], errors[rows], strict=True):
            text += f"{(low + high) / 2} {(high - low) / 2} {(high - low) / 2} {y:.10e} {e:.10e} {e:.10e}\n"
        text += "END YODA_SCATTER2D_V2\n\n"
    return text


def write_runs(directory, runs):
    for name, point, values, errors in zip(runs.run_names, runs.points, runs.values, runs.errors, strict=True):
        (directory / name).mkdir(parents=True)
        (directory / name / "params.dat").write_text(
            "".join(f"{n} {v:.12g}\n" for n, v in zip(runs.names, point, strict=True))
        )
        (directory / name / "out.yoda").write_text(yoda_text(runs.bins, values, errors))
    return directory


def write_references(directory, bins, data, error):
    directory.mkdir(parents=True)
    (directory / "ref.yoda").write_text(yoda_text(bins, data, np.broadcast_to(error, len(bins)), "/REF"))
    return directory


def write_problem(directory, problem):
    """An ipol file and a data.json for a `polynomial_problem`, written without the package's own writer."""
    directory.mkdir(parents=True, exist_ok=True)
    (patch,), bins, names = problem.surrogate.patches, problem.surrogate.bins, problem.space.names
    low, high = (" ".join(map(str, end)) for end in (patch.low, patch.high))
    lines = ["ProfVersion: 2.5.1", "DataFormat: binned 3", f"ParamNames: {' '.join(names)}", f"Dimension: {len(names)}"]
    lines += [f"MinParamVals: {low}", f"MaxParamVals: {high}", "DoParamScaling: 1", "---"]
    for row, label in enumerate(bins.labels):
        lines.append(f"{label} {bins.xmin[row]} {bins.xmax[row]}")
        for kind, response in (("val", patch.value), ("err", patch.error)):
            numbers = " ".join(map(str, response.numerator[row]))
            lines.append(f"  {kind}: {len(names)} {response.order} {numbers}  {low} {high}")
    (directory / "ipol.dat").write_text("\n".join(lines) + "\n")
    data = problem.measured
    entries = zip(data.bins.labels, np.c_[data.value, data.error].tolist(), strict=True)
    (directory / "data.json").write_text(json.dumps(dict(entries), indent=1))
    return directory / "ipol.dat", directory / "data.json"
