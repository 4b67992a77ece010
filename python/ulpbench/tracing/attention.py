"""Keeps scaled_dot_product_attention whole. Its parts would not show that kernels may round the weights."""

from typing import TYPE_CHECKING, Any

import torch
from torch.overrides import TorchFunctionMode

from ulpbench.tracing.layers import attention_params
from ulpbench.tracing.values import Value, apply, apply_backward

if TYPE_CHECKING:
    from ulpbench.tracing.tracer import Tracer


def _holding(value: Value, like: torch.Tensor, tracer: "Tracer") -> torch.Tensor:
    tensor = like.new_empty(value.shape)
    tracer.memory.define(tensor, value)
    return tensor


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tracer: "Tracer", params: dict[str, Any], *tensors: Any) -> torch.Tensor:
        ctx.traced = tracer, params, [None if each is None else tracer.read(each) for each in tensors]
        q, _, v, _ = tensors
        return _holding(
            apply("attention", ctx.traced[2], (*q.shape[:-1], v.shape[-1]), q.dtype, **params), q, tracer
        )

    @staticmethod
    def backward(ctx: Any, *dys: torch.Tensor) -> Any:
        tracer, params, operands = ctx.traced
        found = apply_backward("attention", operands, tracer.read(dys[0]), ctx.needs_input_grad[2:], **params)
        return None, None, *(each and _holding(each, dys[0], tracer) for each in found)


class WholeAttention(TorchFunctionMode):
    def __init__(self, tracer: "Tracer") -> None:
        self._tracer = tracer

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.scaled_dot_product_attention:
            return self._attend(*args, **kwargs or {})
        return func(*args, **kwargs or {})

    def _attend(
        self,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        attn_mask: torch.Tensor | None = None,
        dropout_p: float = 0,
        is_causal: bool = False,
        scale: float | None = None,
        enable_gqa: bool = False,
    ) -> torch.Tensor:
        # PyTorch's own checks its arguments, and where there is dropout, it comes to the random numbers.
        own = torch.nn.functional.scaled_dot_product_attention(
            query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
        )
        shape = own.shape
        # Autocast may have chosen another type.
        if query.dtype != own.dtype and attn_mask is not None and attn_mask.is_floating_point():
            attn_mask = attn_mask.to(own.dtype)
        query, key, value = (each.to(own.dtype) for each in (query, key, value))
        items, heads = shape[:-3], shape[-3:-2]
        shared = key.shape[-3:-2] if enable_gqa else heads

        def with_four_axes(x: torch.Tensor, own_heads: torch.Size) -> torch.Tensor:
            return x.expand(*items, *own_heads, *x.shape[-2:]).reshape(
                items.numel(), own_heads.numel(), *x.shape[-2:]
            )

        operands = [with_four_axes(query, heads), with_four_axes(key, shared), with_four_axes(value, shared)]
        if attn_mask is not None and len(shape) > 4:
            attn_mask = with_four_axes(attn_mask, heads)
        y: torch.Tensor = _Attention.apply(
            self._tracer, attention_params(is_causal, scale), *operands, attn_mask
        )
        return y.view(shape)
