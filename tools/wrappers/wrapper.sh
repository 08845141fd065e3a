#!/usr/bin/env bash
# Runs the compiler in $GDASHMEM_@VARIABLE@, which may be hipcc or nvcc, with what gdashmem needs.
# With --showme, prints the command instead.
set -euo pipefail

bin=$(dirname "$(realpath "$0")")
lib=$(realpath "$bin/@GDASHMEM_BIN_TO_LIB@")
read -ra command <<<"${GDASHMEM_@VARIABLE@:-@COMPILER@}"
IFS=';' read -ra includes <<<"@INCLUDES@"
link=(-L"$lib" -Xlinker -rpath -Xlinker "$lib" -lgdashmem)
show=false has_input=false

for argument; do
    case $argument in
    --showme | -showme | -show)
        show=true
        continue
        ;;
    -c | -S | -E | -M | -MM | -fsyntax-only) link=() ;;
    - | [!-]*) has_input=true ;;
    esac
    command+=("$argument")
done
for include in "${includes[@]}"; do
    command+=(-I"$(cd "$bin" && realpath -m "$include")")
done

if $show; then
    echo "${command[@]}" "${link[@]}"
    exit
fi
# A question such as -v must not become a link.
$has_input || link=()
exec "${command[@]}" "${link[@]}"
