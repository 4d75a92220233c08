"""The real prof2-ipol and prof2-tune, given exactly a Problem's bins, data, weights and limits."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import replace
from math import comb
from pathlib import Path

import numpy as np

from prof_bayes.errors import FilePath, InputError, ProfBayesError
from prof_bayes.formats.ipol import read_ipol
from prof_bayes.formats.params import write_params
from prof_bayes.formats.results import read_finished_tune
from prof_bayes.formats.runs import is_runs, read_runs
from prof_bayes.formats.scatters import scatters_text
from prof_bayes.formats.text import read_text
from prof_bayes.methods.registry import SurrogateMethod
from prof_bayes.model.bins import Bins
from prof_bayes.model.notice import Notice
from prof_bayes.model.observations import Observations
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import Result
from prof_bayes.model.runs import Runs
from prof_bayes.model.spec import TuneSpec
from prof_bayes.stats.diagnostics import point_warnings
from prof_bayes.surrogate.polynomial_surrogate import PolynomialSurrogate

DEFAULT_ORDER = 3


def find_professor(directory: FilePath | None = None) -> Path:
    """The directory of its programs: on the PATH, in `directory`, or in that installation's bin."""
    places = None if directory is None else os.pathsep.join([str(directory), str(Path(directory, "bin"))])
    if program := shutil.which("prof2-tune", path=places):
        return Path(program).parent.absolute()
    where = "on the PATH: give its directory with --professor" if directory is None else f"in {directory}"
    raise InputError(f"prof2-tune is not {where}")


def _call(programs: Path, work: Path, tool: str, *words: object) -> None:
    # Its scripts start with `env python`, which must find Professor's own.
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ.get('PATH', '')}"}
    done = subprocess.run(
        [programs / tool, *map(str, words)], cwd=work, env=environment, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        last = (done.stderr.strip() or done.stdout.strip() or "no message").splitlines()[-1]
        raise ProfBayesError(f"{tool} failed with status {done.returncode}: {last}")


def _weights_text(data: Observations) -> str:
    entries = zip(data.bins.paths, data.bins.numbers, data.weight.tolist(), data.norm, strict=True)
    return "".join(f"{re.escape(path)}$#{number} {weight!r} {norm}\n" for path, number, weight, norm in entries)


def _references_text(data: Observations) -> str:
    """Professor pairs bins by position, so those that are not fitted get stand-ins."""
    counts = {path: int(data.bins.numbers[rows].max()) + 1 for path, rows in data.bins.histograms.items()}
    padded, _ = Bins.sort([(path, n, 0.0, 1.0) for path, count in counts.items() for n in range(count)])
    rows, (value, error) = padded.rows_of(data.bins), np.ones((2, len(padded)))
    value[rows], error[rows] = data.value, data.error
    padded.xmin[rows], padded.xmax[rows] = data.bins.xmin, data.bins.xmax
    return scatters_text(padded, value, error, error)


def _write_runs(runs: Runs, problem: Problem, aliases: dict[str, str], directory: Path) -> None:
    """The sound runs, whatever form they came in."""
    runs = runs.select_bins(np.isin(runs.bins.paths, problem.data.bins.paths))
    for index, (point, values, errors) in enumerate(zip(runs.points, runs.values, runs.errors, strict=True)):
        named = dict(zip(runs.names, point, strict=True))
        write_params(directory / f"{index:06}" / "params.dat", {alias: named[name] for name, alias in aliases.items()})
        (directory / f"{index:06}" / "run.yoda").write_text(scatters_text(runs.bins, values, errors, errors))


def run_professor(problem: Problem, spec: TuneSpec) -> Result:
    """Professor fits its own surrogate to the runs: a cubic, if the spec gives no order and they allow one."""
    programs = find_professor(spec.professor)
    space = problem.space
    sources = problem.sources.get("surrogate", [])
    order = spec.surrogate.fit.order
    if not sources or any(source.lower().endswith(".json") for source in sources):
        raise InputError("the method `professor` needs runs or ipol files")
    # prof2-tune makes Python variables of the names, which StringZ:aLund cannot be.
    aliases = {name: f"p{index}" for index, name in enumerate(space.names)}
    with tempfile.TemporaryDirectory() as scratch:
        work, seconds = Path(scratch), 0.0

        def call(tool: str, *words: object) -> None:
            nonlocal seconds
            started = time.perf_counter()
            _call(programs, work, tool, *words)
            seconds += time.perf_counter() - started

        ipols = [work / f"ipol{index}.dat" for index in range(len(sources))]
        for source, ipol in zip(sources, ipols, strict=True):
            if is_runs(source):
                runs = read_runs(source, params_name=spec.surrogate.params_name or "params.dat", jobs=spec.jobs)
                _write_runs(runs, problem, aliases, work / ipol.stem)
                allowed = max(n for n in range(DEFAULT_ORDER + 1) if comb(len(aliases) + n, n) <= len(runs))
                call(
                    "prof2-ipol", ipol.stem, ipol.name, "--order", allowed if order is None else order, "-j", spec.jobs
                )
            else:
                header = f"ParamNames: {' '.join(aliases.values())}"
                ipol.write_text(re.sub(r"(?m)^\s*ParamNames:.*$", header, read_text(source), count=1))
        (work / "ref").mkdir()
        (work / "ref" / "data.yoda").write_text(_references_text(problem.data))
        (work / "weights").write_text(_weights_text(problem.data))
        ends = {name: sorted({low, high}) for name, (low, high) in space.ranges.items()}
        (work / "limits").write_text("".join(f"{aliases[n]} {' '.join(map(repr, ends[n]))}\n" for n in space.limited))
        flags = ["-d", "ref", "-w", "weights", "--limits", "limits", "--theory-error", problem.errors.theory_error]
        call("prof2-tune", *ipols, *flags, "-o", "tune")
        tune, point = (
            read_finished_tune(work / "tune" / "results.txt"),
            space.named(np.load(work / "tune" / "tune.npy")),
        )
        parts = [PolynomialSurrogate.from_file(read_ipol(ipol)) for ipol in ipols]
        own = replace(PolynomialSurrogate.join(parts), names=space.names)

    own_problem = replace(
        problem, surrogate=own, measured=problem.measured.select(own.bins.rows_of(problem.measured.bins) >= 0)
    )
    errors = {name: tune.errors[alias] * (name in space.free_names) for name, alias in aliases.items()}
    warnings = point_warnings(own_problem, point, "professor")
    if space.constraints or space.priors:
        warnings.append(Notice("methods.professor_ignores_priors"))
    details = {"professor": {"errors": errors, "gof": tune.gof}}
    return Result("professor", own_problem, point, seconds=seconds, warnings=tuple(warnings), details=details)


METHOD = SurrogateMethod(run_professor, check=lambda spec: find_professor(spec.professor), own_view=True)
