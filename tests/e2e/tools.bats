#!/usr/bin/env bats
# --fold, --usage and --kill-after.
# shellcheck disable=SC2016,SC2154
load helpers

@test "--fold prints equal outputs once, the largest group first, with each stream on its own" {
    launch 0 --fold -H 'n[1-4]' sh -c 'case $(hostname) in
        n1) echo odd; echo why >&2 ;; n4) ;; *) printf "one\ntwo" ;; esac'
    equal "$output" "==> n[2-3], ranks 1-2 <==
one
two
==> n1, rank 0 <==
odd
==> n4, rank 3, no output <=="
    equal "$stderr" $'==> n1, rank 0, stderr <==\nwhy'
    launch 0 --fold -H n1,n2 true
    equal "$output|$stderr" "|"
}

@test "--fold compares large outputs whole, and changes no byte" {
    head -c 3000000 /dev/urandom >data
    minirun --fold -H n1:2,n2 sh -c 'if [ $MINIRUN_RANK = 1 ]; then dd bs=999 status=none; else cat; fi <data' >out
    cmp out <(echo "==> n[1-2], ranks 0-2 <==" && cat data)
    minirun --fold -H n1,n2 sh -c 'cat data; echo $MINIRUN_RANK' >out
    equal "$(grep -ac '^==> n[12], rank [01] <==$' out)" 2
}

@test "--fold keeps large outputs out of memory, and says when there is no room for them" {
    export ASAN_OPTIONS=${ASAN_OPTIONS-}:quarantine_size_mb=1 # it would hold on to what has been freed
    launch_in_background --fold -H n1,n2 sh -c 'head -c 100M /dev/zero; touch done$MINIRUN_RANK; exec sleep 100'
    eventually test -e done0 -a -e done1
    (($(awk '/^VmHWM/ { print $2 }' "/proc/$launcher/status") < 50000))
    kill -KILL "$launcher"
    TMPDIR=$WORK/absent launch 125 --fold -H n1 sh -c 'echo first; sleep 0.2; seq 100000'
    says "--fold cannot keep the output in $WORK/absent: No such file or directory"
    [[ $output == $'==> n1, rank 0 <==\nfirst'* ]]
}

@test "a job that fails or is interrupted still prints what it had, with its usual status" {
    launch 3 --fold -H n1,n2 sh -c 'echo same; touch up$MINIRUN_RANK; until [ -e up0 -a -e up1 ]; do sleep 0.02; done
        [ $MINIRUN_RANK = 0 ] || exit 3'
    equal "$output" $'==> n[1-2], ranks 0-1 <==\nsame'
    blames n2 exit
    launch_in_background --fold -H n1,n2 sh -c 'echo so far; hostname >>started; exec sleep 100'
    eventually has_lines 2 started
    kill -INT "$launcher"
    ends_with 130
    equal "$output" $'==> n[1-2], ranks 0-1 <==\nso far'
}

@test "--fold leaves the ranks' own files as they are" {
    launch 0 --fold -outfile-pattern out.%r -H n1,n2 sh -c 'echo kept; echo folded >&2'
    equal "$(cat out.0 out.1)|$output|$stderr" $'kept\nkept||==> n[1-2], ranks 0-1, stderr <==\nfolded'
}

# ./hog MEBIBYTES SECONDS [FILE]: uses that much memory and CPU time. With a file, it creates that and
# stays, until some time after SIGTERM.
write_hog() {
    cat >hog <<'END'
#!/usr/bin/python3
import signal, sys, time
memory = b"x" * (int(sys.argv[1]) << 20)
while time.process_time() < float(sys.argv[2]):
    pass
if len(sys.argv) > 3:
    signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.2), sys.exit()))
    open(sys.argv[3], "w").close()
    time.sleep(100)
END
    chmod +x hog
}

@test "--usage names the ranks that stand out, and the JSON report has every rank" {
    write_hog
    launch 0 --usage -H n1:2,n2:2 sh -c 'case $MINIRUN_RANK in 2) ./hog 300 0 ;; 3) ./hog 0 2 ;; *) ./hog 0 0 ;; esac; true'
    says "what 4 ranks used" "rank 2 on n2 stands out: peak memory 3" "rank 3 on n2 stands out: CPU time 2."
    never_says "rank 0"
    report '[.usage[] | [.rank, .node, .status, .peak_memory_bytes > 3e8]]' \
        '[[0,"n1",0,false],[1,"n1",0,false],[2,"n2",0,true],[3,"n2",0,false]]'
    launch 0 -H n1 true
    report .usage '[]'
}

@test "--usage counts, once, a program that outlives its wrapper in a job that fails" {
    write_hog
    for stacks in auto always; do
        rm -f up
        launch 3 --usage --stacks "$stacks" -H n1,n2 sh -c '[ $MINIRUN_RANK = 0 ] && ./hog 200 1 up
            until [ -e up ]; do sleep 0.05; done; exit 3'
        report '[.usage[] | .status, .peak_memory_bytes > 2e8], (.usage[0].cpu_seconds | floor)' $'[143,true,3,false]\n1'
    done
}

@test "--usage knows nothing of a lost node's ranks" {
    launch_in_background --usage -H n1,n2 sh -c 'hostname >>started; exec sleep 100'
    eventually has_lines 2 started
    on n2 kill -KILL "$(pid_on n2 minirund)"
    ends_with 125
    says "what 1 rank used; nothing is known of 1 more"
    report '[.usage[] | .cpu_seconds == null]' '[false,true]'
}

# ./saver SECONDS: takes that long to save its work after SIGTERM or SIGINT.
write_saver() {
    cat >saver <<'END'
#!/bin/bash
trap 'echo >>told; sleep $1; echo >>saved; exit' TERM INT
echo >>started
while :; do sleep 0.1; done
END
    chmod +x saver
}

# Ten seconds are longer than every other wait for ranks that are being stopped.
@test "--kill-after gives ranks their time, behind a wrapper too" {
    write_saver
    launch_in_background --kill-after 60 -H n1,n2 -n 1 ./saver 10 : -n 1 sh -c './saver 10; true'
    eventually has_lines 2 started
    kill -TERM "$launcher"
    ends_with 143
    has_lines 2 saved
    blames "" interrupted
}

@test "--kill-after holds on a node that has lost the launcher" {
    write_saver
    launch_in_background --mca odls_base_sigkill_timeout 60 -H head,n1 ./saver 5
    eventually has_lines 2 started
    kill -KILL "$launcher"
    eventually has_lines 2 saved
}

@test "--kill-after ends, and so does a second Ctrl-C" {
    write_saver
    launch 3 --kill-after 0 -H n1,n2 -n 1 ./saver 1 : -n 1 sh -c 'until [ -e started ]; do sleep 0.02; done; exit 3'
    rm -f started told
    launch_in_background --kill-after 1000 -H n1,n2 ./saver 1000
    eventually has_lines 2 started
    kill -INT "$launcher"
    eventually has_lines 2 told
    kill -INT "$launcher"
    ends_with 130
    [[ ! -e saved ]]
}
