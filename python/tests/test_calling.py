import numpy as np
import pytest
import torch
import ulpbench


def formula(x, w):
    return x.tanh() * w


@pytest.fixture
def inputs():
    return torch.randn(16, 9).T, torch.randn(16)


def test_a_sound_kernel_passes_and_is_timed(inputs):
    strides = set()

    def kernel(x, w):
        strides.add(x.stride())
        return formula(x, w)

    before = [each.clone() for each in inputs]
    assert ulpbench.check(kernel, formula, *inputs, backward=True, time=True).time_ns > 0
    assert strides == {inputs[0].stride()}
    assert all(map(torch.equal, inputs, before))


def test_a_result_that_is_cached_by_address_fails(inputs):
    cache = {}
    with pytest.raises(AssertionError, match="called again on other data"):
        ulpbench.check(lambda x, w: cache.setdefault(x.data_ptr(), formula(x, w)), formula, *inputs)


def test_cached_weights_fail(inputs):
    cache = {}
    with pytest.raises(AssertionError, match="called again on other data"):
        ulpbench.check(lambda x, w: formula(x, cache.setdefault("w", w.clone())), formula, *inputs)


def test_a_changed_input_fails_and_the_callers_stays(inputs):
    before = inputs[0].clone()
    with pytest.raises(AssertionError, match=r"(?s)changed_input.*changes its argument 0"):
        ulpbench.check(lambda x, w: x.tanh_() * w, formula, *inputs)
    assert torch.equal(inputs[0], before)


def test_numpy_kernels_are_watched_too():
    x = np.linspace(-1, 1, 40, dtype=np.float32)[::-2]
    assert ulpbench.check(np.exp, "exp", x)
    with pytest.raises(AssertionError, match="changed_input"):
        ulpbench.check(lambda x: np.exp(x, out=x), "exp", x)


def test_a_wrong_gradient_fails_only_if_asked_for(inputs):
    def kernel(x, w):
        return formula(x, w.detach())

    ulpbench.check(kernel, formula, *inputs)
    with pytest.raises(AssertionError, match=r"(?s)formula_backward.*output 1"):
        ulpbench.check(kernel, formula, *inputs, backward=True)
