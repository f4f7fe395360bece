#!/usr/bin/env bats
# stdin, stdout and stderr.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

# Prints how many lines there are, how many of them are different, and their one length.
census() {
    sort | uniq -c | awk '{ lines += $1; lengths[length($NF) + 1] } END { printf "%d %d", lines, NR; for (n in lengths) printf " %d", n }'
}

# peak_kb PID...: the most memory that any of them has used.
peak_kb() {
    local pid peak most=0
    for pid; do
        peak=$(awk '/^VmHWM/ { print $2 }' "/proc/$pid/status") && ((peak > 0)) || return
        most=$((peak > most ? peak : most))
    done
    echo "$most"
}

# A sanitizer keeps freed memory, so there the bound shows only that nothing piles up.
memory_limit_kb() {
    if ldd "$PROGRAMS/minirun" | grep -q libasan; then echo 500000; else echo 32000; fi
}

@test "lines are never torn, from 100 bytes to 1 MiB" {
    cc -o lines "$SOURCE/tests/programs/lines.c"
    for shape in "2000 100" "200 10000" "4 1048576"; do
        read -r count length <<<"$shape"
        equal "$(minirun -np 16 -H head,n1,n2,n3 ./lines "$count" "$length" | census)" "$((16 * count)) 16 $length"
    done
}

# bats test_tags=threads
@test "nor are labelled lines, or stdout and stderr in one file" {
    cc -o lines "$SOURCE/tests/programs/lines.c"
    equal "$(minirun -l -np 8 -H head,n1 ./lines 100 70000 | census)" "800 8 70000"
    equal "$(minirun -np 8 -H head,n1 sh -c './lines 500 3000 >&$((1 + MINIRUN_RANK % 2))' 2>&1 | census)" "4000 8 3000"
}

@test "a line that is written slowly stays whole" {
    launch 0 -H n1,n2 sh -c 'if [ $MINIRUN_RANK = 0 ]; then printf "one "; touch begun; sleep 0.6; echo line
        else until [ -e begun ]; do sleep 0.02; done; sleep 0.2; echo other; fi'
    equal "$(sort <<<"$output")" $'one line\nother'
}

@test "a partial line shows while its rank still runs" {
    launch_in_background -H n1 sh -c 'printf "50%%\r"; until [ -e seen ]; do sleep 0.05; done; printf done'
    eventually grep -q 50% out
    touch seen
    ends_with 0
    equal "$output" $'50%\rdone'
}

@test "a rank that never ends its line does not hold up the others for ever" {
    launch_in_background -H n1,n2 sh -c 'if [ $MINIRUN_RANK = 0 ]; then printf "prompt: "
        else until grep -q prompt out; do sleep 0.05; done; echo other; fi
        until [ -e seen ]; do sleep 0.05; done'
    eventually grep -qx other out
    touch seen
    ends_with 0
}

# bats test_tags=quick,threads
@test "stdout and stderr stay apart, and binary output is unchanged" {
    head -c 3000000 /dev/urandom >data
    minirun -H n1 sh -c 'cat data; echo warning >&2' >out 2>err
    cmp data out
    equal "$(<err)" warning
}

@test "ranks write to a terminal only when minirun does" {
    needs script
    local ask='test -t 1 && echo terminal || echo pipe'
    equal "$(script -qec "minirun -H head,n1 sh -c '$ask'" /dev/null </dev/null)" $'terminal\r\nterminal\r'
    equal "$(minirun -H head,n1 sh -c "$ask")" $'pipe\npipe'
    equal "$(minirun -H n1 --terminal always sh -c "$ask")" terminal
}

# bats test_tags=quick,threads
@test "stdin goes to rank 0 alone, or to the rank that is named" {
    local show='echo "$MINIRUN_RANK:$(cat)"'
    for hosts in head,n1 n1,head; do
        equal "$(echo words | minirun -H "$hosts" sh -c "$show" | sort | xargs)" "0:words 1:"
    done
    equal "$(echo words | minirun --stdin 1 -H n1,n2 sh -c "$show" | sort | xargs)" "0: 1:words"
    equal "$(echo words | minirun --stdin none -H n1,n2 sh -c "$show" | sort | xargs)" "0: 1:"
}

@test "a local job does not eat the input of the loop around it" {
    equal "$(seq 3 | while read -r n; do minirun -n 1 echo "$n"; done | xargs)" "1 2 3"
}

@test "100 MB of stdin arrive whole at a reader that starts late" {
    head -c 100000000 /dev/urandom >data
    for transport in tcp ssh; do
        equal "$(minirun --transport "$transport" -H n1 sh -c 'sleep 0.5; cksum' <data)" "$(cksum <data)"
    done
}

# bats test_tags=threads
@test "endless stdin does not keep a job that does not read it" {
    equal "$(yes | minirun -H n1 head -1)" y
}

@test "1 GiB reaches a reader that stalls, in bounded memory" {
    mkfifo pipe
    minirun -np 4 -H head,n1 sh -c 'yes 0123456789abcdefghijklmnopqrstu | head -c 256M
        until [ -e measured ]; do sleep 0.05; done' >pipe 3>&- &
    local launcher=$! pipe count=0
    exec {pipe}<pipe
    for _ in 1 2 3 4; do
        sleep 0.5
        count=$((count + $(head -c 256M <&"$pipe" | wc -c)))
    done
    local peak
    peak=$(peak_kb "$launcher" "$(pid_on head minirund)" "$(pid_on n1 minirund)")
    touch measured
    wait "$launcher"
    equal "$((count + $(wc -c <&"$pipe")))" $((1024 * 1024 * 1024))
    echo "peak: $peak kB"
    ((peak < $(memory_limit_kb)))
}

# bats test_tags=threads
@test "output that is still unread when the ranks end is not lost" {
    equal "$(minirun -H n1 seq 200000 | { sleep 2 && wc -l; })" 200000
}

# bats test_tags=quick,threads
@test "| head -1 ends the job quietly" {
    run bash -c 'minirun -np 4 -H head,n1 yes | head -1; echo "${PIPESTATUS[0]}"'
    equal "$output" $'y\n141'
}

# bats test_tags=threads
@test "a full disk is an error, not silence" {
    run -125 bash -c 'minirun -H n1 echo result >/dev/full'
    [[ $output == *"cannot write to stdout: No space left on device"* ]]
}

@test "SIGTERM ends a job whose output nobody reads" {
    mkfifo pipe
    local pipe
    exec {pipe}<>pipe
    minirun -H head,n1 sh -c 'echo >>started; exec yes' >pipe 2>err 3>&- &
    launcher=$!
    eventually has_lines 2 started
    touch out
    kill -TERM "$launcher"
    ends_with 143
}

@test "ranks that are silent in the middle of a line reach --output-timeout" {
    launch 124 --output-timeout 1 -H n1,n2 sh -c 'printf x >&2; exec sleep 1000'
    report '.failures[0].kind' output-timeout
}
