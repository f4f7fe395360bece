#!/usr/bin/env bats
# Blame follows cause, and a healthy node is never blamed. A long run, for one library:
#     BLAME_ROUNDS=100 BATS_TEST_TIMEOUT=1400 tests/run -f 'alone is blamed: MPICH 5' tests/e2e/blame.bats
# cluster: -n 2
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

# The jobs run side by side, which also loads the machine.
blames_the_culprit() {
    needs_mpi "$1"
    local -A statuses=([exit]=7 [kill]=137 [crash]=139 [abort]=9)
    local program how pids
    program=$(mpi_program "$1" culprit)
    ulimit -c 0
    for _ in $(seq "${BLAME_ROUNDS:-2}"); do
        pids=()
        for how in "${!statuses[@]}"; do
            # On shared ports, a rank that calls its dead peer again would reach another job.
            OMPI_MCA_btl_tcp_port_min_v4=$((2000 + 100 * ${#pids[@]})) \
                minirun --timeout 90 --report-json "$how.json" -H n1:2,n2:2 "$program" "$how" >"$how.log" 2>&1 3>&- &
            pids+=($!)
        done
        wait "${pids[@]}" || true
        remove_library_files
        for how in "${!statuses[@]}"; do
            equal "$(jq -c '[.exit_status, [.failures[] | .nodes, .ranks]]' "$how.json")" \
                "[${statuses[$how]},[[\"n2\"],[2]]]" || { cat "$how.log" && return 1; }
        done
    done
}

@test "the culprit alone is blamed: Open MPI 4" { blames_the_culprit openmpi; }
@test "the culprit alone is blamed: Open MPI 5" { blames_the_culprit openmpi5; }
@test "the culprit alone is blamed: MPICH 4" { blames_the_culprit mpich; }
@test "the culprit alone is blamed: MPICH 5" { blames_the_culprit mpich5; }
@test "the culprit alone is blamed: MVAPICH" { blames_the_culprit mvapich; }
@test "the culprit alone is blamed: Intel MPI" { blames_the_culprit intel; }

@test "a rank that exits is blamed even if its daemon hears of it after the peers have aborted" {
    needs_mpi openmpi5
    local program
    program=$(mpi_program openmpi5 culprit)
    # The wrapper holds the news back.
    launch_in_background --trace -H n1:2,n2 sh -c '[ $MINIRUN_RANK = 2 ] || exec "$0" exit
        "$0" exit; until grep -q "aborts with code" err; do sleep 0.01; done; sleep 0.6; exit 7' "$program"
    ends_with 7
    blames n2 exit
    report '[.aftermath[].nodes[]] | unique[]' n1
}

@test "a silent abort is the library's if another rank of the node has just logged its error" {
    local flags
    read -ra flags < <(pkg-config --cflags --libs pmix)
    cc -o silent_abort "$SOURCE/tests/programs/silent_abort.c" "${flags[@]}"
    launch_in_background --trace -H n1:2,n2 sh -c '[ $MINIRUN_RANK = 2 ] || exec ./silent_abort
        until grep -q "aborts with code" err; do sleep 0.01; done; sleep 0.6; exit 7'
    ends_with 7
    blames n2 exit
}

runs_on_n1() {
    [[ -n $(pid_on n1 "$1") ]]
}

@test "SIGTERM for everything blames no node, even if it reaches minirun last" {
    for name in minirund minirun-keeper sleep; do
        rm -f up
        launch_in_background --trace -H n1 sh -c 'echo >up; exec sleep 999'
        eventually has_lines 1 up
        eventually runs_on_n1 "$name"
        kill -TERM "$(pid_on n1 "$name")"
        eventually grep -q 'waiting for keepers' err
        kill -TERM "$launcher"
        ends_with 143
        blames "" interrupted
        eventually nothing_is_left
    done
}

@test "a node whose last output crawls over a slow link is not blamed" {
    needs tc
    on n2 tc qdisc add dev eth0 root tbf rate 400kbit burst 8k latency 300ms
    defer on n2 tc qdisc del dev eth0 root
    launch 3 -H n1,n2 sh -c 'if [ $MINIRUN_RANK = 1 ]; then head -c 700000 /dev/zero | tr "\0" "\n"; touch sent; exec sleep 999; fi
        until [ -e sent ]; do sleep 0.05; done; exit 3'
    blames n1 exit
    says "minirun stopped the other rank"
}

@test "with --keep-going, a rank that cannot start is reported while the others run" {
    for broken in ./absent "-wdir /absent true"; do
        rm -f go
        # shellcheck disable=SC2086 # several words
        launch_in_background --keep-going -H n1 sh -c 'until [ -e go ]; do sleep 0.05; done; echo done' : -H n2 $broken
        eventually grep -q '^minirun: n2, rank 1: .*absent' err
        touch go
        eventually has_ended "$launcher"
        equal "$(<out)" "done"
        report '[.failures[].ranks[]]' '[1]'
    done
}
