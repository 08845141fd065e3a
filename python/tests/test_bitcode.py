"""Triton kernels compile and link against the bitcode. This takes no GPU."""

import importlib
import re
from unittest import mock

import kernels
import pytest
import triton
import triton.language as tl
from allgather_matmul import allgather_matmul
from triton.backends.compiler import GPUTarget
from triton.language import core

import gdashmem
import gdashmem.triton as gda

SM_90, GFX942 = GPUTarget("cuda", 90, 32), GPUTarget("hip", "gfx942", 64)


@pytest.fixture(params=[SM_90, GFX942], ids=lambda target: str(target.arch))
def target(request):
    if not list(gdashmem.prefix().glob(f"lib/libgdashmem_device_*{request.param.arch}.bc")):
        pytest.skip("the build left that bitcode out")
    return request.param


def link(kernel, target, types, constants=(), libraries=None):
    signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
    source = triton.compiler.ASTSource(
        kernel, signature, dict(zip(kernel.arg_names[len(types) :], constants, strict=True))
    )
    options = {"extern_libs": libraries or gda.extern_libs(target.arch)}
    compiled = triton.compile(source, target, options)
    assert not re.search(r"^declare .*@(gda|rocshmem)", compiled.asm["llir"], re.MULTILINE)
    assert compiled.kernel.startswith(b"\x7fELF")
    if target.backend == "hip":
        # Triton asks for the LDS that it knows of, and for no dynamic stack.
        assert ".group_segment_fixed_size: 0\n" in compiled.asm["amdgcn"]
        assert ".uses_dynamic_stack: false" in compiled.asm["amdgcn"]
    return compiled


def test_every_call_links(target):
    compiled = link(kernels.ring, target, ["i64", "*i32", "*i32", "*i32", "*i64"], [512])
    for name in "put", "put_signal", "get", "signal", "wait", "fence", "quiet", "barrier":
        assert re.search(rf"call .*@gdashmem_{name}\(", compiled.asm["llir"])


def test_the_example_links(target):
    types = ["i64", "*bf16", "*i64", "i64", "*bf16", "*fp32"]
    compiled = link(allgather_matmul, target, types, [256, 256, 512, 64, 32])
    assert "@gdashmem_get(" not in compiled.asm["llir"]


@triton.jit
def mistake(ctx, floats, words, WHICH: tl.constexpr):
    if WHICH == 0:
        gda.signal(ctx, words + tl.arange(0, 4), 0)
    elif WHICH == 1:
        gda.put(ctx, floats, words, 1, 0)
    elif WHICH == 2:
        gda.wait(ctx, floats)
    else:
        gda.wait(ctx, words, 1, "=>")


@pytest.mark.parametrize(
    ("which", "message"),
    list(enumerate(["not blocks", "dtypes fp32 and int64", "dtype fp32", "compare is '=>'"])),
)
def test_mistakes_do_not_compile(target, which, message):
    with pytest.raises(triton.CompilationError, match=message):
        link(mistake, target, ["i64", "*fp32", "*i64"], [which])


def test_a_gpu_without_bitcode():
    with pytest.raises(gdashmem.Error, match="GDASHMEM_HIP_ARCHITECTURES=gfx803"):
        gda.extern_libs("gfx803")


with mock.patch("torch.utils._triton.has_triton", lambda: True):
    rocshmem = importlib.import_module("torch.distributed._symmetric_memory._rocshmem_triton")


@triton.jit
def through_pytorch(to, source, word, signal, count):
    peer = (rocshmem.my_pe() + 1) % rocshmem.n_pes()
    rocshmem.put(to, source, count, peer)
    rocshmem.get(to, source, count, peer)
    rocshmem.get_nbi(to, source, count, peer)
    rocshmem.fence()
    rocshmem.putmem_signal_block(to, source, count, signal, count, 0, peer)
    rocshmem.wait_until(word, 0, peer)
    rocshmem.signal_wait_until(signal, 0, count)
    rocshmem.quiet()
    rocshmem.barrier_all()
    rocshmem.sync_all()


@pytest.mark.parametrize("target", [GFX942], indirect=True)
def test_pytorchs_rocshmem_binding_links(target, monkeypatch):
    monkeypatch.setenv("ROCSHMEM_LIB_DIR", str(gdashmem.prefix() / "lib"))
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    gpu = mock.Mock(gcnArchName="gfx942:sramecc+:xnack-")
    monkeypatch.setattr("torch.cuda.get_device_properties", lambda _: gpu)
    libraries = {"rocshmem": rocshmem.RocshmemLibFinder.find_device_library()}
    types = ["*fp32", "*fp32", "*i32", "*u64", "i64"]
    compiled = link(through_pytorch, target, types, libraries=libraries)
    for symbol in "gda_module_ctx", "gda_module_stamp":  # for rocshmem_hipmodule_init
        assert re.search(rf"\.globl\s+{symbol}\n", compiled.asm["amdgcn"])


@core.extern
def reduce(to, source, count, _semantic=None):
    """As PyTorch calls it after 2.13."""
    symbols = {
        (tl.int32, tl.int64, tl.int64, tl.int32): ("rocshmem_double_max_reduce_wg", tl.int32)
    }
    arguments = [0, to, source, count]
    return core.extern_elementwise("", "", arguments, symbols, False, _semantic=_semantic)


@triton.jit
def reduce_as_pytorch_does(to, source, count):
    reduce(to, source, count)


@pytest.mark.parametrize("target", [GFX942], indirect=True)
def test_rocshmems_reductions_link(target):
    libraries = {"rocshmem": str(gdashmem.prefix() / "lib" / "librocshmem_device_gfx942.bc")}
    link(reduce_as_pytorch_does, target, ["i64", "i64", "i32"], libraries=libraries)
