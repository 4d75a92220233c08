"""MultiNest on Apprentice's objective, with the settings of its app-nest. Runs in Apprentice's environment.

python multinest.py DIR, where DIR is from made_up.write_apprentice. Prints a line of JSON.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pymultinest
from apprentice.appset import TuningObjective2

directory = Path(sys.argv[1])
objective = TuningObjective2(
    *(str(directory / name) for name in ("weights", "data.json", "approx.json", "errors.json"))
)
low, high = objective._bounds.T.copy()


def from_cube(cube, dimension, _):
    for index in range(dimension):
        cube[index] = low[index] + cube[index] * (high[index] - low[index])


def log_likelihood(cube, dimension, _):
    return -0.5 * objective.objective(cube[:dimension])


settings = {"n_live_points": 400, "evidence_tolerance": 0.1, "sampling_efficiency": 0.8, "n_iter_before_update": 10_000}
settings |= {"importance_nested_sampling": False, "multimodal": False, "resume": False, "seed": 1}
pymultinest.run(log_likelihood, from_cube, len(low), outputfiles_basename=f"{directory}/out", **settings)
table = np.loadtxt(directory / "out.txt")
weight, points = table[:, 0] / table[:, 0].sum(), table[:, 2:]
mean = weight @ points
found = {"bins": len(objective), "ess": 1 / (weight @ weight), "mean": mean.tolist()}
print(json.dumps(found | {"std": np.sqrt(weight @ (points - mean) ** 2).tolist()}))
