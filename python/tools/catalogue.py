"""Judges each operator of PyTorch's own catalogue, as both the kernel and the formula."""

import argparse
import sys
import types
import unittest
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import torch
import ulpbench
from torch.utils._pytree import tree_leaves, tree_map_only

# Their results are whatever the memory held.
_UNDEFINED = ("empty", "new_empty", "resize_", "resize_as_")
# The worst outcome of an operator's samples is its own.
_OUTCOMES = ["error", "fail", "missed", "rounds more", "pass", "inconclusive", "refused"]

Outcome = tuple[str, str]


def catalogue() -> list[Any]:
    # The catalogue's module imports this package only for a base class of its tests.
    sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase)  # type: ignore[assignment]
    from torch.testing._internal.common_methods_invocations import op_db

    return [op for op in op_db if not op.name.startswith(_UNDEFINED)]


def spread(samples: list[Any], count: int) -> list[tuple[int, Any]]:
    """From the last, since the first are mostly trivial."""
    places = {len(samples) - 1 - i * len(samples) // count for i in range(count)}
    return [(i, each) for i, each in enumerate(samples) if i in places]


def tensors_in(nest: Any) -> list[torch.Tensor]:
    return [each for each in tree_leaves(nest) if isinstance(each, torch.Tensor)]


def as_formula(op: Any, sample: Any) -> tuple[Callable[..., Any], list[torch.Tensor]]:
    nest = (sample.input, *sample.args), sample.kwargs

    def formula(*tensors: torch.Tensor) -> Any:
        given = iter(tensors)
        args, kwargs = tree_map_only(torch.Tensor, lambda _: next(given), nest)
        return op(*args, **kwargs)

    return formula, tensors_in(nest)


def outcome(actual: list[torch.Tensor], formula: Any, inputs: list[torch.Tensor], factor: float) -> Outcome:
    try:
        verdict = ulpbench.judge(actual, formula, *inputs)
    except (ulpbench.UnsupportedOperatorError, TypeError, ValueError) as error:
        return "refused", f"{type(error).__name__}: {error}"
    except Exception as error:
        return "error", repr(error)
    wrong = [each * factor if each.is_floating_point() else each for each in actual]
    differs = any((a.double() - b.double()).abs().gt(1e-6).any() for a, b in zip(actual, wrong, strict=True))
    if verdict and differs and ulpbench.judge(wrong, formula, *inputs):
        return "missed", verdict.message
    return verdict.status, verdict.message


def passes_in_f32(actual: list[torch.Tensor], formula: Any, inputs: list[torch.Tensor]) -> bool:
    """If so, PyTorch's 16-bit kernel failed by rounding before its last step."""
    wide = tensors_in(formula(*(x.float() if x.is_floating_point() else x for x in inputs)))
    rounded = [y.to(like.dtype) for y, like in zip(wide, actual, strict=True)]
    return bool(ulpbench.judge(rounded, formula, *inputs))


def outcomes(op: Any, dtype: torch.dtype, count: int, backward: bool) -> Iterator[tuple[int, Outcome]]:
    for i, sample in spread(list(op.sample_inputs("cpu", dtype, requires_grad=backward)), count):
        formula: Any
        formula, inputs = as_formula(op, sample)
        try:
            actual = tensors_in(formula(*(each if backward else each.clone() for each in inputs)))
            if backward:
                dys = [torch.randn_like(each) for each in actual if each.is_floating_point()]
                formula, inputs = ulpbench.gradients(formula, outputs=len(dys)), inputs + dys
                actual = list(formula(*inputs))
        except (RuntimeError, ValueError, AssertionError):
            continue  # PyTorch itself does not take this sample.
        if any(each.numel() for each in actual):
            actual = [each.clone() for each in actual]  # The judge refuses a view of an input.
            status, message = outcome(actual, formula, inputs, 1.01 if dtype == torch.float32 else 1.05)
            if status == "fail" and dtype != torch.float32 and passes_in_f32(actual, formula, inputs):
                status = "rounds more"
            yield i, (status, message)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", help="by default, all")
    parser.add_argument("--dtype", default="float32", choices=["float32", "bfloat16", "float16"])
    parser.add_argument("--samples", type=int, default=6, help="the most for each operator")
    parser.add_argument("--backward", action="store_true", help="judge the gradients")
    parser.add_argument("--verbose", action="store_true", help="also show what is refused or inconclusive")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    dtype = getattr(torch, options.dtype)
    samples: Counter[str] = Counter()
    operators = defaultdict(list)
    for op in catalogue():
        supported = op.supported_backward_dtypes("cpu") if options.backward else op.supported_dtypes("cpu")
        if dtype not in supported or op.full_name not in (options.operators or [op.full_name]):
            continue
        found = list(outcomes(op, dtype, options.samples, options.backward))
        for i, (status, message) in found:
            samples[status] += 1
            if status in _OUTCOMES[:3] or (options.verbose and status != "pass"):
                print(f"{status} {op.full_name}[{i}]: {' '.join(message.split())}", flush=True)
        if found:
            operators[min((status for _, (status, _) in found), key=_OUTCOMES.index)].append(op.full_name)
    for status in _OUTCOMES:
        print(f"{status:>12}: {len(operators[status]):3} operators, {samples[status]:4} samples")


if __name__ == "__main__":
    main()
