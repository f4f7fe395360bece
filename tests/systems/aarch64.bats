#!/usr/bin/env bats
# A cross-build for aarch64, and what qemu-user can run of it. That leaves out ptrace, and so stacks.
# cluster: -n 2
# shellcheck disable=SC2016,SC2154 # bats sets stderr

load ../e2e/helpers

ARM=$MINIRUN_ROOTS/arm64

# The cross compiler's own glibc comes first. Libraries that others need are sought in the root.
cross_flags() {
    echo "-idirafter $ARM/usr/include -idirafter $ARM/usr/include/aarch64-linux-gnu" \
        "-L/usr/aarch64-linux-gnu/lib -L$ARM/usr/lib/aarch64-linux-gnu" \
        "-Wl,-rpath-link,$ARM/usr/lib/aarch64-linux-gnu:$ARM/lib/aarch64-linux-gnu"
}

# emulate PROGRAM...: each becomes a script that runs it in the emulator.
emulate() {
    local program
    for program; do
        mv "$program" "$program.arm"
        printf '#!/bin/sh\nexec qemu-aarch64 -L %s %s "$@"\n' "$ARM" "$PWD/$program.arm" >"$program"
        chmod +x "$program"
    done
}

@test "it builds for aarch64 without a warning, and runs MPICH across nodes under qemu-user" {
    needs aarch64-linux-gnu-gcc qemu-aarch64 "$ARM"
    local cc
    cc="aarch64-linux-gnu-gcc $(cross_flags)"
    $cc -D_GNU_SOURCE -c "$SOURCE/tests/programs/emulated_clone.c"
    PKG_CONFIG_SYSROOT_DIR=$ARM PKG_CONFIG_LIBDIR=$ARM/usr/lib/aarch64-linux-gnu/pkgconfig \
        PKG_CONFIG_SYSTEM_INCLUDE_PATH=$ARM/usr/include \
        "$SOURCE/configure" -q --host=aarch64-linux-gnu CC="$cc" CFLAGS='-O0 -Werror' \
        LDFLAGS="-Wl,--wrap=clone $PWD/emulated_clone.o"
    MAKEFLAGS='' make -s -j"$(nproc)" >/dev/null
    readelf -h libexec/minirun/minirun-stacks | grep AArch64
    $cc -D_GNU_SOURCE -I"$(pkg-config --variable=includedir mpich)" -o probe \
        "$SOURCE/tests/programs/probe.c" -l:libmpich.so.12
    emulate libexec/minirun/minirun* probe
    PATH=$WORK/bin:$PATH
    launch 0 -np 2 -H n1,n2 --pmi pmi1 ./probe
    equal "$output" "size=2 sum=1"
    launch 7 -H n1 sh -c 'exit 7'
    blames n1 exit
}
