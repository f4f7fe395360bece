#!/usr/bin/env bats
# The files that a user names for output, and what minirun's own lines do to the ranks'.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

LOADER_LINE='a: error while loading shared libraries: libx.so: cannot open shared object file'

# bats test_tags=threads
@test "named pipes are opened once, and their readers may come late" {
    mkfifo pipe.0 pipe.1 report trace
    launch_in_background -n 2 -H n1:2 -outfile-pattern pipe.%r --report-json report --trace-file trace \
        sh -c 'echo >>up; [ $MINIRUN_RANK = 0 ] || exit 0; echo one; until [ -e go ]; do sleep 0.05; done; echo two'
    eventually has_lines 2 up
    local name readers=()
    for name in pipe.0 pipe.1 report trace; do
        cat "$name" >"$name.got" 3>&- &
        readers+=($!)
    done
    eventually has_lines 1 pipe.0.got
    touch go
    ends_with 0
    wait "${readers[@]}"
    equal "$(cat pipe.?.got | xargs)" "one two"
    equal "$(jq .exit_status report.got)" 0
    jq -e '.traceEvents | length > 5' trace.got
}

@test "a named pipe whose reader leaves is an error, unlike a closed stdout" {
    mkfifo pipe
    head -1 pipe >/dev/null 3>&- &
    launch 125 -n 1 -outfile-pattern pipe yes
    says "cannot write to pipe: its reader has gone"
    run bash -c 'minirun -n 1 -outfile-pattern /dev/stdout yes | head -1; echo "${PIPESTATUS[0]}"'
    equal "$output" $'y\n141'
}

# bats test_tags=quick
@test "a descriptor's other names are never truncated, and keep their order" {
    ln -s /dev/stdout link
    for name in /dev/stdout /dev/fd/1 /proc/self/fd/1 link; do
        echo earlier >log
        minirun -n 1 -errfile-pattern "$name" --report-json "$name" sh -c 'echo rank >&2' >>log
        equal "$(head -2 log | xargs)" "earlier rank"
        equal "$(tail -n +3 log | jq .exit_status)" 0
    done
    { echo before >&7 && minirun -n 1 -outfile-pattern /dev/fd/7 echo rank && echo after >&7; } 7>log
    equal "$(xargs <log)" "before rank after"
    minirun -n 1 --trace-file /dev/stderr sh -c 'echo rank >&2' 2>log
    tail -n +2 log | jq -e .traceEvents >/dev/null
}

@test "a regular file is replaced, and a descriptor that was not given is refused" {
    seq 1000 | tee out.0 >report.json
    launch 0 -n 1 -outfile-pattern out.%r echo new
    equal "$(<out.0)" new
    report .exit_status 0
    run -125 bash -c 'minirun -n 1 -outfile-pattern /dev/fd/3 touch ran 3>&-'
    [[ $output == "minirun: cannot create /dev/fd/3"* && ! -e ran ]]
}

@test "the report is added to a file that another option names too" {
    minirun -n 1 -outfile-pattern log --report-json ./log echo '"result"'
    equal "$(jq -sc '[.[0], .[1].exit_status]' log)" '["result",0]'
    minirun -n 1 --trace-file log --report-json log true
    equal "$(jq -sc '[(.[0] | has("traceEvents")), .[1].exit_status]' log)" '[true,0]'
}

@test "whatever cannot be written gives 125, unless the job has a status of its own" {
    for option in -outfile-pattern --trace-file; do
        launch 125 -n 1 "$option" /dev/full echo result
        says "/dev/full: No space left on device"
        report .exit_status 125
    done
    launch 125 -n 1 --report-json /dev/full true
    launch 3 -n 1 --trace-file /dev/full sh -c 'exit 3'
    says "cannot write the trace to /dev/full"
    for words in --help --version '--dry-run -n 1 true' '--check -H head'; do
        run -125 bash -c "minirun $words >/dev/full"
        [[ $output == *"cannot write to stdout: No space left on device"* ]]
    done
    run -125 bash -c 'minirun --report-json report.json --display-map -n 1 true 2>/dev/full'
    report .exit_status 125
}

@test "a file over ulimit -f names that limit" {
    for words in '-outfile-pattern big seq 9999' '--trace-file big true' '--help >big'; do
        run -125 bash -c "ulimit -f 1; minirun -H n1 $words"
        [[ $output == *"File too large (ulimit -f allows 1024 bytes)"* ]]
    done
}

# bats test_tags=threads
@test "there may be more output files, and more shipped files, than descriptors" {
    local files=() i
    for i in {1..150}; do echo "$i" >"in.$i" && files+=(--ship-file "in.$i"); done
    ulimit -n 64
    minirun -H n1:80 -outfile-pattern out.%r "${files[@]}" \
        sh -c 'cat "$MINIRUN_SHIPPED/in.$((MINIRUN_RANK + 71))"'
    equal "$(cat out.{0..79})" "$(seq 71 150)"
}

@test "too few descriptors for the nodes is said before any starts" {
    run -125 bash -c 'ulimit -n 64; minirun -H "far[1-40]" true'
    equal "$output" "minirun: the launch host needs 132 file descriptors for 40 nodes, but ulimit -n allows 64"
}

@test "however few the descriptors, minirun says so and ends" {
    export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 # the search for leaks needs descriptors too
    for limit in 6 7 8 9; do
        run -125 timeout -s KILL 30 bash -c 'exec 3>&- 4>&-; ulimit -n "$0"; exec minirun --report-json report -n 1 true' "$limit"
        [[ $output == *"minirun: "* ]]
    done
}

@test "a good job's lines all arrive, even if they look like the loader's" {
    launch 0 -H head,n1:2 sh -c 'for i in 1 2 3; do echo "$0" >&2; sleep 0.1; done' "$LOADER_LINE"
    equal "$(grep -cxF "$LOADER_LINE" <<<"$stderr")" 9
    launch_in_background -H n1:2 sh -c 'echo "$0" >&2; until [ -e go ]; do sleep 0.05; done' "$LOADER_LINE"
    eventually has_lines 2 err
    touch go
    ends_with 0
}

@test "minirun's own lines wait for the end of a rank's slow or endless line" {
    minirun --trace -H n1,n2 sh -c 'if [ $MINIRUN_RANK = 0 ]; then printf "slow " >&2; sleep 4; echo line >&2
        else until grep -q slow err; do sleep 0.05; done; fi' 2>err
    grep -x 'slow line' err
    minirun --trace -H n1,n2 sh -c 'if [ $MINIRUN_RANK = 0 ]; then head -c 3M /dev/zero | tr "\0" x >&2
        touch begun; sleep 1; echo y >&2; else until [ -e begun ]; do sleep 0.05; done; fi' 2>err
    equal "$(grep -a xxx err | wc -lc | xargs)" "1 $((3 * 1024 * 1024 + 2))"
}

@test "if they have to break in, the rank's line starts over" {
    launch_in_background -n 1 sh -c 'printf "solving " >&2; until [ -e go ]; do sleep 0.05; done; echo done >&2'
    eventually grep -q solving err
    kill -QUIT "$launcher"
    eventually grep -q '^minirun: ' err
    touch go
    ends_with 0
    equal "$(tail -1 err)" "solving done"
}

# refuses_rewritten COMMAND...: that follows the change.
refuses_rewritten() {
    head -c 32M /dev/zero >data
    # n2 logs in late, so that the test can stop n1's daemon before it gets the file.
    echo '[ "$(hostname)" != n2 ] || until [ -e '"$WORK"'/go ]; do sleep 0.05; done' >"$HOME/.bashrc"
    defer rm "$HOME/.bashrc"
    launch_in_background --trace --ship-file data -H n1,n2 touch ran
    eventually grep -q 'n1 *ready' err
    local daemon
    daemon=$(pid_on n1 minirund)
    kill -STOP "$daemon"
    touch go
    eventually on n2 sh -c 'test -s /tmp/minirun.*/*/data'
    touch -r data times
    echo changed | dd of=data bs=1M seek=20 conv=notrunc
    "$@"
    kill -CONT "$daemon"
    ends_with 125
    says "it has changed since shipping began"
    blames "" ship-failed
    [[ ! -e ran ]]
}

@test "a file that is rewritten between two nodes is refused, and no node is blamed" { refuses_rewritten true; }
@test "so is one whose time does not show it" { refuses_rewritten touch -r times data; }

@test "a file that is replaced during the logins arrives whole" {
    seq 10 >data
    seq 2000 >new
    printf '#!/bin/sh\ncp new tmp; mv tmp data; exec ssh "$@"\n' >login
    chmod +x login
    launch 0 -launcher-exec ./login --ship-file data -H n1 sh -c 'cat "$MINIRUN_SHIPPED/data"'
    equal "$output" "$(<new)"
}
