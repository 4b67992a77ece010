"""Operators in terms of PyTorch's others, where it has no such decomposition or a less accurate one.

Each takes its floats as f32, so that like PyTorch's own it rounds once. It may leave out its last outputs.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ulpbench.tracing.lowering import Table

table: Table[Callable[..., Any]] = Table()


@table.lowers("expm1")
def _expm1(x: Tensor) -> Tensor:
    """exp(x) - 1 would cancel near 0, and so pass a kernel that does."""
    return (x / 2).tanh() * (x.exp() + 1)


@table.lowers("log1p")
def _log1p(x: Tensor) -> Tensor:
    """Near 0 it is 2 atanh(z), whose series is cut at a hundredth of an ULP."""
    z = x / (x + 2.0)
    w = z * z
    series = z * (2 + w * (2 / 3 + w * (2 / 5 + w * (2 / 7 + w * (2 / 9)))))
    return torch.where(x.float().abs() < 0.25, series, (x + 1.0).log())


@table.lowers("atanh")
def _atanh(x: Tensor) -> Tensor:
    return (x.log1p() - (-1.0 * x).log1p()) / 2


@table.lowers("hypot")
def _hypot(a: Tensor, b: Tensor) -> Tensor:
    return torch.where(a.isinf() | b.isinf(), math.inf, (a * a + b * b).sqrt())


@table.lowers("fmax")
def _fmax(a: Tensor, b: Tensor) -> Tensor:
    return torch.where(a.isnan(), b, a).maximum(torch.where(b.isnan(), a, b))


@table.lowers("fmin")
def _fmin(a: Tensor, b: Tensor) -> Tensor:
    return torch.where(a.isnan(), b, a).minimum(torch.where(b.isnan(), a, b))


@table.lowers("signbit")
def _signbit(x: Tensor) -> Tensor:
    return torch.where(x == 0, x.reciprocal(), x) < 0


@table.lowers("log_sigmoid_backward")
def _log_sigmoid_backward(dy: Tensor, x: Tensor, _saved: Tensor) -> Tensor:
    return dy * (-x).sigmoid()


@table.lowers("hardshrink_backward", "softshrink_backward")
def _shrink_backward(dy: Tensor, x: Tensor, limit: float) -> Tensor:
    return torch.where(x.abs() <= limit, 0, dy)


@table.lowers("__lshift__", "bitwise_left_shift")
def _left_shift(x: Tensor, count: Any) -> Any:
    return x.long() * 2**count if isinstance(count, int) else NotImplemented


@table.lowers("__rshift__", "bitwise_right_shift")
def _right_shift(x: Tensor, count: Any) -> Any:
    return (x * 0.5**count).floor() if isinstance(count, int) else NotImplemented


def _bit_by_bit(op: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Any) -> Any:
    """Only a byte's bits add up exactly in f32."""
    if torch.result_type(a, b).itemsize > 1:
        return NotImplemented
    weights = torch.tensor([1 << i for i in range(8)], device=a.device)
    scales = torch.tensor([0.5**i for i in range(8)], device=a.device)
    bits = [(torch.as_tensor(x, device=a.device)[..., None] * scales).floor() % 2 > 0.5 for x in (a, b)]
    return (op(*bits) * weights).sum(-1)


table |= {
    f"bitwise_{op}": partial(_bit_by_bit, getattr(torch, f"logical_{op}")) for op in ("and", "or", "xor")
}


@table.lowers("addbmm")
def _addbmm(bias: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return torch.addmm(bias, a.transpose(0, 1).flatten(1), b.flatten(0, 1), beta=beta, alpha=alpha)


@table.lowers("_cdist_forward")
def _distances(a: Tensor, b: Tensor, p: float, _mode: int | None) -> Any:
    return torch.linalg.vector_norm(a.unsqueeze(-2) - b.unsqueeze(-3), p, -1)


def _prefixes(x: Tensor, dim: int, padding: float) -> Tensor:
    """A new last axis holds each element and then those before it."""
    x = torch.atleast_1d(x).movedim(dim, -1)
    size = x.shape[-1]
    padded = torch.nn.functional.pad(x, (size - 1, 0), value=padding)
    return padded.unfold(-1, size, 1).flip(-1).movedim(-2, dim % x.ndim)


@table.lowers("logcumsumexp")
def _logcumsumexp(x: Tensor, dim: int) -> Tensor:
    return _prefixes(x, dim, -math.inf).logsumexp(-1)


@table.lowers("cummax")
def _cummax(x: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    values, back = _prefixes(x.float(), dim, -math.inf).max(-1)
    return values, torch.ones_like(back).cumsum(dim) - 1 - back


@table.lowers("cummin")
def _cummin(x: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    values, indices = (-x.float()).cummax(dim)
    return -values, indices


@table.lowers("kthvalue")
def _kthvalue(x: Tensor, k: int, dim: int = -1, _keepdim: bool = False) -> list[Tensor]:
    return [each.select(dim, k - 1) for each in torch.atleast_1d(x).sort(dim)]


@table.lowers("median")
def _median(x: Tensor, dim: int | None = None, _keepdim: bool = False) -> list[Tensor]:
    x, dim = (x.flatten(), 0) if dim is None or x.ndim == 0 else (x, dim)
    middle, place = x.kthvalue((x.shape[dim] + 1) // 2, dim)
    largest, its_place = x.max(dim)
    return [torch.where(largest.isnan(), largest, middle), torch.where(largest.isnan(), its_place, place)]


@table.lowers("searchsorted")
def _searchsorted(
    edges: Tensor,
    x: Any,
    *,
    right: bool = False,
    side: Any = None,
    sorter: Any = None,
    out_int32: bool = False,
) -> Tensor:
    """A count needs no order, so `sorter` changes nothing."""
    if isinstance(x, Tensor):
        edges, x = edges.unsqueeze(-2), x.unsqueeze(-1)
    is_later: Tensor = edges > x if right or side == "right" else edges >= x
    return (~is_later).sum(-1)


@table.lowers("bucketize")
def _bucketize(x: Any, edges: Tensor, *, out_int32: bool = False, right: bool = False) -> Tensor:
    return torch.searchsorted(edges, x, right=right)


@table.lowers("take")
def _take(x: Tensor, index: Tensor) -> Tensor:
    return x.flatten()[index.flatten()]


@table.lowers("put")
def _put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    return x.flatten().index_put((index.flatten(),), source.flatten(), accumulate)


@table.lowers("masked_scatter")
def _masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    x, mask = torch.broadcast_tensors(x, mask)
    places = (mask.flatten().cumsum(0) - 1).clamp_min(0)
    return torch.where(mask, source.flatten()[places].view(x.shape), x) if source.numel() else x


@table.lowers("masked_scatter_backward")
def _masked_scatter_backward(dy: Tensor, mask: Tensor, shape: list[int]) -> Tensor:
    picked = dy.masked_select(mask)
    return torch.nn.functional.pad(picked, (0, math.prod(shape) - len(picked)))


@table.lowers("as_strided_scatter")
def _as_strided_scatter(x: Tensor, source: Tensor, *view: Any) -> Any:
    if x.storage_offset() or not x.is_contiguous():
        return NotImplemented
    y = x.clone()
    y.as_strided(*view).copy_(source)
    return y


@table.lowers("scatter_reduce")
def _scatter_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Any:
    if not x.is_floating_point():
        return NotImplemented
    if not include_self:
        x = x.scatter(dim, index, {"prod": 1, "amax": -math.inf, "amin": math.inf}.get(reduce, 0))
    if reduce != "mean":
        return x.scatter_reduce(dim, index, source, reduce)
    counts = torch.full_like(x, include_self).scatter_add(dim, index, torch.ones_like(source))
    return x.scatter_add(dim, index, source) / counts.clamp_min(1)


@table.lowers("index_reduce")
def _index_reduce(x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, **options: bool) -> Tensor:
    x, source = torch.atleast_1d(x, source)
    index = index.long().view(-1, *[1] * (x.ndim - 1 - dim % x.ndim)).expand(source.shape)
    return x.scatter_reduce(dim, index, source, reduce, **options)
