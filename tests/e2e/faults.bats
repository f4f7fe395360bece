#!/usr/bin/env bats
# cluster: -n 4
# The faults on which launchers are compared. In each, minirun names the node and the cause, blames
# no other node, ends and leaves nothing; or else it makes the job work.
# shellcheck disable=SC2016,SC2154

load helpers
load damage

@test "the daemon needs LD_LIBRARY_PATH on every node: the job runs" {
    with_daemon_that_needs_libimf
    launch 0 "${EIGHT[@]}" echo up
    equal "$(wc -l <<<"$output")" 8
    equal "$stderr" ""
}

@test "the daemon needs LD_LIBRARY_PATH on one node: the job runs" {
    with_daemon_that_needs_libimf
    for node in n1 n2 n4; do cover "$node" "$INSTALL/minirund" "$PROGRAMS/minirund"; done
    launch 0 "${EIGHT[@]}" echo up
    equal "$(wc -l <<<"$output")" 8
    equal "$stderr" ""
}

@test "a library is missing" {
    with_libraries
    hide n3 "$WORK/lib"
    launch 127 "${EIGHT[@]}" ./app
    blames n3 library-not-found
    report '.failures[0] | [.subject, .stage, .ranks]' '["libsolver.so","program",[4,5]]'
    says "n3, ranks 4-5: library libsolver.so not found"
    detail "needed by" ./app
    detail "on head" "$WORK/lib/libsolver.so"
}

@test "a library's library is missing" {
    with_libraries
    lose n3 lib/libdeep.so
    launch 127 "${EIGHT[@]}" ./app
    blames n3 library-not-found
    says "library libdeep.so not found" "$WORK/lib (from LD_LIBRARY_PATH)"
    detail "needed by" "$WORK/lib/libsolver.so, which ./app needs"
}

@test "a symbol is missing" {
    with_libraries
    cover n3 lib/libdeep.so spare/hollow/libdeep.so
    launch 127 "${EIGHT[@]}" ./app
    blames n3 symbol-not-found
    says "symbol deep is undefined"
    detail "not in" "$WORK/lib/libdeep.so"
    says "differs     $WORK/lib/libdeep.so (build-id "
}

@test "a symbol version is missing" {
    with_libraries
    cover n3 lib/libsolver.so spare/old/libsolver.so
    launch 127 "${EIGHT[@]}" ./app
    blames n3 library-too-old
    says "$WORK/lib/libsolver.so is too old" "SOLVER_2.0; the newest there is SOLVER_1.0"
}

@test "a library is 32-bit" {
    with_libraries
    cover n3 lib/libdeep.so spare/32-bit/libdeep.so
    launch 127 "${EIGHT[@]}" ./app
    blames n3 library-not-found
    says "$WORK/lib/libdeep.so is 32-bit, not 64-bit"
}

@test "the program is for another architecture" {
    with_libraries
    cover n3 app spare/foreign/app
    launch 126 "${EIGHT[@]}" ./app
    blames n3 program-wrong-architecture
    says "is built for another architecture" aarch64 x86-64
}

@test "the ELF interpreter is missing" {
    needs patchelf
    with_libraries
    patchelf --set-interpreter /opt/libc/ld.so --output moved app
    chmod +x moved
    cover n3 app moved
    launch 127 "${EIGHT[@]}" ./app
    blames n3 program-interpreter-not-found
    says "./app exists, but its ELF interpreter /opt/libc/ld.so was not found"
}

@test "a plug-in's library is missing" {
    with_libraries
    lose n3 lib/libdeep.so
    launch 1 "${EIGHT[@]}" ./opener plugins/solver.so
    blames n3 library-not-found
    report '.failures[0].stage' plugin
    says "plug-in $WORK/plugins/solver.so will not load: library libdeep.so not found"
    detail "on head" "$WORK/lib/libdeep.so"
    detail "then" "./opener exited with status 1"
}

@test "two nodes have different faults" {
    with_libraries
    lose n2 lib/libdeep.so
    cover n4 lib/libsolver.so spare/old/libsolver.so
    launch 127 "${EIGHT[@]}" ./app
    report '[.failures[] | [.nodes, .kind]] | sort' \
        '[[["n2"],"library-not-found"],[["n4"],"library-too-old"]]'
    says "./app did not start on 2 of 4 nodes"
}

@test "the program is missing" {
    mkdir bin
    cp /bin/true bin/app
    hide n3 "$WORK/bin"
    launch 127 "${EIGHT[@]}" bin/app
    blames n3 program-not-found
    says "program bin/app not found"
    detail "on head" "$WORK/bin/app"
}

@test "the current directory is missing" {
    mkdir -p project/run
    hide n3 "$WORK/project"
    cd project/run
    launch 125 "${EIGHT[@]}" echo up
    blames n3 working-directory
    says "$WORK/project/run: No such file or directory"
    equal "$output" ""
}

@test "the directory of -wdir is missing" {
    mkdir -p project/run
    hide n3 "$WORK/project"
    launch 125 "${EIGHT[@]}" -wdir project/run true
    blames n3 working-directory
    says "$WORK/project/run: No such file or directory"
}

@test "a rank segfaults" {
    needs_mpi mpich
    launch 139 -H n1,n2,n3,n4 "$(mpi_program mpich probe)" segfault 2
    blames n3 signal
    says "n3, rank 2: " "was killed by SIGSEGV"
}

@test "a rank exits before MPI_Init" {
    needs_mpi mpich
    launch 1 -H n1,n2,n3,n4 sh -c '[ "$MINIRUN_RANK" = 2 ] || exec "$0"' "$(mpi_program mpich probe)"
    blames n3 exit-before-init
    says "n3, rank 2: " "MPI_Init"
}

@test "a rank exits without MPI_Finalize" {
    needs_mpi mpich
    launch 1 -H n1,n2,n3,n4 "$(mpi_program mpich probe)" exit-0 2
    blames n3 no-finalize
    says "n3, rank 2: " "without calling MPI_Finalize"
}

@test "a rank calls MPI_Abort" {
    needs_mpi mpich
    launch 42 -H n1,n2,n3,n4 "$(mpi_program mpich probe)" abort 2
    blames n3 abort
    says "n3, rank 2: " "MPI_Abort"
}

@test "a host is unknown" {
    launch 125 -H n1,n2,nowhere,n4 echo up
    blames nowhere ssh-unknown-host
    says "Could not resolve hostname nowhere"
    equal "$output" ""
}

@test "a node refuses ssh" {
    firewall n3 "tcp dport 22 reject with tcp reset"
    launch 125 "${EIGHT[@]}" true
    blames n3 ssh-refused
    says "Connection refused"
}

@test "a node drops every packet" {
    firewall n3 drop
    launch 125 "${EIGHT[@]}" --start-timeout 4 true
    blames n3 start-timeout
    says "4 s"
}

@test "the launch host refuses a node's call: the job runs over ssh" {
    firewall head "ip saddr 10.74.1.3 tcp sport != 22 reject with tcp reset"
    launch 0 "${EIGHT[@]}" echo up
    equal "$(wc -l <<<"$output")" 8
    report '[.nodes[] | select(.transport == "ssh").name]' '["n3"]'
    says n3 "Connection refused"
}

@test "a daemon is killed" {
    hold_ranks
    kill -KILL "$(pid_on n3 minirund)"
    ends_with 125
    blames n3 daemon-killed
    says "minirun's daemon was killed by SIGKILL"
}

@test "a link is cut, and the node ends its own ranks" {
    hold_ranks --node-timeout 3
    on n3 ip link set eth0 down
    defer on n3 ip link set eth0 up
    ends_with 125
    blames n3 node-silent
    says "silent for 3 s"
    eventually nothing_is_left
}
