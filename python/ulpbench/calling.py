"""Checks that call the kernel, to see what one result cannot show."""

import time as clock
from collections.abc import Callable
from typing import Any

import numpy as np

from ulpbench.formula import Formula, gradients
from ulpbench.judging import Rules, judge_by, leaves, require_pass
from ulpbench.tensors import as_tensor, is_tensor, is_torch
from ulpbench.verdict import Verdict

__tracebackhide__ = True

_SAMPLES = 11
_SAMPLE_NS = 10_000_000


def _each_tensor(change: Callable[[Any], Any], value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_each_tensor(change, each) for each in value)
    if type(value) is dict:
        return {key: _each_tensor(change, each) for key, each in value.items()}
    return change(value) if is_tensor(value) else value


def _copy(tensor: Any) -> Any:
    """With the same strides, since a kernel may be wrong only for those."""
    if is_torch(tensor):
        storage = tensor.untyped_storage().clone()
        return (
            tensor.new_empty(0).detach().set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())
        )
    if isinstance(tensor, np.ndarray) and tensor.size > 0:
        reaches = [(size - 1) * stride for size, stride in zip(tensor.shape, tensor.strides, strict=True)]
        memory = np.zeros(sum(map(abs, reaches)) + tensor.itemsize, np.uint8)
        copy: Any = np.ndarray(
            tensor.shape, tensor.dtype, memory, -sum(min(each, 0) for each in reaches), tensor.strides
        )
        copy[...] = tensor
        return copy
    return tensor.copy()


def _is_float(tensor: Any) -> bool:
    return "f" in as_tensor(tensor, "an argument").dtype


def _refilled(tensor: Any, reverses: bool) -> Any:
    """Other values in the same memory, where the library allows that. A factor keeps a mask's or a table's form."""
    if is_torch(tensor):
        distinct = tensor[tuple(slice(None if stride else 1) for stride in tensor.stride())]
        other = distinct.float() * 0.75
        distinct.copy_(other.flip(list(range(other.dim()))) if reverses else other)
        return tensor
    other = (tensor.astype("float32") * 0.75)[
        (slice(None, None, -1 if reverses else 1),) * tensor.ndim
    ].astype(tensor.dtype)
    if not isinstance(tensor, np.ndarray):
        return other
    tensor[...] = other
    return tensor


def _wait_for(outputs: Any) -> None:
    for tensor in leaves(outputs):
        if is_torch(tensor) and not tensor.is_cpu:
            import torch

            torch.accelerator.synchronize(tensor.device)
        elif hasattr(tensor, "block_until_ready"):
            tensor.block_until_ready()
        elif hasattr(getattr(tensor, "device", None), "synchronize"):
            tensor.device.synchronize()


class _Calls:
    """The kernel gets copies, so that it cannot change what it is judged on."""

    def __init__(
        self,
        kernel: Callable[..., Any],
        formula: Formula,
        arguments: tuple[Any, ...],
        keywords: dict[str, Any],
        rules: Rules,
    ) -> None:
        self.kernel = kernel
        self.formula = formula
        self.rules = rules
        self.data = (arguments, keywords)
        self.given = _each_tensor(_copy, self.data)

    def call(self) -> Any:
        return self.kernel(*self.given[0], **self.given[1])

    def judged(self, outputs: Any, formula: Formula, *more: Any) -> Verdict:
        verdict = judge_by(self.rules, outputs, formula, (*self.data[0], *more), self.data[1])
        for i, (before, now) in enumerate(zip(leaves(self.data), leaves(self.given), strict=True)):
            if is_tensor(before) and not np.array_equal(
                as_tensor(before, "").bytes(), as_tensor(now, "").bytes()
            ):
                _blame(verdict, "changed_input", f"it changes its argument {i}")
        return verdict

    def time(self, verdict: Verdict) -> None:
        def mean_ns(calls: int) -> float:
            start = clock.perf_counter_ns()
            for _ in range(calls):
                outputs = self.call()
            _wait_for(outputs)
            return (clock.perf_counter_ns() - start) / calls

        calls = max(1, round(_SAMPLE_NS / mean_ns(3)))
        verdict._judgement.add_times([mean_ns(calls) for _ in range(_SAMPLES)], calls)
        verdict._read()

    def on_other_data(self) -> Verdict:
        floats = [each for each in leaves(self.given) if is_tensor(each) and _is_float(each)]
        self.given = _each_tensor(
            lambda each: _refilled(each, each is floats[0]) if _is_float(each) else each, self.given
        )
        self.data = _each_tensor(_copy, self.given)
        return self.judged(self.call(), self.formula)

    def through_autograd(self) -> Verdict:
        import torch

        arguments = self.given[0]
        floats = [i for i, each in enumerate(arguments) if is_torch(each) and each.is_floating_point()]
        wanted = [i for i in floats if self.data[0][i].requires_grad] or floats
        if not wanted:
            raise ValueError("backward=True needs a float tensor of PyTorch among the positional arguments")
        with torch.enable_grad():
            inputs = [arguments[i].requires_grad_() for i in wanted]
            outputs = [each for each in leaves(self.call()) if each.is_floating_point()]
        linked = [i for i, each in enumerate(outputs) if each.requires_grad]
        if not linked:
            raise ValueError(
                "backward=True, but autograd knows nothing of the kernel: wrap it in a torch.autograd.Function"
            )
        generator = torch.Generator().manual_seed(0)
        dys = [torch.randn(each.shape, generator=generator).to(each) for each in outputs]
        found = torch.autograd.grad(
            [outputs[i] for i in linked], inputs, [dys[i].clone() for i in linked], materialize_grads=True
        )
        return self.judged(found, gradients(self.formula, outputs=len(dys), wrt=wanted), *dys)


def _blame(verdict: Verdict, kind: str | None, cause: str) -> None:
    verdict._judgement.add_conduct(kind, cause)
    verdict._read()


def check(
    kernel: Callable[..., Any],
    formula: Formula,
    /,
    *inputs: Any,
    backward: bool = False,
    time: bool = False,
    arithmetic: Any = None,
    math: str | None = None,
    tolerance: Any = None,
    **keywords: Any,
) -> Verdict:
    """Calls `kernel(*inputs, **keywords)`, and raises AssertionError unless it computes the formula.

    It is called again with other data in the same memory, and must leave its arguments as they were.
    With `backward`, its gradients are checked too. With `time`, the verdict has `time_ns`.
    """
    if not callable(kernel):
        raise TypeError("check takes the kernel itself; assert_accurate takes its result")
    rules = Rules(arithmetic, math, tolerance)
    calls = _Calls(kernel, formula, inputs, keywords, rules)
    verdict = calls.judged(calls.call(), formula)
    if verdict and time:
        calls.time(verdict)
    if verdict and (later := calls.on_other_data()).status == "fail":
        verdict = later
        _blame(verdict, None, "it is right at first, but not when it is called again on other data")
    require_pass(verdict)
    if backward:
        require_pass(_Calls(kernel, formula, inputs, keywords, rules).through_autograd())
    return verdict
