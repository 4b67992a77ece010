"""From a kernel's outputs to a verdict."""

import copy
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from ulpbench import _core
from ulpbench.formula import Formula, Gradients, Statement, is_layer, layer_statement, require_traceable
from ulpbench.tensors import DTYPES, Tensor, as_tensor, gpu_preset, is_torch, share_memory
from ulpbench.verdict import Verdict, announce

__tracebackhide__ = True


@dataclass(frozen=True)
class Rules:
    """As in a case."""

    arithmetic: Any = None
    math: str | None = None
    tolerance: Any = None


type Place = tuple[Any, ...]
"""The keys of the dictionaries that something stands in."""


def _placed(value: Any, place: Place = ()) -> list[tuple[Place, Any]]:
    if isinstance(value, Mapping):
        return [leaf for key, each in value.items() for leaf in _placed(each, (*place, key))]
    if isinstance(value, tuple | list):
        return [leaf for each in value for leaf in _placed(each, place)]
    return [(place, value)]


def leaves(value: Any) -> list[Any]:
    """What stands in any nest of tuples, lists and dictionaries, but for None."""
    return [leaf for _, leaf in _placed(value) if leaf is not None]


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """The same nest, with each of its `leaves` changed."""
    if isinstance(value, Mapping):
        changed = copy.copy(value) if isinstance(value, dict) else {}
        for key, each in value.items():
            changed[key] = map_leaves(change, each)
        return changed
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))([map_leaves(change, each) for each in value])
    return None if value is None else change(value)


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
                "If that is intended, write the conversion, or the kernel's autocast, into the formula"
            )


@dataclass(frozen=True)
class Traced:
    """A function's case, and what its outputs are beyond their values."""

    statement: Statement
    places: list[tuple[Place, bool]]
    """Of each result, and whether it is None."""
    views: list[bool]
    """Whether each output is a view of an argument that the formula leaves as it is."""
    written: list[int]
    """The leaves of the arguments that the formula changes in place. They are its last outputs."""

    def snapshot(self) -> "Traced":
        inputs = [each.snapshot() for each in self.statement.inputs]
        return replace(self, statement=replace(self.statement, inputs=inputs))

    def in_order(self, actual: Any) -> list[Any]:
        """The kernel's tensors. Where both give dictionaries, keys match them to the formula's."""
        given = _placed(actual)
        keys = [
            [place for place, leaf in given if leaf is not None],
            [place for place, none in self.places if not none],
        ]
        if any(keys[0]) and any(keys[1]):
            if set(keys[0]) != set(keys[1]):
                ours, theirs = (sorted({".".join(map(str, place)) for place in each}) for each in keys)
                raise ValueError(f"the kernel gives the keys {ours}, but the formula {theirs}")
            waiting = {
                place: [leaf for at, leaf in given if at == place and leaf is not None] for place in keys[1]
            }
            return [waiting[place].pop(0) for place in keys[1] if waiting[place]] + leaves(waiting)
        nones = [leaf is None for _, leaf in given], [none for _, none in self.places]
        if sorted(nones[0]) == sorted(nones[1]) and nones[0] != nones[1]:
            raise ValueError("the kernel gives None in another place than the formula")
        return leaves(actual)


def _number(value: Any) -> Any:
    """NumPy's own arithmetic gives these where a Python number is meant, as in 1 / np.sqrt(64)."""
    return value.item() if isinstance(value, np.float64 | np.integer | np.bool_) else value


def trace_of(
    formula: Any, arguments: Sequence[Any], keywords: dict[str, Any], with_written: bool = False
) -> Traced:
    require_traceable(formula)
    from ulpbench.tracing.tracer import trace

    places: list[tuple[Place, bool]] = []
    views: list[bool] = []
    written: list[int] = []

    def watched(*fakes: Any, **named: Any) -> list[Any]:
        tensors = {i: each for i, each in enumerate(leaves((fakes, named))) if is_torch(each)}
        versions = {i: each._version for i, each in tensors.items()}
        result = formula(*fakes, **named)
        changed = [i for i, each in tensors.items() if each._version != versions[i]]
        kept = {each.untyped_storage()._cdata for i, each in tensors.items() if i not in changed}
        written.extend(changed if with_written else [])
        outputs = leaves(result) + [tensors[i] for i in written]
        places.extend((place, leaf is None) for place, leaf in _placed(result))
        views.extend(is_torch(each) and each.untyped_storage()._cdata in kept for each in outputs)
        return outputs

    try:
        statement = trace(watched, *map_leaves(_number, (tuple(arguments), keywords)))
    except TypeError as error:
        if any(f"unexpected keyword argument '{key}'" in str(error) for key in keywords):
            error.add_note(
                "The formula gets every keyword but arithmetic, math and tolerance. The tolerance is "
                "derived, so there is no rtol or atol; bind a kernel's own keywords with functools.partial"
            )
        raise
    return Traced(statement, places, views, written)


def _require_apart(outputs: list[Tensor], views: list[bool], inputs: list[Any]) -> None:
    """Or the formula would get what the kernel wrote, and any relu, clamp or update of a cache would pass."""
    for output, is_view in zip(outputs, views, strict=True):
        if not is_view and any(share_memory(output.source, each) for each in inputs):
            raise ValueError(
                "the kernel's output shares memory with an input of the formula, whose old values may be lost. "
                "Give the kernel a clone, or let ulpbench.check call it"
            )


def judge_by(
    rules: Rules,
    actual: Any,
    formula: Formula,
    arguments: Sequence[Any],
    keywords: dict[str, Any],
    traced: Traced | None = None,
    written: Sequence[Any] = (),
) -> Verdict:
    if callable(actual):
        raise TypeError(
            "the kernel's result comes first, and then the formula; check takes the kernel itself"
        )
    if not leaves((actual, written)):
        raise ValueError("the kernel gives no tensor")
    if not is_layer(formula):
        traced = traced or trace_of(formula, arguments, keywords)
    given = [*(traced.in_order(actual) if traced else leaves(actual)), *written]
    outputs = [as_tensor(each, "the kernel's output") for each in given]
    statement = (
        traced.statement if traced else layer_statement(cast(Any, formula), arguments, keywords, outputs)
    )
    preset = gpu_preset(given + leaves((arguments, keywords))) if rules.arithmetic is None else None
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
    # A trace copies or folds some arguments, and its case also has what the formula closes over.
    inputs = leaves((arguments, keywords)) + [each.source for each in statement.inputs]
    _require_apart(outputs, traced.views if traced else [False] * len(outputs), inputs)
    if all(0 in each.shape for each in outputs):
        remarks.append("there is no element, so only shapes and types were checked")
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
