"""Transfers between arrays that are not symmetric. Nothing here is collective."""

from collections.abc import Iterable
from typing import Any

from gdashmem import _arguments, _arrays, _native
from gdashmem._arrays import Array
from gdashmem._device import Device
from gdashmem._errors import Error

Pieces = Iterable[tuple[int, int, int]]

# Peers may write to a registered array until it is released, even if its Region is collected.
registered: dict[_native.World, dict[int, object]] = {}


def _keeper_of(array: Array) -> object:
    """What keeps the memory in place. A bytearray or an mmap may move or close unless viewed."""
    if _arrays.is_tensor(array):
        return array.untyped_storage()
    return array if hasattr(array, "__dlpack__") else memoryview(array)


def _storage_address(keeper: Any) -> int:
    """Nothing can stop PyTorch's `resize_` from moving a storage. Other keepers give 0."""
    return int(keeper.data_ptr()) if hasattr(keeper, "resizable") else 0


class RemoteRegion:
    """A region of some rank, as `World.attach` gives it."""

    def __init__(self, native: _native.World, handle: int) -> None:
        self._native = native
        self.handle = handle
        """The gda_mr_handle, for C code. It is 0 once closed."""
        self.rank, self.nbytes = native.query_region(handle)

    def close(self) -> None:
        """Closing the world does this too."""
        if self.handle and self._native.is_open():
            self._native.release_region(self.handle)
            registered.get(self._native, {}).pop(self.handle, None)
        self.handle = 0

    def _handle_in(self, native: _native.World) -> int:
        if native is not self._native or not self.handle:
            raise Error("a region is closed, or of another world. Use open ones of one world")
        return self.handle


class Region(RemoteRegion):
    """An array of this rank's that peers may reach, as `World.register` gives it."""

    def __init__(self, native: _native.World, device: Device, array: Array, writable: bool) -> None:
        buffer = _arrays.describe(array, "array", device, writes=writable)
        super().__init__(native, native.register_region(buffer.address, buffer.bytes, writable))
        registered.setdefault(native, {})[self.handle] = _keeper_of(array)
        self._device = device
        self._storage_address = _storage_address(registered[native][self.handle])
        self.descriptor = native.export_region(self.handle)
        """Send this to peers by any means, for `World.attach`."""

    def write(
        self,
        remote: RemoteRegion,
        pieces: Pieces | None = None,
        signal: RemoteRegion | None = None,
        index: int = 0,
        value: int = 1,
        op: str = "set",
    ) -> None:
        """
        Copies this region to `remote`, or pieces of (local offset, remote offset, length) in bytes.
        Then it updates the 64-bit integer at `index` of `signal`, a region of the same rank.

        It waits for the current stream first, and returns when the data has arrived.
        """
        if index < 0:
            raise ValueError(f"index is {index}. Count from 0")
        word = signal._handle_in(self._native) if signal else 0, 8 * index
        update = *word, _arguments.signal_value(value), _arguments.signal_op(op)
        self._transfer(True, remote, pieces, update)

    def read(self, remote: RemoteRegion, pieces: Pieces | None = None) -> None:
        """As `write`, in the other direction."""
        self._transfer(False, remote, pieces, (0, 0, 0, _native.SignalOp.SET))

    def _transfer(
        self,
        writes: bool,
        remote: RemoteRegion,
        pieces: Pieces | None,
        signal: tuple[int, int, int, _native.SignalOp],
    ) -> None:
        if pieces is None and remote.nbytes != self.nbytes:
            raise ValueError(
                f"the regions hold {self.nbytes} and {remote.nbytes} bytes. Name the pieces to copy"
            )
        listed = [(0, 0, self.nbytes)] if pieces is None else list(pieces)
        if any(len(piece) != 3 or min(piece) < 0 for piece in listed):
            raise ValueError("a piece is wrong. Give each a local offset, remote offset and length")
        handles = self._handle_in(self._native), remote._handle_in(self._native)
        keeper = registered.get(self._native, {}).get(self.handle)  # None once the world is closed
        if keeper is not None and _storage_address(keeper) != self._storage_address:
            raise Error(
                "a registered tensor was resized, which has moved its memory. Close the region "
                "before resize_, and register the tensor again after it"
            )
        self._native.synchronize(self._device.stream())
        self._native.transfer(writes, *handles, listed, signal)
