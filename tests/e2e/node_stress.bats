#!/usr/bin/env bats
# A node loses nothing and never hangs: late readers, filters, hung file systems, a silent launcher.
# cluster: -n 2
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $status
load helpers

# hang NODE [holds]: there, ./hung is a file system that does not answer. Sets $server.
hang() {
    needs /dev/fuse
    [[ -e $HOME/hung_mount ]] || cc -o "$HOME/hung_mount" "$SOURCE/tests/programs/hung_mount.c"
    mkdir -p hung
    on "$1" "$HOME/hung_mount" "$WORK/hung" "${@:2}" >server.log 3>&- &
    server=$!
    defer on "$1" umount -lc "$WORK/hung"
    defer stop_server
    eventually grep -qs mounted server.log
}

stop_server() {
    [[ -z $server ]] || { kill "$server" && wait "$server"; } || true
    server=
}

# names_hang PATH: that is all that went wrong, on n2.
names_hang() {
    blames n2 file-system-hung
    report '[.failures[].subject]' "[\"$1\"]"
}

# cut_off NODE: its packets vanish until the test ends.
cut_off() {
    firewall head "ip saddr 10.74.1.${1#n} drop"
}

is_idle() {
    [[ $(procs "$1") != *@(minirun|sleep)* ]]
}

@test "stdin and its end reach the last of many ranks" {
    seq 50000 >input
    launch 0 -H n1:100 -n 100 --stdin 99 sh -c '[ $MINIRUN_RANK != 99 ] || cksum' <input
    equal "$output" "$(cksum <input)"
    : >input
    launch 0 -H n1:100 -n 100 --stdin 99 sh -c '[ $MINIRUN_RANK != 99 ] || wc -c' <input
    equal "$output" 0
}

@test "what a filter writes after its rank has ended reaches a reader that stalls" {
    minirun -H n1 bash -c 'exec > >(sed s/^/line/ | tac); seq 1500000; touch ended' |
        { eventually test -e ended && sleep 7 && cksum; } >sum
    equal "${PIPESTATUS[0]}" 0
    equal "$(<sum)" "$(seq 1500000 | sed s/^/line/ | tac | cksum)"
}

@test "a filter may think for longer than other processes get" {
    launch 0 -H n1 bash -c 'exec > >(text=$(cat); sleep 2; echo "$text"); echo late'
    equal "$output" late
}

@test "a filter is waited for while it writes, and one that falls silent is told of" {
    launch 0 -H n1 bash -c 'exec > >(while read -r line; do sleep 1; echo "$line"; done); seq 8'
    equal "$(xargs <<<"$output")|$stderr" "1 2 3 4 5 6 7 8|"
    launch 0 -H n1 bash -c 'exec > >(cat; exec sleep 999); echo early'
    equal "$output" early
    report '[.warnings[] | .nodes[], .kind]' '["n1","output-lost"]'
}

@test "a process that holds the pipe, or prints for ever, does not keep the job from a slow reader" {
    read_slowly() { while (($(head -c 1M | wc -c) > 0)); do sleep 0.2; done; }
    echo | timeout 60 minirun -H n1 bash -c 'cat; sleep 999 & yes <&0 &' | read_slowly
    equal "${PIPESTATUS[1]}" 0
}

@test "a hung working directory or TMPDIR is named, and nothing stays waiting for it" {
    hang n2
    launch 125 --start-timeout 6 -H n1,n2 -wdir "$WORK/hung" true
    names_hang "$WORK/hung"
    launch 125 --start-timeout 6 -H n1,n2 -x "TMPDIR=$WORK/hung" true
    names_hang "$WORK/hung"
}

@test "a hung program, PATH entry, interpreter or second directory is named, not the link" {
    hang n2
    launch 125 --node-timeout 2 -H n2 "$WORK/hung/app"
    names_hang "$WORK/hung/app"
    launch 125 --node-timeout 2 -H n2 -x "PATH=$WORK/hung:$PATH" true
    names_hang "$WORK/hung/true"
    launch 125 --node-timeout 2 -H n1 true : -H n2 -wdir "$WORK/hung" true
    names_hang "$WORK/hung"
    echo "#!$WORK/hung/shell" >script && chmod +x script
    launch 125 --node-timeout 2 -H n2:10 ./script
    names_hang "$WORK/script"
}

@test "--ship and --check name a hung file system too" {
    hang n2
    launch 125 --ship --node-timeout 2 -H n1 /bin/true : -H n2 -wdir "$WORK/hung" /bin/true
    names_hang "$WORK/hung"
    launch 125 --check --node-timeout 2 -H n2 "$WORK/hung/app"
    names_hang "$WORK/hung/app"
}

unthrottle() {
    [[ $(tc qdisc show dev eth0) != *tbf* ]] || tc qdisc del dev eth0 root
}

@test "a TMPDIR that starts to hang in the middle of a shipment is named, not the link" {
    needs tc
    mkdir hung
    head -c 20000000 /dev/zero >first
    echo small >second
    tc qdisc add dev eth0 root tbf rate 4mbit burst 32k latency 300ms
    defer unthrottle
    launch_in_background --node-timeout 4 -H n2 -x "TMPDIR=$WORK/hung" --ship-file first --ship-file second /bin/true
    eventually compgen -G 'hung/minirun.*/*/first'
    hang n2
    unthrottle
    ends_with 125
    stop_server # the keeper would go on trying to remove its directory
    blames n2 file-system-hung
}

@test "a signal ends a job that waits for a file system, and the path is named" {
    hang n2
    echo "#!$WORK/hung/shell" >script && chmod +x script
    launch_in_background --trace -H n2 ./script
    eventually grep -q 'rank 0 starts' err
    sleep 2 # a shorter wait is not worth a warning
    kill -TERM "$launcher"
    ends_with 143
    report '[.failures[].nodes[]]' '[]'
    report '[.warnings[] | .kind, .subject]' "[\"file-system-hung\",\"$WORK/script\"]"
}

@test "a process that SIGKILL does not end is named, and minirun ends" {
    hang n2 holds
    launch_in_background -H n2 sh -c 'echo $$; exec cat hung/file'
    eventually grep -q request server.log
    kill -TERM "$launcher"
    ends_with 143
    report '[.failures[].nodes[]]' '[]'
    report '[.warnings[] | .kind, .subject]' '["process-stuck","cat"]'
    says "pid $output"
    stop_server
}

@test "a launcher that is stopped for longer than --node-timeout loses no node" {
    local transport
    for transport in tcp ssh; do
        rm -f out go
        launch_in_background --transport "$transport" --node-timeout 2 -H head,n1 sh -c \
            'echo up; until [ -e go ]; do sleep 0.1; done; seq 500000'
        eventually has_lines 2 out
        kill -STOP "$launcher"
        touch go # the output fills the window
        sleep 5
        kill -CONT "$launcher"
        ends_with 0
        equal "$(wc -l <out) $stderr" "1000002 "
    done
}

@test "a node ends its ranks when the launch host stops answering, even during a pause" {
    local launchers=() transport
    for transport in tcp ssh; do
        rm -f out
        launch_in_background --transport "$transport" --node-timeout 2 -H n1 sh -c 'echo up; exec sleep 999'
        eventually has_lines 1 out
        launchers+=("$launcher")
    done
    rm out
    launch_in_background --transport tcp --node-timeout 2 -H n1 sh -c \
        'echo up; until [ -e go ]; do sleep 0.1; done; yes & exec sleep 999'
    eventually has_lines 1 out
    launchers+=("$launcher")
    kill -STOP "${launchers[@]}"
    touch go
    eventually eval 'on n1 ss -tno | grep -q persist' # this job's window is closed
    cut_off n1
    eventually is_idle n1
    kill -KILL "${launchers[@]}"
    wait "${launchers[@]}" 2>/dev/null || true
}
