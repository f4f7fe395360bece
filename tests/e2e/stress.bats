#!/usr/bin/env bats
# cluster: -n 2
# Many jobs at once, as a test suite starts them, and jobs that are too large to start.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

# Prints "right", or what was wrong with job number $1. Each job has output that is its own.
one_job() {
    local hosts=() expected=0 lines=2 words="job $1" command=(echo "job $1") said status=0
    (($1 % 41)) || hosts=(-H "n1,n2")
    case $(($1 % 10)) in
    1 | 2) words="is on" command=(./pmi1_client) ;;
    3) expected=$(($1 % 100)) lines=1 command=(sh -c "[ \$MINIRUN_RANK = 0 ] || { echo job $1; exit $expected; }") ;;
    4) expected=137 lines=1 command=(sh -c "[ \$MINIRUN_RANK = 0 ] || { echo job $1; kill -KILL \$\$; }") ;;
    5) command=(sh -c "sleep 999 >&- 2>&- & echo job $1") ;;
    esac
    said=$(timeout -k 5 60 minirun -n 2 "${hosts[@]}" "${command[@]}" 2>"err.$1") || status=$?
    if ((status == expected)) && [[ $(grep -c "$words" <<<"$said") == "$lines" ]] &&
        [[ $expected != 0 || ! -s err.$1 ]]; then
        echo right
    else
        echo "job $1: status $status, not $expected; stdout: $said; stderr: $(<"err.$1")"
    fi
}

@test "1,000 launches, 32 at a time, each end with their own output and status" {
    cc -o pmi1_client "$SOURCE/examples/pmi1_client.c"
    export -f one_job
    seq 1000 | xargs -P 32 -n 1 bash -c 'one_job "$1"' bash >results
    equal "$(sort results | uniq -c | sed 's/^ *//')" "1000 right"
}

@test "a rank of a crowded node that exits before its finalize has been read is not blamed" {
    local flags rank daemon
    read -ra flags < <(pkg-config --cflags --libs pmix)
    cc -D_GNU_SOURCE -o impatient "$SOURCE/tests/programs/impatient.c" "${flags[@]}"
    launch_in_background -n 255 sh -c 'echo cmd=finalize >&"$PMI_FD" && read -r reply <&"$PMI_FD"' : \
        -n 1 sh -c 'exec ./impatient >ids'
    eventually has_lines 1 ids
    read -r rank daemon <ids
    eventually has_ended "$rank"
    kill -CONT "$daemon"
    ends_with 0
    equal "$stderr" ""
}

@test "a PMIx server can start late, when the ranks hold more than 1,024 descriptors" {
    local flags
    read -ra flags < <(pkg-config --cflags --libs pmix)
    cc -o pmix_client "$SOURCE/examples/pmix_client.c" "${flags[@]}"
    mkfifo go
    launch_in_background -n 350 sh -c 'exec 5<>go; echo waiting; read -r word <&5; exec ./pmix_client'
    eventually has_lines 350 out
    yes | head -n 350 >go
    ends_with 0
    equal "$(grep -c ' is on ' <<<"$output")|$stderr" "350|"
}

@test "a daemon that is still starting ranks obeys an order to stop" {
    # Rank 0 holds the daemon until the order has been sent.
    launch_in_background --trace -n 1 sh -c 'kill -STOP $PPID; echo $PPID >daemon; exec sleep 999' : \
        -n 1200 sleep 999
    eventually has_lines 1 daemon
    kill -TERM "$launcher"
    eventually grep -q "stopping ranks" err
    kill -CONT "$(<daemon)"
    ends_with 143
    (($(grep -c ' starts: ' err) < 1201))
}

@test "a job past the stated limits is refused, and the limit is named" {
    launch 125 -np 2000000000 true
    says 1048576
    launch 125 -H 'n[1-999999999]' true
    says 65536
    launch 125 -np 40000 true
    says 32768
    launch 125 -hostfile /dev/zero true
    says "64 M"
}
