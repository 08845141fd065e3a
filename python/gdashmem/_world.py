"""Starting and ending a job, and its symmetric memory."""

import contextlib
import datetime
import gc
import operator
from collections.abc import Iterable
from types import TracebackType
from typing import Any

from gdashmem import _launch, _native, _regions
from gdashmem._arrays import Array, Layout, Shape
from gdashmem._device import Device
from gdashmem._errors import Error
from gdashmem._team import Team


class World(Team):
    """The team of all ranks, with their symmetric heap. `init` makes one."""

    def __init__(self, native: _native.World, device: Device) -> None:
        super().__init__(native, _native.TEAM_WORLD, device)
        self.device = device.name
        """As PyTorch writes it: "cpu" or "cuda:0"."""
        self.local = Team(native, _native.TEAM_SHARED, device)
        """The ranks of this host."""

    @property
    def context(self) -> int:
        """The gda_ctx pointer that a kernel takes as an argument."""
        return self._native.context()

    @property
    def handle(self) -> int:
        """The gda_world pointer, for C code."""
        return self._native.handle()

    def empty(self, shape: Shape, dtype: Any = None) -> Array:
        """
        Collective. Allocates a symmetric array, which is freed once every rank has dropped it.

        A torch dtype gives a tensor, and a NumPy dtype gives a NumPy array or on a GPU a CuPy one.
        A name, such as "bfloat16", gives a plain DLPack object.
        """
        layout = Layout(shape, dtype)
        return layout.array_at(*self._allocate(layout.bytes), self._device)

    def zeros(self, shape: Shape, dtype: Any = None) -> Array:
        """As `empty`. When it returns, the array is zero on every rank."""
        layout = Layout(shape, dtype)
        address, owner = self._allocate(layout.bytes)
        self._native.clear(address, layout.bytes, self._device.stream())
        try:
            self.barrier()
        except Error as error:
            if error.status != "GDA_ERR_NOT_CONNECTED":
                raise
            self.synchronize()
            self._native.largest(0)  # every rank was refused, so they meet without queues
        self.synchronize()
        return layout.array_at(address, owner, self._device)

    def register(self, array: Array, writable: bool = True) -> _regions.Region:
        """Lets peers reach an ordinary array, and keeps it until the region or world is closed."""
        return _regions.Region(self._native, self._device, array, writable)

    def attach(self, descriptor: bytes) -> _regions.RemoteRegion:
        """Opens another rank's region, by its `descriptor`."""
        return _regions.RemoteRegion(self._native, self._native.import_region(bytes(descriptor)))

    def synchronize(self) -> None:
        """Waits for the current stream, and raises if a queued call or a kernel's call failed."""
        self._native.synchronize(self._device.stream())

    def abort(self, why: str = "the program called abort()") -> None:
        """Makes waits and collectives fail on every rank. Only `close` works afterwards."""
        self._native.abort(why)

    def close(self) -> None:
        """
        Collective. Waits for the device, and ends the world. Its arrays stay usable locally.

        It raises a failure only if this rank has not heard of it yet.
        """
        if not self._native.is_open():
            return
        try:
            with self._hiding_known_failure():
                self.synchronize()
        finally:
            with self._hiding_known_failure():
                self._finalize()

    def __enter__(self) -> "World":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.close()
        elif self._native.is_open():
            # The other ranks may be waiting for a call that this one will never make.
            self.abort(repr(error))
            self.close()

    def _hiding_known_failure(self) -> contextlib.suppress:
        hidden = [Error] if self._native.is_failure_known else []
        return contextlib.suppress(*hidden)

    def _finalize(self) -> None:
        try:
            self._native.close()
        finally:
            if not self._native.is_open():
                _regions.registered.pop(self._native, None)

    def _allocate(self, size: int) -> tuple[int, object]:
        for _ in range(2):
            try:
                return self._native.allocate(size)
            except Error as error:
                if error.status != "GDA_ERR_NO_MEMORY":
                    raise
                message = f"{error}, or init's heap_size, which overrides it"
            gc.collect()  # every rank is here, and reference cycles may hold arrays
        raise Error(message, "GDA_ERR_NO_MEMORY")


def _setting(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        return f"{value:.9f}".rstrip("0").rstrip(".")
    if isinstance(value, list | tuple):
        return ",".join(map(_setting, value))
    return "".join(str(value).split())


def _words_and_ranks(peers: object) -> tuple[list[str], list[int]]:
    """Ranks are passed apart from the setting, whose length is limited."""
    words, ranks = [], []
    for peer in peers if isinstance(peers, Iterable) and not isinstance(peers, str) else [peers]:
        if isinstance(peer, str):
            words += peer.replace(",", " ").split()
        elif isinstance(peer, bool) or not hasattr(peer, "__index__"):
            raise TypeError(f'peers has {peer!r}. Use ranks, or words such as "rail"')
        else:
            ranks.append(operator.index(peer))
    # Beside a list, the library takes a lone "all" for the setting's default.
    return words or ["none"], [] if "all" in map(str.lower, words) else ranks


def init(
    group: Any = None,
    *,
    device: object = None,
    unique_id: bytes | None = None,
    rank: int | None = None,
    size: int | None = None,
    peers: str | int | Iterable[str | int] | None = None,
    **settings: object,
) -> World:
    """
    Collective. Joins the ranks of a torch ProcessGroup, of a unique id, or else of the launcher.

    `device` is "cpu", a GPU or its index. The default is the program's current GPU if it has chosen
    one, and otherwise one by local rank. Other keywords are settings for this world, in lower case
    and without ROCSHMEM_: heap_size="2G", timeout=30, provider="ipc".

    `peers` are the ranks that this one gets network queues to: ranks, or words such as "rail".
    """
    if unique_id is not None and rank is not None and size is not None and group is None:
        member = _launch.Membership(bytes(unique_id), rank, size)
    elif (unique_id, rank, size) != (None, None, None):
        raise TypeError("unique_id, rank and size go together. Pass all three, and no group")
    else:
        member = _launch.from_launcher() if group is None else _launch.from_group(group)
    listed: list[int] = []
    if peers is not None:
        settings["peers"], listed = _words_and_ranks(peers)
    chosen = Device(device)
    text = " ".join(
        f"{name.upper()}={_setting(value)}" for name, value in settings.items() if value is not None
    )
    return World(_native.World(*member, text, listed), chosen)
