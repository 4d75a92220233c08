"""A sketch's axes: from data to points on the page, with ticks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from prof_bayes.report.sketch import Shape, Sketch, Text

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number_text(value: float, digits: int = 6) -> str:
    mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
    power = f"×10{str(int(exponent)).translate(_SUPERSCRIPTS)}" if exponent else ""
    return (mantissa + power).replace("-", "−")


@dataclass(frozen=True)
class Scale:
    """Takes `low`…`high` to the points `start`…`stop`. `named` are ticks with labels of their own."""

    low: float
    high: float
    start: float
    stop: float
    log: bool = False
    most_ticks: int = 6
    named: Sequence[tuple[float, str]] | None = None

    def __call__(self, values: np.ndarray | Sequence[float]) -> np.ndarray:
        """What lies beyond an end is put on it."""
        inside, ends = np.clip(values, self.low, self.high), np.array([self.low, self.high])
        if self.log:
            inside, ends = np.log(inside), np.log(ends)
        return self.start + (inside - ends[0]) / (ends[1] - ends[0]) * (self.stop - self.start)

    def holds(self, values: np.ndarray) -> np.ndarray:
        slack = 1e-9 * (self.low if self.log else self.high - self.low)
        return (self.low - slack <= values) & (values <= self.high + slack)

    def ticks(self) -> tuple[np.ndarray, list[str], np.ndarray]:
        """The major ticks, their labels, and the minor ticks."""
        if self.named is not None:
            return np.array([place for place, _ in self.named]), [label for _, label in self.named], np.empty(0)
        if self.log:
            powers = np.arange(np.floor(np.log10(self.low)), np.log10(self.high) + 1).astype(int)
            minor = np.outer(10.0**powers, np.arange(1, 10) if len(powers) < 12 else [1]).ravel()
            powers = powers[self.holds(10.0**powers)][:: len(powers) // 9 + 1]
            labels = [{0: "1", 1: "10"}.get(p, f"10{str(p).translate(_SUPERSCRIPTS)}") for p in powers.tolist()]
            return 10.0**powers, labels, minor[self.holds(minor)]
        major = np.asarray(MaxNLocator(self.most_ticks, steps=[1, 2, 5, 10]).tick_values(self.low, self.high))
        step = major[1] - major[0]
        minor = np.linspace(major[0], major[-1], (len(major) - 1) * (4 if f"{step:.0e}"[0] == "2" else 5) + 1)
        major = np.round(major[self.holds(major)] / step) * step + 0.0
        digits = 6 if np.abs(major).max() < 1e4 * step else 9
        return major, [number_text(tick, digits) for tick in major], minor[self.holds(minor)]


def segments(
    x0: np.ndarray | float, y0: np.ndarray | float, x1: np.ndarray | float, y1: np.ndarray | float
) -> np.ndarray:
    """(segments, 2 ends, 2), as a Shape's parts."""
    return np.stack(np.broadcast_arrays(x0, y0, x1, y1), axis=-1).reshape(-1, 2, 2)


def draw_frame(sketch: Sketch, x: Scale, y: Scale, label_x: bool = True) -> None:
    """The box, its ticks and their labels."""
    (x_major, x_labels, x_minor), (y_major, y_labels, y_minor) = x.ticks(), y.ticks()
    marks = []
    for across, up, length in ((x(x_major), y(y_major), 4), (x(x_minor), y(y_minor), 2)):
        marks += [
            segments(across, y.start, across, y.start + length),
            segments(across, y.stop, across, y.stop - length),
        ]
        marks += [segments(x.start, up, x.start + length, up), segments(x.stop, up, x.stop - length, up)]
    corners = [(x.start, y.start), (x.stop, y.start), (x.stop, y.stop), (x.start, y.stop)]
    sketch.shapes.extend([Shape(np.concatenate(marks), width=0.4), Shape([np.array(corners * 2)[:6]], width=0.6)])
    for place, label in zip(x(x_major), x_labels, strict=True) if label_x else ():
        sketch.texts.append(Text(place, y.start - 9.5, label, align=0.5, room=1.6 * (x.stop - x.start) / len(x_major)))
    for place, label in zip(y(y_major), y_labels, strict=True):
        if label_x or place > y.start + 4:  # the panel below has a label near there
            sketch.texts.append(Text(x.start - 2.5, place - 2.5, label, align=1, room=x.start - 16))
