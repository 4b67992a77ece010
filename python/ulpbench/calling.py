"""Checks that call the kernel, to see what one result cannot show."""

import time as clock
from collections.abc import Callable
from typing import Any

import numpy as np

from ulpbench.formula import Formula, gradients, is_layer
from ulpbench.judging import Rules, judge_by, leaves, map_leaves, name_of, require_pass, trace_of
from ulpbench.tensors import as_tensor, is_tensor, is_torch
from ulpbench.verdict import Verdict

__tracebackhide__ = True

_SAMPLES = 11
_SAMPLE_NS = 10_000_000
# None that a test is likely to use, or the gradient would be a copy of its first argument.
_SEED = 0x9E3779B9


type _Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def _is_array(value: Any) -> bool:
    return is_tensor(value) and not isinstance(value, np.generic)


def _copies(data: _Arguments) -> _Arguments:
    storages: dict[int, Any] = {}
    copies: _Arguments = map_leaves(lambda each: _copy(each, storages) if _is_array(each) else each, data)
    return copies


def _copy(tensor: Any, storages: dict[int, Any]) -> Any:
    """With the same strides, since a kernel may be wrong only for those. Views of one tensor stay so."""
    if is_torch(tensor):
        as_tensor(tensor, "an argument")
        memory = tensor.untyped_storage()
        if memory._cdata not in storages:
            storages[memory._cdata] = memory.clone()
        view = tensor.new_empty(0).detach()
        view.set_(storages[memory._cdata], tensor.storage_offset(), tensor.shape, tensor.stride())
        return (view._neg_view() if tensor.is_neg() else view).requires_grad_(tensor.requires_grad)
    if isinstance(tensor, np.ndarray) and tensor.size > 0:
        reaches = [(size - 1) * stride for size, stride in zip(tensor.shape, tensor.strides, strict=True)]
        memory = np.zeros(sum(map(abs, reaches)) + tensor.itemsize, np.uint8)
        copy: Any = np.ndarray(
            tensor.shape, tensor.dtype, memory, -sum(min(each, 0) for each in reaches), tensor.strides
        )
        copy[...] = tensor
        return copy
    if not hasattr(tensor, "copy"):
        raise TypeError(
            f"check cannot copy a {type(tensor).__name__}; give the kernel's result to assert_accurate"
        )
    return tensor.copy()


def _is_float(value: Any) -> bool:
    return _is_array(value) and "f" in as_tensor(value, "an argument").dtype


def _other_values(values: Any, reversed_values: Any) -> Any:
    """They keep the forms that kernels rely on most: masks, triangles and powers of two."""

    def holes(each: Any) -> Any:
        return (each == 0) | (abs(each) == np.inf)

    if ((values == 0) | (abs(values) == 1)).all():
        return values
    reverses = reversed_values is not None and (holes(values) == holes(reversed_values)).all()
    return (reversed_values if reverses else values) * 0.5


def _refilled(tensor: Any, original: Any, reverses: bool) -> Any:
    """Other values in the same memory, where the library allows that."""
    if is_torch(tensor):
        distinct = tuple(slice(None if stride else 1) for stride in tensor.stride())
        values = original.detach()[distinct].float()
        other = _other_values(values, values.flip(list(range(values.dim()))) if reverses else None)
        tensor.detach()[distinct].copy_(other)
        return tensor
    values = original.astype("float32")
    other = _other_values(values, values[(slice(None, None, -1),) * values.ndim] if reverses else None)
    if not isinstance(tensor, np.ndarray):
        return other.astype(original.dtype).copy()
    tensor[...] = other.astype(original.dtype)
    return tensor


def _differ(before: Any, now: Any) -> bool:
    if not _is_array(before) or (hasattr(now, "is_deleted") and now.is_deleted()):  # donated to JAX
        return False
    return not np.array_equal(as_tensor(before, "").bytes(), as_tensor(now, "").bytes())


def _storage_bytes(tensor: Any) -> Any:
    import torch

    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


def _parameters(kernel: Any, formula: Any) -> dict[str, tuple[Any, Any]]:
    """A module's parameters that require a gradient, by name: the kernel's, and the formula's."""
    import torch

    def named(module: Any) -> dict[str, Any]:
        found = module.named_parameters() if isinstance(module, torch.nn.Module) else []
        return {name.replace("_orig_mod.", ""): each for name, each in found}

    own = named(kernel)
    pairs = {}
    for name, each in named(formula).items():
        if each.requires_grad:
            is_shared = not own or any(each is other for other in own.values())
            twin = each if is_shared else own.get(name)
            if twin is None or not twin.requires_grad:
                raise ValueError(
                    f"backward=True, but the kernel has no parameter {name} that requires a gradient. "
                    "Freeze the formula's, or pair them yourself with gradients(formula, wrt=...)"
                )
            pairs[name] = twin, each
    return pairs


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
        self.given = _copies(self.data)
        self.names = [
            f"argument {key}" + ("" if len(leaves(value)) == 1 else f"[{i}]")
            for key, value in [*enumerate(arguments), *keywords.items()]
            for i in range(len(leaves(value)))
        ]

    def call(self) -> Any:
        return self.kernel(*self.given[0], **self.given[1])

    def _watch(self, verdict: Verdict, written: list[int]) -> None:
        pairs = list(zip(leaves(self.data), leaves(self.given), strict=True))
        changed = [i for i, pair in enumerate(pairs) if i not in written and _differ(*pair)]
        for i in changed:
            _blame(verdict, "changed_input", f"it changes its {self.names[i]}")
        if changed and not is_layer(self.formula):
            verdict._remarks.append("if it is meant to, make the formula change that in place too")
        storages = {now.untyped_storage()._cdata: i for i, (_, now) in enumerate(pairs) if is_torch(now)}
        for i in changed + written:
            if is_torch(pairs[i][1]):
                storages.pop(pairs[i][1].untyped_storage()._cdata, None)
        for i in storages.values():
            if not _storage_bytes(pairs[i][0]).equal(_storage_bytes(pairs[i][1])):
                _blame(verdict, "out_of_bounds", f"it writes beside the elements of its {self.names[i]}")

    def forward(self, is_followed: bool = False) -> tuple[Any, Verdict]:
        # Before the call, since the kernel may change what the formula closes over.
        traced = None if is_layer(self.formula) else trace_of(self.formula, *self.data, True).snapshot()
        written = traced.written if traced else []
        after = [leaves(self.given)[i] for i in written]
        # Autograd lets nothing write to a leaf, which each copy is.
        for each in filter(is_torch, after):
            if is_followed and each.is_floating_point():
                raise ValueError(
                    "backward=True cannot follow a write to an argument: clone it in both functions"
                )
            each.requires_grad_(False)
        outputs = self.call()
        verdict = judge_by(self.rules, outputs, self.formula, *self.data, traced, after)
        if not verdict:
            for at, i in enumerate(written, len(leaves(outputs))):
                verdict._remarks.append(f"output {at} is {self.names[i]}, which the formula changes in place")
        self._watch(verdict, written)
        return traced.in_order(outputs) if traced else leaves(outputs), verdict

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
        originals = iter(leaves(self.data))
        first = next(filter(_is_float, leaves(self.data)), None)

        def refilled(each: Any) -> Any:
            original = next(originals)
            if _is_float(original):
                return _refilled(each, original, original is first)
            if is_torch(original) and _differ(original, each):
                return each.copy_(original)
            return _copy(original, {}) if _is_array(original) and not is_torch(original) else each

        self.given = map_leaves(refilled, self.given)
        self.data = _copies(self.given)
        return self.forward()[1]

    def _flat_formula(self) -> Formula:
        """It takes the leaves of the arguments, so that each has a position."""
        formula = self.formula
        if isinstance(formula, str):
            return formula

        def flat(*values: Any) -> Any:
            rest = iter(values)
            arguments, keywords = map_leaves(lambda _: next(rest), self.data)
            return formula(*arguments, **keywords)

        flat.__name__ = name_of(formula)
        return flat

    def through_autograd(self) -> Verdict:
        import torch

        given = leaves(self.given)
        floats = [i for i, each in enumerate(given) if is_torch(each) and each.is_floating_point()]
        wanted = [i for i in floats if given[i].requires_grad] or floats
        parameters = _parameters(self.kernel, self.formula)
        sources = [given[i].requires_grad_() for i in wanted] + [own for own, _ in parameters.values()]
        if not sources:
            raise ValueError("backward=True needs a float tensor of PyTorch among the arguments")
        # A kernel may take another path when it has to save for its backward pass.
        results, verdict = self.forward(is_followed=True)
        if not verdict:
            verdict._remarks.append("it is right only while autograd does not follow it")
            return verdict
        outputs = [each for each in results if is_torch(each) and each.is_floating_point()]
        linked = [i for i, each in enumerate(outputs) if each.requires_grad]
        if not linked:
            raise ValueError(
                "backward=True, but autograd knows nothing of the kernel: wrap it in a torch.autograd.Function"
            )
        generator = torch.Generator().manual_seed(_SEED)
        dys = [torch.randn(each.shape, generator=generator, device="cpu").to(each) for each in outputs]
        handed = [dys[i].clone() for i in linked]
        found = torch.autograd.grad([outputs[i] for i in linked], sources, handed, materialize_grads=True)
        arguments, keywords = leaves(self.data), {}
        wrt = wanted + [theirs for _, theirs in parameters.values()]
        if is_layer(self.formula):
            arguments, keywords = list(self.data[0]), self.data[1]
            positions = [i for i, each in enumerate(arguments) if each is not None]
            wrt = [positions[i] for i in wanted]
        formula = gradients(self._flat_formula(), outputs=len(dys), wrt=wrt)
        verdict = judge_by(self.rules, found, formula, (*arguments, *dys), keywords)
        if not verdict:
            names = [self.names[i] for i in wanted] + list(parameters)
            verdict._remarks.append(
                f"from output 0 on, these are the gradients of {', '.join(names)}; requires_grad chooses among them"
            )
        self._watch(verdict, [])
        if any(_differ(dys[i], each) for i, each in zip(linked, handed, strict=True)):
            _blame(verdict, "changed_input", "it changes its output's gradient, which autograd may share")
        return verdict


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
    other_data: bool = True,
    arithmetic: Any = None,
    math: str | None = None,
    tolerance: Any = None,
    **keywords: Any,
) -> Verdict:
    """Calls `kernel(*inputs, **keywords)`, and raises AssertionError unless it computes the formula.

    It must change only those arguments that the formula changes. Unless `other_data` is false, it is
    called again with other values in the same memory.
    With `backward`, its gradients are checked too. With `time`, the verdict has `time_ns`.
    """
    if not callable(kernel):
        raise TypeError("check takes the kernel itself; assert_accurate takes its result")
    if backward and not any(map(is_torch, leaves((inputs, keywords)))):
        raise ValueError(
            "backward=True needs PyTorch's tensors. For others, give assert_accurate gradients(formula)"
        )
    rules = Rules(arithmetic, math, tolerance)
    calls = _Calls(kernel, formula, inputs, keywords, rules)
    verdict = calls.forward()[1]
    if verdict and time:
        calls.time(verdict)
    if verdict and other_data and (later := calls.on_other_data()).status == "fail":
        verdict = later
        _blame(verdict, None, "it is right at first, but not when it is called again on other data")
        verdict._remarks.append("if it relies on a form that its data has, pass other_data=False")
    require_pass(verdict)
    if backward:
        import torch

        with torch.inference_mode(False), torch.enable_grad():
            require_pass(_Calls(kernel, formula, inputs, keywords, rules).through_autograd())
    return verdict
