"""A Result on disk: Professor's files, the samples, the summary, and the whole Problem."""

import io
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.outputs import RESULT, staged_output
from prof_bayes.formats.params import params_text
from prof_bayes.formats.results import results_text
from prof_bayes.formats.samples import read_samples, samples_text
from prof_bayes.formats.scatters import scatters_text
from prof_bayes.formats.text import json_text, read_json
from prof_bayes.methods.gof import GoodnessOfFit
from prof_bayes.model.notice import notices_from_json
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import ErrorBudget, MinuitFit, Posterior, Result
from prof_bayes.storage.archive import check_format
from prof_bayes.storage.problems import problem_bytes, read_problem
from prof_bayes.storage.specs import spec_from_json
from prof_bayes.studies.versions import loaded_versions

_NOT_DETAILS = {"format", "version", "inputs", "carried", "warning_details", *(field.name for field in fields(Result))}


def result_files(result: Result) -> dict[str, str | bytes]:
    """The content of each file, by name. Professor's files are at Minuit's point, if there is one."""
    problem, posterior, summary = result.problem, result.whole_posterior, result.summary()
    point = result.point if result.minuit is None else result.minuit.point
    vector, surrogate = problem.space.vector(point), problem.surrogate.for_professor.select(problem.surrogate.finite())
    errors, buffer = surrogate.errors(vector), io.BytesIO()
    np.save(buffer, vector)
    files: dict[str, str | bytes] = {
        "summary.json": json_text(summary | {"versions": summary.get("versions") or loaded_versions()}),
        "problem.npz": problem_bytes(problem),
        "point.dat": params_text(result.point),
        "tune.dat": params_text(problem.space.whole_point(point)),
        "tune.npy": buffer.getvalue(),
        "ipolhistos.yoda": scatters_text(problem.drawable(surrogate.bins), surrogate.values(vector), errors, errors),
    }
    if result.minuit is not None:
        files["results.txt"] = _results_text(problem, result.minuit)
    if posterior is not None:
        files["mode.dat"] = params_text(posterior.mode)
        files["samples.csv"] = samples_text(posterior.space.names, posterior.samples)
    return files


def save_result(result: Result, directory: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    """Replace the directory's earlier result, whole or not at all. `inputs` are further files to keep safe."""
    with staged_output(directory, RESULT, [*result.problem.input_files, *inputs]) as stage:
        write_result(result, stage)


def write_result(result: Result, directory: Path) -> None:
    """Into a directory that `staged_output` gave, or one below it."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in result_files(result).items():
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)


def _results_text(problem: Problem, fit: MinuitFit) -> str:
    space, data = problem.space, problem.data
    unweighted = GoodnessOfFit(problem, fit.options.get("gof_function", "chi2"), np.ones(len(data)))
    by_bin = unweighted.by_bin(space.vector(fit.point))
    bounded = [n for n in space.free_names if n in space.limited or not fit.options.get("allow_extrapolation")]
    references = {str(Path(file).parent) for file in problem.sources.get("references", [])}
    return results_text(
        fit.point,
        {name: space.ranges[name] for name in bounded},
        [name for name in space.names if name not in space.free_names],
        {"GOF": fit.gof, "UNITGOF": fit.unit_gof, "NDOF": fit.ndof},
        fit.errors,
        fit.minos,
        fit.covariance,
        {"InterpolationFile": " ".join(problem.sources.get("surrogate", [])), "DataDirectory": " ".join(references)},
        {path: float(by_bin[rows].mean()) for path, rows in data.bins.histograms.items()},
        problem.weight_lines or [f"{path}\t1.0" for path in data.bins.histograms],
    )


def result_directory(path: FilePath) -> Path:
    """A result is named by its directory, or by its summary.json."""
    return Path(path).parent if Path(path).name == "summary.json" else Path(path)


def load_result(path: FilePath) -> Result:
    """A saved result needs none of its input files."""
    directory = result_directory(path)
    if not (directory / "summary.json").is_file():
        inner = sorted(str(found.parent) for found in directory.glob("*/summary.json"))
        hint = f"; it holds the results {' '.join(inner)}" if inner else ""
        raise InputError(f"is not a result of prof2-bayes: it has no summary.json{hint}", directory)
    summary: dict[str, Any] = read_json(directory / "summary.json")
    try:
        check_format(summary, directory / "summary.json")
        problem, posterior = read_problem(directory / "problem.npz"), None
        if summary["inputs"]["digest"] != problem.data.digest():
            raise InputError("summary.json and problem.npz are from different tunes", directory)
        spec = spec_from_json(summary["spec"]) if "spec" in summary else None
        if spec is not None:
            problem = replace(problem, spec=spec.target, surrogate=replace(problem.surrogate, spec=spec.surrogate))
        carried = None
        if "posterior" in summary:
            stored = {f.name: summary["posterior"][f.name] for f in fields(Posterior) if f.name in summary["posterior"]}
            if "budget" in stored:
                stored["budget"] = ErrorBudget(**stored["budget"])
            space = problem.space
            samples, others = np.hsplit(read_samples(directory / "samples.csv", space.whole.names), [len(space.names)])
            stored["mode"] = {name: stored["mode"][name] for name in space.names}
            posterior = Posterior(space, samples, **stored)
            carried = others if others.size else None
        return Result(
            summary["method"],
            problem,
            summary["point"],
            summary["seed"],
            MinuitFit(**summary["minuit"]) if "minuit" in summary else None,
            posterior,
            summary.get("events"),
            summary.get("seconds"),
            notices_from_json(summary),
            {key: value for key, value in summary.items() if key not in _NOT_DETAILS},
            spec,
            carried,
        )
    except (KeyError, TypeError) as error:
        raise InputError(f"is damaged, or not from prof2-bayes ({error!r})", directory / "summary.json") from None
