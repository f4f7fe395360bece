#!/usr/bin/env bats
# --trace, --trace-file, and asking a job what it waits for.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

@test "the trace shows PMIx requests and who came last, and no value" {
    needs_mpi openmpi
    launch 0 --trace -x PASSWORD=hunter2 -H n1,n2 sh -c '[ $MINIRUN_RANK = 0 ] || sleep 2; exec "$0"' \
        "$(mpi_program openmpi probe)"
    equal "$output" "size=2 sum=1"
    says "rank 1: PMIx init" "PMIx fence is complete" "n2 came last" "where the time went"
    never_says hunter2
}

@test "the trace file is a timeline with a lane for each node" {
    launch 0 --trace-file trace.json -H n1,n2 true $'\xff'
    equal "$stderr" ""
    equal "$(jq -c '[.traceEvents[] | select(.name == "thread_name") | [.tid, .args.name]] | sort' trace.json)" \
        '[[1,"launcher"],[2,"n1"],[3,"n2"],[4,"rank 0 on n1"],[5,"rank 1 on n2"]]'
    equal "$(jq -c '[.traceEvents[] | select(.ph == "X" and .tid == 3 and .dur > 0) | .name]' trace.json)" \
        '["starting its keeper","starting its daemon","reporting in","ready"]'
}

@test "SIGQUIT tells what a hung job waits for, and the job goes on" {
    cc -o client "$SOURCE/examples/pmi1_client.c"
    launch_in_background --trace -H n1,n2,n3 sh -c \
        '[ $MINIRUN_RANK != 2 ] || until [ -e go ]; do sleep 0.05; done; exec ./client'
    eventually grep -q 'rank 0: PMI-1 barrier_in' err
    eventually grep -q 'rank 1: PMI-1 barrier_in' err
    eventually grep -q 'rank 2 starts' err
    kill -QUIT "$launcher"
    eventually grep -q 'other nodes wait' err
    touch go
    ends_with 0
    says "n[1-2], ranks 0-1: waiting for the answer to PMI-1 barrier_in" \
        "n3, rank 2: running; has not called MPI_Init" "n3: other nodes wait for it in a PMI barrier"
}
