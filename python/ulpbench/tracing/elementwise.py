"""Operators on each element. Like PyTorch's, those of several steps work in f32 and round once."""

import math
from collections.abc import Callable
from typing import Any

import torch

from ulpbench.tracing.lowering import Call, Lowering, Table
from ulpbench.tracing.values import Operand, Value, cast, constant, elementwise, expand

table: Table[Lowering] = Table()

_SAME_NAME = "abs neg sqrt exp log erf tanh sigmoid relu reciprocal rsqrt sin cos floor ceil trunc sign mish"
_UNARY: dict[str, tuple[str, dict[str, Any]]] = {name: (name, {}) for name in _SAME_NAME.split()} | {
    "silu": ("swish", {}),
    "hardswish": ("hard_swish", {}),
    "hardsigmoid": ("hard_sigmoid", {"alpha": 1 / 6}),
    "logical_not": ("not", {}),
    "isnan": ("is_nan", {}),
    "isinf": ("is_inf", {}),
}
_BINARY: dict[str, tuple[str, dict[str, Any]]] = {
    "mul": ("mul", {}),
    "maximum": ("max", {}),
    "minimum": ("min", {}),
    "clamp_min": ("max", {}),
    "clamp_max": ("min", {}),
    "fmod": ("mod", {"fmod": True}),
    "remainder": ("mod", {}),
    "_prelu_kernel": ("prelu", {}),
}
_COMPARISONS = {
    "eq": "equal",
    "ne": "equal",
    "lt": "less",
    "le": "less_or_equal",
    "gt": "greater",
    "ge": "greater_or_equal",
}
_f = elementwise
_COMPOSED: dict[str, Callable[[Value], Value]] = {
    "exp2": lambda x: _f("pow", 2, x),
    "log2": lambda x: _f("div", _f("log", x), math.log(2)),
    "log10": lambda x: _f("div", _f("log", x), math.log(10)),
    "erfc": lambda x: _f("sub", 1, _f("erf", x)),
    "tan": lambda x: _f("div", _f("sin", x), _f("cos", x)),
    "sinh": lambda x: _f("mul", _f("tanh", x), _COMPOSED["cosh"](x)),
    "cosh": lambda x: _f("mul", _f("add", _f("exp", x), _f("exp", _f("neg", x))), 0.5),
    "log_sigmoid_forward": lambda x: _f("neg", _f("softplus", _f("neg", x))),
}


def _operand(x: Operand, dtype: torch.dtype) -> Value:
    """As an operator whose result has that type takes it. A Python number stays f32 beside narrower floats."""
    if not isinstance(x, Value):
        return constant(x, torch.float32 if dtype.is_floating_point else torch.int64)
    widens = x.dtype.is_floating_point and x.dtype.itemsize < dtype.itemsize
    return x if widens or not dtype.is_floating_point else cast(x, dtype)


def _scaled(x: Operand, factor: float, dtype: torch.dtype) -> Value:
    return _operand(x, dtype) if factor == 1 else elementwise("mul", _operand(x, dtype), factor)


@table.lowers(*_UNARY)
def _unary(call: Call) -> Value:
    layer, params = _UNARY[call.name]
    return elementwise(layer, call[0], dtype=call.dtype, **params)


@table.lowers(*_COMPOSED)
def _composed(call: Call) -> Value:
    return _COMPOSED[call.name](call[0])


@table.lowers("gelu")
def _gelu(call: Call) -> Value:
    return elementwise("gelu", call[0], dtype=call.dtype, approximate=call["approximate"])


@table.lowers("leaky_relu")
def _leaky_relu(call: Call) -> Value:
    return elementwise("leaky_relu", call[0], dtype=call.dtype, alpha=call["negative_slope"])


@table.lowers("elu")
def _elu(call: Call) -> Value:
    x, scale = call[0], call["scale"]
    if scale == call["input_scale"] == 1:
        return elementwise("elu", x, dtype=call.dtype, alpha=call["alpha"])
    negative = _f("elu", _f("mul", x, call["input_scale"]), alpha=call["alpha"])
    return _f("mul", _f("where", _f("greater", x, 0, dtype=torch.bool), x, negative), scale)


@table.lowers("softplus")
def _softplus(call: Call) -> Value:
    scaled = _f("mul", call[0], call["beta"])
    is_straight = _f("greater", scaled, call["threshold"], dtype=torch.bool)
    return _f("where", is_straight, call[0], _f("div", _f("softplus", scaled), call["beta"]))


@table.lowers("round")
def _round(call: Call) -> Value | None:
    return None if call["decimals"] else elementwise("round", call[0], dtype=call.dtype)


@table.lowers(*_BINARY)
def _binary(call: Call) -> Value:
    layer, params = _BINARY[call.name]
    return elementwise(
        layer, _operand(call[0], call.dtype), _operand(call[1], call.dtype), dtype=call.dtype, **params
    )


@table.lowers("add", "sub", "rsub")
def _sum(call: Call) -> Value:
    first, second = (call[1], call[0]) if call.name == "rsub" else (call[0], call[1])
    layer = call.name.removeprefix("r")
    return elementwise(
        layer, _operand(first, call.dtype), _scaled(second, call["alpha"], call.dtype), dtype=call.dtype
    )


@table.lowers("div", "floor_divide")
def _quotient(call: Call) -> Value:
    a, b = _operand(call[0], call.dtype), _operand(call[1], call.dtype)
    rounding = "floor" if call.name == "floor_divide" else call["rounding_mode"]
    if rounding and not call.dtype.is_floating_point:
        # Half a unit keeps a whole quotient clear of the step.
        nudge = elementwise("mul", elementwise("sign", b if rounding == "floor" else a), 0.5)
        a = elementwise("add", a, nudge)
    return (
        elementwise(rounding, elementwise("div", a, b), dtype=call.dtype)
        if rounding
        else elementwise("div", a, b, dtype=call.dtype)
    )


@table.lowers("pow")
def _power(call: Call) -> Value:
    x, exponent = _operand(call[0], call.dtype), call[1]
    # The layer pow judges no base that may be 0, which these take in their stride.
    if exponent in (0, 1):
        return x if exponent else constant(1, call.dtype, call.shape)
    if exponent in (2, 3, 4, 5, 6, 7, 8):
        y = x
        for _ in range(int(exponent) - 2):
            y = elementwise("mul", y, x)
        return elementwise("mul", y, x, dtype=call.dtype)
    if layer := {0.5: "sqrt", -0.5: "rsqrt", -1: "reciprocal"}.get(exponent):
        return elementwise(layer, x, dtype=call.dtype)
    return elementwise("pow", x, _operand(exponent, call.dtype), dtype=call.dtype)


@table.lowers("clamp", "hardtanh")
def _clamp(call: Call) -> Value:
    x: Value = call[0]
    for layer, limit in (("max", call[1]), ("min", call[2])):
        if limit is not None:
            x = elementwise(
                layer,
                x,
                _operand(limit, call.dtype),
                dtype=call.dtype if limit is call[2] or call[2] is None else torch.float32,
            )
    return x


@table.lowers(*_COMPARISONS)
def _comparison(call: Call) -> Value:
    a: Value = call[0]
    b = (
        call[1]
        if isinstance(call[1], Value)
        else constant(call[1], a.dtype if a.dtype.is_floating_point else torch.float32)
    )
    holds = elementwise(_COMPARISONS[call.name], a, b, dtype=torch.bool)
    return elementwise("not", holds, dtype=torch.bool) if call.name == "ne" else holds


@table.lowers(
    *(f"{family}_{op}" for family in ("logical", "bitwise") for op in ("and", "or", "xor")), "bitwise_not"
)
def _logic(call: Call) -> Value | None:
    operands = [cast(_operand(each, torch.bool), torch.bool) for each in call.args]
    return (
        elementwise(call.name.partition("_")[2], *operands, dtype=torch.bool)
        if call.dtype == torch.bool
        else None
    )


@table.lowers("where", "masked_fill")
def _where(call: Call) -> Value:
    condition, then, otherwise = (
        (call[0], call[1], call[2]) if call.name == "where" else (call[1], call[2], call[0])
    )
    branches = [
        cast(each, call.dtype) if isinstance(each, Value) else constant(each, call.dtype)
        for each in (then, otherwise)
    ]
    return expand(elementwise("where", condition, *branches, dtype=call.dtype), call.shape)
