"""Operators that fold or rank along axes, and the norms."""

import math
from typing import Any

import torch

from ulpbench.tracing.lowering import Call, Lowering, Table
from ulpbench.tracing.values import (
    Value,
    apply,
    apply_for_all,
    axis_of,
    cast,
    constant,
    elementwise,
    flat,
    numbered,
    reduce,
    reshape,
)

table: Table[Lowering] = Table()

_FOLDS = {
    "sum": "sum",
    "mean": "mean",
    "prod": "prod",
    "amax": "max",
    "amin": "min",
    "logsumexp": "log_sum_exp",
    "any": "max",
    "all": "min",
}


def _along(call: Call) -> tuple[Value, int]:
    """The first argument with at least one axis, and the one that the operator works along."""
    x: Value = call[0] if call[0].rank and call["dim"] is not None else flat(call[0])
    return x, axis_of(x, call["dim"] or 0)


@table.lowers(*_FOLDS)
def _fold(call: Call) -> Value:
    x: Value = call[0]
    if call.name in ("any", "all"):
        x = cast(x, torch.bool)
        if call["dim"] == []:
            return x
    return reduce(_FOLDS[call.name], cast(x, call["dtype"] or x.dtype), call["dim"], call.dtype)


@table.lowers("linalg_vector_norm")
def _norm(call: Call) -> Value | None:
    layer = {1: "l1", 2: "l2"}.get(call["ord"])
    return reduce(layer, call[0], call["dim"], call.dtype) if layer else None


def _moments(x: Value, dims: Any, correction: float = 0) -> tuple[Value, Value]:
    mean = reduce("mean", x, dims)
    squares = reduce("sum_square", elementwise("sub", x, mean), dims)
    return mean, elementwise("div", squares, max(0, x.size // max(mean.size, 1) - correction))


@table.lowers("var", "var_mean", "std", "std_mean")
def _variance(call: Call) -> list[Value]:
    mean, variance = _moments(call[0], call["dim"], 1 if call["correction"] is None else call["correction"])
    return [elementwise("sqrt", variance) if call.name.startswith("std") else variance, mean]


def _arg(which: str, call: Call) -> Value:
    x, axis = _along(call)
    return apply(f"arg_{which}", [x], (*x.shape[:axis], 1, *x.shape[axis + 1 :]), torch.int64, axis=axis)


@table.lowers("argmax", "argmin")
def _place_of_extreme(call: Call) -> Value:
    return _arg(call.name.removeprefix("arg"), call)


@table.lowers("max", "min")
def _extreme(call: Call) -> list[Value]:
    if call["other"]:
        return [elementwise(call.name, call[0], call["other"], dtype=call.dtype)]
    return [reduce(call.name, call[0], call["dim"], call.dtype), _arg(call.name, call)]


def _stable_order(x: Value, axis: int, descending: bool) -> Value | None:
    """Equal elements keep their order, where top_k takes any. Computed floats are equal only within their errors."""
    if x.data is not None:
        return Value.of(x.data.detach().argsort(dim=axis, descending=descending, stable=True))
    if x.dtype.is_floating_point:
        return None
    size = x.shape[axis]
    places = Value.of(numbered([size] + [1] * (x.rank - 1 - axis)))
    keys = elementwise("add", elementwise("mul", x, -size if descending else size), places)
    results = [(x.shape, keys.dtype), (x.shape, torch.int64)]
    return apply_for_all("top_k", [keys], results, k=size, axis=axis, largest=False)[1]


@table.lowers("topk", "sort")
def _rank(call: Call) -> list[Value]:
    x, axis = _along(call)
    shape = call.shape or (1,)
    largest = call["largest"] if call.name == "topk" else call["descending"]
    if call["stable"] and (order := _stable_order(x, axis, largest)):
        return [apply("gather_elements", [x, order], shape, x.dtype, axis=axis), order]
    return apply_for_all(
        "top_k", [x], [(shape, x.dtype), (shape, torch.int64)], k=shape[axis], axis=axis, largest=largest
    )


@table.lowers("cumsum")
def _running_sum(call: Call) -> Value:
    x, axis = _along(call)
    return apply("cum_sum", [cast(x, call["dtype"] or x.dtype)], x.shape, call.dtype, axis=axis)


@table.lowers("_softmax", "_log_softmax")
def _softmax(call: Call) -> Value:
    x, axis = _along(call)
    return apply(call.name.removeprefix("_"), [x], x.shape, call.dtype, axis=axis)


def _statistics(x: Value, dims: list[int], epsilon: float) -> list[Value]:
    """What a norm saves for its backward pass."""
    mean, variance = _moments(x, dims)
    return [mean, elementwise("rsqrt", elementwise("add", variance, epsilon))]


def _scale_and_shift(call: Call, shape: list[int]) -> list[Value]:
    return [call["weight"] or constant(1, shape=shape), call["bias"] or constant(0, shape=shape)]


@table.lowers("native_layer_norm")
def _layer_norm(call: Call) -> list[Value]:
    shape = call["normalized_shape"]
    operands = [call[0], call["weight"] or constant(1, shape=shape), call["bias"]]
    y = apply("layer_norm", operands, call.shape, call.dtype, axis=-len(shape), epsilon=call["eps"])
    return [y, *_statistics(call[0], list(range(-len(shape), 0)), call["eps"])]


@table.lowers("native_group_norm")
def _group_norm(call: Call) -> list[Value]:
    x, groups = call[0], call["group"]
    y = apply(
        "group_norm",
        [x, *_scale_and_shift(call, [call["C"]])],
        call.shape,
        call.dtype,
        num_groups=groups,
        epsilon=call["eps"],
    )
    return [
        y,
        *_statistics(reshape(x, [call["N"], groups, math.prod(x.shape[1:]) // groups]), [2], call["eps"]),
    ]


def _running_statistics(call: Call) -> dict[int, Value]:
    x = call[0]
    share = call["exponential_average_factor"] if call["momentum"] is None else call["momentum"]
    return {
        i: elementwise("add", elementwise("mul", call[i], 1 - share), elementwise("mul", flat(new), share))
        for i, new in zip((3, 4), _moments(x, [0, *range(2, x.rank)], correction=1), strict=True)
        if isinstance(call[i], Value)
    }


@table.lowers(
    "native_batch_norm",
    "_native_batch_norm_legit",
    "_native_batch_norm_legit_no_training",
    "cudnn_batch_norm",
)
def _batch_norm(call: Call) -> list[Value]:
    x, is_training = call[0], bool(call["training"])
    epsilon = call["epsilon"] if call["eps"] is None else call["eps"]
    operands = [
        x,
        *_scale_and_shift(call, [x.shape[1]]),
        *([] if is_training else [call["running_mean"], call["running_var"]]),
    ]
    y = apply("batch_norm", operands, call.shape, call.dtype, epsilon=epsilon, training_mode=is_training)
    if is_training:
        call.updates = _running_statistics(call)
    saved = _statistics(x, [0, *range(2, x.rank)], epsilon) if is_training else []
    return [y, *saved, *(constant(0, each.dtype, each.shape) for each in call.outputs[1 + len(saved) :])]
