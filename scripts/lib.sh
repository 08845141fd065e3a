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

# configure [CMAKE_OPTION...]. A build directory that exists keeps its generator.
configure() {
    local generator=()

    [[ -e $build/CMakeCache.txt ]] || generator=(-G Ninja)
    cmake -S . -B "$build" "${generator[@]}" "$@" | sed -n 's/^-- \(gdashmem\)/\1/p'
}

# compile TARGET...
compile() {
    cmake --build "$build" --parallel "$(nproc)" --target "$@"
}

set -o pipefail
export packages test_packages
