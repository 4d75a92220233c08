"""A cheap generator of known truth, for `--generator command`. It needs only the standard library.

    python toy_generator.py PARAMS SEED EVENTS OUTPUT

Each event fills /TOY/d01-x01-y01 ... d06 with one number between 0 and 1. `density` gives the exact
expectation of every bin, and TRUTH is the point at which `write_reference` makes the data. Parameters
left out of PARAMS keep their true values; `tilt`, which is 0 in truth, makes a wrong model.
"""

import math
import random
import sys
from pathlib import Path

TRUTH = {"a": 0.6, "b": 1.4, "c": 0.3}
RANGES = {"a": (0.0, 2.0), "b": (0.5, 3.0), "c": (0.0, 1.0)}
HISTOGRAMS, BINS = 6, 10
PATHS = [f"/TOY/d{index + 1:02}-x01-y01" for index in range(HISTOGRAMS)]
COMMAND = [sys.executable, "-S", __file__, "{params}", "{seed}", "{events}", "{output}"]


def density(point):
    """For each histogram, its bins' values. They are smooth in the parameters, and no polynomial."""
    a, b, c, tilt = ({**TRUTH, "tilt": 0.0, **point}[name] for name in ("a", "b", "c", "tilt"))
    histograms = []
    for index in range(HISTOGRAMS):
        slope = (a + 0.5 * b, a / b, b - c, a * c + 0.3 * b, math.sqrt(b) + c, a - c)[index]
        bump = (c, 0.5 * a, 0.3 * b, c, 0.2 * a * b, 1 - c)[index]
        centres = [(number + 0.5) / BINS for number in range(BINS)]
        shape = [
            math.exp(-slope * x + bump * math.cos(2 * math.pi * x) + tilt * math.sin(6 * math.pi * x)) for x in centres
        ]
        histograms.append([BINS * value / sum(shape) for value in shape])
    return histograms


def yoda_text(values, errors, prefix=""):
    lines = []
    for path, row, row_errors in zip(PATHS, values, errors, strict=True):
        lines += [
            f"BEGIN YODA_SCATTER2D_V2 {prefix}{path}",
            f"Path: {prefix}{path}",
            "Type: Scatter2D",
            "---",
        ]
        for number, (value, error) in enumerate(zip(row, row_errors, strict=True)):
            lines.append(f"{(number + 0.5) / BINS} {0.5 / BINS} {0.5 / BINS} {value!r} {error!r} {error!r}")
        lines += ["END YODA_SCATTER2D_V2", ""]
    return "\n".join(lines)


def simulate(point, seed, events):
    """Values and errors, with Poisson noise in its Gaussian limit so that any size costs the same."""
    rng = random.Random(seed)
    exact = density(point)
    errors = [[math.sqrt(value * BINS / events) for value in row] for row in exact]
    values = [list(map(rng.gauss, row, row_errors, strict=True)) for row, row_errors in zip(exact, errors, strict=True)]
    return values, errors


def write_reference(directory, relative_error=0.02, seed=None):
    """The data: exactly the truth or, given a seed, scattered by its errors."""
    values = density(TRUTH)
    errors = [[relative_error * value for value in row] for row in values]
    if seed is not None:
        rng = random.Random(seed)
        values = [
            list(map(rng.gauss, row, row_errors, strict=True)) for row, row_errors in zip(values, errors, strict=True)
        ]
    Path(directory).mkdir(parents=True, exist_ok=True)
    Path(directory, "TOY.yoda").write_text(yoda_text(values, errors, prefix="/REF"))
    return Path(directory)


def write_ranges(path, ranges=RANGES):
    Path(path).write_text("".join(f"{name} {low} {high}\n" for name, (low, high) in ranges.items()))
    return Path(path)


def main(params, seed, events, output):
    point = {name: float(value) for name, value in map(str.split, Path(params).read_text().splitlines())}
    Path(output).write_text(yoda_text(*simulate(point, int(seed), int(events))))


if __name__ == "__main__":
    main(*sys.argv[1:])
