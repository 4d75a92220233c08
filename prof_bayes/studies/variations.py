"""The parameter sets that experiments run in production: the mode, eigentunes and posterior draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear

from prof_bayes.errors import InputError
from prof_bayes.generate.cards import Card, CardGenerator, used_fields
from prof_bayes.generate.command import Command
from prof_bayes.generate.pythia import Pythia8
from prof_bayes.generate.registry import Recipe
from prof_bayes.generate.templates import JOB_FIELDS, fill
from prof_bayes.model.space import ParameterSpace
from prof_bayes.stats.modes import constrained_minimum

Point = dict[str, float]


@dataclass(frozen=True)
class Eigentune:
    """`reach` is its distance from the centre in σ: what was asked for, unless it had to be `moved` inside."""

    point: Point
    reach: float
    moved: bool


def principal_steps(samples: np.ndarray) -> np.ndarray:
    """(axes, parameters): 1σ along each eigenvector of the correlation matrix, the longest first.

    Unlike the covariance's axes these do not depend on units, and their outer products still sum to it.
    """
    scale = samples.std(axis=0, ddof=1)
    standard = (samples - samples.mean(axis=0)) / np.where(scale > 0, scale, 1)
    sizes, axes = np.linalg.eigh(standard.T @ standard / (len(samples) - 1))
    axes = axes.T[::-1]
    # "Up" raises the first parameter that has a large share in the axis.
    leading = (np.abs(axes) > 0.5 * np.abs(axes).max(axis=1, keepdims=True)).argmax(axis=1)
    signs = np.sign(axes[np.arange(len(axes)), leading])
    variances = np.maximum(sizes[::-1], 1e-24)
    lengths = signs * np.sqrt(variances)
    return lengths[:, None] * axes * scale


def _nearest_allowed(space: ParameterSpace, target: np.ndarray, centre: np.ndarray, white: np.ndarray) -> np.ndarray:
    """Nearest in the posterior's own metric: clipping each parameter would leave a narrow valley."""
    free, point = space.free, target.copy()
    low, high = np.minimum(space.low, centre), np.maximum(space.high, centre)
    width = (high - low)[free]
    bounds = ((low - target)[free] / width, (high - target)[free] / width)
    point[free] += width * lsq_linear(white.T * width, np.zeros(len(width)), bounds, "bvls").x
    if not space.allowed(point):
        start = np.clip(space.to_unit(centre), 0, 1)
        found = constrained_minimum(space, lambda u: np.sum(((space.from_unit(u) - target)[free] @ white) ** 2), start)
        point = space.from_unit(found)
    return np.clip(point, low, high)


def eigentunes(
    space: ParameterSpace, samples: np.ndarray, centre: Mapping[str, float], sigmas: float = 1.0
) -> dict[str, Eigentune]:
    """`eigen1-up`, `eigen1-down`, …: `sigmas` from `centre` along each principal axis of the samples."""
    if not 0 < sigmas < np.inf:
        raise InputError(f"eigentunes lie a positive number of σ from the mode, not {sigmas}")
    if not space.dimension or len(samples) <= space.dimension:
        return {}
    middle, steps = space.vector(centre), principal_steps(samples[:, space.free])
    scale = np.linalg.norm(steps, axis=0) + np.finfo(float).tiny
    white, found = np.linalg.pinv(steps / scale) / scale[:, None], {}
    for number, step in enumerate(steps, 1):
        for side, sign in (("up", 1), ("down", -1)):
            point = middle.copy()
            point[space.free] += sign * sigmas * step
            beyond = ((point < space.low) & (middle >= space.low)) | ((point > space.high) & (middle <= space.high))
            if moved := bool(beyond.any() or not space.allowed(point)):
                point = _nearest_allowed(space, point, middle, white)
            reach = float(np.linalg.norm((point - middle)[space.free] @ white))
            found[f"eigen{number}-{side}"] = Eigentune(space.named(point), reach, moved)
    return found


def draws(space: ParameterSpace, samples: np.ndarray, count: int) -> dict[str, Point]:
    """`draw-000`, …: the first distinct ones of samples in random order. Samplers repeat some."""
    if not count:
        return {}
    distinct = np.sort(np.unique(samples, axis=0, return_index=True)[1])
    if count > len(distinct) or len(samples) == 1:
        raise InputError(f"{count} draws are asked for, but the result has {len(distinct)} distinct samples")
    digits = max(3, len(str(count - 1)))
    return {f"draw-{n:0{digits}}": space.named(samples[row]) for n, row in enumerate(distinct[:count])}


def _with_every_field(cards: Sequence[Card], names: Sequence[str], kind: str | None) -> Sequence[Card]:
    """A parameter that is in no card is placed as `run` places it, if the `kind` of generator can be told."""
    used = used_fields(cards, [*names, *JOB_FIELDS])
    absent = [name for name in names if name not in used]
    if not cards or not absent:
        return cards
    pythias_cards = all(card.path and card.path.suffix == Pythia8.card_suffix for card in cards)
    if pythias_cards or (kind is None and all(":" in name for name in absent)):
        kind = Pythia8.kind
    if kind is None or kind == Command.kind:
        raise InputError(
            f"no card has a field {{{absent[0]}}}, so the tune would not reach the generator "
            f"(Pythia's cards need none, if they are named *{Pythia8.card_suffix})"
        )
    generator = Recipe(kind, tuple(cards), tuple(names)).build()
    assert isinstance(generator, CardGenerator)
    return generator.cards


def filled_cards(cards: Sequence[Card], points: Mapping[str, Point], kind: str | None = None) -> dict[str, str]:
    """Each card at each point, by file name. `{seed}` and `{events}` stay, for whoever submits the jobs.

    `kind` is the generator that the points were tuned with, if that is known.
    """
    cards = _with_every_field(cards, list(next(iter(points.values()))), kind)
    files: dict[str, str] = {}
    for number, card in enumerate(cards, 1):
        ending = (f".{number}" if len(cards) > 1 else "") + (card.path.suffix if card.path else "")
        ending = f".card{ending}" if ending in ("", ".dat") else ending
        files |= {f"{label}{ending}": fill(card.text, {"N": label, **point}) for label, point in points.items()}
    return files
