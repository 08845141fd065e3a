# shellcheck shell=bash
# Installing and building, for the scripts beside this.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
build=${GDASHMEM_BUILD_DIR:-build}

# What the library, its providers and the simulator need.
packages=(build-essential cmake ninja-build pkg-config libibverbs-dev ibverbs-providers
    libhwloc-dev)

# What the tests need besides.
test_packages=(libcmocka-dev libopenmpi-dev openmpi-bin libmpich-dev mpich libpmix-dev libfabric-dev
    iproute2 spin git jq)

# What the Python tests and linters need, from conda-forge. PyPI's PyTorch is gigabytes of CUDA.
python_packages=(python=3.12 'pytorch=2.13.0=cpu_generic*' numpy=2 pytest pip nanobind=2
    scikit-build-core mypy=1.20 ruff=0.16)
triton_package=triton=3.6.0
python_env=$(realpath -m "$build")/python-env

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

install_missing() {
    local package missing=() as_root=()

    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. It needs the likes of: $*"
        return
    fi
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing with apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Makes $python_env, unless it has these packages already.
install_python() {
    local wanted="${python_packages[*]} $triton_package"
    local options=(--yes --quiet --prefix "$python_env" --override-channels --channel conda-forge)

    [[ ! -e $python_env/wanted || $(<"$python_env/wanted") != "$wanted" ]] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "Python's tests and linters are installed by micromamba. Put it on PATH" >&2
        return 1
    fi
    echo "Installing with micromamba: $wanted"
    rm -rf "$python_env"
    # Triton's dependencies are CUDA's tools, which nvcc brings.
    micromamba create "${options[@]}" "${python_packages[@]}" &&
        micromamba install "${options[@]}" --no-deps "$triton_package" &&
        echo "$wanted" >"$python_env/wanted"
}

# configure [CMAKE_OPTION...]. A build directory that exists keeps its generator.
configure() {
    local generator=()

    [[ -e $build/CMakeCache.txt ]] || generator=(-G Ninja)
    cmake -S . -B "$build" "${generator[@]}" "$@" | sed -n 's/^-- \(gdashmem\)/\1/p'
}

configure_with_python() {
    configure -DGDASHMEM_PYTHON=ON "-DPython_EXECUTABLE=$python_env/bin/python" "$@"
}

# compile TARGET...
compile() {
    cmake --build "$build" --parallel "$(nproc)" --target "$@"
}

set -o pipefail
export packages test_packages
