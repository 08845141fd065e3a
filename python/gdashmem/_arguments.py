"""Turns arguments, as people write them, into the C library's."""

import operator
from collections.abc import Mapping
from typing import TypeVar

from gdashmem._arrays import Array, Buffer, describe
from gdashmem._device import Device
from gdashmem._native import Compare, Datatype, ReduceOp, SignalOp

_T = TypeVar("_T")

# The second names are those of torch.distributed.ReduceOp.
_REDUCE_OPS = {op.name.lower(): op for op in ReduceOp} | {
    "product": ReduceOp.PROD,
    "band": ReduceOp.AND,
    "bor": ReduceOp.OR,
    "bxor": ReduceOp.XOR,
}
_SIGNAL_OPS = {op.name.lower(): op for op in SignalOp}
_COMPARISONS = {
    "==": Compare.EQ,
    "!=": Compare.NE,
    ">": Compare.GT,
    ">=": Compare.GE,
    "<": Compare.LT,
    "<=": Compare.LE,
} | {compare.name.lower(): compare for compare in Compare}

_DATATYPES = {datatype.name: datatype for datatype in Datatype}
_PARTS = {"complex64": "float32", "complex128": "float64"}


def name_of(option: object) -> str:
    """The text of a string, or the name of an enumerator."""
    return option if isinstance(option, str) else getattr(option, "name", "")


def _choose(choices: Mapping[str, _T], given: object, name: str) -> _T:
    try:
        return choices[name_of(given).lower()]
    except KeyError:
        raise ValueError(f"{name} is {given!r}. Use one of {', '.join(choices)}") from None


def signal_op(op: str) -> SignalOp:
    return _choose(_SIGNAL_OPS, op, "op")


def comparison(compare: str) -> Compare:
    return _choose(_COMPARISONS, compare, "compare")


def reduction(buffer: Buffer, op: object) -> tuple[int, Datatype, ReduceOp]:
    """The count, type and operation that reduce a buffer."""
    chosen, dtype = _choose(_REDUCE_OPS, op, "op"), buffer.dtype
    count = buffer.bytes // buffer.item_bytes
    if dtype == "bool":
        dtype, chosen = "uint8", ReduceOp.MAX if chosen is ReduceOp.SUM else chosen
    elif dtype in _PARTS and chosen is ReduceOp.SUM:
        dtype, count = _PARTS[dtype], 2 * count
    if dtype not in _DATATYPES:
        raise TypeError(
            f"dtype {dtype} cannot be reduced by {name_of(op)}. Convert it to one of "
            + ", ".join(_DATATYPES)
        )
    return count, _DATATYPES[dtype], chosen


def check_alike(to: Buffer, source: Buffer, names: str, blocks: tuple[int, int] = (1, 1)) -> None:
    """Raises unless both have one dtype, and sizes in the proportion of `blocks`."""
    if to.dtype != source.dtype:
        raise TypeError(f"{names} have dtypes {to.dtype} and {source.dtype}. Give them the same")
    if to.bytes * blocks[1] != source.bytes * blocks[0]:
        raise ValueError(
            f"{names} have {to.bytes // to.item_bytes} and {source.bytes // to.item_bytes} "
            f"elements. Give them shapes whose sizes are as {blocks[0]} to {blocks[1]}"
        )


def signal_address(signal: Array, device: Device) -> int:
    address, size, _, dtype = describe(signal, "signal", device)
    if dtype not in ("int64", "uint64"):
        raise TypeError(f"signal has dtype {dtype}. Use int64 or uint64")
    if size != 8:
        raise ValueError(f"signal has {size // 8} elements. Pass one, as in signals[i : i + 1]")
    return address


def signal_value(value: int) -> int:
    """A negative value wraps, so adding it subtracts."""
    if not -(2**63) <= operator.index(value) < 2**64:
        raise ValueError(f"value is {value}. Use one that fits in 64 bits")
    return operator.index(value) % 2**64
