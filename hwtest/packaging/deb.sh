#!/usr/bin/env bash
# CPack's .deb, unpacked, builds and runs a program.
set -euo pipefail
# shellcheck source=hwtest/packaging/common.bash
source "$(dirname "$0")/common.bash"
usr=$scratch/root/usr

command -v dpkg-deb >/dev/null || skip "it needs dpkg-deb"
umask 077
builds cpack --config "$build/CPackConfig.cmake" -B "$scratch"
expect 0 dpkg-deb --info "$scratch"/gdashmem_*_"$(dpkg --print-architecture)".deb control triggers
said out '^Depends: libc6 \(>= 2\.[0-9]+\)'
said out 'ldconfig'
expect 0 dpkg-deb --contents "$scratch"/*.deb
said out 'share/doc/gdashmem/copyright$'
! grep -vE '^(drwxr-xr-x|lrwxrwxrwx|-rw.r-.r-.) root/root .* \./usr/' "$scratch/out" ||
    fail "these have the wrong owner, mode or place"

dpkg-deb --extract "$scratch"/*.deb "$scratch/root"
builds "$usr/bin/gdashmem-cc" "$user/hello.c" -o "$user/hello"
expect 0 ldd "$user/hello"
said out "libgdashmem.* => $usr/"
greets "$usr/bin/gdashmem-run" "$user/hello"
greets "$usr/bin/gdashmem-run" --sim mlx5 "$user/hello"
