"""Made-up tuning problems of any size, as the files that each tool reads."""

import gzip
import json
from math import comb
from pathlib import Path

import numpy as np

from prof_bayes.formats.params import write_params
from prof_bayes.formats.references import read_references
from prof_bayes.formats.scatters import scatters_text
from prof_bayes.model.bins import Bins
from prof_bayes.model.runs import Runs
from prof_bayes.studies.inputs import load_surrogate
from prof_bayes.studies.ipol import save_surrogate
from prof_bayes.surrogate.fitting import fit_least_squares
from prof_bayes.surrogate.polynomial import exponents, monomials

BINS_PER_HISTOGRAM = 20


def made_up(directory: Path, parameters: int, bin_count: int, run_count: int, order: int = 3, seed: int = 11) -> Runs:
    """Writes ref/ and a least-squares ipol.dat. Each histogram misses the truth by a percent or two."""
    rng = np.random.default_rng(seed)
    histogram, numbers = np.divmod(np.arange(bin_count), BINS_PER_HISTOGRAM)
    bins, _ = Bins.sort([(f"/ANA{h // 40:03}/d{h % 40:02}-x01-y01", n, n, n + 1.0) for h, n in zip(histogram, numbers)])  # noqa: B905
    degree = exponents(parameters, order).sum(axis=1)
    size = np.array([0.12 * 0.4**d / np.sqrt(comb(parameters + d - 1, d) / parameters) for d in degree])
    modes = rng.normal(size=(len(degree), 3 * parameters)) * size[:, None]
    table = modes @ rng.normal(size=(3 * parameters, bin_count)) / np.sqrt(3 * parameters)
    level = np.exp(-0.2 * numbers + rng.normal(size=histogram[-1] + 1)[histogram])

    def truth(u: np.ndarray) -> np.ndarray:
        return level * (1 + monomials(2 * u - 1, order) @ table)

    u = (np.array([rng.permutation(run_count) for _ in range(parameters)]).T + 0.5) / run_count
    errors = np.broadcast_to(0.01 * level, (run_count, bin_count))
    values = truth(u) + errors * rng.normal(size=errors.shape)
    names = tuple(f"{index:04}" for index in range(run_count)), tuple(f"p{index}" for index in range(parameters))
    runs = Runs(*names, 1 + u, bins, values, errors, np.full(run_count, np.nan))
    misfit = 0.015 * rng.normal(size=histogram[-1] + 1)[histogram] + 0.02 * rng.normal(size=bin_count)
    data = truth(rng.uniform(0.3, 0.7, parameters)) + level * misfit
    (directory / "ref").mkdir(parents=True)
    (directory / "ref" / "data.yoda").write_text(scatters_text(bins, data, 0.02 * level, 0.02 * level))
    surrogate = fit_least_squares(runs, order)
    save_surrogate(surrogate, runs, directory / "ipol.dat")
    (directory / "ipol.dat.noise.npz").unlink()  # as Professor would leave it
    return runs


def write_runs(directory: Path, runs: Runs) -> None:
    for name, point, values, errors in zip(runs.run_names, runs.points, runs.values, runs.errors, strict=True):
        write_params(directory / name / "params.dat", dict(zip(runs.names, point, strict=True)))
        text = scatters_text(runs.bins, values, errors, errors)
        (directory / name / "out.yoda.gz").write_bytes(gzip.compress(text.encode(), 1))


def write_stand_in(directory: Path, ipol: Path) -> None:
    """`ranges`, and the `table.npz` that stand_in.py reads."""
    surrogate = load_surrogate(ipol)
    value, marks = surrogate.patches[0].value, np.full(len(surrogate.bins), np.nan)
    layout = scatters_text(surrogate.bins, marks, marks, marks).replace("\tnan", "\t%e").encode()
    arrays = {"origin": value.origin, "scale": value.scale, "exponents": exponents(len(value.origin), value.order)}
    arrays |= {"error": surrogate.errors(surrogate.low), "layout": np.frombuffer(layout, np.uint8)}
    np.savez(directory / "table.npz", coefficients=value.numerator, **arrays)
    ranges = zip(surrogate.names, surrogate.low, surrogate.high, strict=True)
    (directory / "ranges").write_text("".join(f"{name} {low} {high}\n" for name, low, high in ranges))


def write_apprentice(directory: Path, ipol: Path, references: Path) -> None:
    """The same polynomials, on the bins whose data have an error. Without vmin and vmax, Apprentice drops none."""
    surrogate = load_surrogate(ipol)
    found, bins = read_references(references, surrogate.bins.histograms), surrogate.bins
    data = {
        label: [found[path].value[number], found[path].error[number]]
        for label, path, number in zip(bins.labels, bins.paths, bins.numbers, strict=True)
    }
    kept = np.flatnonzero([error > 0 for _, error in data.values()])
    (patch,), dimension = surrogate.patches, len(surrogate.names)
    low, high = patch.low, patch.high
    scaler = {"a": [-1] * dimension, "b": [1] * dimension, "Xmin": low.tolist(), "Xmax": high.tolist()}
    scaler |= {"scaleTerm": (2 / (high - low)).tolist(), "pnames": surrogate.names}
    directory.mkdir(parents=True, exist_ok=True)
    for name, response in (("approx.json", patch.value), ("errors.json", patch.error)):
        powers = exponents(dimension, response.order)
        order = np.lexsort((-np.arange(len(powers)), powers.sum(axis=1)))
        table = response.rebased((low + high) / 2, (high - low) / 2).numerator[:, order]
        common = {"dim": dimension, "m": response.order, "trainingsize": 1, "scaler": scaler}
        entries = {
            bins.labels[row]: common | {"pcoeff": table[row].tolist(), "xmin": bins.xmin[row], "xmax": bins.xmax[row]}
            for row in kept
        }
        (directory / name).write_text(json.dumps(entries))
    (directory / "data.json").write_text(json.dumps(data))
    (directory / "weights").write_text("/ 1\n")
