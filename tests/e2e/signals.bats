#!/usr/bin/env bats
# Stopping and continuing the launcher, nohup, and minirun as the first process of a container.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

WAIT_FOR_GO='touch up; until [ -e go ]; do sleep 0.05; done'

is_stopped() {
    grep -q '^State:.T' "/proc/$1/status"
}

@test "no deadline of the start expires while the launcher is stopped" {
    # The daemon starts only once the launcher has stopped, and so calls one that cannot answer.
    mkdir -p other/libexec
    cp -r "$PROGRAMS" other/libexec/minirun
    rm other/libexec/minirun/minirund
    printf '#!/bin/sh\n%s\nexec %s "$@"\n' "$WAIT_FOR_GO" "$PROGRAMS/minirund" >other/libexec/minirun/minirund
    chmod +x other/libexec/minirun/minirund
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
