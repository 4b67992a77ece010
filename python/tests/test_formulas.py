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


def running_statistics(x, mean, variance):
    mean, variance = mean.detach().clone(), variance.detach().abs()
    return f.batch_norm(x, mean, variance, training=True, momentum=0.3) + mean * variance


def packed(x):
    q = (x * 2).round().clamp(-8, 7).to(torch.int8)
    byte = (q[:, ::2] & 15) | (q[:, 1::2] << 4)
    return x[:, :4] * ((byte >> 4) + byte * 3)


def masked_by_writes(x):
    mask = torch.zeros(6, 8, dtype=torch.bool)
    mask[1:, : LABELS.max().item()] = True
    return x[mask]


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
    "packed": (packed, MATRIX),
    "masked_by_writes": (masked_by_writes, MATRIX),
    "computed_indices": (lambda x: x[:, x[0, :, :3, 0].argmax(0), torch.arange(3)], IMAGE),
    "indices_apart": (lambda x: x[:, x[0, :, :3, 0].argmax(0), :, torch.arange(3)], IMAGE),
    "stable_sort": (lambda x: x[0, (x[0] > 0).long().argsort(stable=True, descending=True)], (1, 40)),
    "running_statistics": (lambda x: running_statistics(x, x[0], x[1]), MATRIX),
    "log_sigmoid": (f.logsigmoid, MATRIX),
    "scans": (lambda x: x.cummax(1).values + x.cummin(0).values + x.median(0).values, MATRIX),
    "buckets": (
        lambda x: x * torch.linspace(-0.9, 1.3, 5)[torch.bucketize(x, torch.arange(-1.5, 2))],
        MATRIX,
    ),
    "adaptive": (lambda x: f.adaptive_avg_pool2d(f.pad(x, (1, 1, 0, 1), "replicate"), (2, 4)), IMAGE),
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
    assert ulpbench.judge(x.clone(), formula, x, dy).status == "fail"


@pytest.mark.parametrize(
    ("formula", "cancelling"), [(torch.expm1, lambda x: x.exp() - 1), (torch.log1p, lambda x: (x + 1).log())]
)
def test_a_function_for_small_numbers_is_held_to_them(formula, cancelling):
    x = torch.randn(4000) * torch.logspace(-9, -1, 4000)
    ulpbench.assert_accurate(formula(x), formula, x)
    assert ulpbench.judge(cancelling(x), formula, x).status == "fail"


def test_a_stable_sort_keeps_the_order_of_ties():
    x = torch.tensor([2.0, 1, 2, 0, 5, 7, 3, 9])
    order = torch.tensor([3, 1, 0, 2, 6, 4, 5, 7])
    assert ulpbench.judge(order, torch.argsort, x, stable=True)
    assert ulpbench.judge(order[[0, 1, 3, 2, 4, 5, 6, 7]], torch.argsort, x, stable=True).status == "fail"


def test_a_squares_gradient_is_judged_where_its_base_may_be_zero():
    a, b, dy = torch.randn(3, 64, 64, dtype=torch.bfloat16)
    formula = ulpbench.gradients(lambda a, b: (a @ b + a).float().pow(2).bfloat16())
    ulpbench.assert_accurate(formula(a, b / 8, dy), formula, a, b / 8, dy)


def test_each_group_of_rows_has_its_own_expert():
    def experts(x, w):
        return torch._grouped_mm(x, w, torch.tensor([8, 8, 32], dtype=torch.int32))

    def by_hand(x, w):
        return torch.cat([x[:8].float() @ w[0].float(), x[8:].float() @ w[2].float()]).bfloat16()

    x, dy = torch.randn(2, 32, 16, dtype=torch.bfloat16)
    w = torch.randn(3, 16, 16, dtype=torch.bfloat16)
    ulpbench.assert_accurate(by_hand(x, w), experts, x, w)
    ulpbench.assert_accurate(ulpbench.gradients(by_hand)(x, w, dy), ulpbench.gradients(experts), x, w, dy)
    assert ulpbench.judge(x @ w[0], experts, x, w).status == "fail"


def test_running_statistics_must_be_updated():
    def stale(x, mean, variance, training):
        return f.batch_norm(x, None, None, training=training)

    inputs = torch.randn(30, 8), torch.randn(8), torch.rand(8)
    ulpbench.check(f.batch_norm, f.batch_norm, *inputs, training=True)
    with pytest.raises(AssertionError):
        ulpbench.check(stale, f.batch_norm, *inputs, training=True)


def test_autocast_is_traced_and_left_as_it_was():
    layer, x = nn.Linear(16, 16), torch.randn(1, 2, 24, 16)

    def formula(x):
        return f.scaled_dot_product_attention(x, x, layer(x))

    with torch.no_grad():
        y = formula(x).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        ulpbench.assert_accurate(y, formula, x)
        assert type(layer(x)) is torch.Tensor


def test_it_works_in_inference_mode():
    with torch.inference_mode():
        x = torch.randn(4, 8)
        assert ulpbench.judge(x @ x.T, lambda x: f.linear(x, x), x)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        (lambda x: torch.lgamma(x), r"(?s)aten\.lgamma.*test_formulas\.py.*torch\.lgamma"),
        (lambda x: f.dropout(x), "random"),
        (lambda x: x.clone().normal_(), "random"),
        (lambda x: x.clone().polygamma_(1), "polygamma"),
        (lambda x: x.histogram(3), "histogram"),
        (lambda x: torch.from_numpy(x.numpy()), "memory"),
        (lambda x: x if x.sum() > 0 else -x, "depend on floats"),
        (lambda x: x / x.max().item(), "depend on floats"),
    ],
)
def test_an_operator_that_is_lacking_is_named(formula, words):
    with pytest.raises(ulpbench.UnsupportedOperatorError, match=words):
        ulpbench.judge(torch.ones(4), formula, torch.ones(4))
