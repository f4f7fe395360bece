# What every transport must do. transport.bats holds TCP and ssh to it, and tests/rdma holds RDMA.
# The caller sets MINIRUN_TRANSPORT, FAR (a node other than the launch host), PAIR (two hosts, FAR
# last) and BULK (a file of random bytes), and provides what helpers.bash does.
# shellcheck shell=bash disable=SC2016,SC2154 # the ranks' shells expand; helpers.bash sets output

# went_by NODE TRANSPORT: with nothing to fall back from.
went_by() {
    report ".nodes[] | select(.name == \"$1\") | [.transport, .fallbacks]" "[\"$2\",[]]"
}

# hold ARGUMENT...: start a job on FAR in the background, and wait until its rank runs.
hold() {
    rm -f out
    launch_in_background -H "$FAR" -np 1 "$@" sh -c 'echo up; exec sleep 1000'
    eventually has_lines 1 out
}

# signal_on NODE SIGNAL PROGRAM
signal_on() {
    local pid
    pid=$(pid_on "$1" "$3")
    on "$1" kill "-$2" "$pid"
}

# wires_up LIBRARY
wires_up() {
    launch 0 -H "$PAIR" -np 2 "$(mpi_program "$1" probe)"
    equal "$output" "size=2 sum=1"
    equal "$stderr" ""
    went_by "$FAR" "$MINIRUN_TRANSPORT"
}

contract_carries_both_streams_and_the_status() {
    launch 7 -H "$FAR" -np 1 sh -c 'hostname; printf "last words" >&2; exit 7'
    equal "$output" "$FAR"
    says "last words"
    went_by "$FAR" "$MINIRUN_TRANSPORT"
}

contract_wires_up_by_pmi() {
    wires_up mpich
}

contract_wires_up_by_pmix() {
    wires_up openmpi
}

read_slowly() {
    for _ in 1 2 3; do
        dd bs=2M count=1 iflag=fullblock status=none
        sleep 0.3
    done
    cat
}

contract_carries_bulk_both_ways_to_a_slow_reader() {
    timeout -k 5 600 minirun --report-json report.json -H "$FAR" -np 1 cat <"$BULK" | read_slowly >copy
    equal "${PIPESTATUS[*]}" "0 0"
    cmp "$BULK" copy
    went_by "$FAR" "$MINIRUN_TRANSPORT"
}

# feed_during_stall PROGRAM: once the job runs, write the file "input" while PROGRAM is stopped.
feed_during_stall() {
    local pid
    head -n 1 input
    eventually has_lines 1 copy >&2
    pid=$(pid_on "$FAR" "$1")
    on "$FAR" kill -STOP "$pid" >/dev/null # ssh would make the pipe non-blocking
    tail -n +2 input &
    sleep 1
    on "$FAR" kill -CONT "$pid" >/dev/null
    wait $!
}

# survives_stall PROGRAM
survives_stall() {
    rm -f copy
    head -c 1M "$BULK" >input
    feed_during_stall "$1" | timeout -k 5 200 minirun -H "$FAR" -np 1 cat >copy
    equal "${PIPESTATUS[*]}" "0 0"
    cmp input copy
}

contract_loses_nothing_while_the_daemon_stalls() {
    survives_stall minirund
}

is_blocked_writing() {
    local before
    before=$(on "$FAR" grep wchar "/proc/$1/io") || return
    sleep 0.3
    [[ $(on "$FAR" grep wchar "/proc/$1/io") == "$before" ]]
}

contract_passes_a_stop_order_through_a_full_pipe() {
    local unread rank
    mkfifo pipe
    exec {unread}<>pipe
    env --default-signal minirun -H "$FAR" -np 1 sh -c 'echo $$; exec yes' >pipe 2>err 3>&- &
    launcher=$!
    read -rt 100 -u "$unread" rank
    eventually is_blocked_writing "$rank"
    kill -TERM "$launcher"
    : >out
    ends_with 143
    exec {unread}<&-
    rm pipe
}

contract_reports_a_daemon_that_dies() {
    hold
    signal_on "$FAR" KILL minirund
    ends_with 125
    says "$FAR" SIGKILL
}

contract_reports_a_node_that_falls_silent() {
    local daemon
    hold --node-timeout "${SILENCE:-2}"
    daemon=$(pid_on "$FAR" minirund)
    on "$FAR" kill -STOP "$daemon"
    ends_with 125
    blames "$FAR" node-silent
    on "$FAR" kill -CONT "$daemon" || true # its keeper may have ended it
}

contract_ends_the_job_when_the_launcher_is_killed() {
    hold
    kill -KILL "$launcher"
    ends_with 137
    eventually nothing_is_left
}
