"""The tensors of a graph, and how to make one from others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

Shape = tuple[int, ...]
# PyTorch's integers wrap around, where these layers' would saturate.
_WRAPPING = {
    "add",
    "sub",
    "mul",
    "neg",
    "abs",
    "pow",
    "matmul",
    "conv",
    "reduce_sum",
    "reduce_prod",
    "cum_sum",
}


class CannotLowerError(Exception):
    """An operator, or this use of it, has no counterpart among the layers."""


@dataclass(eq=False)
class Node:
    layer: str
    params: dict[str, Any]
    inputs: list["Value | None"]
    outputs: list["Value | None"] = field(default_factory=list)
    output_gradient: "Value | None" = None
    """With one, it is the layer's backward pass, and has an output for each input."""


@dataclass(eq=False)
class Value:
    shape: Shape
    dtype: torch.dtype
    node: Node | None = None
    data: torch.Tensor | None = None
    """Of an argument or a constant."""
    number: float | None = None
    """Of a constant that is the same throughout."""
    lack: Exception | None = None
    """What is raised if an output depends on it."""

    @classmethod
    def of(cls, data: torch.Tensor) -> "Value":
        return cls(tuple(data.shape), data.dtype, data=data)

    @property
    def exact_data(self) -> torch.Tensor | None:
        """Of integers and truth values that are known."""
        if self.dtype.is_floating_point:
            return None
        if self.number is not None:
            return torch.tensor(self.number, dtype=self.dtype, device="cpu").expand(self.shape)
        return None if self.data is None else self.data.cpu()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def rank(self) -> int:
        return len(self.shape)


Operand = Value | float


def apply_for_all(
    layer: str,
    inputs: Sequence[Value | None],
    results: Sequence[tuple[Sequence[int], torch.dtype]],
    **params: Any,
) -> list[Value]:
    node = Node(layer, params, list(inputs))
    outputs = [Value(tuple(shape), dtype, node) for shape, dtype in results]
    node.outputs += outputs
    return outputs


def apply(
    layer: str, inputs: Sequence[Value | None], shape: Sequence[int], dtype: torch.dtype, /, **params: Any
) -> Value:
    if dtype in (torch.int8, torch.uint8) and layer in _WRAPPING:
        return cast(apply(layer, inputs, shape, torch.int64, **params), dtype)
    return apply_for_all(layer, inputs, [(shape, dtype)], **params)[0]


def apply_backward(
    layer: str, inputs: Sequence[Value | None], dy: Value, wanted: Sequence[bool], **params: Any
) -> list[Value | None]:
    node = Node(layer, params, list(inputs), output_gradient=dy)
    node.outputs = [
        Value(x.shape, x.dtype, node) if x and is_wanted else None
        for x, is_wanted in zip(inputs, wanted, strict=True)
    ]
    return node.outputs


def constant(number: float, dtype: torch.dtype = torch.float32, shape: Sequence[int] = ()) -> Value:
    return Value(tuple(shape), dtype, number=number)


def elementwise(layer: str, *operands: Operand, dtype: torch.dtype = torch.float32, **params: Any) -> Value:
    values = [each if isinstance(each, Value) else constant(each) for each in operands]
    return apply(layer, values, torch.broadcast_shapes(*(each.shape for each in values)), dtype, **params)


def cast(x: Value, dtype: torch.dtype) -> Value:
    if x.dtype == dtype:
        return x
    return apply("reorder" if dtype.is_floating_point else "cast", [x], x.shape, dtype)


def reshape(x: Value, shape: Sequence[int]) -> Value:
    if x.shape == tuple(shape):
        return x
    if x.node and x.node.layer == "reshape" and x.node.inputs[0]:
        return reshape(x.node.inputs[0], shape)
    return (
        Value(tuple(shape), x.dtype, number=x.number)
        if x.number is not None
        else _moved("reshape", x, shape, allowzero=True)
    )


def expand(x: Value, shape: Sequence[int]) -> Value:
    return (
        reshape(x, shape)
        if x.size == math.prod(shape) or x.number is not None
        else _moved("expand", x, shape)
    )


def _moved(layer: str, x: Value, shape: Sequence[int], **params: Any) -> Value:
    return apply(layer, [x], shape, x.dtype, shape=list(shape), **params)


def transpose(x: Value, order: Sequence[int]) -> Value:
    shape = [x.shape[axis] for axis in order]
    moved = [axis for axis in order if x.shape[axis] != 1]
    return (
        reshape(x, shape)
        if moved == sorted(moved)
        else apply("transpose", [x], shape, x.dtype, perm=list(order))
    )


def sliced(x: Value, axis: int, kept: range) -> Value:
    if kept == range(x.shape[axis]):
        return x
    shape = (*x.shape[:axis], len(kept), *x.shape[axis + 1 :])
    return apply(
        "slice", [x], shape, x.dtype, starts=[kept.start], ends=[kept.stop], axes=[axis], steps=[kept.step]
    )


def concat(parts: Sequence[Value], axis: int) -> Value:
    parts = [each for each in parts if each.shape[axis] > 0] or parts[:1]
    shape = list(parts[0].shape)
    shape[axis] = sum(each.shape[axis] for each in parts)
    return parts[0] if len(parts) == 1 else apply("concat", parts, shape, parts[0].dtype, axis=axis)


def flat(x: Value) -> Value:
    return reshape(x, [x.size])


def take(x: Value, positions: Value) -> Value:
    """The elements at these row-major positions."""
    return apply("gather", [flat(x), positions], positions.shape, x.dtype)


def put(x: Value, positions: Value, updates: Value, reduction: str = "none") -> Value:
    operands = [flat(x), flat(positions), flat(expand(updates, positions.shape))]
    return reshape(apply("scatter_elements", operands, [x.size], x.dtype, reduction=reduction), x.shape)


def numbered(shape: Sequence[int], first: int = 0) -> torch.Tensor:
    return torch.arange(first, first + math.prod(shape), device="cpu").view(tuple(shape))


def axis_of(x: Value, dim: int) -> int:
    return dim % max(x.rank, 1)


def reduce(op: str, x: Value, dims: int | Sequence[int] | None, dtype: torch.dtype = torch.float32) -> Value:
    """Keeps the axes. Like PyTorch, it takes none for all."""
    listed = [dims] if isinstance(dims, int) else dims or range(x.rank)
    axes = sorted({axis_of(x, dim) for dim in listed}) if x.rank else []
    return apply(
        f"reduce_{op}",
        [x],
        [1 if axis in axes else size for axis, size in enumerate(x.shape)],
        dtype,
        axes=axes,
    )
