#!/usr/bin/env bats
# A file, pipe or terminal that stalls must not keep minirun from its job, nor from ending.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

# stalled_pipe NAME: a named pipe that is full, and whose reader never reads.
stalled_pipe() {
    local pipe
    mkfifo "$1"
    # shellcheck disable=SC2034 # it only has to stay open
    exec {pipe}<>"$1"
    dd if=/dev/zero of="$1" bs=4096 oflag=nonblock 2>/dev/null || true
}

# bats test_tags=threads
@test "the time limit ends a job whose output file stalls, and the file is named" {
    stalled_pipe pipe
    launch 124 --timeout 3 -n 1 -outfile-pattern pipe yes
    says "gave up on pipe" "the time limit of 3 s is up"
    report .exit_status 124
}

@test "heartbeats and the other files go on while files stall" {
    for i in {0..5}; do stalled_pipe "out.$i"; done
    launch_in_background --node-timeout 2 -H n1:6,n2 -outfile-pattern out.%r \
        sh -c 'echo first; sleep 4; echo second; exec sleep 99'
    eventually has_lines 2 out.6
    kill -TERM "$launcher"
    ends_with 143
    blames "" interrupted
}

@test "a stalled stderr keeps neither the trace, a display nor the report from the time limit" {
    stalled_pipe pipe
    run -124 bash -c 'timeout -s KILL 60 minirun --report-json report.json --timeout 2 --trace --display-map -n 1 sleep 99 2>pipe'
    report .exit_status 124
    run -125 bash -c 'timeout -s KILL 60 minirun --timeout 1 -n 1 --hostfile absent true 2>pipe'
}

@test "a signal ends minirun while nobody takes its last files, and the job keeps its status" {
    mkfifo report
    stalled_pipe trace
    launch_in_background --trace --report-json report --trace-file trace -n 1 sh -c 'exit 3'
    eventually grep -q 'cleaning up' err
    sleep 2 # within the settling time, the signal would count as the cause
    kill -TERM "$launcher"
    ends_with 3
    says "cannot write the report to report" "cannot write the trace to trace"
}

# hang [holds]: on the launch host, ./hung is a file system that does not answer.
hang() {
    needs_root
    needs /dev/fuse
    # The search for leaks stops every thread, and would wait for the one that hangs.
    export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0
    cc -o hung_mount "$SOURCE/tests/programs/hung_mount.c"
    mkdir hung
    ./hung_mount hung "$@" >mounted 3>&- &
    server=$!
    defer umount -lc "$WORK/hung"
    defer stop_server
    eventually has_lines 1 mounted
}

stop_server() {
    [[ -z $server ]] || { kill "$server" && wait "$server"; } || true
    server=
}

@test "a hung directory on the launch host's PATH is an error, and the time limit holds" {
    hang
    local minirun=(timeout -s KILL 60 env "PATH=$WORK/hung:$PATH" "$MINIRUN_BUILD/bin/minirun")
    run -124 "${minirun[@]}" --timeout 1 -H n1 /bin/true
    run -125 "${minirun[@]}" --start-timeout 1 -H n1 /bin/true
    [[ $output == *"a file system hangs"*"looking for ssh on the launch host's PATH" ]]
}

@test "a node's failure is reported even if the launch host's own copy of the program hangs" {
    hang holds
    launch 127 -H n1 hung/program
    grep -q request mounted
    stop_server
    blames n1 program-not-found
}

@test "the time limit holds while a file is opened on a hung file system" {
    hang
    for option in -outfile-pattern --report-json --ship-file; do
        launch 124 --timeout 1 "$option" hung/file -n 1 touch ran
        [[ ! -e ran ]]
    done
}

@test "neither --good-hosts nor --fold waits for ever on a hung file system" {
    hang
    launch_in_background --check --good-hosts hung/good -H n1
    eventually grep -q 'n1 .*ok' out
    kill -TERM "$launcher"
    ends_with 143
    says "cannot write the good hosts to hung/good: its file system has not answered"
    TMPDIR=$WORK/hung launch 125 --fold -H n1 seq 3000000
    says "--fold cannot keep the output in $WORK/hung: its file system hangs"
}
