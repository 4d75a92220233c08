"""Add the calibration's extra spread to samples, without leaving the box or breaking a constraint."""

import numpy as np

from prof_bayes.model.space import ParameterSpace
from prof_bayes.stats.calibration import Calibration
from prof_bayes.stats.matrices import positive_root

_REDRAWS = 100
_BOUNCES = 200


def widen(u: np.ndarray, calibration: Calibration, space: ParameterSpace, rng: np.random.Generator) -> np.ndarray:
    """A move that breaks a constraint is drawn again."""
    if not calibration.spread.any():
        return u
    root = positive_root(calibration.spread)
    metric = root @ root.T
    metric += 1e-6 * np.diag(np.diag(metric)) + 1e-12 * metric.max() * np.eye(len(metric))
    widened, waiting = u.copy(), np.arange(len(u))
    for _ in range(_REDRAWS):
        steps = calibration.shift + rng.standard_normal((len(waiting), len(root))) @ root.T
        moved = _bounce(u[waiting], steps, metric)
        allowed = space.allowed(space.from_unit(moved))
        widened[waiting[allowed]] = moved[allowed]
        if not len(waiting := waiting[~allowed]):
            break
    return widened


def _bounce(u: np.ndarray, steps: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """Travel `steps`, reflected at the walls as a billiard ball is in the steps' own metric.

    Folding each parameter by itself would throw samples out of a narrow valley that meets a wall.
    """
    u, steps, moving = u.copy(), steps.copy(), np.arange(len(u))
    for _ in range(_BOUNCES):
        step = steps[moving]
        room = np.where(step > 0, 1 - u[moving], -u[moving])
        times = np.divide(room, step, out=np.full(step.shape, np.inf), where=step != 0)
        wall, time = times.argmin(axis=1), np.clip(times.min(axis=1), 0, 1)[:, None]
        u[moving] += time * step
        into_wall = step[np.arange(len(step)), wall] / metric[wall, wall]
        steps[moving] = (1 - time) * (step - 2 * into_wall[:, None] * metric[wall])
        if not len(moving := moving[time[:, 0] < 1]):
            break
    return np.clip(u, 0, 1)
