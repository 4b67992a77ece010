"""What each tensor holds, through views and writes in place."""

from dataclasses import dataclass, field

import torch

from ulpbench.tracing.values import CannotLowerError, Shape, Value, numbered, put, take

_Geometry = tuple[Shape, Shape, int]


def _geometry(tensor: torch.Tensor) -> _Geometry:
    return tuple(tensor.shape), tuple(tensor.stride()), int(tensor.storage_offset())


@dataclass
class _Storage:
    memory: torch.UntypedStorage
    """Held, so that no later one takes its identity."""
    first: _Geometry
    """Of the tensor that brought it."""
    views: dict[_Geometry, Value] = field(default_factory=dict)
    """Those that are known since the last write."""

    def positions(self, tensor: torch.Tensor) -> torch.Tensor:
        """Of a view's elements, among the first tensor's."""
        whole = self.views[self.first]
        size = self.memory.nbytes() // tensor.element_size()
        places = numbered([size])
        lookup = torch.full([size], -1)
        lookup[places.as_strided(*self.first).flatten()] = numbered([whole.size])
        found = lookup.as_strided(*_geometry(tensor)).contiguous()
        if tensor.dtype != whole.dtype or bool((found < 0).any()):
            raise CannotLowerError("it reads memory as another type, or between a tensor's elements")
        return found


class Memory:
    def __init__(self) -> None:
        self._storages: dict[int, _Storage] = {}

    def _storage(self, tensor: torch.Tensor) -> _Storage:
        memory = tensor.untyped_storage()
        return self._storages.setdefault(memory._cdata, _Storage(memory, _geometry(tensor)))

    def define(self, tensor: torch.Tensor, value: Value) -> None:
        """For a new tensor, or a new view."""
        self._storage(tensor).views[_geometry(tensor)] = value

    def read(self, tensor: torch.Tensor) -> Value:
        storage = self._storage(tensor)
        value = storage.views.get(_geometry(tensor))
        if value is None or value.dtype != tensor.dtype:
            whole = storage.views[storage.first]
            positions = storage.positions(tensor)
            if (data := whole.exact_data) is not None:
                value = Value.of(data.flatten()[positions])
            else:
                value = take(whole, Value.of(positions))
            self.define(tensor, value)
        return value

    def write(self, tensor: torch.Tensor, value: Value) -> None:
        storage = self._storage(tensor)
        whole = value
        if _geometry(tensor) != storage.first:
            before, positions = storage.views[storage.first], storage.positions(tensor)
            if (old := before.exact_data) is not None and (new := value.exact_data) is not None:
                whole = Value.of(old.flatten().index_put((positions,), new).view(before.shape))
            else:
                whole = put(before, Value.of(positions), value)
        storage.views = {storage.first: whole, _geometry(tensor): value}
