#!/usr/bin/env bash
# Installs the package outside the checkout, from a wheel and from a git URL, and tests each copy.
set -euo pipefail
# shellcheck source=python/tests/common.bash
source "$(dirname "$0")/common.bash"

# The working tree, as a repository of its own.
git init -q source
(cd "$root" && tar -c --exclude='./build*' --exclude=./.git .) | tar -x -C source
git -C source add -A
git -C source -c user.name=test -c user.email=test@localhost commit -qm "The working tree"

# Unoptimised and without GPU code, since the build tree has all that.
quick=(--quiet --no-index --no-build-isolation -Ccmake.build-type=None
    -Ccmake.define.GDASHMEM_{CUDA,HIP}"=OFF" '-Ccmake.define.CMAKE_C_FLAGS=-Dalways_inline=unused')
base=$python

# install_into NAME PIP_ARGUMENT...: makes an environment, and sets $python and $run to its own.
install_into() {
    "$base" -m venv --system-site-packages --without-pip "$1"
    python=$PWD/$1/bin/python run=$PWD/$1/bin/gdashmem-run
    "$python" -m pip install "${quick[@]}" "${@:2}"
}

"$base" -m pip wheel "${quick[@]}" --wheel-dir wheels ./source
install_into from-git "git+file://$PWD/source"
"$python" -m pip install --quiet --no-index --no-build-isolation ./source/python/deep_ep
"$python" -c 'import deep_ep, gdashmem.deep_ep as ours; assert deep_ep.Buffer is ours.Buffer'
rm -rf source
job 4 bnxt "ipc bnxt ipc,bnxt" -k 'not inductor'

install_into from-wheel wheels/gdashmem-*.whl
expect 1 "$python" -c 'import deep_ep' # only on request
job 2 mlx5 "ipc mlx5 ro"

# The wheel is a C installation too, and needs neither PyTorch nor NumPy.
prefix=$("$python" -c 'import gdashmem; print(gdashmem.prefix())')
expect 0 env PYTHONPATH="$prefix/.." "$base" -S -c 'import gdashmem; gdashmem.init().close()'
expect 0 "$run" -n 2 from-wheel/bin/gdashmem-info --check
expect 0 "$prefix/bin/gdashmem-cc" "$root/examples/hello.c" -o hello
expect 0 "$run" -n 2 ./hello
