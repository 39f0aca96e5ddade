import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from dermtriage.runtime.decide.uncertainty import (
    entropy,
    mutual_information,
    normalized_entropy,
    softmax,
    variation_ratio,
)

LOGITS = arrays(
    float, st.tuples(st.integers(1, 12), st.integers(2, 8)), elements=st.floats(-1e3, 1e3)
)


def test_values_worked_out_by_hand():
    split = np.array([[1.0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    assert entropy(split.mean(0)) == pytest.approx(1.5 * math.log(2))
    assert mutual_information(split) == pytest.approx(1.5 * math.log(2))
    assert variation_ratio(split) == 0.5
    unsure = np.full((4, 2), 0.5)
    assert (mutual_information(unsure), variation_ratio(unsure)) == (0, 0)
    assert softmax(np.log([1, 9]), temperature=2) == pytest.approx([0.25, 0.75])
    assert normalized_entropy(np.array([0.1, 0.7, 2]), 0.2, 1.2) == pytest.approx([0, 0.5, 1])


@given(LOGITS)
def test_each_measure_stays_within_its_bounds(logits):
    samples, (passes, classes) = softmax(logits), logits.shape
    assert samples.sum(1) == pytest.approx(1)
    total = entropy(samples.mean(0))
    assert 0 <= mutual_information(samples) <= total + 1e-12 <= math.log(classes) + 1e-9
    assert 0 <= variation_ratio(samples) <= 1 - 1 / min(passes, classes) + 1e-12


@given(LOGITS)
def test_the_order_of_the_passes_does_not_count(logits):
    samples = softmax(logits)
    for measure in (mutual_information, variation_ratio):
        assert measure(samples[::-1]) == pytest.approx(measure(samples), abs=1e-12)
