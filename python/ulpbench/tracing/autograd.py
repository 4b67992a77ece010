"""A formula's gradients, through PyTorch's autograd."""

from typing import Any

import torch

from ulpbench.formula import Gradients
from ulpbench.judging import leaves

__tracebackhide__ = True


def _is_float(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def differentiate(
    of: Gradients, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[torch.Tensor, ...]:
    if isinstance(of.formula, str):
        raise TypeError("the gradients of a layer's name can be judged, but not called")
    inputs, dys = list(arguments[: -of.outputs]), arguments[-of.outputs :]
    floats = [i for i, each in enumerate(inputs) if _is_float(each)]
    wrt = of.wrt if of.wrt is not None else [i for i in floats if inputs[i].requires_grad] or floats
    if not wrt:
        raise ValueError(
            "gradients(formula) takes the formula's arguments, some of them floats, and then a gradient for each output"
        )
    for each in wrt:
        if not (each in floats if isinstance(each, int) else _is_float(each) and each.requires_grad):
            raise ValueError(
                "wrt: each is the position of a float argument, or a tensor that requires a gradient"
            )
    for i in floats:
        inputs[i] = (
            inputs[i].detach().requires_grad_(any(isinstance(each, int) and each == i for each in wrt))
        )
    with torch.enable_grad(), torch.autograd.set_multithreading_enabled(False):
        outputs = [each for each in leaves(of.formula(*inputs, **keywords)) if _is_float(each)]
        if len(outputs) != len(dys):
            raise ValueError(
                f"pass outputs={len(outputs)} to gradients, and a gradient for each float output of the formula"
            )
        for y, dy in zip(outputs, dys, strict=True):
            if not _is_float(dy) or dy.shape != y.shape:
                raise ValueError(
                    f"the last arguments are the outputs' gradients, so one must be a float {list(y.shape)}"
                )
        linked = [(y, dy) for y, dy in zip(outputs, dys, strict=True) if y.requires_grad]
        sources = [inputs[each] if isinstance(each, int) else each for each in wrt]
        if not linked:
            raise ValueError("no output of the formula has a gradient")
        return torch.autograd.grad(
            [y for y, _ in linked], sources, [dy for _, dy in linked], materialize_grads=True
        )
