"""
A team's calls as PyTorch operators, for torch.compile.

The compiler drops an operator that changes nothing, and reorders independent ones. So each claims
to change a token, which keeps them all, in order. Remote memory is not declared as changed: the
compiler would be free to pass a copy, and only the address matters.
"""

import functools
from typing import Any

import torch

from gdashmem._device import Device
from gdashmem._errors import Error
from gdashmem._team import teams

# The parameters of the Team method that has the operator's name, less any "_out".
_PARAMETERS = {
    "all_reduce": ["Tensor(b!) array", "str op"],
    "all_reduce_out": ["Tensor array", "str op", "Tensor(b!) result"],
    "reduce_scatter": ["Tensor(b!) result", "Tensor array", "str op"],
    "all_gather": ["Tensor(b!) result", "Tensor array"],
    "all_to_all": ["Tensor(b!) result", "Tensor array"],
    "broadcast": ["Tensor(b!) array", "SymInt root"],
    "barrier": [],
    "quiet": [],
    "put": [
        "Tensor remote",
        "Tensor array",
        "SymInt rank",
        "Tensor? signal",
        "SymInt value",
        "str op",
    ],
    "get": ["Tensor(b!) result", "Tensor remote", "SymInt rank"],
    "signal": ["Tensor signal", "SymInt rank", "SymInt value", "str op"],
    "wait": ["Tensor signal", "SymInt value", "str compare"],
}

_library = torch.library.Library("gdashmem", "FRAGMENT")


def _run(method: str, _token: torch.Tensor, key: int, *arguments: Any) -> None:
    team = teams.get(key)
    if team is None:
        raise Error("this graph's team is gone. Keep the team for as long as the graph")
    getattr(team, method)(*arguments)


for _name, _parameters in _PARAMETERS.items():
    _library.define(
        f"{_name}({', '.join(['Tensor(a!) token', 'SymInt team', *_parameters])}) -> ()"
    )
    _library.impl(
        _name, functools.partial(_run, _name.removesuffix("_out")), "CompositeExplicitAutograd"
    )
    torch.library.register_fake(f"gdashmem::{_name}", lambda *_: None, lib=_library)


@functools.cache
def _token(place: str) -> torch.Tensor:
    with torch.inference_mode(False):
        return torch.empty(1, dtype=torch.uint8, device=place)


def token_on(device: Device) -> torch.Tensor:
    """One for all teams, so that calls on different teams keep their order too."""
    return _token(device.name if device.is_cpu or torch.cuda.is_available() else "cpu")
