#!/usr/bin/env bats
# Watching the protocols, a rank at the user's terminal, and minirun under a tool.
# shellcheck disable=SC2016,SC2154
load helpers

@test "the conversation in the manual is the real one" {
    ln -s "$SOURCE/examples" .
    run -0 bash -c "$(block docs/pmi.md sh 1)"
    equal "${output//$(hostname)/HOST}" "$(block docs/pmi.md text 1 | sed 's/laptop/HOST/')"
}

@test "--trace-wire pmi shows MPICH's requests and replies, and Open MPI's calls" {
    needs_mpi mpich5 openmpi
    launch 0 --trace-wire pmi -H n1,n2 "$(mpi_program mpich5 probe)"
    says "rank 1 -> cmd=get kvsname=JOB@1 key=PMI_process_mapping" "value=(vector,(0,2,1))" "rank 0 <- cmd=barrier_out"
    never_says MESSAGE_
    launch 0 --trace-wire pmi:1 -H n1,n2 "$(mpi_program openmpi probe)"
    says "rank 1 -> PMIx init" "rank 0: PMIx init" "the node's ranks <- PMIx fence is done"
    [[ $stderr =~ n2\ +the\ node.s\ ranks\ -\>\ PMIx\ fence,\ JOB@1,\ [1-9][0-9]*\ bytes ]]
    never_says "rank 0 ->"
}

@test "--trace-wire link names each message, and neither shows a secret" {
    launch 0 --trace-wire all -x PASSWORD=hunter2 -H n1 bash -c 'echo "${PMIX_NAMESPACE%@*}"
        printf "%s\n" mcmd=spawn nprocs=1 execname=true totspawns=1 info_num=1 info_key_0=env info_val_0=A=hunter2 endcmd >&$PMI_FD
        read -r <&$PMI_FD'
    [[ $stderr =~ n1\ +\<-\ launcher:\ MESSAGE_START,\ [0-9]+\ bytes ]]
    [[ $stderr =~ -\>\ launcher:\ MESSAGE_WIREUP,\ [0-9]+\ bytes,\ question\ 1.*MESSAGE_ANSWER,\ [0-9]+\ bytes,\ question\ 1 ]]
    never_says hunter2
    never_says "$output"
    launch 0 --trace-wire link:1 -H n1,n2 true
    equal "$(awk '/MESSAGE_/ { print $3 }' <<<"$stderr" | sort -u)" n2
    launch 125 --trace-wire pmi:x true
    says "'x' is not a rank"
}

# bars LANE: the names of its bars in trace.json.
bars() {
    jq -r --arg lane "$1" '.traceEvents | (map(select(.args.name == $lane))[0].tid) as $tid
        | map(select(.ph == "X" and .tid == $tid).name) | unique | join(",")' trace.json
}

@test "the timeline has each rank's life and waits, and libpmix's start" {
    needs_mpi openmpi
    cc -o client "$SOURCE/examples/pmi1_client.c"
    launch 0 --trace-file trace.json -H n1,n2 sh -c '[ $MINIRUN_RANK = 0 ] || {
        until grep -q "rank 0: PMI-1 barrier_in" trace.json; do sleep 0.02; done; sleep 0.5; }; exec ./client'
    equal "$(bars "rank 0 on n1")" "PMI barrier,sh"
    jq -e '[.traceEvents[] | select(.name == "PMI barrier").dur] | max > 5e5' trace.json
    ln -s "$(mpi_program openmpi probe)" probe
    launch 0 --trace-file trace.json -H n1,n2 ./probe
    equal "$(bars "rank 1 on n2")" "./probe,PMIx fence"
    [[ $(bars n2) == *"libpmix starts"* ]]
    launch 0 --trace-file trace.json -H n1,n2 -n 300 true
    equal "$(jq -c '[.traceEvents[] | select(.name == "thread_name").args.name]' trace.json)" '["launcher","n1","n2"]'
}

@test "the example shows both fallbacks" {
    run -0 "$SOURCE/examples/fallbacks.sh"
    local first=${output%TCP to ssh:*} second=${output#*TCP to ssh:}
    [[ $first == *"the link is tcp"*"linked by tcp, not rdma"* ]]
    [[ $second == *"the link is ssh"*"linked by ssh, not tcp"* ]]
    # The daemon's lines come by ssh's stderr, so they are in order only among themselves.
    [[ $first == *"tries tcp"* && $first != *"tcp has failed"* ]]
    [[ $second == *"tries tcp"*"tcp has failed"*"tries the keeper's stdio"* ]]
}

@test "pretend nodes need no network, with either family" {
    for library in openmpi openmpi5 mpich5; do
        needs_mpi "$library"
        run -0 --separate-stderr unshare --net sh -c 'ip link set lo up && exec minirun --timeout 60 --launcher local -H a,b,c,d "$0"' \
            "$(mpi_program "$library" probe)"
        equal "$output" "size=4 sum=6"
    done
}

@test "a debugger or tracer is not blamed for its program's MPI calls" {
    needs strace
    launch 1 -H n1 strace -o /dev/null bash -c 'echo cmd=init >&$PMI_FD; read -r <&$PMI_FD'
    says "the program under strace ended without calling MPI_Finalize"
    cc -o client "$SOURCE/examples/pmi1_client.c"
    launch 1 -H n1,n2 -n 1 ./client : -n 1 strace -o /dev/null true
    says "the program under strace did not start, or ended before MPI_Init"
}

@test "minirun and its daemon run under valgrind, and the trace shows what the daemon prints" {
    needs valgrind
    if nm "$MINIRUN_BUILD/bin/minirun" | grep -q '__[at]san_init'; then
        run -0 minirun --trace -n 1 true # a sanitizer and valgrind exclude each other
    else
        run -0 bash -ec "$(block docs/debugging.md sh 3)"
        run -0 bash -ec "$(block docs/debugging.md sh 4)"
        [[ $output == *"its daemon prints: =="*"Memcheck"* ]]
    fi
    [[ $output =~ its\ keeper\ has\ pid\ [0-9]+,\ and\ its\ daemon\ [0-9]+ && $output =~ rank\ 0\ has\ pid\ [0-9]+ ]]
}

@test "where namespaces are refused, the throw-away cluster says so, and what to use" {
    printf '%s\n' '#!/bin/sh' 'echo "unshare failed: Operation not permitted" >&2' 'exit 1' >unshare
    chmod +x unshare
    cd "$SOURCE"
    PATH=$WORK:$PATH run -125 --separate-stderr cluster -- true
    says "namespaces are refused here (unshare failed: Operation not permitted)" "--launcher local"
}

@test "a test that passes its time limit fails by name" {
    local place # one that the inner cluster can share
    place=$(mktemp -d "$BATS_TEST_TMPDIR/inner.XXXXXX")
    cd "$place"
    printf '%s\n' '# cluster: -n 1' '@test "never ends" { sleep 999; }' >slow.bats
    run -1 env -i PATH="${PATH//$BATS_LIBEXEC:/}" HOME="$HOME" MINIRUN_BUILD="$MINIRUN_BUILD" BATS_TEST_TIMEOUT=1 \
        timeout 100 "$SOURCE/tests/run" slow.bats 3>&-
    echo "$output"
    [[ $output == *"not ok 1 never ends"*"timeout after 1s"* ]]
}
