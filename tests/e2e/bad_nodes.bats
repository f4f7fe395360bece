#!/usr/bin/env bats
# cluster: -n 8
# Running on the nodes that work: --exclude, --skip-bad-nodes and --good-hosts.
# shellcheck disable=SC2016,SC2154
load helpers
load damage

refuse_ssh() {
    local node
    for node; do firewall "$node" "tcp dport 22 reject with tcp reset"; done
}

ran_on() {
    equal "$(sort <<<"$output" | xargs)" "$1"
}

drifted() {
    cc -shared -fPIC -Wl,--build-id,-soname,libdeep.so -o rebuilt.so -x c - <<<'int deep(void) { return 1; }'
    cover "$1" lib/libdeep.so rebuilt.so
}

@test "--exclude leaves hosts out of a list, a file and a program's own hosts, and does not contact them" {
    refuse_ssh n2
    launch 0 -H 'n[1-4]' --exclude 'n[2-3]' hostname
    ran_on "n1 n4"
    printf 'n1:2\nn2:2\nN3\n' >hosts
    launch 0 -f hosts --exclude n2 --exclude n3 hostname
    ran_on "n1 n1"
    MINIRUN_EXCLUDE=n2 launch 0 -H n1,n2 hostname : -H n2,n3 hostname
    ran_on "n1 n3"
    launch 0 --check -H n1,n2 --exclude n2
}

@test "--exclude warns of a name that matches nothing, and refuses to leave nothing" {
    launch 0 -H n1,n2 --exclude n2,m1,m2 hostname
    ran_on n1
    says "--exclude: m[1-2] are not among the job's hosts"
    report '[.warnings[].kind]' '["nothing-excluded"]'
    launch 125 -H n1 --exclude n1 hostname
    says "--exclude leaves no host to run on"
    printf 'rank 0=n1 slot=0\n' >ranks
    launch 125 -rf ranks --exclude n1 hostname
    says "--exclude contradicts ranks, which puts rank 0 on n1"
    launch 125 -H n1 --exclude 'n[' hostname
    says "--exclude: "
}

@test "--skip-bad-nodes warns of each with its cause, and runs once on the rest" {
    with_daemon_that_needs_libimf
    LD_LIBRARY_PATH+=:$WORK/lib
    refuse_ssh n2
    hide n3 "$WORK/compiler"
    lose n5 lib/libsolver.so
    launch 0 --skip-bad-nodes --usage -H 'n[1-6]' ./app
    report '[.usage[].node]' '["n1","n4","n6"]'
    report '[.failures[], (.warnings[] | [.nodes[], .stage, .kind] | join(" "))] | sort | join(", ")' \
        "n2 ssh ssh-refused, n3 daemon library-not-found, n5 program library-not-found"
    says "n5: library libsolver.so not found" "the job runs without it"
}

@test "a spare node takes a bad node's ranks, and MPI wires up without it" {
    needs_mpi openmpi
    refuse_ssh n1
    launch 0 --skip-bad-nodes -n 4 -H 'n[1-4]:2' hostname
    ran_on "n2 n2 n3 n3"
    launch 0 --skip-bad-nodes --bind-to core -H 'n[1-3]' "$(mpi_program openmpi probe)"
    equal "$output" "size=2 sum=1"
}

@test "with too few nodes or slots nothing runs, and the bad nodes are failures" {
    with_libraries
    lose n3 lib/libsolver.so
    launch 125 --skip-bad-nodes --min-nodes 3 -H 'n[1-3]' ./app
    blames n3 library-not-found
    says "2 of 3 nodes work, but --min-nodes asks for 3"
    refuse_ssh n2
    for request in "-n 4 -H n1:2,n2:2" "-n 2 -H n1,n2" "-n 2 -ppn 1 -H n1,n2" "-H n2"; do
        # shellcheck disable=SC2086 # several words
        launch 125 --skip-bad-nodes $request touch ran
        blames n2 ssh-refused
        report '.failures[-1].kind' too-few-nodes
    done
    [[ ! -e ran ]]
    launch 0 --skip-bad-nodes --oversubscribe -n 3 -H n1:2,n2:2 hostname
    ran_on "n1 n1 n1"
    launch 0 --skip-bad-nodes -n 4 -H 'n[1-3]' hostname
    ran_on "n1 n1 n3 n3"
    launch 125 --min-nodes 2 true
    says "--min-nodes needs --skip-bad-nodes"
}

@test "a failure after the start is not skipped" {
    launch 3 --skip-bad-nodes -H n1,n2 sh -c 'hostname >>ran; [ $(hostname) = n1 ] || exit 3'
    blames n2 exit
    equal "$(sort ran | xargs)" "n1 n2"
}

@test "--good-hosts replaces the file that was read, through a link, and keeps slots, limits and order" {
    refuse_ssh n3
    printf 'n2 slots=1 max_slots=4\nn3:2\nn1:2\nn2:1\n' >real
    chmod 640 real
    ln -s real hosts
    launch 125 --check -f hosts --good-hosts hosts
    equal "$(grep -v '^# n\[' real)" "n2 slots=2 max_slots=4
# n3 slots=2  # ssh's connection was refused
n1 slots=2"
    equal "$(stat -c %a real) $(readlink hosts) $(echo real*)" "640 real real"
    launch 0 -f hosts hostname
    ran_on "n1 n1 n2 n2"
}

@test "--good-hosts leaves out a node with a remark of its own, and comments on one that all have" {
    mkdir small
    for node in n1 n2 n3; do
        on "$node" mount -t tmpfs -o size=8m small /dev/shm
        defer on "$node" umount -l /dev/shm
    done
    with_libraries
    drifted n2
    launch 0 --check -H 'n[1-3]' --good-hosts good ./app
    equal "$(<good)" "# n[1-3]: /dev/shm holds only 8 MiB
n1
# n2  # libdeep.so differs from that on 2 other nodes
n3"
}

@test "--good-hosts - leaves nothing but the host file on stdout" {
    launch 0 --check -H n1:2,n2:1 --good-hosts -
    equal "$(grep -v '^# n\[' <<<"$output")" $'n1 slots=2\nn2 slots=1'
    says RESULT
}

@test "--good-hosts may be a pipe, a device or a descriptor, whose file keeps what it has" {
    echo earlier >log
    minirun --check -H n1:2 --good-hosts /dev/fd/7 7>>log
    equal "$(<log)" $'earlier\nn1 slots=2'
    mkfifo pipe
    launch_in_background --check -H n1:2 --good-hosts pipe
    equal "$(<pipe)" "n1 slots=2"
    ends_with 0
    launch 0 --check -H n1 --good-hosts /dev/null
    launch 125 --check -H n1 --good-hosts /dev/full
    says "cannot write the good hosts to /dev/full: No space left on device"
    launch 125 --check -H n1 --good-hosts .
    says "cannot write the good hosts to .: Is a directory"
}

@test "--good-hosts keeps an excluded host as a comment" {
    printf 'n1:2\nn2 slots=3 max_slots=4\n' >hosts
    launch 0 --check -f hosts --exclude n2 --good-hosts hosts
    equal "$(grep -v '^# n1: ' hosts)" $'n1 slots=2\n# n2 slots=3 max_slots=4  # not checked'
}

@test "--good-hosts says when it cannot write, and a file without good hosts runs nothing" {
    launch 125 --check -H n1 --good-hosts absent/good
    says "cannot write the good hosts to absent/good: No such file or directory"
    launch 125 --good-hosts good true
    says "--good-hosts needs --check"
    refuse_ssh n1
    launch 125 --check -H n1 --good-hosts good
    launch 125 -f good touch ran
    [[ ! -e ran ]]
}

@test "the walk from a new cluster to a benchmark goes as it is written" {
    needs_mpi openmpi
    with_libraries
    ln -s "$(mpi_program openmpi probe)" benchmark
    refuse_ssh n2
    lose n4 lib/libsolver.so
    drifted n6
    run -125 bash -c "$(block docs/check.md sh 1)"
    for step in 2 3 4; do
        run -0 --separate-stderr bash -c "$(block docs/check.md sh "$step")"
        equal "$output" "$(block docs/check.md text $((step - 1)))"
    done
    says "what 10 ranks used"
    run -0 --separate-stderr bash -c "$(block docs/check.md sh 5)"
    equal "$(grep -c 'the job runs without it' <<<"$stderr")" 2
}
