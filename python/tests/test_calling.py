import collections
import copy
import types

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


Pair = collections.namedtuple("Pair", "x w")


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda x: Pair(x, None), lambda p: p.x),
        (lambda x: collections.OrderedDict(x=x), lambda p: p["x"]),
        (lambda x: types.SimpleNamespace(x=x), lambda p: p.x),
    ],
)
def test_a_kernel_cannot_change_what_it_is_judged_on(wrap, unwrap):
    def relu(p):
        return unwrap(p).relu()

    ulpbench.check(relu, relu, wrap(torch.randn(50)))
    with pytest.raises(AssertionError):
        ulpbench.check(lambda p: unwrap(p).abs_().clone(), relu, wrap(torch.randn(50)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_what_the_formula_writes_in_place_is_judged(dtype):
    def fused(x, residual, gain=1):
        return residual.add_(x * gain).tanh()

    def into(x, out):
        torch.exp(x, out=out)

    x, residual = torch.randn(2, 30, 40, dtype=dtype)
    ulpbench.check(fused, fused, x, residual, time=True)
    ulpbench.check(into, into, x, out=torch.empty_like(x))
    with pytest.raises(AssertionError, match="output 1 is argument 1"):
        ulpbench.check(lambda x, residual: (residual + x).tanh(), fused, x, residual)
    with pytest.raises(AssertionError, match="output 0 is argument out"):
        ulpbench.check(lambda x, out: None, into, x, out=torch.zeros_like(x))


def test_a_write_to_an_argument_with_a_gradient():
    x = torch.randn(50, requires_grad=True) * 2
    ulpbench.check(torch.relu_, torch.relu_, x)
    with pytest.raises(ValueError, match="clone it"):
        ulpbench.check(torch.relu_, torch.relu_, x, backward=True)


def test_a_write_between_the_rows_fails():
    def kernel(x):
        x.as_strided([1], [1], 8).zero_()
        return x.exp()

    with pytest.raises(AssertionError, match="out_of_bounds"):
        ulpbench.check(kernel, torch.exp, torch.randn(9, 10)[:, :8])


def test_the_copies_are_like_the_arguments():
    def kernel(q, k, w):
        assert k.data_ptr() - q.data_ptr() == q.nbytes
        assert w.requires_grad
        return q * k * w

    w = torch.randn(1, 8, requires_grad=True).expand(8, 8)
    ulpbench.check(kernel, lambda q, k, w: q * k * w, *torch.randn(2, 8, 8), w, backward=True)


def test_other_data_keeps_common_forms_and_can_be_declined():
    a, b = torch.randn(2, 20, 20)
    ulpbench.check(lambda a, b: a.tril() @ b, torch.matmul, a.tril(), b)
    ulpbench.check(lambda a, mask: a.where(mask > 0, 0), torch.mul, a, (b > 0).float())
    ulpbench.check(lambda a, scale: a.ldexp(scale.log2().round()), torch.mul, a, torch.tensor([4.0]))
    saved = (lambda x, y: y * 2), (lambda x, y: x.exp() * 2), a, a.exp()
    ulpbench.check(*saved, other_data=False)
    with pytest.raises(AssertionError, match="other_data=False"):
        ulpbench.check(*saved)


def test_keywords_and_nests_have_gradients(inputs):
    def nested(x, *, ws):
        return formula(x, ws[0])

    x, w = inputs
    ulpbench.check(nested, nested, x, ws=[w], backward=True)
    with pytest.raises(AssertionError, match=r"(?s)output 1.*argument 0, argument ws"):
        ulpbench.check(lambda x, ws: formula(x, ws[0].detach()), nested, x, ws=[w], backward=True)


def test_a_modules_parameters_have_gradients():
    module, x = torch.nn.Linear(20, 30), torch.randn(16, 20)
    kernel = copy.deepcopy(module)
    with torch.inference_mode():
        ulpbench.check(kernel, module, x, backward=True)
    ulpbench.check(lambda x: module(x), module, x, backward=True)
    kernel.bias.register_hook(lambda gradient: gradient * 1.01)
    with pytest.raises(AssertionError, match=r"(?s)output 2.*argument 0, weight, bias"):
        ulpbench.check(kernel, module, x, backward=True)
    with pytest.raises(ValueError, match="no parameter weight"):
        ulpbench.check(torch.nn.Sequential(kernel), module, x, backward=True)


@pytest.mark.parametrize(
    ("forward", "backward", "words"),
    [
        (lambda x: x * x * 3, lambda x, dy: x * dy * 2, "only while autograd does not follow"),
        (torch.square, lambda x, dy: dy.mul_(x * 2), "changes its output's gradient"),
        (torch.square, lambda x, dy: x.mul_(dy * 2), "changes its argument 0"),
        (torch.square, lambda x, dy: dy * dy * 2, "square_backward: the kernel is wrong"),
    ],
)
def test_faults_of_an_autograd_function(forward, backward, words):
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.x = x.detach()
            return forward(x)

        @staticmethod
        def backward(ctx, dy):
            return backward(ctx.x, dy)

    with pytest.raises(AssertionError, match=words):
        ulpbench.check(
            lambda x: Square.apply(x) if x.requires_grad else x * x,
            torch.square,
            torch.randn(99),
            backward=True,
        )
