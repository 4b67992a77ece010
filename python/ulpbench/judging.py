"""From a kernel's outputs to a verdict."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ulpbench import _core
from ulpbench.formula import Formula, Gradients, state
from ulpbench.tensors import DTYPES, Tensor, as_tensor, gpu_preset
from ulpbench.verdict import Verdict, announce

__tracebackhide__ = True


@dataclass(frozen=True)
class Rules:
    """As in a case."""

    arithmetic: Any = None
    math: str | None = None
    tolerance: Any = None


def leaves(value: Any) -> list[Any]:
    """What stands in any nest of tuples, lists and dictionaries, but for None."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, tuple | list):
        return [leaf for each in value for leaf in leaves(each)]
    return [] if value is None else [value]


def name_of(formula: Formula) -> str:
    if isinstance(formula, Gradients):
        return f"{name_of(formula.formula)}_backward"
    return formula if isinstance(formula, str) else getattr(formula, "__name__", type(formula).__name__)


def _plain(value: Any) -> Any:
    """JSON has no infinity, so a case spells that as text."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(each) for each in value]
    if isinstance(value, np.generic):
        return _plain(value.item())
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _require_alike(actual: list[Tensor], shapes: list[list[int]], dtypes: list[str]) -> None:
    if len(actual) != len(shapes):
        raise ValueError(f"the kernel gives {len(actual)} tensor(s), but the formula {len(shapes)}")
    names = {dtype: name for name, dtype in DTYPES.items()}
    for i, (tensor, shape, dtype) in enumerate(zip(actual, shapes, dtypes, strict=True)):
        what = f"output {i}" if len(actual) > 1 else "output"
        if list(tensor.shape) != shape:
            raise ValueError(f"the kernel's {what} has shape {list(tensor.shape)}, but the formula's {shape}")
        if tensor.dtype != dtype:
            raise TypeError(
                f"the kernel's {what} is {tensor.type_name}, but the formula's {names[dtype]}. "
                "If that is intended, end the formula with the conversion"
            )


def judge_by(
    rules: Rules, actual: Any, formula: Formula, arguments: Sequence[Any], keywords: dict[str, Any]
) -> Verdict:
    given = leaves(actual)
    if not given:
        raise ValueError("the kernel gives no tensor")
    outputs = [as_tensor(each, "the kernel's output") for each in given]
    statement = state(formula, arguments, keywords, outputs)
    preset = gpu_preset(given + leaves(arguments)) if rules.arithmetic is None else None
    remarks = (
        [f"judged under the arithmetic {preset}, that of the tensors' GPU; arithmetic= states another"]
        if preset
        else []
    )
    stated = vars(rules) | {"arithmetic": preset or rules.arithmetic}
    name = name_of(formula)
    case = statement.case | {key: value for key, value in stated.items() if value is not None}
    if "nodes" in case:
        case["fused"] = "".join(c for c in name if c.isascii() and (c.isalnum() or c == "_")) or "formula"
    test = _core.Case(json.dumps(_plain(case)))
    _require_alike(outputs, test.output_shapes, statement.output_types)
    library = type(given[0]).__module__.partition(".")[0]
    judgement = test.judge(
        [each.bytes() for each in statement.inputs], [each.bytes() for each in outputs], library
    )
    return Verdict(judgement, name, remarks)


def require_pass(verdict: Verdict) -> None:
    announce(verdict)
    if not verdict:
        raise AssertionError(verdict.message)


def judge(
    actual: Any,
    formula: Formula,
    /,
    *inputs: Any,
    arithmetic: Any = None,
    math: str | None = None,
    tolerance: Any = None,
    **keywords: Any,
) -> Verdict:
    """The verdict on `actual`, a tensor or a tuple of them, as the result of `formula(*inputs, **keywords)`.

    The formula is a PyTorch function or module, or a layer's name, whose parameters are then the keywords.
    `arithmetic`, `math` and `tolerance` are as in a case.
    """
    return judge_by(Rules(arithmetic, math, tolerance), actual, formula, inputs, keywords)


def assert_accurate(
    actual: Any,
    formula: Formula,
    /,
    *inputs: Any,
    arithmetic: Any = None,
    math: str | None = None,
    tolerance: Any = None,
    **keywords: Any,
) -> Verdict:
    """As `judge`, but raises AssertionError unless the verdict is `pass`."""
    verdict = judge_by(Rules(arithmetic, math, tolerance), actual, formula, inputs, keywords)
    require_pass(verdict)
    return verdict
