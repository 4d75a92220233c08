"""Surrogates on disk: ipol files, the noise record beside one, and the arrays inside a result."""

import hashlib
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.apprentice import read_approximations
from prof_bayes.formats.ipol import ipol_text, read_ipol
from prof_bayes.formats.text import json_text, write_atomic
from prof_bayes.model.arrays import Arrays, flatten, members
from prof_bayes.model.bins import Bins
from prof_bayes.model.surrogate import Surrogate
from prof_bayes.progress import log
from prof_bayes.storage.archive import archive_bytes, open_archive
from prof_bayes.surrogate.bayesian.surrogate import BayesianSurrogate, Model
from prof_bayes.surrogate.noise import noise_arrays, noise_from_arrays
from prof_bayes.surrogate.polynomial_surrogate import PolynomialSurrogate, as_polynomial
from prof_bayes.surrogate.registry import SURROGATES


def companions(path: FilePath) -> tuple[Path, Path]:
    """The noise record and the validation that lie beside an ipol file."""
    return Path(f"{path}.noise.npz"), Path(f"{path}.validation.json")


def write_surrogate(path: FilePath, surrogate: Surrogate, header: dict[str, str]) -> None:
    """An ipol file that Professor reads, and its companions, which carry a digest of it."""
    (patch,) = as_polynomial(surrogate, "an ipol file").patches
    beside = surrogate.model.arrays() if isinstance(surrogate, BayesianSurrogate) else noise_arrays(patch.noise, "")
    responses = {"val": patch.value} | ({"err": patch.error} if patch.error.numerator.any() else {})
    tables = {kind: (response.order, response.numerator) for kind, response in responses.items()}
    content = ipol_text(header, surrogate.names, (patch.low, patch.high), surrogate.bins, tables).encode()
    record = {
        "ipol_sha256": hashlib.sha256(content).hexdigest(),
        "events": surrogate.events,
        "left_out": surrogate.left_out,
        "validation": surrogate.validation,
    }
    noise_path, validation_path = companions(path)
    write_atomic(path, content)
    write_atomic(noise_path, archive_bytes(record, beside))
    write_atomic(validation_path, json_text(record))


def read_surrogate(path: FilePath, errors_path: FilePath | None = None) -> tuple[Surrogate, dict[str, str]]:
    """An ipol file or Apprentice's approximations, with the best record of its noise, and its header."""
    if str(path).lower().endswith(".json"):
        file = read_approximations(path, errors_path)
    elif errors_path is None:
        file = read_ipol(path)
    else:
        raise InputError("an ipol file holds its own errors; -e is for Apprentice's JSON files", path)
    surrogate = PolynomialSurrogate.from_file(file)
    (patch,) = surrogate.patches
    noise_path, _ = companions(path)
    if noise_path.is_file():
        with open_archive(noise_path) as (record, arrays):
            if record["ipol_sha256"] == hashlib.sha256(Path(path).read_bytes()).hexdigest():
                known = {key: record[key] for key in ("events", "left_out", "validation")}
                if members(arrays, "model"):
                    return BayesianSurrogate(file.names, file.bins, Model.load(arrays), surrogate, **known), file.header
                return replace(
                    surrogate, patches=(replace(patch, noise=noise_from_arrays(arrays, "")),), **known
                ), file.header
        log.warning("warning: %s was made for another version of %s, and is not used", noise_path, path)
    return surrogate, file.header


def refuse_other_files(path: FilePath) -> None:
    """An ipol file may replace an earlier one, and nothing else: so no reference or run, named or not, is lost."""
    if Path(path).is_file() and Path(path).stat().st_size:
        with open(path, "rb") as stream:
            header = takewhile(lambda line: line.strip() != b"---", stream)
            if not any(line.lstrip().startswith(b"DataFormat:") for line in header):
                raise InputError("is not an ipol file, and would be overwritten: choose another output", path)


def surrogate_arrays(surrogate: Surrogate) -> tuple[dict[str, Any], Arrays]:
    """A surrogate of any kind, as a JSON record and arrays."""
    record = {key: getattr(surrogate, key) for key in ("kind", "names", "events", "validation", "left_out")}
    return record, flatten(surrogate.bins, "bins") | surrogate.arrays()


def surrogate_from_arrays(record: dict[str, Any], arrays: Arrays) -> Surrogate:
    """The inverse of `surrogate_arrays`. Release 0.1.0 had only polynomials, and named no kind."""
    kind = SURROGATES[record.get("kind", PolynomialSurrogate.kind)]
    surrogate = kind.load(tuple(record["names"]), Bins(**members(arrays, "bins")), arrays)
    return replace(surrogate, **{key: record[key] for key in ("events", "validation", "left_out")})
