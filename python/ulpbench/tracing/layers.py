"""Products, and the operators with windows. These have backward passes that PyTorch does not take apart."""

from typing import Any

import torch

from ulpbench.tracing.lowering import Call, Lowering, Table
from ulpbench.tracing.values import (
    CannotLowerError,
    Value,
    apply,
    apply_backward,
    constant,
    elementwise,
    flat,
    numbered,
    reduce,
    reshape,
)

table: Table[Lowering] = Table()


@table.lowers("mm", "bmm", "mv", "dot", "_int_mm")
def _product(call: Call) -> Value:
    return apply("matmul", [call[0], call[1]], call.shape, call.dtype)


@table.lowers("addmm", "baddbmm", "addmv")
def _product_and_sum(call: Call) -> Value:
    alpha, beta = (call[key] if call.dtype.is_floating_point else int(call[key]) for key in ("alpha", "beta"))
    bias = None if beta == 0 else call[0] if beta == 1 else elementwise("mul", call[0], beta)
    if alpha == 1:
        return apply("matmul", [call[1], call[2], bias], call.shape, call.dtype)
    scaled = elementwise("mul", apply("matmul", [call[1], call[2]], call.shape, torch.float32), alpha)
    return elementwise("add", scaled, bias) if bias else scaled


@table.lowers("_scaled_mm")
def _scaled_product(call: Call) -> Value:
    scales = call["scale_a"], call["scale_b"]
    if call["scale_result"] or any(
        each.size not in (1, size) for each, size in zip(scales, call.shape, strict=True)
    ):
        raise CannotLowerError(
            "only scales for a whole operand, or for its rows or columns, are known. Multiply others out"
        )
    y = apply("matmul", [call[0], call[1]], call.shape, torch.float32)
    y = elementwise(
        "mul",
        elementwise("mul", y, reshape(scales[0], [scales[0].size, 1])),
        reshape(scales[1], [scales[1].size]),
    )
    return elementwise("add", y, call["bias"]) if call["bias"] else y


@table.lowers("_grouped_mm")
def _grouped_product(call: Call) -> Value:
    """A mixture of experts: `offs` says where each group's rows end or, in the weights' gradient, its terms."""
    a, b, ends = call[0], call[1], call["offs"]
    if a.rank != 2 or call["bias"]:
        raise CannotLowerError("no layer groups columns or whole matrices, or does so with a bias")
    places = Value.of(numbered([a.shape[0] if b.rank == 3 else a.shape[1]]))
    is_past = elementwise("less_or_equal", reshape(ends, [ends.size, 1]), places, dtype=torch.bool)
    groups = flat(reduce("sum", is_past, 0, torch.int64))
    if b.rank == 3:
        return apply("grouped_matmul", [a, b, groups], call.shape, call.dtype)
    is_own = elementwise("equal", groups, Value.of(numbered([ends.size, 1, 1])), dtype=torch.bool)
    own = elementwise("where", is_own, a, constant(0, a.dtype), dtype=a.dtype)
    return apply("matmul", [own, b], call.shape, call.dtype)


def _per_axis(stated: Any, axes: int) -> list[int]:
    listed = [stated] if isinstance(stated, int) else list(stated)
    return listed * axes if len(listed) == 1 else listed


def _window(call: Call, axes: int) -> dict[str, Any]:
    return {
        "strides": _per_axis(call["stride"] or call["kernel_size"], axes),
        "pads": 2 * _per_axis(call["padding"], axes),
        "dilations": _per_axis(call["dilation"] or 1, axes),
    }


@table.lowers("convolution", "convolution_backward")
def _convolution(call: Call) -> Any:
    x, w = call["input"], call["weight"]
    layer = "conv_transpose" if call["transposed"] else "conv"
    params = _window(call, x.rank - 2) | {"group": call["groups"]}
    if call["transposed"]:
        params["output_padding"] = _per_axis(call["output_padding"], x.rank - 2)
    dy = call["grad_output"]
    if not dy:
        return apply(layer, [x, w, call["bias"]], call.shape, call.dtype, **params)
    found = apply_backward(layer, [x, w, constant(0, w.dtype, [dy.shape[1]])], dy, [True] * 3, **params)
    # PyTorch may give the weights' gradient unasked, beside the bias's.
    mask = call["output_mask"]
    return (
        found
        if len(call.outputs) == 3
        else [
            each
            for each, is_wanted in zip(
                found, mask if sum(mask) == len(call.outputs) else [False, True, True], strict=True
            )
            if is_wanted
        ]
    )


def _image_layer(layer: str, call: Call, axes: int, /, **params: Any) -> Any:
    """Forward or backward, on an image that may lack its batch axis."""

    def batched(shape: tuple[int, ...]) -> tuple[int, ...]:
        return (1,) * (axes + 2 - len(shape)) + shape

    if not call.dtype.is_floating_point and layer != "max_pool" and "nearest_mode" not in params:
        raise CannotLowerError("no layer rounds a mean of integers as PyTorch does")
    x = call["self"] or constant(0, call.dtype, call.shape)
    x = reshape(x, batched(x.shape))
    if dy := call["grad_output"]:
        return apply_backward(layer, [x], reshape(dy, batched(dy.shape)), [True], **params)[0]
    return apply(layer, [x], batched(call.shape), call.dtype, **params)


def _with_backward(names: list[str]) -> list[str]:
    return names + [f"{name}_backward" for name in names]


@table.lowers(
    *_with_backward(
        [
            f"{kind}_pool{rank}d{end}"
            for rank in (2, 3)
            for kind, end in (("avg", ""), ("max", "_with_indices"))
        ]
    )
)
def _pool(call: Call) -> Any:
    axes = 3 if "3d" in call.name else 2
    params = _window(call, axes) | {
        "kernel_shape": _per_axis(call["kernel_size"], axes),
        "ceil_mode": call["ceil_mode"],
    }
    if call["divisor_override"]:
        raise CannotLowerError("no layer has divisor_override")
    if call.name.startswith("avg"):
        return _image_layer("average_pool", call, axes, **params, count_include_pad=call["count_include_pad"])
    return _image_layer("max_pool", call, axes, **params)


@table.lowers(
    *_with_backward([f"{kind}_pool{rank}d" for rank in (2, 3) for kind in ("_adaptive_avg", "adaptive_max")])
)
def _adaptive_pool(call: Call) -> Any:
    """Where its windows are all alike."""
    axes = 3 if "3d" in call.name else 2
    pooled = (call["grad_output"] or call).shape
    sizes = list(zip(call["self"].shape[-axes:], pooled[-axes:], strict=True))
    if any(size % count for size, count in sizes):
        return None
    window = [size // count for size, count in sizes]
    layer = "average_pool" if "avg" in call.name else "max_pool"
    return _image_layer(layer, call, axes, kernel_shape=window, strides=window)


_RESIZES = ["upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d"] + [
    f"{kind}{rank}d" for rank in (1, 2, 3) for kind in ("upsample_nearest", "_upsample_nearest_exact")
]


@table.lowers(*_with_backward(_RESIZES))
def _resize(call: Call) -> Any:
    if call.func._overloadname == "vec":
        return None
    sizes = call["output_size"]
    stated = (
        [call["scales"]] if len(sizes) == 1 else [call[f"scales_{axis}"] for axis in "dhw"[-len(sizes) :]]
    )
    if "exact" in call.name:
        mode = {"nearest_mode": "round_prefer_ceil"}
    elif "nearest" in call.name:
        mode = {"nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
    else:
        mode = {
            "mode": "linear",
            "coordinate_transformation_mode": "align_corners" if call["align_corners"] else "half_pixel",
        }
    extent = {"scales": stated} if all(stated) and not call["align_corners"] else {"sizes": sizes}
    return _image_layer("resize", call, len(sizes), axes=list(range(2, 2 + len(sizes))), **mode, **extent)


def attention_params(is_causal: bool, scale: float | None) -> dict[str, Any]:
    return {"is_causal": is_causal} | ({} if scale is None else {"scale": scale})


@table.lowers(
    *_with_backward(
        [
            f"_scaled_dot_product_{kind}"
            for kind in (
                "flash_attention_for_cpu",
                "flash_attention",
                "efficient_attention",
                "cudnn_attention",
            )
        ]
    )
)
def _fused_attention(call: Call) -> list[Any]:
    """Where one of PyTorch's own modules has chosen a kernel."""
    if call["dropout_p"]:
        raise CannotLowerError("dropout is random. Put a module in eval()")
    operands = [call["query"], call["key"], call["value"], call["attn_mask"] or call["attn_bias"]]
    params = attention_params(call["is_causal"], call["scale"])
    if dy := call["grad_out"] or call["grad_out_"]:
        return apply_backward("attention", operands, dy, [True] * 4, **params)[: len(call.outputs)]
    return [apply("attention", operands, call.shape, call.dtype, **params)]
