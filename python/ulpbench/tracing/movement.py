"""Operators that make, move or pick elements."""

import math
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ulpbench.tracing.lowering import Call, Lowering, Table
from ulpbench.tracing.values import (
    CannotLowerError,
    Value,
    apply,
    axis_of,
    cast,
    concat,
    constant,
    elementwise,
    expand,
    flat,
    numbered,
    put,
    reshape,
    sliced,
    take,
    transpose,
)

table: Table[Lowering] = Table()

_REDUCTIONS = {"sum": "add", "add": "add", "prod": "mul", "multiply": "mul", "amax": "max", "amin": "min"}
_PADS = [f"{mode}_pad{rank}d" for mode in ("reflection", "replication") for rank in (1, 2, 3)]


def _known(index: Value) -> torch.Tensor:
    if index.data is None:
        raise CannotLowerError("its mask is computed from floats. Use torch.where")
    return index.data.cpu()


def _indexed_by_several(x: Value, given: dict[int, Value]) -> Value:
    axes, common = list(given), torch.broadcast_shapes(*(each.shape for each in given.values()))
    others = [axis for axis in range(x.rank) if axis not in given]
    columns = [reshape(expand(cast(each, torch.int64), common), [*common, 1]) for each in given.values()]
    shape = [*common, *(x.shape[axis] for axis in others)]
    y = apply("gather_nd", [transpose(x, axes + others), concat(columns, len(common))], shape, x.dtype)
    # The indices' axes stay in place if they are neighbours, and otherwise come first.
    end = len(common) + (axes[0] if axes[-1] - axes[0] < len(axes) else 0)
    return transpose(y, [*range(len(common), end), *range(len(common)), *range(end, y.rank)])


def _indexed(x: Value, indices: list[Value | None]) -> Value:
    given = {axis: each for axis, each in enumerate(indices) if each}
    if all(each.dtype not in (torch.bool, torch.uint8) for each in given.values()):
        if len(given) > 1:
            return _indexed_by_several(x, given)
        [(axis, index)] = given.items()
        shape = (*x.shape[:axis], *index.shape, *x.shape[axis + 1 :])
        return apply("gather", [x, index], shape, x.dtype, axis=axis)
    positions = torch.ops.aten.index(numbered(x.shape), tree_map_only(Value, _known, indices))
    return take(x, Value.of(positions))


@table.lowers(
    "view",
    "_unsafe_view",
    "reshape",
    "_reshape_alias",
    "squeeze",
    "unsqueeze",
    "alias",
    "detach",
    "clone",
    "lift_fresh",
    "lift_fresh_copy",
    "_to_copy",
)
def _same_elements(call: Call) -> Any:
    return None if call.func is torch.ops.aten.view.dtype else call[0]


@table.lowers("expand", "copy")
def _broadcast(call: Call) -> Value:
    return expand(call["src"] or call[0], call.shape)


@table.lowers("permute", "transpose", "t")
def _permute(call: Call) -> Value:
    x: Value = call[0]
    order = [axis_of(x, dim) for dim in call["dims"] or range(x.rank)]
    if call.name != "permute" and x.rank > 1:
        first, second = (call[1], call[2]) if call.name == "transpose" else (0, 1)
        order[first], order[second] = order[second], order[first]
    return transpose(x, order)


def _kept(call: Call, x: Value) -> tuple[int, range]:
    axis = axis_of(x, call["dim"])
    whole = range(x.shape[axis])
    if call["index"] is not None:
        return axis, range(whole[call["index"]], whole[call["index"]] + 1)
    return axis, whole[call["start"] : call["end"] : call["step"]]


@table.lowers("slice", "select")
def _slice(call: Call) -> Value:
    return sliced(call[0], *_kept(call, call[0]))


@table.lowers("split", "split_with_sizes", "unbind")
def _split(call: Call) -> list[Value]:
    axis = axis_of(call[0], call["dim"])
    parts: list[Value] = []
    start = 0
    for each in call.outputs:
        size = 1 if call.name == "unbind" else each.shape[axis]
        parts.append(sliced(call[0], axis, range(start, start + size)))
        start += size
    return parts


@table.lowers("slice_scatter", "select_scatter")
def _replace_slice(call: Call) -> Value:
    x: Value = call[0]
    axis, kept = _kept(call, x)
    part = reshape(cast(call["src"], x.dtype), sliced(x, axis, kept).shape)
    if kept.step != 1:
        return put(x, sliced(Value.of(numbered(x.shape)), axis, kept), part)
    return concat(
        [
            sliced(x, axis, range(kept.start)),
            part,
            sliced(x, axis, range(kept.start + len(kept), x.shape[axis])),
        ],
        axis,
    )


@table.lowers("cat")
def _cat(call: Call) -> Value:
    parts = [cast(each, call.dtype) for each in call[0] if each.rank == len(call.shape)]
    return concat(parts, axis_of(parts[0], call["dim"]))


@table.lowers("constant_pad_nd")
def _pad(call: Call) -> Value:
    x: Value = call[0]
    pads = call["pad"]
    axes = [x.rank - 1 - i for i in range(len(pads) // 2)]
    number = torch.tensor(float(call["value"])).to(x.dtype).float().item()
    return (
        apply(
            "pad", [x], call.shape, x.dtype, pads=[*pads[::2], *pads[1::2]], axes=axes, constant_value=number
        )
        if axes
        else x
    )


@table.lowers("tril", "triu")
def _triangle(call: Call) -> Value:
    return apply("trilu", [call[0]], call.shape, call.dtype, k=call["diagonal"], upper=call.name == "triu")


@table.lowers(
    "flip",
    "roll",
    "repeat",
    "pixel_shuffle",
    "pixel_unshuffle",
    "channel_shuffle",
    *_PADS,
)
def _rearranged(call: Call) -> Value:
    """The operator itself says where each element comes from."""
    return take(call[0], Value.of(call.func(numbered(call[0].shape), *call.args[1:], **call.kwargs)))


@table.lowers(*(f"{name}_backward" for name in _PADS))
def _pad_backward(call: Call) -> Value:
    pad = getattr(torch.ops.aten, call.name.removesuffix("_backward"))
    positions = Value.of(pad(numbered(call.shape), call["padding"]))
    return put(constant(0, call.dtype, call.shape), positions, call["grad_output"], "add")


@table.lowers("embedding", "index_select")
def _select_slices(call: Call) -> Value:
    x: Value = call[0] if call[0].rank else flat(call[0])
    return _indexed(x, [None] * axis_of(x, call["dim"] or 0) + [call["indices"] or call["index"]])


@table.lowers("index", "_unsafe_index")
def _index(call: Call) -> Value:
    return _indexed(call[0], call["indices"])


@table.lowers("index_put", "_unsafe_index_put", "_index_put_impl")
def _index_put(call: Call) -> Value | None:
    indices = call["indices"]
    if (
        len(indices) == 1
        and indices[0].dtype == torch.bool
        and call["values"].size == 1
        and not call["accumulate"]
    ):
        mask = reshape(indices[0], indices[0].shape + (1,) * (call[0].rank - indices[0].rank))
        return apply("where", [mask, reshape(call["values"], []), call[0]], call.shape, call.dtype)
    positions = _indexed(Value.of(numbered(call.shape)), indices)
    return put(call[0], positions, call["values"], "add" if call["accumulate"] else "none")


def _with_an_axis(x: Value) -> Value:
    return x if x.rank else flat(x)


@table.lowers("gather")
def _gather(call: Call) -> Value:
    index = _with_an_axis(call["index"])
    return apply(
        "gather_elements", [_with_an_axis(call[0]), index], index.shape, call.dtype, axis=call["dim"]
    )


@table.lowers("scatter", "scatter_add", "scatter_reduce", "index_add")
def _scatter(call: Call) -> Value | None:
    x, index = _with_an_axis(call[0]), _with_an_axis(call["index"])
    axis = axis_of(x, call["dim"])
    if call["reduce"] == "mean" or call["include_self"] is False:
        return None
    if index.size == 0:
        return x
    source = call["src"] or call["source"]
    updates = _with_an_axis(source) if source else constant(call["value"], x.dtype, index.shape)
    if call.name == "index_add":
        index = expand(reshape(index, [index.size] + [1] * (x.rank - 1 - axis)), updates.shape)
        if call["alpha"] != 1:
            updates = apply("mul", [updates, constant(call["alpha"])], updates.shape, updates.dtype)
    for each, size in enumerate(index.shape):
        updates = sliced(updates, each, range(size))
    reduction = "add" if call.name.endswith("_add") else _REDUCTIONS.get(call["reduce"], "none")
    return apply("scatter_elements", [x, index, updates], x.shape, x.dtype, axis=axis, reduction=reduction)


@table.lowers(
    *(
        form.format(kind)
        for kind in ("zeros", "ones", "full", "empty")
        for form in ("{}", "{}_like", "new_{}")
    ),
    "empty_strided",
    "new_empty_strided",
    "empty_permuted",
    "scalar_tensor",
    "fill",
    "zero",
    "_efficientzerotensor",
)
def _filled(call: Call) -> Value:
    stated = [call[key] for key in ("fill_value", "value", "s") if call[key] is not None]
    if stated and isinstance(stated[0], Value):
        return expand(stated[0], call.shape)
    if "empty" in call.name:
        # What the formula never writes then shows.
        return constant(math.nan if call.dtype.is_floating_point else 0, call.dtype, call.shape)
    return constant(stated[0] if stated else int("ones" in call.name), call.dtype, call.shape)


def _unrounded(number: float) -> Value:
    """As the sum of two f32, so that a kernel may round it or not."""
    rounded = torch.tensor(number, dtype=torch.float32, device="cpu").item()
    return elementwise("add", rounded, number - rounded)


@table.lowers("linspace", "logspace")
def _evenly_spaced(call: Call) -> Value | None:
    if not call.dtype.is_floating_point:
        return None
    start, end = (each if isinstance(each, Value) else _unrounded(each) for each in call.args[:2])
    step = elementwise("div", elementwise("sub", end, start), max(call["steps"] - 1, 1))
    y = elementwise("add", elementwise("mul", Value.of(numbered(call.shape)), step), start)
    return elementwise("pow", _unrounded(call["base"]), y) if call.name == "logspace" else y


@table.lowers("arange")
def _arange(call: Call) -> Value:
    start, step = call["start"] or 0, call["step"] or 1
    steps = Value.of(numbered(call.shape))
    if start == int(start) and step == int(step):
        return Value.of(numbered(call.shape) * int(step) + int(start))
    return elementwise("add", elementwise("mul", steps, _unrounded(step)), _unrounded(start))
