"""Runs a formula on tensors with no data, and notes each operator that reaches PyTorch's dispatcher.

A formula is traced on every call, since what it closes over may have changed.
"""

import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._subclasses.fake_tensor import (
    FakeTensor,
    FakeTensorMode,
    UnsupportedOperatorException,
    unset_fake_temporarily,
)
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from ulpbench.formula import Statement, UnsupportedOperatorError
from ulpbench.judging import leaves
from ulpbench.tensors import as_torch, is_tensor, judged_dtype
from ulpbench.tracing import elementwise, layers, movement, reductions, rewrites
from ulpbench.tracing.attention import WholeAttention
from ulpbench.tracing.graph import statement_of
from ulpbench.tracing.lowering import Call, Lowering
from ulpbench.tracing.memory import Memory
from ulpbench.tracing.values import CannotLowerError, Value, cast, reshape

__tracebackhide__ = True

_LOWERINGS: dict[str, Lowering] = elementwise.table | layers.table | movement.table | reductions.table
_LIBRARIES = [Path(torch.__file__).parent, Path(__file__).parents[1]]
_DEPENDS_ON_DATA = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_READS_MEMORY = ("data is not allocated", "Cannot access data pointer", ".numpy() is not supported")
_MOST_FOLDED = 1 << 26
# PyTorch keeps some of its modes' state for the whole process.
_lock = threading.RLock()


def _place_in_formula() -> str:
    for frame in reversed(traceback.extract_stack()):
        if frame.name in ("trace", "_engine_run_backward") and any(
            map(Path(frame.filename).is_relative_to, _LIBRARIES)
        ):
            return "" if frame.name == "trace" else ", in the formula's backward pass"
        if not any(map(Path(frame.filename).is_relative_to, _LIBRARIES)):
            return f', at File "{frame.filename}", line {frame.lineno}, in {frame.name}\n    {frame.line}'
    return ""


def _has_one_answer(name: str, args: Any, kwargs: dict[str, Any]) -> bool:
    """Where ties or memory's layout decide, PyTorch's is no oracle."""
    if name in ("sort", "argsort"):
        return bool(kwargs.get("stable"))
    if name == "scatter":
        return not isinstance(args[3], torch.Tensor)
    if name == "index_put":
        return args[2].numel() == 1 or any(args[3:])
    return name != "topk" and "empty" not in name and "as_strided" not in name


def _widened(x: torch.Tensor) -> torch.Tensor:
    return x.float() if x.is_floating_point() else x


class Tracer(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.fake_mode = FakeTensorMode(allow_non_fake_inputs=True, allow_fallback_kernels=False)
        self.memory = Memory()
        self._closed_over: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}
        self._active: list[Any] = []

    def stand_in(self, real: torch.Tensor) -> torch.Tensor:
        with self.fake_mode:
            fake = torch.empty_strided(real.shape, real.stride(), dtype=real.dtype, device=real.device)
            if offset := real.storage_offset():
                memory = fake.new_empty(offset + fake.untyped_storage().nbytes() // fake.element_size())
                fake = memory.as_strided(real.shape, real.stride(), offset).detach()
        self.memory.define(fake, Value.of(real))
        return fake

    def _fake(self, tensor: torch.Tensor) -> torch.Tensor:
        if isinstance(tensor, FakeTensor):
            return tensor
        if id(tensor) not in self._closed_over:
            self._closed_over[id(tensor)] = tensor, self.stand_in(tensor)
        return self._closed_over[id(tensor)][1]

    def read(self, tensor: torch.Tensor) -> Value:
        with torch.utils._python_dispatch._disable_current_modes():
            return self.memory.read(self._fake(tensor))

    def _error(self, func: Any, reason: str) -> UnsupportedOperatorError:
        outer = (self._active or [func])[0]
        part = "" if outer is func else f", for its part {func}"
        return UnsupportedOperatorError(f"ulpbench cannot judge {outer}{part}: {reason}{_place_in_formula()}")

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.namespace == "prim" or func.__name__.startswith(("_assert", "sym_")):
            return func(*args, **kwargs)
        try:
            if torch.Tag.nondeterministic_seeded in func.tags and "attention" not in func.__name__:
                raise CannotLowerError("it is random. Put a module in eval(), or pass the random numbers in")
            if torch.Tag.inplace_view in func.tags:
                return func(*args, **kwargs)
            if func._schema.is_mutable and (written := self._write(func, args, kwargs)) is not None:
                return written
            return self._compute(func, *tree_map_only(torch.Tensor, self._fake, (args, kwargs)))
        except CannotLowerError as reason:
            raise self._error(func, str(reason)) from None
        except UnsupportedOperatorException:
            raise self._error(func, "no layer does that") from None

    def _write(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name = func.overloadpacket.__name__
        outs = [each.name for each in func._schema.arguments if each.is_out]
        if not outs and not name.endswith("_"):
            return None
        targets = [kwargs[each] for each in outs] or [args[0]]
        pure = getattr(torch.ops.aten, name if outs else name.removesuffix("_"), None)
        first = func._schema.arguments[0].name
        schemas = pure._schemas.values() if pure and func.namespace == "aten" else []
        if pure is None or not any(each.arguments[0].name == first for each in schemas):
            raise CannotLowerError("no layer does that")
        with self:
            results = pure(*args, **{key: each for key, each in kwargs.items() if key not in outs})
        for target, result in zip(targets, leaves(results), strict=True):
            if target.shape != result.shape:
                raise CannotLowerError("it would resize its output")
            value = cast(self.read(result), target.dtype)
            with unset_fake_temporarily():
                self.memory.write(self._fake(target), value)
        return targets[0] if len(targets) == 1 else tuple(targets)

    def _fold(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """Integers and truth values that come only from others are exact, so PyTorch itself works them out."""
        data = {
            id(each): self.read(each).exact_data
            for each in tree_leaves((args, kwargs))
            if isinstance(each, torch.Tensor)
        }
        if any(each is None for each in data.values()):
            return None
        args, kwargs = tree_map_only(torch.Tensor, lambda each: data[id(each)], (args, kwargs))
        return func(*args, **kwargs | ({"device": "cpu"} if "device" in kwargs else {}))

    def _compute(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name = func.overloadpacket.__name__
        is_index = name == "index" and all(each is None or each.dtype != torch.bool for each in args[1])
        if _DEPENDS_ON_DATA.intersection(func.tags) and not is_index:
            return self._compute_from_data(func, args, kwargs)
        result = func(*args, **kwargs)
        outputs = [each for each in leaves(result) if isinstance(each, torch.Tensor)]
        for each in outputs:
            if each.dtype == torch.float64 or each.dtype.is_complex:
                if self._active:
                    raise CannotLowerError(f"PyTorch takes it apart in {each.dtype}")
                try:
                    judged_dtype(str(each.dtype).removeprefix("torch."), f"the result of {func}")
                except TypeError as error:
                    raise TypeError(f"{error}{_place_in_formula()}") from None
        values = self._values_of(func, args, kwargs, outputs) if outputs else []
        for tensor, value in zip(outputs, values, strict=False):
            self.memory.define(tensor, cast(reshape(value, tensor.shape), tensor.dtype))
        for i, tensor in enumerate(outputs[len(values) :] if values else [], len(values)):
            lack = self._error(func, f"no layer gives its output {i}")
            self.memory.define(tensor, Value(tuple(tensor.shape), tensor.dtype, lack=lack))
        return result

    def _compute_from_data(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if func.overloadpacket.__name__ == "masked_select":
            with self:
                x, mask = torch.broadcast_tensors(*args)
                return x.flatten()[mask.flatten()]
        if func.overloadpacket.__name__ == "index":
            with self:
                places = [
                    part
                    for each in args[1]
                    for part in (
                        each.nonzero().unbind(1) if each is not None and each.dtype == torch.bool else [each]
                    )
                ]
                return func(args[0], places)
        with unset_fake_temporarily():
            folded = self._fold(func, args, kwargs)
        if folded is None:
            raise CannotLowerError(
                "it makes a shape, a branch or a Python number depend on floats. Use torch.where, or pass the number in"
            )
        return tree_map_only(torch.Tensor, self.stand_in, folded)

    def _values_of(
        self, func: Any, args: Any, kwargs: dict[str, Any], outputs: list[torch.Tensor]
    ) -> list[Value]:
        name = func.overloadpacket.__name__
        is_exact = all(not each.dtype.is_floating_point and each.numel() <= _MOST_FOLDED for each in outputs)
        with unset_fake_temporarily():
            folds = is_exact and _has_one_answer(name, args, kwargs)
            if folds and (folded := self._fold(func, args, kwargs)) is not None:
                return [Value.of(each) for each in leaves(folded)]
            if func.namespace == "aten" and name in _LOWERINGS:
                read_args, read_kwargs = tree_map_only(torch.Tensor, self.read, (args, kwargs))
                call = Call(func, read_args, read_kwargs, outputs)
                if (lowered := _LOWERINGS[name](call)) is not None:
                    for i, value in call.updates.items():
                        self.memory.write(args[i], cast(value, args[i].dtype))
                        if not torch.is_grad_enabled():  # Autograd has saved it, and would object.
                            torch.autograd.graph.increment_version(args[i])
                    return leaves(lowered)
        if func.is_view and outputs[0].untyped_storage() is args[0].untyped_storage():
            return []  # Memory finds it by its strides.
        return [self.read(each) for each in leaves(self._decompose(func, args, kwargs))]

    def _decompose(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        parts = decomposition_table.get(func) or getattr(func, "prim_impl", None) or func.decompose
        rewrite = rewrites.table.get(func.overloadpacket.__name__)
        if rewrite or func not in self._active:
            self._active.append(func)
            try:
                with self:
                    if rewrite:
                        parts, args = rewrite, tree_map_only(torch.Tensor, _widened, args)
                    result = parts(*args, **kwargs)
            finally:
                self._active.pop()
            if result is not NotImplemented:
                return result
        raise CannotLowerError("no layer does that")


@contextmanager
def _without_autocast_cache() -> Iterator[None]:
    """It would hand our stand-ins to the next real call."""
    was_enabled = torch.is_autocast_cache_enabled()
    torch.set_autocast_cache_enabled(False)
    try:
        yield
    finally:
        torch.set_autocast_cache_enabled(was_enabled)


def trace(formula: Callable[..., Any], arguments: Sequence[Any], keywords: dict[str, Any]) -> Statement:
    tracer = Tracer()
    given: list[Value] = []

    def stand_in(argument: Any) -> Any:
        if not is_tensor(argument):
            return argument
        real = as_torch(argument, f"argument {len(given)}")
        fake = tracer.stand_in(real)
        given.append(tracer.read(fake))
        return fake.requires_grad_(real.requires_grad)

    with _lock, torch.inference_mode(False), torch.no_grad(), _without_autocast_cache():
        fakes, named = tree_map(stand_in, (tuple(arguments), keywords))
        try:
            with tracer.fake_mode, tracer, WholeAttention(tracer):
                results = leaves(formula(*fakes, **named))
        except RuntimeError as error:
            if not any(words in str(error) for words in _READS_MEMORY):
                raise
            raise UnsupportedOperatorError(
                "ulpbench cannot judge a formula that reads a tensor's memory, as NumPy or a kernel does. "
                "Write it in PyTorch's operators"
            ) from error
        for each in results:
            if not isinstance(each, torch.Tensor):
                raise TypeError(f"the formula gives a {type(each).__name__}, not a tensor of PyTorch")
        if not results:
            raise ValueError("the formula gives no tensor")
        try:
            return statement_of(given, [tracer.read(each) for each in results])
        except CannotLowerError as reason:
            raise UnsupportedOperatorError(f"ulpbench cannot judge the formula's result: {reason}") from None
