"""The tensors of any library, as the judge takes them."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpbench import _core

# By the name that NumPy, ml_dtypes and PyTorch share.
DTYPES = {
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8_e4m3",
    "float8_e5m2": "f8_e5m2",
    "float8_e4m3fnuz": "f8_e4m3fnuz",
    "float8_e5m2fnuz": "f8_e5m2fnuz",
    "float4_e2m1fn": "f4_e2m1",
    "int64": "s64",
    "int32": "s32",
    "int8": "s8",
    "uint8": "u8",
    "int4": "s4",
    "uint4": "u4",
    "bool": "bool",
}
_WIDENED = {"int16", "uint16", "uint32"}
_PACKED = {"int4", "uint4", "float4_e2m1fn"}
_DLPACK_FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_DLPACK_NAMES = {
    6: "bool",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
}
_DLPACK_CPU = 1
_PRESETS = {
    (7, 0): "nvidia-volta",
    (8, 0): "nvidia-ampere",
    (8, 9): "nvidia-ada",
    (9, 0): "nvidia-hopper",
    (10, 0): "nvidia-blackwell",
}


def judged_dtype(name: str, what: str) -> str:
    if name == "float64":
        raise TypeError(
            f"{what} is float64. The reference is itself computed in f64, so it cannot judge that type, "
            "and a formula needs no f64: write it in the types that the kernel may round to, such as float32"
        )
    if name not in DTYPES and name not in _WIDENED:
        raise TypeError(f"{what} is {name}, which is none of {', '.join(DTYPES)}")
    return DTYPES.get(name, "s64")


@dataclass(frozen=True)
class Tensor:
    """Its elements are fetched only when they are asked for, since a check may be refused first."""

    shape: tuple[int, ...]
    type_name: str
    dtype: str
    fetch: Callable[[], NDArray[Any]]
    source: Any = None

    def snapshot(self) -> "Tensor":
        array = self.fetch().copy()
        return replace(self, fetch=lambda: array, source=None)

    def description(self) -> dict[str, Any]:
        return {"shape": self.shape, "dtype": self.dtype}

    def bytes(self) -> NDArray[np.uint8]:
        array = self.fetch()
        if self.type_name in _WIDENED:
            array = array.view(self.type_name).astype(np.int64)
        return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def is_torch(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def is_tensor(value: object) -> bool:
    return isinstance(value, np.generic) or (hasattr(value, "__dlpack__") and not isinstance(value, type))


def _fetch_torch(tensor: Any) -> NDArray[Any]:
    import torch

    integers = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[tensor.element_size()]
    array: NDArray[Any] = tensor.detach().resolve_neg().view(integers).cpu().numpy()
    return array


def _read_dlpack(value: Any) -> tuple[str, NDArray[Any]]:
    if value.__dlpack_device__()[0] == _DLPACK_CPU:
        capsule = value.__dlpack__()
    else:
        capsule = value.__dlpack__(dl_device=(_DLPACK_CPU, 0), max_version=(1, 0))
    code, bits, array = _core.read_dlpack(capsule)
    return _DLPACK_NAMES.get(code, f"{_DLPACK_FAMILIES.get(code, f'DLPack type {code}:')}{bits}"), array


def as_tensor(value: Any, what: str) -> Tensor:
    if not is_tensor(value):
        raise TypeError(f"{what} is a {type(value).__name__}, not a tensor of PyTorch, NumPy or DLPack")
    if is_torch(value):
        if value.is_meta or value.is_nested or str(value.layout) != "torch.strided":
            raise TypeError(f"{what} is no dense tensor with data")
        name = str(value.dtype).removeprefix("torch.")
        return Tensor(tuple(value.shape), name, judged_dtype(name, what), lambda: _fetch_torch(value), value)
    # DLPack packs 4-bit types, if it takes them at all, so JAX's come through NumPy.
    if isinstance(value, np.ndarray | np.generic) or str(getattr(value, "dtype", "")) in _PACKED:
        array = np.asarray(value, dtype=value.dtype.newbyteorder("="))
        name = array.dtype.name
    else:
        name, array = _read_dlpack(value)
    return Tensor(array.shape, name, judged_dtype(name, what), lambda: array, value)


def _footprint(value: Any) -> NDArray[Any] | None:
    """An array with the tensor's addresses. It must never be read, since they may be a device's."""
    if isinstance(value, np.ndarray):
        return value
    if is_torch(value):
        size = value.element_size()
        address, strides = value.data_ptr(), tuple(each * size for each in value.stride())
    elif hasattr(getattr(value, "data", None), "ptr"):  # CuPy
        size, address, strides = value.itemsize, value.data.ptr, value.strides
    else:
        return None
    layout = {
        "shape": tuple(value.shape),
        "strides": strides,
        "typestr": f"|V{size}",
        "data": (address, True),
    }
    return np.asarray(SimpleNamespace(__array_interface__=layout)) if address else None


def share_memory(a: Any, b: Any) -> bool:
    first, second = _footprint(a), _footprint(b)
    return first is not None and second is not None and np.shares_memory(first, second)


def as_torch(value: Any, what: str) -> Any:
    import torch

    tensor = as_tensor(value, what)
    if is_torch(value):
        return value
    array = np.array(tensor.fetch())
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, tensor.type_name))


def _compute_capability(value: Any) -> tuple[int, int] | None:
    device = getattr(value, "device", None)
    if is_torch(value):
        torch = sys.modules["torch"]
        return torch.cuda.get_device_capability(device) if value.is_cuda and not torch.version.hip else None
    # CuPy spells it 90, and JAX 9.0.
    digits = str(getattr(device, "compute_capability", "")).replace(".", "")
    return (int(digits[:-1]), int(digits[-1])) if digits.isdigit() else None


def gpu_preset(values: list[Any]) -> str | None:
    """That of the first tensor that lies on a GPU with matrix units."""
    for capability in filter(None, map(_compute_capability, values)):
        reached = [name for first, name in _PRESETS.items() if capability >= first]
        if reached:
            return reached[-1]
    return None
