"""Surrogates on disk: ipol files, the noise record beside one, and the arrays inside a result."""

import hashlib
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.apprentice import read_approximations
from prof_bayes.formats.archive import archive_bytes, open_archive
from prof_bayes.formats.ipol import ipol_text, read_ipol
from prof_bayes.formats.text import json_text, write_atomic
from prof_bayes.model.bins import Bins
from prof_bayes.progress import log
from prof_bayes.surrogate.noise import RunNoise, noise_shown_by
from prof_bayes.surrogate.polynomial import Response
from prof_bayes.surrogate.surrogate import Patch, Surrogate

Arrays = dict[str, Any]


def companions(path: FilePath) -> tuple[Path, Path]:
    """The noise record and the validation that lie beside an ipol file."""
    return Path(f"{path}.noise.npz"), Path(f"{path}.validation.json")


def write_surrogate(path: FilePath, surrogate: Surrogate, header: dict[str, str]) -> None:
    """An ipol file that Professor reads, and its companions, which carry a digest of it."""
    (patch,) = surrogate.patches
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
    write_atomic(noise_path, archive_bytes(record, _noise_arrays(patch.noise, "")))
    write_atomic(validation_path, json_text(record))


def read_surrogate(path: FilePath, errors_path: FilePath | None = None) -> tuple[Surrogate, dict[str, str]]:
    """An ipol file or Apprentice's approximations, with the best record of its noise, and its header."""
    if str(path).lower().endswith(".json"):
        file = read_approximations(path, errors_path)
    elif errors_path is None:
        file = read_ipol(path)
    else:
        raise InputError("an ipol file holds its own errors; -e is for Apprentice's JSON files", path)
    surrogate = Surrogate.from_file(file)
    (patch,) = surrogate.patches
    noise_path, _ = companions(path)
    if noise_path.is_file():
        with open_archive(noise_path) as (record, arrays):
            if record["ipol_sha256"] == hashlib.sha256(Path(path).read_bytes()).hexdigest():
                known = {key: record[key] for key in ("events", "left_out", "validation")}
                return replace(surrogate, patches=(replace(patch, noise=_noise(arrays, "")),), **known), file.header
        log.warning("warning: %s was made for another version of %s, and is not used", noise_path, path)
    runs = file.header.get("NumInputs", "")
    if runs.isdecimal() and file.header.get("Fit") != "shrunk":
        patch = replace(patch, noise=noise_shown_by(patch.value, patch.error, patch.low, patch.high, int(runs)))
    return replace(surrogate, patches=(patch,)), file.header


def flatten(record: Any, prefix: str) -> Arrays:
    """A dataclass of arrays, by `prefix.field`."""
    return {f"{prefix}.{field.name}": getattr(record, field.name) for field in fields(record)}


def members(arrays: Arrays, prefix: str) -> Arrays:
    """The inverse of `flatten`, as keyword arguments."""
    return {key.rpartition(".")[2]: array for key, array in arrays.items() if key.rpartition(".")[0] == prefix}


def _noise_arrays(noise: RunNoise | None, prefix: str) -> Arrays:
    if noise is None:
        return {}
    own = {f"{prefix}noise.{key}": getattr(noise, key) for key in ("residuals", "pulls", "source")}
    return own | flatten(noise.leverage, f"{prefix}leverage")


def _noise(arrays: Arrays, prefix: str) -> RunNoise | None:
    if not (own := members(arrays, f"{prefix}noise")):
        return None
    leverage = Response(**members(arrays, f"{prefix}leverage"))
    return RunNoise(own["residuals"], leverage, bool(own["pulls"]), str(own["source"]))


def surrogate_arrays(surrogate: Surrogate) -> tuple[dict[str, Any], Arrays]:
    arrays = flatten(surrogate.bins, "bins") | {"error_cap": surrogate.error_cap}
    for number, patch in enumerate(surrogate.patches):
        arrays |= {f"{number}.box": np.array([patch.low, patch.high])} | _noise_arrays(patch.noise, f"{number}.")
        arrays |= flatten(patch.value, f"{number}.value") | flatten(patch.error, f"{number}.error")
    record = {key: getattr(surrogate, key) for key in ("names", "events", "validation", "left_out")}
    return record | {"patches": len(surrogate.patches)}, arrays


def surrogate_from_arrays(record: dict[str, Any], arrays: Arrays) -> Surrogate:
    patches = []
    for number in range(record["patches"]):
        low, high = arrays[f"{number}.box"]
        value, error = (Response(**members(arrays, f"{number}.{kind}")) for kind in ("value", "error"))
        patches.append(Patch(low, high, value, error, _noise(arrays, f"{number}.")))
    known = {key: record[key] for key in ("events", "validation", "left_out")}
    bins = Bins(**members(arrays, "bins"))
    return Surrogate(tuple(record["names"]), bins, tuple(patches), arrays.get("error_cap"), **known)
