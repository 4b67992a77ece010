"""Eager PyTorch in f32 is the answer from elsewhere: it must pass as a kernel, and fail when 0.1% too large."""

import pytest
import torch
import ulpbench
from torch import nn
from torch.nn import functional as f


def written_in_place(x):
    y = x.clone()
    row = y[1]
    y[:, ::2] *= 3
    y[0, 1:4] = x[2, :3].exp()
    return y.add_(row.clone()), row


def routed(x):
    weights, experts = x.softmax(-1).topk(2)
    return (x.T[experts] * weights[..., None]).sum(1)


def rotary(x):
    angles = torch.arange(6.0)[:, None] / 100 ** (torch.arange(0, 8, 2) / 8)
    first, second = x.chunk(2, -1)
    return torch.cat(
        [first * angles.cos() - second * angles.sin(), first * angles.sin() + second * angles.cos()], -1
    )


MASK = torch.arange(48).reshape(6, 8) % 3 == 0
LABELS = torch.tensor([1, 0, -100, 7, 7, 3])
MATRIX, IMAGE, HEADS = (6, 8), (2, 4, 7, 6), (2, 4, 9, 8)
FORMULAS = {
    "swiglu": (lambda g, u: f.silu(g) * u, MATRIX, MATRIX),
    "gelu": (lambda x, b: f.gelu(x + b, approximate="tanh") - f.gelu(x) / 3, MATRIX, (8,)),
    "clamps": (lambda x: x.clamp(-1, 0.5) + f.elu(x) + f.softplus(x, 2) + f.hardswish(x), MATRIX),
    "linear": (lambda x, w, b: f.linear(x, w, b), (2, 3, 8), (5, 8), (5,)),
    "einsum": (lambda a, b: torch.einsum("bik,jk->bji", a, b), (2, 3, 8), (5, 8)),
    "rms_norm": (lambda x, w: f.rms_norm(x, [8], w), MATRIX, (8,)),
    "layer_norm": (lambda x, w, b: f.layer_norm(x, [8], w, b), MATRIX, (8,), (8,)),
    "group_norm": (lambda x, w, b: f.group_norm(x, 2, w, b), IMAGE, (4,), (4,)),
    "batch_norm": (lambda x, w: f.batch_norm(x, None, None, w, training=True), IMAGE, (4,)),
    "moments": (lambda x: x.var(1) + x.std(1, correction=0) + x.norm(dim=1) + x.logsumexp(1), MATRIX),
    "extremes": (lambda x: x.max(1).values + x.amin(1) + x.sort().values[:, 2], MATRIX),
    "cross_entropy": (lambda x: f.cross_entropy(x, LABELS, label_smoothing=0.1), MATRIX),
    "embedding": (lambda w: f.embedding(LABELS.clamp(0, 5), w), MATRIX),
    "mask": (lambda x: x.masked_fill(MASK, -torch.inf).softmax(-1), MATRIX),
    "picked": (lambda x: x[MASK].cumsum(0), MATRIX),
    "moved": (lambda x: f.pad(x.flip(0).roll(2, 1).tril().unfold(1, 3, 2), (1, 2)), MATRIX),
    "in_place": (written_in_place, MATRIX),
    "routed": (routed, MATRIX),
    "rotary": (rotary, MATRIX),
    "conv": (lambda x, w, b: f.conv2d(x, w, b, 2, 1, groups=2), IMAGE, (6, 2, 3, 3), (6,)),
    "conv_transpose": (lambda x, w: f.conv_transpose2d(x, w, None, 2, 1, 1), IMAGE, (4, 2, 3, 3)),
    "pools": (lambda x: f.max_pool2d(x, 3, 2, 1) + f.avg_pool2d(x, 3, 2, 1), IMAGE),
    "resize": (
        lambda x: f.interpolate(x, (14, 12), mode="bilinear") + f.interpolate(x, scale_factor=2),
        IMAGE,
    ),
    "attention": (lambda q, k, v: f.scaled_dot_product_attention(q, k, v, is_causal=True), *[HEADS] * 3),
    "grouped_attention": (
        lambda q, k, v, m: f.scaled_dot_product_attention(q, k, v, m, enable_gqa=True),
        HEADS,
        (2, 2, 5, 8),
        (2, 2, 5, 3),
        (9, 5),
    ),
}


def require_sharp(actual, formula, *inputs):
    ulpbench.assert_accurate(actual, formula, *inputs)
    for i in range(len(actual)):
        larger = [each * 1.001 if j == i else each for j, each in enumerate(actual)]
        assert ulpbench.judge(larger, formula, *inputs).status == "fail"


@pytest.mark.parametrize("name", FORMULAS)
def test_forward_and_backward(name):
    formula, *shapes = FORMULAS[name]
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    outputs = formula(*inputs)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    require_sharp(outputs, formula, *inputs)
    dys = [torch.randn_like(each) for each in outputs]
    require_sharp(
        torch.autograd.grad(outputs, inputs, dys),
        ulpbench.gradients(formula, outputs=len(dys)),
        *inputs,
        *dys,
    )


def test_a_modules_parameters_have_gradients():
    layer = nn.TransformerEncoderLayer(16, 2, 24, dropout=0, batch_first=True)
    x, dy = torch.randn(2, 2, 5, 16)
    weights = [layer.linear1.weight, layer.self_attn.out_proj.weight]
    ulpbench.assert_accurate(layer(x), layer, x)
    found = torch.autograd.grad(layer(x), weights, dy)
    ulpbench.assert_accurate(found, ulpbench.gradients(layer, wrt=weights), x, dy)
    assert (
        ulpbench.judge([each * 1.03 for each in found], ulpbench.gradients(layer, wrt=weights), x, dy).status
        == "fail"
    )


def test_tracing_leaves_a_module_as_it_was():
    norm = nn.BatchNorm1d(8)
    x = torch.randn(30, 8)
    assert ulpbench.judge((x - x.mean(0)) / (x.var(0, correction=0) + 1e-5).sqrt(), norm, x)
    assert norm.num_batches_tracked == 0
    assert not norm.running_mean.any()


def test_what_a_formula_closes_over_is_read_each_time():
    x, state = torch.randn(9), {"gain": 2, "shift": torch.randn(9)}

    def formula(x):
        return x * state["gain"] + state["shift"]

    y = formula(x)
    assert ulpbench.judge(y, formula, x)
    for change in ({"gain": 3}, {"gain": 2, "shift": torch.randn(9)}):
        state |= change
        assert not ulpbench.judge(y, formula, x)


def test_the_formulas_types_say_where_a_kernel_may_round():
    a, b, c = torch.randn(3, 64, 64, dtype=torch.bfloat16)
    rounded, fused = a * b + c, (a.float() * b + c).bfloat16()
    assert ulpbench.judge(rounded, lambda a, b, c: a * b + c, a, b, c)
    assert ulpbench.judge(fused, lambda a, b, c: a * b + c, a, b, c)
    assert ulpbench.judge(rounded, lambda a, b, c: (a.float() * b + c).bfloat16(), a, b, c).status == "fail"


def test_a_tied_maximum_gets_its_gradient_once():
    x, dy = torch.ones(1, 1, 2, 2), torch.ones(1, 1, 1, 1)
    formula = ulpbench.gradients(lambda x: f.max_pool2d(x, 2))
    assert ulpbench.judge(x / 4, formula, x, dy)
    assert ulpbench.judge(x, formula, x, dy).status == "fail"


def test_it_works_in_inference_mode():
    with torch.inference_mode():
        x = torch.randn(4, 8)
        assert ulpbench.judge(x @ x.T, lambda x: f.linear(x, x), x)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        (lambda x: torch.lgamma(x), r"(?s)aten\.lgamma.*test_formulas\.py.*torch\.lgamma"),
        (lambda x: f.dropout(x), "random"),
        (lambda x: x if x.sum() > 0 else -x, "depend on floats"),
        (lambda x: x / x.max().item(), "depend on floats"),
    ],
)
def test_an_operator_that_is_lacking_is_named(formula, words):
    with pytest.raises(ulpbench.UnsupportedOperatorError, match=words):
        ulpbench.judge(torch.ones(4), formula, torch.ones(4))
