"""What a kernel is held to, and the case that says so to the judge."""

import importlib.util
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ulpbench.tensors import Tensor, as_tensor, is_tensor


class UnsupportedOperatorError(NotImplementedError):
    """The formula uses something that the judge has no derived tolerance for."""


@dataclass(frozen=True)
class Gradients:
    formula: Callable[..., Any] | str
    outputs: int
    wrt: Sequence[Any] | None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        from ulpbench.tracing.autograd import differentiate

        return differentiate(self, arguments, keywords)


type Formula = Callable[..., Any] | str


def gradients(formula: Formula, *, outputs: int = 1, wrt: Sequence[Any] | None = None) -> Gradients:
    """The formula's backward pass. It takes the formula's arguments, and then a gradient for each of its outputs.

    It gives the gradients of the arguments that require one or, if none does, of all that are floats.
    `wrt` says otherwise, with the positions of arguments, or with tensors such as a module's parameters.
    """
    if outputs < 1:
        raise ValueError("outputs: a formula has at least one")
    return Gradients(formula, outputs, None if wrt is None else list(wrt))


@dataclass(frozen=True)
class Statement:
    """A case, and the tensors that are its inputs."""

    case: dict[str, Any]
    inputs: list[Tensor]
    output_types: list[str]


def is_layer(formula: Formula) -> bool:
    return isinstance(formula.formula if isinstance(formula, Gradients) else formula, str)


def layer_statement(
    formula: str | Gradients, arguments: Sequence[Any], params: dict[str, Any], actual: list[Tensor]
) -> Statement:
    for key, value in params.items():
        if is_tensor(value) and getattr(value, "shape", None) != ():
            raise TypeError(
                f"{key} is a tensor. A layer's name takes those by position, and its parameters as keywords"
            )
    tensors = [None if each is None else as_tensor(each, f"argument {i}") for i, each in enumerate(arguments)]
    described = [each and each.description() for each in tensors]
    results = [{"dtype": each.dtype} for each in actual]
    case: dict[str, Any]
    if isinstance(formula, str):
        case = {"layer": formula, "inputs": described, "outputs": results}
    else:
        inputs = described[: -formula.outputs]
        floats = [i for i, each in enumerate(inputs) if each and "f" in each["dtype"]]
        wanted = floats if formula.wrt is None else list(formula.wrt)
        if not all(isinstance(each, int) for each in wanted) or wanted != sorted(set(wanted)):
            raise ValueError("wrt: for a layer's name, it holds the positions of arguments, in order")
        if len(wanted) != len(actual):
            raise ValueError(
                f"the kernel gives {len(actual)} gradient(s) for the arguments {wanted}; wrt= chooses others"
            )
        by_input = dict(zip(wanted, results, strict=True))
        backward = {
            "output_gradients": described[-formula.outputs :],
            "input_gradients": [by_input.get(i) for i in range(max(wanted, default=-1) + 1)],
        }
        case = {"layer": formula.formula, "inputs": inputs, "backward": backward}
    return Statement(
        case | {"params": params}, [each for each in tensors if each], [each.dtype for each in actual]
    )


def require_traceable(formula: Any) -> None:
    if not callable(formula):
        raise TypeError(
            f"the formula is a {type(formula).__name__}. Give the function itself, or a layer's name, and then "
            "its arguments: the tolerance comes from the formula's steps, which its result does not show"
        )
    if importlib.util.find_spec("torch") is None:
        raise ModuleNotFoundError(
            "a function as the formula must be written in PyTorch, which is not installed. "
            'A layer\'s name, such as "matmul", needs only NumPy'
        )
