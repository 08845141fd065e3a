"""Transfers and collectives among some ranks of a world."""

import itertools
import operator
import sys
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from gdashmem import _arguments, _arrays, _native
from gdashmem._arrays import Array, describe
from gdashmem._device import Device

# A compiled graph names a team by its key.
teams: "weakref.WeakValueDictionary[int, Team]" = weakref.WeakValueDictionary()
_keys = itertools.count()


class Team:
    """
    Ranks that make collective calls together. Every rank argument counts within the team.

    On a GPU a call is queued on the current stream. On the cpu device it returns when it is done.
    """

    def __init__(self, native: _native.World, handle: int, device: Device) -> None:
        self.rank = native.rank(handle)
        self.ranks = tuple(native.members(handle))
        """The members' ranks in the world."""
        self.size = len(self.ranks)
        self._native, self._handle, self._device = native, handle, device
        self._reductions: dict[
            tuple[object, object], tuple[_native.Datatype, _native.ReduceOp]
        ] = {}
        self._key = next(_keys)
        teams[self._key] = self

        # While torch.compile traces a call, the call adds an operator to the graph instead.
        self._is_traced: Callable[[], bool] = bool
        if torch := sys.modules.get("torch"):
            from gdashmem import _compile

            self._is_traced = torch.compiler.is_dynamo_compiling
            self._ops: Any = torch.ops.gdashmem
            self._token = _compile.token_on(device)

    def __repr__(self) -> str:
        return f"<gdashmem.{type(self).__name__}: rank {self.rank} of {self.size}>"

    def all_reduce(self, array: Array, op: object = "sum", out: Array | None = None) -> None:
        """Combines all ranks' arrays, in place unless `out` is given. All get the same bits."""
        if self._is_traced():
            if out is None:
                self._ops.all_reduce(self._token, self._key, array, _arguments.name_of(op))
            else:
                self._ops.all_reduce_out(self._token, self._key, array, _arguments.name_of(op), out)
            return
        device, result = self._device, array if out is None else out
        # Python's time counts in a small reduction, so a kind that was seen skips most of it.
        if (
            device.holds_plainly(array)
            and (how := self._reductions.get((array.dtype, op)))
            and (out is None or (device.holds_plainly(out) and out.dtype is array.dtype))
            and (count := array.numel()) == result.numel()
        ):
            self._native.all_reduce(
                self._handle,
                result.data_ptr(),
                array.data_ptr(),
                count,
                *how,
                device.torch_stream(),
            )
            return
        to = source = describe(array, "array", device, out is None)
        if out is not None:
            to = describe(out, "out", device, writes=True)
            _arguments.check_alike(to, source, "out and array")
        count, datatype, chosen = _arguments.reduction(to, op)
        if device.holds_plainly(array) and not array.is_complex():
            self._reductions[array.dtype, op] = datatype, chosen
        self._native.all_reduce(
            self._handle, to.address, source.address, count, datatype, chosen, device.stream(array)
        )

    def reduce_scatter(self, out: Array, array: Array, op: object = "sum") -> None:
        """Combines all ranks' arrays, and leaves block i of the result in rank i's `out`."""
        if self._is_traced():
            self._ops.reduce_scatter(self._token, self._key, out, array, _arguments.name_of(op))
            return
        to, source = self._describe_pair(out, array, (1, self.size))
        how = _arguments.reduction(to, op)
        self._native.reduce_scatter(
            self._handle, to.address, source.address, *how, self._device.stream(out)
        )

    def all_gather(self, out: Array, array: Array) -> None:
        """Leaves rank i's array in block i of every `out`."""
        if self._is_traced():
            self._ops.all_gather(self._token, self._key, out, array)
            return
        to, source = self._describe_pair(out, array, (self.size, 1))
        self._native.all_gather(
            self._handle, to.address, source.address, source.bytes, self._device.stream(out)
        )

    def all_to_all(self, out: Array, array: Array) -> None:
        """Leaves block j of rank i's array in block i of rank j's `out`."""
        if self._is_traced():
            self._ops.all_to_all(self._token, self._key, out, array)
            return
        to, source = self._describe_pair(out, array, (1, 1))
        if to.bytes % (self.size * to.item_bytes):
            raise ValueError(
                f"array has {to.bytes // to.item_bytes} elements. Give it a shape that divides "
                f"among {self.size} ranks"
            )
        block = to.bytes // self.size
        self._native.all_to_all(
            self._handle, to.address, source.address, block, self._device.stream(out)
        )

    def broadcast(self, array: Array, root: int = 0) -> None:
        """Copies the root's array into every other rank's."""
        if self._is_traced():
            self._ops.broadcast(self._token, self._key, array, root)
            return
        address, size, *_ = describe(array, "array", self._device, writes=True)
        self._native.broadcast(
            self._handle, address, address, size, self._member(root), self._device.stream(array)
        )

    def barrier(self) -> None:
        """Completes this rank's puts and signals, then waits for all ranks."""
        if self._is_traced():
            self._ops.barrier(self._token, self._key)
            return
        self._native.barrier(self._handle, self._device.stream())

    def quiet(self) -> None:
        """Completes this rank's puts and signals, those of its kernels included."""
        if self._is_traced():
            self._ops.quiet(self._token, self._key)
            return
        self._native.quiet(self._device.stream())

    def put(
        self,
        remote: Array,
        array: Array,
        rank: int,
        signal: Array | None = None,
        value: int = 1,
        op: str = "set",
    ) -> None:
        """Copies `array` into a rank's copy of the symmetric `remote`, then sets its `signal`."""
        if self._is_traced():
            self._ops.put(self._token, self._key, remote, array, rank, signal, value, op)
            return
        to = describe(remote, "remote", self._device)
        source = describe(array, "array", self._device)
        _arguments.check_alike(to, source, "remote and array")
        transfer = self._handle, to.address, source.address, to.bytes
        stream = self._device.stream(array)
        if signal is None:
            self._native.put(*transfer, self._member(rank), stream)
        else:
            self._native.put_signal(*transfer, *self._update(signal, value, op, rank), stream)

    def get(self, out: Array, remote: Array, rank: int) -> None:
        """Copies a rank's copy of the symmetric `remote` into `out`."""
        if self._is_traced():
            self._ops.get(self._token, self._key, out, remote, rank)
            return
        to = describe(out, "out", self._device, writes=True)
        source = describe(remote, "remote", self._device)
        _arguments.check_alike(to, source, "out and remote")
        stream = self._device.stream(out)
        self._native.get(
            self._handle, to.address, source.address, to.bytes, self._member(rank), stream
        )

    def signal(self, signal: Array, rank: int, value: int = 1, op: str = "set") -> None:
        """Sets, or with op="add" adds to, a rank's copy of one symmetric 64-bit integer."""
        if self._is_traced():
            self._ops.signal(self._token, self._key, signal, rank, value, op)
            return
        update = self._update(signal, value, op, rank)
        self._native.put_signal(self._handle, 0, 0, 0, *update, self._device.stream(signal))

    def wait(self, signal: Array, value: int = 1, compare: str = ">=") -> None:
        """Waits until this rank's `signal`, taken as unsigned, compares so with `value`."""
        if self._is_traced():
            self._ops.wait(self._token, self._key, signal, value, compare)
            return
        condition = (
            _arguments.signal_address(signal, self._device),
            _arguments.comparison(compare),
            _arguments.signal_value(value),
        )
        if self._device.is_cpu:
            self._native.wait_on_host(*condition)
        else:
            self._native.wait(*condition, self._device.stream(signal))

    def peer(self, array: Array, rank: int) -> Array | None:
        """A view of a rank's copy of a symmetric array, or None if only the network reaches it."""
        return _arrays.on_peer(self._native, array, self.ranks[self._member(rank)], self._device)

    def provider(self, rank: int) -> str | None:
        """What carries data to a rank, such as "ipc" or "mlx5". None if it is not connected."""
        return self._native.provider(self.ranks[self._member(rank)])

    def split(self, ranks: Iterable[int]) -> "Team | None":
        """
        Collective. Makes a team of evenly spaced ranks. Those outside it get None.

        Ranks may name different teams, if those are disjoint.
        """
        members = [self._member(rank) for rank in ranks]
        strides = {second - first for first, second in itertools.pairwise(members)} or {1}
        if not members or len(strides) > 1 or 0 in strides:
            raise ValueError(f"ranks is {members}. Name distinct, evenly spaced ranks, as a range")
        handle = self._native.split(self._handle, members[0], strides.pop(), len(members))
        return Team(self._native, handle, self._device) if handle else None

    def close(self) -> None:
        """Waits for the current stream, and frees the team's slot. Closing its world does too."""
        if self._handle and self._native.is_open():
            self._native.synchronize(self._device.stream())
            self._native.destroy_team(self._handle)
        self._handle = 0

    def _member(self, rank: int) -> int:
        if not 0 <= operator.index(rank) < self.size:
            raise ValueError(f"there is no rank {rank}. Use 0 to {self.size - 1}")
        return operator.index(rank)

    def _describe_pair(
        self, out: Array, array: Array, blocks: tuple[int, int]
    ) -> tuple[_arrays.Buffer, _arrays.Buffer]:
        to = describe(out, "out", self._device, writes=True)
        source = describe(array, "array", self._device)
        _arguments.check_alike(to, source, "out and array", blocks)
        return to, source

    def _update(
        self, signal: Array, value: int, op: str, rank: int
    ) -> tuple[int, int, _native.SignalOp, int]:
        return (
            _arguments.signal_address(signal, self._device),
            _arguments.signal_value(value),
            _arguments.signal_op(op),
            self._member(rank),
        )
