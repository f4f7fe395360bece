#!/usr/bin/env bats
# Building from source on other systems, as a user who is not root.
# cluster: -n 2
# shellcheck disable=SC2016,SC2154 # bats sets stderr

load system

# With no optimization, a build takes a third of the time.
FLAGS='CFLAGS=-O0 -Werror'

copy_source() {
    git -C "$SOURCE" ls-files -z | tar -C "$SOURCE" --null -T - -cf - | inside tar -xf -
}

# Makes ./pmix of Debian 13's headers, which are of version 5, and the archive's library.
install_newer_pmix() {
    unpack
    mkdir pmix
    cp -r "$MINIRUN_ROOTS"/debian13/usr/lib/*/pmix2/include "$UNPACKED/libexec/minirun/lib" pmix
}

@test "on Debian 11, configure gives the version of PMIx that it found, and the ways out" {
    enter debian11 head
    copy_source
    submit 1 inside ./quickstart
    says "pmix >= 4.2" "found version 4.0.0" --with-pmix=DIR --without-pmix
    cd build
    submit 1 inside ../configure -q --with-pmix=/nowhere
    says "there is no /nowhere/include/pmix_server.h"
}

# One tree for all, since each way of building has to work after the other.
@test "on Debian 11 it builds without PMIx or with another, by ./quickstart and by the README's line" {
    compile_mpi probe
    enter debian11
    copy_source
    inside env "$FLAGS" ./quickstart --without-pmix >said
    grep 'Hello from rank 0 of 64' said
    inside build/bin/minirun --version | grep -x 'built without PMIx'
    runs_mpi build/bin/minirun ./mpich
    submit 125 inside build/bin/minirun -np 4 -H n1,n2 ./openmpi
    says "cannot serve PMIx" "without --without-pmix"

    install_newer_pmix
    inside env "$FLAGS" sh -c "$(sed -n "/^autoreconf /s|--prefix|--with-pmix=$WORK/pmix &|p" README.md)"
    runs_mpi "$HOME/user/.local/bin/minirun" ./openmpi
    inside env "$FLAGS" ./quickstart "--with-pmix=$WORK/pmix" >said
    grep 'Hello from rank 0 of 64' said
}

@test "a user who lacks packages and sudo is told what to do" {
    enter debian13 head
    copy_source
    submit 1 inside ./quickstart
    says "cannot use sudo" "ask your administrator to run: apt-get install gcc" archive
}
