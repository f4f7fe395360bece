#!/usr/bin/env bats
# The daemon opens libpmix only when a rank needs it, and chooses one that will do.
# cluster: -n 2
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

without_libpmix() {
    cover "$1" "$(realpath "$(pkg-config --variable=libdir pmix)/libpmix.so.2")" /dev/null
}

# daemon_has LIBRARY [OPTION]...: prints the libpmix that the daemon has open after such a rank's run.
daemon_has() {
    minirun "${@:2}" -H n1 sh -c '"$0" >/dev/null && grep -om1 "/.*/libpmix.so" /proc/$PPID/maps' \
        "$(mpi_program "$1" probe)"
}

@test "MPICH runs on a node without libpmix" {
    needs_mpi mpich5
    without_libpmix n2
    launch 0 -H n1,n2 "$(mpi_program mpich5 probe)"
    equal "$output$stderr" "size=2 sum=1"
}

@test "an Open MPI job there is told of the library, by --check too, and --ship cures it" {
    needs_mpi openmpi
    without_libpmix n2
    for mode in --check --timeout=60; do
        launch 125 "$mode" -H n1,n2 "$(mpi_program openmpi probe)"
        report '[.failures[] | .nodes, .stage, .kind, .subject]' '[["n2"],"daemon","library-not-found","libpmix.so.2"]'
    done
    says "add --ship"
    launch 0 --ship -H n1,n2 "$(mpi_program openmpi probe)"
}

@test "Open MPI 5's Sessions need no flag, behind a script too, and where the system has no libpmix" {
    needs_mpi openmpi5
    without_libpmix n2
    launch 0 -H n1:2,n2 "$(mpi_program openmpi5 sessions)"
    equal "$output" "size=3 sum=3"
    launch 0 -H n1:2,n2 sh -c '"$0"; true' "$(mpi_program openmpi5 sessions)"
    equal "$output" "size=3 sum=3"
}

@test "--daemon-env comes first, then the program's newer one; one that does not load gives way" {
    needs_mpi openmpi openmpi5 pmix6
    pkg-config --max-version 4.99 pmix || skip "the system's libpmix is newer than 4"
    equal "$(daemon_has openmpi5 --daemon-env LD_LIBRARY_PATH="$MINIRUN_CONDA/pmix6/lib")" \
        "$MINIRUN_CONDA/pmix6/lib/libpmix.so"
    equal "$(daemon_has openmpi5)" "$MINIRUN_CONDA/openmpi5/lib/libpmix.so"
    mkdir broken && echo 'not a library' >broken/libpmix.so.2
    equal "$(daemon_has openmpi --daemon-env LD_LIBRARY_PATH="$PWD/broken")" \
        "$(pkg-config --variable=libdir pmix)/libpmix.so"
}

@test "a job without PMIx clients never opens it" {
    launch 1 -H n1 sh -c 'grep -c libpmix /proc/$PPID/maps'
    equal "$output" 0
}
