"""Checks the arrays of any framework, and makes them over the library's memory."""

import functools
import math
import operator
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from gdashmem import _native
from gdashmem._device import Device

Array = Any  # a torch.Tensor, or anything that has __dlpack__ or the buffer protocol
Shape = int | Sequence[int]

# DLPack's DLDataTypeCode, and bits.
_DLPACK_TYPES = {
    **{f"int{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    "bfloat16": (4, 16),
    "complex64": (5, 64),
    "complex128": (5, 128),
    "bool": (6, 8),
    "float8_e4m3fn": (10, 8),
    "float8_e4m3fnuz": (11, 8),
    "float8_e5m2": (12, 8),
    "float8_e5m2fnuz": (13, 8),
}
_TYPE_NAMES = {code: name for name, code in _DLPACK_TYPES.items()}


class Buffer(NamedTuple):
    address: int
    bytes: int
    item_bytes: int
    dtype: str


@functools.cache
def _torch_type_name(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def _wrong_device(name: str, place: object, device: Device) -> ValueError:
    remedy = "Move it there"
    if device.is_cpu:
        remedy += ", or ask gdashmem-info why no GPU is in use"
    elif place == "cpu":
        remedy += ", or call init(device='cpu')"
    return ValueError(f"{name} is on {place}, but the world is on {device.name}. {remedy}")


def _not_contiguous(name: str) -> ValueError:
    return ValueError(f"{name} is not contiguous: its strides skip or reorder. Pass a dense copy")


def _inspect(array: Array, name: str, device: Device, writes: bool) -> tuple[Buffer, list[int]]:
    framework = type(array).__module__
    if framework.startswith("cupy"):
        # With any other stream CuPy would synchronise, which a graph capture forbids.
        found = _native.inspect(array.__dlpack__(stream=-1))
    elif writes:
        found = None if framework.startswith("jax") else _native.inspect_writable(array)
        if found is None and _native.inspect(array) is not None:
            raise ValueError(f"{name} is read-only. Pass an array that may be written")
    else:
        found = _native.inspect(array)
    if found is None:
        raise TypeError(f"{name} is a {type(array).__name__}. Pass a tensor or an array of numbers")
    address, shape, dtype, place, is_contiguous = found
    if place != device.dlpack:
        raise _wrong_device(name, "cpu" if place[0] == 1 else f"GPU {place[1]}", device)
    if not is_contiguous:
        raise _not_contiguous(name)
    if dtype not in _TYPE_NAMES:
        raise TypeError(f"{name} has an unknown dtype. Use one of {', '.join(_DLPACK_TYPES)}")
    item_bytes = dtype[1] // 8
    return Buffer(address, math.prod(shape) * item_bytes, item_bytes, _TYPE_NAMES[dtype]), shape


def is_tensor(array: Array) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def _check_device(tensor: Array, name: str, device: Device) -> None:
    if not (
        tensor.is_cpu if device.is_cpu else tensor.is_cuda and tensor.get_device() == device.index
    ):
        raise _wrong_device(name, str(tensor.device), device)


def describe(array: Array, name: str, device: Device, writes: bool = False) -> Buffer:
    """Raises unless the array is dense and on the device. `name` is for the message."""
    if not is_tensor(array):
        return _inspect(array, name, device, writes)[0]
    # A tensor's __dlpack__ takes longer than a small collective.
    _check_device(array, name, device)
    if array.is_sparse or not array.is_contiguous():
        raise _not_contiguous(name)
    if array.is_conj() or array.is_neg():
        raise ValueError(f"{name} is a lazily conjugated or negated view. Pass {name}.clone()")
    return Buffer(array.data_ptr(), array.nbytes, array.itemsize, _torch_type_name(array.dtype))


def _bytes_as_storage(address: int, size: int, owner: object, device: Device) -> Any:
    import torch

    view = _native.view(address, [size], _DLPACK_TYPES["uint8"], device.dlpack, owner)
    return torch.from_dlpack(view.__dlpack__()).untyped_storage()


def _as_native_array(view: Any, device: Device) -> Array:
    if device.is_cpu:
        import numpy

        return numpy.from_dlpack(view)
    import cupy

    return cupy.from_dlpack(view)


class Layout:
    """A shape and a type, checked before any rank allocates."""

    def __init__(self, shape: Shape, dtype: Any) -> None:
        try:
            lengths = shape if isinstance(shape, Sequence) else [shape]
            self.shape = [operator.index(length) for length in lengths]
        except TypeError:
            raise TypeError(f"shape is {shape!r}. Pass an integer or a tuple of them") from None
        if dtype is None:
            import torch

            dtype = torch.get_default_dtype()
        self.dtype = dtype
        self.is_torch = type(dtype).__module__ == "torch"
        if self.is_torch:
            item_bytes = dtype.itemsize
        else:
            name = dtype if isinstance(dtype, str) else self._numpy_name(dtype)
            if name not in _DLPACK_TYPES:
                raise TypeError(f"dtype is {dtype!r}. Use one of {', '.join(_DLPACK_TYPES)}")
            self.dlpack_type = _DLPACK_TYPES[name]
            item_bytes = self.dlpack_type[1] // 8
        self.bytes: int = math.prod(self.shape) * item_bytes
        if min(self.shape, default=0) < 0 or self.bytes > sys.maxsize:
            raise ValueError(f"shape is {shape!r}. Pass lengths from 0 up that fit in memory")

    @staticmethod
    def _numpy_name(dtype: Any) -> str:
        import numpy

        return str(numpy.dtype(dtype))

    def array_at(self, address: int, owner: object, device: Device) -> Array:
        if self.is_torch:
            import torch

            # A view would do too, but autograd and torch.compile restrict changes to views.
            storage = _bytes_as_storage(address, max(self.bytes, 1), owner, device)
            return torch.empty(0, dtype=self.dtype, device=device.name).set_(storage, 0, self.shape)
        view = _native.view(address, self.shape, self.dlpack_type, device.dlpack, owner)
        return view if isinstance(self.dtype, str) else _as_native_array(view, device)


def on_peer(world: _native.World, array: Array, pe: int, device: Device) -> Array | None:
    """The view keeps the array's memory alive, and with it the mapping."""
    if is_tensor(array):
        _check_device(array, "array", device)
        own = array.untyped_storage()
        address = world.on_peer(own.data_ptr(), own.nbytes(), pe)
        if not address:
            return None
        storage = _bytes_as_storage(address, own.nbytes(), own, device)
        return array.new_empty(0).set_(storage, array.storage_offset(), array.shape, array.stride())
    buffer, shape = _inspect(array, "array", device, writes=False)
    address = world.on_peer(buffer.address, buffer.bytes, pe)
    if not address:
        return None
    view = _native.view(address, shape, _DLPACK_TYPES[buffer.dtype], device.dlpack, array)
    is_native = type(array).__module__.startswith(("numpy", "cupy"))
    return _as_native_array(view, device) if is_native else view
