"""What turns one of PyTorch's operators into layers."""

from collections.abc import Callable
from typing import Any

import torch

from ulpbench.tracing.values import Shape, Value


class Call:
    """An operator's arguments, by position or by the names in its schema. Tensors have become Values."""

    def __init__(
        self,
        func: Any,
        args: Any,
        kwargs: dict[str, Any],
        outputs: list[torch.Tensor],
    ) -> None:
        self.func = func
        self.name: str = func.overloadpacket.__name__
        self.args = args
        self.kwargs = kwargs
        self.outputs = outputs
        self.shape: Shape = tuple(outputs[0].shape)
        self.dtype = outputs[0].dtype
        self.updates: dict[int, Value] = {}
        """What the operator writes to its arguments, by their positions."""
        schema = func._schema.arguments
        self._named = (
            {each.name: each.default_value for each in schema}
            | dict(zip((each.name for each in schema), args, strict=False))
            | kwargs
        )

    def __getitem__(self, key: int | str) -> Any:
        """None if this overload lacks it."""
        return list(self._named.values())[key] if isinstance(key, int) else self._named.get(key)


Lowering = Callable[[Call], Any]
"""Gives Values for the first outputs, which are then reshaped and converted to PyTorch's; or None to decompose it."""


class Table[Entry](dict[str, Entry]):
    def lowers(self, *names: str) -> Callable[[Entry], Entry]:
        def add(lowering: Entry) -> Entry:
            self.update(dict.fromkeys(names, lowering))
            return lowering

        return add
