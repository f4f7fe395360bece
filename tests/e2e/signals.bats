#!/usr/bin/env bats
# Stopping and continuing the launcher, nohup, and minirun as the first process of a container.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

WAIT_FOR_GO='touch up; until [ -e go ]; do sleep 0.05; done'

is_stopped() {
    grep -q '^State:.T' "/proc/$1/status"
}

# Makes the installation ./other, in which n1's daemon waits for the file "go". So it can be made to
# call a launcher that has stopped, and cannot answer.
with_late_daemon() {
    mkdir -p other/libexec
    cp -r "$PROGRAMS" other/libexec/minirun
    rm other/libexec/minirun/minirund
    printf '#!/bin/sh\n[ "$(hostname)" != n1 ] || { %s; }\nexec %s "$@"\n' "$WAIT_FOR_GO" \
        "$PROGRAMS/minirund" >other/libexec/minirun/minirund
    chmod +x other/libexec/minirun/minirund
}

@test "no deadline of the start expires while the launcher is stopped" {
    with_late_daemon
    for signal in TSTP STOP; do
        rm -f up go
        launch_in_background --node-install "$WORK/other" --start-timeout 4 --transport tcp -H n1 touch "ran.$signal"
        eventually test -e up
        kill "-$signal" "$launcher"
        eventually is_stopped "$launcher"
        touch go
        sleep 5
        [[ ! -e ran.$signal ]]
        kill -CONT "$launcher"
        ends_with 0
        equal "$stderr" ""
    done
}

has_abandoned_call() {
    [[ -n $(ss -Ht state close-wait dst 10.74.1.1) ]]
}

@test "a node that settles for ssh during a pause stays among the good hosts" {
    with_late_daemon
    launch_in_background --node-install "$WORK/other" --start-timeout 12 --trace --check --good-hosts good -H 'n[1-3]'
    eventually test -e up
    eventually grep -q 'n2  *ready' err
    eventually grep -q 'n3  *ready' err
    kill -TSTP "$launcher"
    eventually is_stopped "$launcher"
    touch go
    eventually has_abandoned_call
    kill -CONT "$launcher"
    ends_with 0
    equal "$(xargs <good)" "n1 n2 n3"
    says "n1: linked by ssh, not tcp" "minirun was stopped meanwhile"
}

@test "a pause does not use up --kill-after" {
    launch_in_background --kill-after 6 -H n1 sh -c \
        'trap "touch told" TERM; '"$WAIT_FOR_GO"'; echo saved'
    eventually test -e up
    kill -TERM "$launcher"
    eventually test -e told
    kill -TSTP "$launcher"
    eventually is_stopped "$launcher"
    sleep 7
    kill -CONT "$launcher"
    touch go
    ends_with 143
    equal "$output" saved
}

@test "a rank that ignores SIGTERM is still killed after a pause" {
    for ending in CONT KILL; do
        rm -f up told
        launch_in_background --kill-after 6 -H n1 sh -c 'trap "touch told" TERM; '"$WAIT_FOR_GO"
        eventually test -e up
        kill -TERM "$launcher"
        eventually test -e told
        kill -TSTP "$launcher"
        eventually is_stopped "$launcher"
        kill "-$ending" "$launcher"
        eventually nothing_is_left
    done
}

@test "a node that falls silent as a good job ends gets --node-timeout" {
    launch_in_background --trace -H n1,n2 sh -c '[ "$(hostname)" = n2 ] || { '"$WAIT_FOR_GO"'; }; hostname'
    eventually grep -q 'rank 1 exited' err
    daemon=$(pid_on n2 minirund)
    kill -STOP "$daemon"
    touch go
    eventually grep -q 'n2: no word' err
    eventually grep -Eq 'a link is silent|the job failed' err
    kill -CONT "$daemon"
    ends_with 0
    equal "$(sort <<<"$output" | xargs)" "n1 n2"
}

@test "the time limit runs on during a pause" {
    launch_in_background --trace --timeout 5 -n 1 sh -c "$WAIT_FOR_GO"
    eventually test -e up
    kill -TSTP "$launcher"
    eventually is_stopped "$launcher"
    sleep 5
    touch go
    kill -CONT "$launcher"
    ends_with 124
}

@test "SIGCONT right after SIGTSTP leaves nothing stopped" {
    launch_in_background -n 1 sh -c "$WAIT_FOR_GO"
    eventually test -e up
    for _ in {1..20}; do kill -TSTP "$launcher" && kill -CONT "$launcher"; done
    touch go
    ends_with 0
}

# bats test_tags=quick
@test "SIGINT stays ignored under nohup, but not in a script's background job" {
    env --ignore-signal=INT,QUIT nohup minirun -n 1 sh -c "$WAIT_FOR_GO" >out 2>err 3>&- &
    launcher=$!
    eventually test -e up
    kill -INT "$launcher"
    kill -QUIT "$launcher"
    eventually grep -q 'rank 0' err
    touch go
    ends_with 0
    rm up go
    env --default-signal=HUP --ignore-signal=INT minirun -n 1 sh -c "$WAIT_FOR_GO" >out 2>err 3>&- &
    launcher=$!
    eventually test -e up
    kill -INT "$launcher"
    ends_with 130
}

@test "as pid 1, minirun outlasts Ctrl-Z and ends on SIGTERM" {
    unshare --pid --fork --mount-proc minirun -n 1 sh -c "$WAIT_FOR_GO; echo on; exec sleep 99" >out 2>err 3>&- &
    launcher=$!
    eventually test -e up
    local first
    first=$(pgrep -P "$launcher")
    kill -TSTP "$first"
    kill -QUIT "$first"
    eventually grep -q 'rank 0' err
    touch go
    eventually grep -qx on out
    kill -TERM "$first"
    ends_with 143
}
