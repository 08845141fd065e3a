"""gdashmem.init under each launcher. common.bash keeps their traffic on this host."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import gdashmem

EXAMPLE = Path(__file__).parents[1] / "examples" / "all_reduce.py"
RUN = gdashmem.prefix() / "bin" / "gdashmem-run"

WITHOUT_TORCH = """
import array, sys, gdashmem
world = gdashmem.init()
x = array.array("i", [world.rank + 1])
world.all_reduce(x)
assert not {"torch", "numpy"} & sys.modules.keys()
sys.stdout.write(f"{world.rank} of {world.size}: {x[0]}\\n")
world.close()
"""


def run(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done


def test_alone():
    assert run(sys.executable, "-c", WITHOUT_TORCH).stdout == "0 of 1: 1\n"


@pytest.mark.parametrize(
    "launcher", [str(RUN), os.environ["OPENMPI"], os.environ["MPICH"]], ids=["own", "ompi", "mpich"]
)
def test_launchers_that_the_library_knows(launcher):
    if not shutil.which(launcher.split()[0]):
        pytest.skip("it is not installed")
    lines = run(*launcher.split(), "-n", "3", sys.executable, "-c", WITHOUT_TORCH).stdout
    assert sorted(lines.splitlines()) == [f"{rank} of 3: 6" for rank in range(3)]


def test_pmix_as_under_srun():
    only_pmix = ["env", "-u", "OMPI_COMM_WORLD_RANK", "-u", "OMPI_COMM_WORLD_SIZE"]
    launcher = [*os.environ["OPENMPI"].split(), "-n", "2", *only_pmix]
    lines = run(*launcher, sys.executable, "-c", WITHOUT_TORCH).stdout
    assert sorted(lines.splitlines()) == ["0 of 2: 3", "1 of 2: 3"]


def test_torchrun_inside_another_launcher():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    done = run(RUN, "-n", "1", *torchrun, *address, EXAMPLE)
    assert done.stdout == "2 ranks on cpu agree that the sum is 3\n"


def test_a_dead_rank_is_an_exception_on_the_others():
    program = """
import os, gdashmem
world = gdashmem.init()
try:
    world.barrier() if world.rank == 0 else os._exit(0)
except gdashmem.Error as error:
    print(error.status, error)
"""
    done = subprocess.run(
        [RUN, "-n", "2", sys.executable, "-c", program], capture_output=True, text=True, timeout=60
    )
    assert done.stdout.startswith("GDA_ERR_PEER") and "PE 1" in done.stdout, done.stderr


AFTER_TRITON = """
import os, signal, threading, triton, triton.language as tl, gdashmem

@triton.jit
def kernel(word):
    tl.store(word, 1)

target = triton.backends.compiler.GPUTarget("cuda", 90, 32)
triton.compile(triton.compiler.ASTSource(kernel, {"word": "*i32"}), target)
for _ in range(2):
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        gdashmem.init(unique_id=gdashmem.unique_id(), rank=0, size=2, bootstrap_timeout=0)
    except KeyboardInterrupt:
        print("interrupted")
"""


def test_ctrl_c_ends_init_after_triton_has_taken_the_signal(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(AFTER_TRITON)
    assert run(sys.executable, program).stdout == "interrupted\n" * 2


def test_the_stub_has_the_modules_names():
    import ast

    from gdashmem import _native

    def declared(node):
        names = {getattr(child, "name", None) for child in node.body}
        names |= {child.target.id for child in node.body if isinstance(child, ast.AnnAssign)}
        return {name for name in names if name and not name.startswith("_")}

    stub = ast.parse((gdashmem.prefix() / "_native.pyi").read_text())
    world = next(node for node in stub.body if getattr(node, "name", "") == "World")
    for node, real in (stub, _native), (world, _native.World):
        assert declared(node) == {name for name in dir(real) if not name.startswith("_")}
