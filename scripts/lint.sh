#!/usr/bin/env bash
# lint.sh [FILE...]: clang-format, clang-tidy, shellcheck, ruff and mypy, on all code or on the files
# named. clang-tidy needs a configured build directory.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

install_missing git clang-format-19 clang-tidy-19 shellcheck
files=("$@")
(($#)) || mapfile -t files < <(git ls-files)
# Outside a checkout git names nothing, and nothing would be checked.
((${#files[@]})) || mapfile -t files < <(find . -name 'build*' -prune -o -type f -printf '%P\n')
# The frozen copies of old code are never edited, so newer rules do not apply to them.
matching() { printf '%s\n' "${files[@]}" | grep -v 'compatibility/frozen/' | grep -E "$1" || true; }

matching '\.(c|h|cpp|hpp)$' | xargs -r clang-format-19 --dry-run -Werror
matching '\.sh$|^\.ci/run$' | xargs -r shellcheck -x

[[ -z $(matching '\.pyi?$|^python/native/') ]] || install_python
matching '\.pyi?$' | xargs -r "$python_env/bin/ruff" format --no-cache --check
matching '\.pyi?$' | xargs -r "$python_env/bin/ruff" check --no-cache
# pyproject.toml names what mypy checks: everything but the tests.
[[ -z $(matching '\.pyi?$') ]] || "$python_env/bin/mypy" --cache-dir "$build/mypy"
# shellcheck disable=SC2119 # it takes no options here
[[ -z $(matching '^python/native/.*\.cpp$') ]] || configure_with_python >/dev/null

# Sources that only a GPU compiler builds are checked as HIP, which covers that platform's headers.
tidy() {
    local hip=(-x hip --offload-arch=gfx942 --cuda-device-only -nogpulib --rocm-path=/usr
        -std=c++17 -DGDA_NO_DEVICE_LIBRARIES -Iinclude "-I$build/include")

    if grep -q "\"file\": \"$PWD/$1\"" "$build/compile_commands.json"; then
        clang-tidy-19 --quiet -p "$build" --extra-arg=-Wno-unknown-warning-option "$1"
    else
        clang-tidy-19 --quiet "$1" -- "${hip[@]}"
    fi 2> >(grep -v -E 'warnings? generated' >&2)
}
export -f tidy
export build
# shellcheck disable=SC2016 # the inner shell expands it
matching '\.(c|cpp)$' | xargs -r -P "$(nproc)" -n 1 bash -c 'tidy "$0"'
echo "lint: clean"
