"""Every rank of a job runs these tests, in step. gdashmem-run starts it."""

import os
import tempfile

import pytest
import torch
import torch.distributed as dist

import gdashmem

RANK, SIZE = int(os.environ["GDASHMEM_PE"]), int(os.environ["GDASHMEM_N_PES"])


def pytest_addoption(parser):
    parser.addoption("--providers", default="ipc", help="such as 'ipc mlx5 ipc,mlx5'")


def pytest_generate_tests(metafunc):
    if "provider" in metafunc.fixturenames:
        metafunc.parametrize("provider", metafunc.config.option.providers.split(), scope="session")


@pytest.fixture(scope="session", autouse=True)
def gloo():
    """The reference for results."""
    torch.set_num_threads(1)
    path = f"{tempfile.gettempdir()}/gloo-{os.getppid()}"
    dist.init_process_group("gloo", init_method=f"file://{path}", rank=RANK, world_size=SIZE)
    yield
    dist.destroy_process_group()


@pytest.fixture(scope="session")
def world(provider):
    """Over each provider in turn. With two of them, each half of the ranks counts as a host."""
    host = RANK * 2 // SIZE if "," in provider else None
    with gdashmem.init(provider=provider, heap_size="64M", bootstrap_hostid=host) as opened:
        yield opened


@pytest.fixture(scope="session")
def any_world(request):
    """For what no provider has a part in."""
    provider = request.config.option.providers.split()[0]
    with gdashmem.init(provider=provider, heap_size="64M") as opened:
        yield opened
