"""A widened window draws back from failing runs, and from nothing else."""

from dataclasses import replace

import numpy as np
import pytest

from prof_bayes.methods.search.window import Window
from prof_bayes.model.space import ParameterSpace

START = ParameterSpace.build({"a": (0.0, 1.0), "b": (0.0, 1.0)})
WIDENED = Window(replace(START, low=START.low - 0.4, high=START.high + 0.4), START, START.low - 5, START.high + 5)


def test_an_edge_goes_halfway_back_from_the_nearest_failure_and_stays_there():
    failed = np.array([[-0.2, 0.5], [-0.4, 0.5], [0.5, 1.4]])
    window = WIDENED.short_of(failed, np.array([[0.5, 0.5], [-0.1, 0.5]]))
    expected = np.array([[-0.1, -0.4], [1.4, 1.2]])
    assert np.array([window.box.low, window.box.high]) == pytest.approx(expected)
    pushed = window.yielding(np.array([-0.1, 1.2]), np.full(2, 0.01))
    assert np.array([pushed.box.low, pushed.box.high]) == pytest.approx(expected)


@pytest.mark.parametrize("failed", [[], [[0.5, 0.5]], [[-0.2, 0.5]]], ids=["none", "inside", "one of three"])
def test_other_failures_move_no_edge(failed):
    window = WIDENED.short_of(np.reshape(failed, (-1, 2)), np.array([[-0.1, 0.5], [-0.3, 0.5]]))
    assert window.box.ranges == WIDENED.box.ranges and (window.lowest == WIDENED.lowest).all()
