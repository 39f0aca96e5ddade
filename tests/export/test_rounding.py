import numpy as np
import torch

from dermtriage.export.rounding import round_kernel


def test_making_up_for_each_error_beats_plain_rounding_on_correlated_inputs():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2000, 8)) @ rng.normal(size=(8, 72)) + 2
    kernel = rng.normal(size=(16, 8, 3, 3)).astype(np.float32)

    def error(moments):
        levels, steps = round_kernel(kernel, moments)
        assert np.array_equal(levels, levels.astype(np.int8))
        assert 2 * 255 * np.abs(levels).max() < 2**15, "two products fit in 16 bits"
        change = (levels * steps[:, None, None, None] - kernel).reshape(16, -1)
        return (inputs[1000:] @ change.T).std()

    assert error(torch.tensor(inputs[:1000].T @ inputs[:1000])) < error(None) / 2
