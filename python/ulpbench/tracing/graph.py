"""Spells out the part of a graph that its outputs depend on, as a fused case."""

import graphlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch

from ulpbench.formula import Statement
from ulpbench.tensors import Tensor, as_tensor, judged_dtype
from ulpbench.tracing.values import Node, Value, apply

_REARRANGING = {"reshape", "transpose", "slice", "concat"}


def _dtype_name(dtype: torch.dtype) -> str:
    return judged_dtype(str(dtype).removeprefix("torch."), "a tensor of the formula")


def _operands(node: Node) -> list[Value]:
    return [each for each in [*node.inputs, node.output_gradient] if each]


def _nodes_for(outputs: Sequence[Value]) -> list[Node]:
    sources: dict[Node, list[Node]] = {}
    waiting = list(outputs)
    while waiting:
        value = waiting.pop()
        if value.lack:
            raise value.lack
        if value.node and value.node not in sources:
            sources[value.node] = [each.node for each in _operands(value.node) if each.node]
            waiting += _operands(value.node)
    return list(graphlib.TopologicalSorter(sources).static_order())


def _rounded_at_the_end(outputs: Sequence[Value], readers: Counter[Value]) -> set[Value]:
    """The 16-bit tensors that are only rearranged into an output. That rounds once, which is the sharper check."""
    found = set()
    waiting = [
        each for each in outputs if readers[each] == 1 and each.dtype in (torch.float16, torch.bfloat16)
    ]
    while waiting:
        node = waiting.pop().node
        if node and node.layer in _REARRANGING:
            own = [each for each in _operands(node) if readers[each] == 1 and each.node]
            found.update(own)
            waiting += own
    return found


class _Writer:
    def __init__(self, arguments: Sequence[Value], outputs: Sequence[Value]) -> None:
        self.nodes = _nodes_for(outputs)
        self.readers = Counter([*outputs, *(each for node in self.nodes for each in _operands(node))])
        self.unrounded = _rounded_at_the_end(outputs, self.readers)
        self.names: dict[Value, str] = {}
        self.inputs: dict[str, Tensor] = {}
        for i, argument in enumerate(arguments):
            if argument in self.readers:
                self._add_input(argument, f"argument_{i}")

    def _add_input(self, value: Value, name: str) -> None:
        self.names[value] = name
        self.inputs[name] = as_tensor(value.data, "a tensor of the formula")

    def operand(self, value: Value | None) -> Any:
        if value is None:
            return None
        if value.number is not None:
            fill = {
                "kind": "constant",
                "value": torch.tensor(value.number, dtype=torch.float64).to(value.dtype).double().item(),
            }
            return {"shape": value.shape, "dtype": _dtype_name(value.dtype), "fill": fill}
        if value not in self.names:
            self._add_input(value, f"constant_{len(self.names)}")
        return self.names[value]

    def result(self, value: Value | None, layer: str) -> Any:
        if value is None:
            return None
        self.names[value] = f"{layer}_{len(self.names)}"
        dtype = torch.float32 if value in self.unrounded else value.dtype
        return {"name": self.names[value], "shape": value.shape, "dtype": _dtype_name(dtype)}

    def node(self, node: Node) -> dict[str, Any]:
        stated = {
            "layer": node.layer,
            "params": node.params,
            "inputs": [self.operand(each) for each in node.inputs],
        }
        if not node.output_gradient:
            return stated | {"outputs": [self.result(each, node.layer) for each in node.outputs]}
        given = [self.operand(node.output_gradient)]
        wanted = [
            self.result(each if each in self.readers else None, f"{node.layer}_backward")
            for each in node.outputs
        ]
        return stated | {"backward": {"output_gradients": given, "input_gradients": wanted}}


def statement_of(arguments: Sequence[Value], results: Sequence[Value]) -> Statement:
    outputs: list[Value] = []
    for each in results:
        outputs.append(
            each if each.node and each not in outputs else apply("reorder", [each], each.shape, each.dtype)
        )
    writer = _Writer(arguments, outputs)
    nodes = [writer.node(node) for node in writer.nodes]
    inputs = [{"name": name} | tensor.description() for name, tensor in writer.inputs.items()]
    case = {"inputs": inputs, "nodes": nodes, "outputs": [writer.names[each] for each in outputs]}
    return Statement(case, list(writer.inputs.values()), [_dtype_name(each.dtype) for each in outputs])
