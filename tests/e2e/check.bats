#!/usr/bin/env bats
# cluster: -n 16
# --check: one visit to every node, with no rank.
# shellcheck disable=SC2016,SC2154

load helpers
load damage

# row PATTERN: the table has a line that matches, once its padding is gone.
row() {
    tr -s ' ' <<<"$output" | grep -Eq -- "^$1" || { echo "no row like: $1" && return 1; }
}

# rebuilt FILE: another build of libdeep.so, which works as well.
rebuilt() {
    cc -shared -fPIC -Wl,--build-id,-soname,libdeep.so -o "$1" -x c - <<<'int deep(void) { return 1; }'
}

@test "one check of 16 nodes finds three faults and a drifted library, and blames no other node" {
    with_daemon_that_needs_libimf
    LD_LIBRARY_PATH+=:$WORK/lib
    rebuilt rebuilt.so
    firewall n3 "tcp dport 22 reject with tcp reset"
    hide n7 "$WORK/compiler"
    cover n12 lib/libsolver.so spare/old/libsolver.so
    cover n9 lib/libdeep.so rebuilt.so
    launch 125 --check --ssh-window 4 -H 'n[1-16]' ./app
    report '[.failures[] | [.nodes[], .stage, .kind] | join(" ")] | sort | join(", ")' \
        "n12 program library-too-old, n3 ssh ssh-refused, n7 daemon library-not-found"
    report '[.drift[] | [.library, .nodes[]] | join(" ")] | sort | join(", ")' \
        "libdeep.so n9, libsolver.so n12"
    report '[.warnings[].nodes[]] | unique' '["n12","n9"]'
    report '[.nodes[] | select(.ok | not).name]' '["n3","n7","n12"]'
    row '\* n3 FAILED \(ssh\): ssh-refused none - - -'
    row '\* n7 FAILED \(daemon\): library-not-found'
    row '\* n12 FAILED \(program\): library-too-old'
    row '\* n9 ok, drift'
    says "the check failed on 3 of 16 nodes"
}

@test "sound nodes fold into one row, with their facts, and the program is not run" {
    script mark 'touch ran'
    launch 0 --check -H 'n[1-3]' ./mark
    equal "$stderr" ""
    [[ ! -e ran && $output != *$'\033'* ]]
    row '.? ?n\[1-3\] ok tcp [-0-9.]+ s [-0-9.]+ ms [-0-9]+ MB/s$'
    row " kernel $(uname -r | sed 's/+/\\+/g')$"
    report '[.nodes[] | [.ok, .reached, .transport, .tmpdir, .tmpdir_state, .shm_state]] | unique' \
        '[[true,true,"tcp","/tmp","ok","ok"]]'
    report '.nodes[0] | "glibc \(.glibc)"' "$(getconf GNU_LIBC_VERSION)"
    report '.nodes[0].version' "$(minirun --version | grep -Eom1 '[0-9]+\.[0-9]+\.[0-9]+')"
    report '.nodes[0].memory_bytes / 1024' "$(awk '/^MemTotal/ { print $2 }' /proc/meminfo)"
    report '[.nodes[] | .start_seconds, .round_trip_seconds, .bytes_per_second, .cores | . > 0] | all' true
    report '[.nodes[] | (.clock_offset_seconds | fabs) <= .round_trip_seconds + 0.01] | all' true
    report '[.drift, .warnings]' '[[],[]]'
}

@test "a node's limits, cores, RDMA ports and full directories stand out" {
    mkdir -p class/{net,infiniband/mlx5_0/ports/1}
    echo "1: DOWN" >class/infiniband/mlx5_0/ports/1/state
    cover n2 /sys/class "$WORK/class"
    echo '[ "$(hostname)" != n2 ] || { ulimit -l 64; taskset -pc 0 $$; }' >"$HOME/.bashrc"
    defer rm "$HOME/.bashrc"
    on n3 mount -t tmpfs -o size=4k tmpfs /dev/shm
    defer on n3 umount /dev/shm
    on n3 sh -c 'echo >/dev/shm/bats-filler'
    launch 0 --check --transport tcp -H 'n[1-4]'
    report '.nodes[1] | [.rdma_ports, .locked_memory_bytes, .cores]' '["mlx5_0/1 DOWN",65536,1]'
    report '[.warnings[] | .nodes, .kind, .subject]' '[["n3"],"directory-unusable","/dev/shm"]'
    row '\* 64 KiB n2$'
    row '\* mlx5_0/1 DOWN n2$'
    row '\* /dev/shm: full n3$'
    row '\* n3 ok, warnings'
    row ' RDMA link no: --transport rules it out$'
}

@test "a clock that is an hour ahead is measured" {
    cc -shared -fPIC -o ahead.so "$SOURCE/tests/programs/clock_ahead.c"
    cc -shared -o same.so -x c /dev/null
    cover n2 same.so ahead.so
    launch 0 --check -H 'n[1-3]' --daemon-env "LD_PRELOAD=$WORK/same.so" \
        --daemon-env ASAN_OPTIONS=verify_asan_link_order=0
    report '[.nodes[].clock_offset_seconds / 60 | round | fabs]' '[0,60,0]'
    row '\* \+3600 s from this host n2$'
}

@test "a node that fell back says why, and a narrow link shows in its bandwidth" {
    needs tc
    firewall head "ip saddr 10.74.1.2 tcp flags == syn reject with tcp reset"
    on n3 tc qdisc add dev eth0 root tbf rate 40mbit burst 32k latency 1s
    defer on n3 tc qdisc del dev eth0 root
    launch 0 --check -H 'n[1-3]'
    row '\* n2 ok.* ssh, no tcp '
    says "n2: linked by ssh, not tcp: cannot reach the launch host"
    report '.nodes[2].bytes_per_second < 6e6' true
    report '[.nodes[].why_not_rdma | length > 0] | all' true
}

@test "the status is the first failure's, and drift alone is a warning" {
    with_libraries
    mkdir first
    cover n2 first lib
    LD_LIBRARY_PATH=$WORK/first:$WORK/lib
    launch 0 --check -H 'n[1-3]' ./app
    report '[.drift[] | .library, .nodes]' '["libsolver.so",["n2"],"libdeep.so",["n2"]]'
    says "$WORK/first/libdeep.so" "$WORK/lib/libdeep.so"
    lose n3 lib/libdeep.so
    launch 127 --check -H n1,n3 ./app
    blames n3 library-not-found
}

@test "each program is checked only on its own hosts" {
    with_libraries
    hide n1 "$WORK/lib"
    launch 0 --check -H n1 true : -H n2 ./app
    launch 127 --check -H n2 true : -H n1 ./app
    blames n1 library-not-found
}

@test "further objects are checked on request, for unversioned references too" {
    with_libraries
    lose n2 lib/libsolver.so
    launch 127 --check -H n1,n2 --check-object plugins/solver.so ./opener
    blames n2 library-not-found
    report '.failures[0].stage' plugin
    launch 0 --check -H n1 --check-object plugins/verbs.so
    report '[.warnings[].kind]' '["symbol-unversioned"]'
}

@test "a damaged and an absent plug-in of the MPI library are found" {
    needs_mpi mpich
    local probe modules
    probe=$(mpi_program mpich probe)
    modules=$(dirname "$(realpath "$(ldd "$probe" | awk '/libucs/ { print $3 }')")")/ucx
    echo damaged >damaged
    cover n2 "$modules/libuct_cma.so.0" damaged
    lose n4 "$modules/libuct_cma.so.0"
    launch 0 --check -H 'n[1-5]' "$probe"
    report '[.warnings[] | select(.stage == "plugin").nodes]' '[["n2"]]'
    report '[.drift[] | .library, .there, (.nodes | sort)]' \
        "[\"$modules/libuct_cma.so.0\",\"absent or unusable\",[\"n2\",\"n4\"]]"
    report '[.warnings[].nodes[]] | unique' '["n2","n4"]'
}

@test "Open MPI's components are checked, down to the libraries that they need" {
    needs_mpi openmpi
    : >empty
    cover n2 "$(realpath "$(cc -print-file-name=libmca_common_sm.so.40)")" empty
    launch 0 --check -H n1,n2 "$(mpi_program openmpi probe)"
    report '[.warnings[] | select(.stage == "plugin").nodes[]] | unique' '["n2"]'
    says libmca_common_sm
}

@test "the odd row is coloured on a terminal, unless NO_COLOR is set" {
    needs script
    run -125 env -u NO_COLOR TERM=xterm script -qec 'minirun --check -H head,nowhere' /dev/null
    [[ $output == *$'\033[1;31m* nowhere'* ]]
    run -125 env NO_COLOR=1 TERM=xterm script -qec 'minirun --check -H head,nowhere' /dev/null
    [[ $output == *'* nowhere'* && ! $output =~ $'\033'\[[0-9\;]*m ]]
}
