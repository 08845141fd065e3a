"""GPU-initiated communication for PyTorch, Triton, NumPy, CuPy and JAX."""

from gdashmem._errors import Error
from gdashmem._native import VERSION as __version__
from gdashmem._native import unique_id
from gdashmem._programs import prefix
from gdashmem._regions import Region, RemoteRegion
from gdashmem._team import Team
from gdashmem._world import World, init

__all__ = [
    "Error",
    "Region",
    "RemoteRegion",
    "Team",
    "World",
    "__version__",
    "init",
    "prefix",
    "unique_id",
]
