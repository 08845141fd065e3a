"""
gdashmem's calls inside Triton kernels.

Pass `world.context` to the kernel as `ctx`, and launch it with `extern_libs=extern_libs()`. Every
argument is a scalar, and a call acts once for the program. A call follows the program's earlier
loads and stores. `world.synchronize()` raises if one was refused or failed.
"""

import functools
import hashlib
from typing import Any

import triton
import triton.language as tl
from triton.language import core

from gdashmem import _arguments
from gdashmem._errors import Error
from gdashmem._programs import prefix

__all__ = [
    "barrier",
    "extern_libs",
    "fence",
    "get",
    "peer_pointer",
    "put",
    "put_signal",
    "quiet",
    "rank",
    "signal",
    "size",
    "wait",
]

Value = Any  # a tl.tensor without dimensions, or a constant


def extern_libs(architecture: int | str | None = None) -> dict[str, str]:
    """The launch option that links these calls, for the current GPU, or one like 90 or "gfx942"."""
    if architecture is None:
        architecture = triton.runtime.driver.active.get_current_target().arch
    return _find_bitcode(str(architecture).removeprefix("sm_"))


@functools.cache
def _find_bitcode(architecture: str) -> dict[str, str]:
    is_nvidia = architecture.isdecimal()
    # Bitcode for an older NVIDIA GPU serves a newer one.
    names = [f"sm_{n}" for n in range(int(architecture), 0, -1)] if is_nvidia else [architecture]
    for name in names:
        path = prefix() / "lib" / f"libgdashmem_device_{name}.bc"
        if path.exists() and is_nvidia:
            return {"gdashmem": str(path)}
        if path.exists():
            # For AMD, Triton's cache goes by names, not contents. It skips a name that no call has.
            return {"gdashmem": str(path), hashlib.sha256(path.read_bytes()).hexdigest(): str(path)}
    option = f"GDASHMEM_{'CUDA' if is_nvidia else 'HIP'}_ARCHITECTURES={architecture}"
    raise Error(
        f"this gdashmem has no bitcode for {names[0]}. With clang 19 and the GPU's toolkit on "
        f"PATH, install it again with pip's option -Ccmake.define.{option}",
        "GDA_ERR_UNSUPPORTED",
    )


def _call(name: str, semantic: Any, wide: list[Value], narrow: list[Value], result: Any) -> Value:
    """Calls gdashmem_NAME with some 64-bit arguments, and then some of 32 bits."""
    arguments = []
    for values, dtype in (wide, tl.int64), (narrow, tl.int32):
        for value in map(semantic.to_tensor, values):
            if value.type.is_block():
                raise TypeError(f"{name} acts once for the program. Pass scalars, not blocks")
            arguments.append(semantic.cast(value, dtype))
    symbols = {tuple(value.dtype for value in arguments): (f"gdashmem_{name}", result)}
    return core.extern_elementwise("", "", arguments, symbols, is_pure=False, _semantic=semantic)


def _pointee(pointer: Value, name: str) -> Any:
    if not isinstance(pointer, tl.tensor) or not pointer.dtype.is_ptr():
        raise TypeError(f"{name} is no pointer. Pass a tensor argument, with any offset")
    return pointer.dtype.element_ty


def _bytes(remote: Value, local: Value, count: Value, semantic: Any) -> Value:
    dtypes = _pointee(remote, "remote"), _pointee(local, "the local side")
    if dtypes[0] != dtypes[1]:
        raise TypeError(
            f"the two sides have dtypes {dtypes[0]} and {dtypes[1]}. Give them the same"
        )
    item_bytes = max(dtypes[0].primitive_bitwidth // 8, 1)
    return semantic.mul(semantic.cast(semantic.to_tensor(count), tl.int64), item_bytes, False)


def _word(signal: Value) -> Value:
    if _pointee(signal, "signal") not in (tl.int64, tl.uint64):
        raise TypeError(f"signal has dtype {signal.dtype.element_ty}. Use int64 or uint64")
    return signal


def _text(option: Any) -> str:
    return str(getattr(option, "value", option))


@core.extern
def rank(ctx: Value, _semantic: Any = None) -> Value:
    """This rank in the world."""
    return _call("rank", _semantic, [ctx], [], tl.int32)


@core.extern
def size(ctx: Value, _semantic: Any = None) -> Value:
    """The number of ranks in the world."""
    return _call("size", _semantic, [ctx], [], tl.int32)


@core.extern
def peer_pointer(ctx: Value, remote: Value, rank: Value, _semantic: Any = None) -> Value:
    """A rank's copy of symmetric memory for tl.load and tl.store, or null if it is not mapped."""
    _pointee(remote, "remote")
    address = _call("peer_pointer", _semantic, [ctx, remote], [rank], tl.int64)
    return _semantic.cast(address, remote.dtype)


@core.extern
def put(
    ctx: Value, remote: Value, source: Value, count: Value, rank: Value, _semantic: Any = None
) -> None:
    """Starts to copy `count` elements to a rank. The source may be changed after a quiet."""
    wide = [ctx, remote, source, _bytes(remote, source, count, _semantic)]
    _call("put", _semantic, wide, [rank], tl.int32)


@core.extern
def put_signal(
    ctx: Value,
    remote: Value,
    source: Value,
    count: Value,
    rank: Value,
    signal: Value,
    value: Value = 1,
    op: str = "set",
    _semantic: Any = None,
) -> None:
    """A put, and then a signal to the same rank."""
    wide = [ctx, remote, source, _bytes(remote, source, count, _semantic), _word(signal), value]
    _call("put_signal", _semantic, wide, [_arguments.signal_op(_text(op)).value, rank], tl.int32)


@core.extern
def get(
    ctx: Value, out: Value, remote: Value, count: Value, rank: Value, _semantic: Any = None
) -> None:
    """Copies `count` elements from a rank, and returns when they may be loaded."""
    wide = [ctx, out, remote, _bytes(remote, out, count, _semantic)]
    _call("get", _semantic, wide, [rank], tl.int32)


@core.extern
def signal(
    ctx: Value, signal: Value, rank: Value, value: Value = 1, op: str = "set", _semantic: Any = None
) -> None:
    """Sets or adds to a rank's 64-bit integer, after the program's puts and stores to it."""
    narrow = [_arguments.signal_op(_text(op)).value, rank]
    _call("signal", _semantic, [ctx, _word(signal), value], narrow, tl.int32)


@core.extern
def wait(
    ctx: Value, signal: Value, value: Value = 1, compare: str = ">=", _semantic: Any = None
) -> None:
    """Waits until this rank's signal, taken as unsigned, compares so with `value`."""
    narrow = [_arguments.comparison(_text(compare)).value]
    _call("wait", _semantic, [ctx, _word(signal), value], narrow, tl.int32)


@core.extern
def fence(ctx: Value, _semantic: Any = None) -> None:
    """Orders the program's earlier operations on each rank before its later ones."""
    _call("fence", _semantic, [ctx], [], tl.int32)


@core.extern
def quiet(ctx: Value, _semantic: Any = None) -> None:
    """Waits until the puts and signals that this rank has started are complete."""
    _call("quiet", _semantic, [ctx], [], tl.int32)


@core.extern
def barrier(ctx: Value, _semantic: Any = None) -> None:
    """A quiet, then a barrier among all ranks. One program on each rank calls it."""
    _call("barrier", _semantic, [ctx], [], tl.int32)
