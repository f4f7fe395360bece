#!/usr/bin/env bats
# Signals, failures and clean-up. Every test also fails if it leaves anything (see helpers.bash).
# shellcheck disable=SC2016,SC2154,SC2030,SC2031 # the ranks' shells expand these; bats sets $stderr
load helpers

# Each rank leaves a detached grandchild that ignores SIGTERM, and files in the private directories.
MESSY='setsid sh -c "trap \"\" TERM; exec sleep 999" &
    touch "$OMPI_MCA_btl_sm_backing_directory/segment"; echo >>up; exec sleep 999'

@test "SIGUSR1 and SIGUSR2 reach every rank" {
    launch_in_background -H head,n1 bash -c 'trap "echo one" USR1; trap "echo two; exit 0" USR2
        echo >>up; while :; do read -rt 0.1 <>never; done'
    mkfifo never.part
    mv never.part never
    eventually has_lines 2 up
    kill -USR1 "$launcher"
    eventually has_lines 2 out
    kill -USR2 "$launcher"
    ends_with 0
    equal "$(xargs <out)" "one one two two"
}

# bats test_tags=quick
@test "SIGTERM gives ranks time for last words, then kills those that ignore it" {
    launch_in_background -H head,n1 sh -c 'trap "echo saved" TERM; echo >>up; while :; do sleep 0.1; done'
    eventually has_lines 2 up
    kill -TERM "$launcher"
    ends_with 143
    equal "$output" $'saved\nsaved'
    blames "" interrupted
}

@test "an interrupt while nodes are starting leaves nothing" {
    firewall n2 "tcp dport 22 drop"
    launch_in_background --trace -H head,n1,n2 touch ran
    eventually grep -q 'n1 *ready' err
    kill -INT "$launcher"
    ends_with 130
    [[ ! -e ran ]]
}

@test "under nohup, SIGHUP is ignored" {
    nohup minirun -H n1 sh -c 'echo >>up; until [ -e go ]; do sleep 0.05; done' >out 2>err 3>&- &
    launcher=$!
    eventually has_lines 1 up
    kill -HUP "$launcher"
    touch go
    ends_with 0
}

@test "the first failure sets the status, and those that minirun stops are not blamed" {
    launch 4 -H n1,n2,n3 sh -c 'case $MINIRUN_RANK in
        0) echo $$ >first; exit 4 ;;
        1) until [ -s first ] && [ ! -e /proc/$(cat first) ]; do sleep 0.05; done; sleep 0.2; exit 3 ;;
        esac; exec sleep 999'
    report '[.failures[] | [.nodes, .ranks]]' '[[["n1"],[0]],[["n2"],[1]]]'
    says "minirun stopped the other"
}

@test "a crash is blamed even if news of a peer that gave up comes first, but not before a real abort" {
    local script='if [ $MINIRUN_RANK = 0 ]; then echo "cmd=abort exitcode=14 message=$0" >&3; exec sleep 99; fi
        until grep -q "rank 0 aborts" err; do sleep 0.01; done; kill -SEGV $$'
    launch_in_background --trace -H n1,n2 sh -c "$script" "Socket closed"
    ends_with 139
    blames n2 signal
    launch_in_background --trace -H n1,n2 sh -c "$script" "application called MPI_Abort"
    ends_with 14
    blames n1,n2 abort
}

@test "a peer that would crash at the death of an aborting rank is not blamed" {
    mkfifo connection
    cat >job <<'END'
#!/bin/bash
echo "cmd=init pmi_version=1 pmi_subversion=1" >&"$PMI_FD" && read -ru "$PMI_FD"
[ "$MINIRUN_RANK" = 1 ] || { read -r <connection; kill -SEGV $$; }
exec 5>connection
echo "cmd=abort exitcode=42" >&"$PMI_FD"
exec sleep 999
END
    chmod +x job
    launch 42 -H n1,n2 ./job
    blames n2 abort
}

@test "nor is one that crashes because the order to stop reached its peer first" {
    mkfifo connection
    cat >job <<'END'
#!/bin/bash
echo "cmd=init pmi_version=1 pmi_subversion=1" >&"$PMI_FD" && read -ru "$PMI_FD"
case $MINIRUN_RANK in
0) echo $$ >victim && read -r <connection; kill -SEGV $$ ;;
1) exec 5>connection && echo ready && exec sleep 999 ;;
2) until [ -e fail ]; do sleep 0.05; done; exit 3 ;;
esac
END
    chmod +x job
    launch_in_background -H n1,n2,n3 ./job
    eventually has_lines 1 out
    local daemon
    daemon=$(pid_on n1 minirund)
    kill -STOP "$daemon"
    touch fail
    eventually has_ended "$(<victim)"
    kill -CONT "$daemon"
    ends_with 3
    blames n3 exit
}

@test "with -disable-auto-cleanup the others run on" {
    launch 3 -disable-auto-cleanup -H n1,n2 sh -c '[ $MINIRUN_RANK = 1 ] || exit 3; sleep 2; echo finished'
    equal "$output" finished
}

@test "the time limit gives 124" {
    launch 124 --timeout 1 -H head,n1 sleep 999
    says "time limit of 1 s"
}

@test "grandchildren do not outlive a job that ends well, even with its stdout open" {
    launch 0 -H head,n1 sh -c 'setsid sleep 999 & setsid sleep 999 <&- >&- 2>&- & echo done'
    equal "$output" $'done\ndone'
    equal "$(leftovers)" ""
}

@test "output that a rank's child writes just after it still arrives" {
    launch 0 -H n1 bash -c 'echo words > >(sleep 0.1; cat)'
    equal "$output" words
}

# bats test_tags=quick
@test "nothing is left when minirun is killed" {
    for transport in tcp ssh; do
        rm -f up
        launch_in_background --transport "$transport" -H head,n1,n2 sh -c "$MESSY"
        eventually has_lines 3 up
        [[ -n $(leftovers) ]]
        kill -KILL "$launcher"
        eventually nothing_is_left
    done
}

@test "nothing is left when a daemon or a keeper is killed, here or on another node" {
    for victim in "n1 minirund" "n1 minirun-keeper" "head minirund" "head minirun-keeper"; do
        read -r node name <<<"$victim"
        rm -f up
        launch_in_background -H head,n1 sh -c "$MESSY"
        eventually has_lines 2 up
        kill -KILL "$(pid_on "$node" "$name")"
        ends_with 125
        blames "$node" daemon-killed
        eventually nothing_is_left
    done
}

@test "a killed MPI job leaves no shared memory behind" {
    needs_mpi openmpi mpich
    for library in openmpi mpich; do
        launch_in_background -np 4 -H head,n1 "$(mpi_program "$library" probe)" hold
        eventually has_lines 4 out
        kill -KILL "$launcher"
        eventually nothing_is_left
        rm out
    done
}

@test "another job's files are left alone" {
    launch_in_background -H n1 sh -c 'echo "$OMPI_MCA_btl_sm_backing_directory"; exec sleep 999'
    eventually has_lines 1 out
    on n1 touch /tmp/minirun.theirs /dev/shm/sm_segment.n1.0
    mkdir precious
    touch precious/file
    launch 1 -H n1 sh -c 'ln -s "$PWD/precious" "$OMPI_MCA_btl_sm_backing_directory"; false'
    on n1 test -d "$(<out)"
    on n1 rm /tmp/minirun.theirs /dev/shm/sm_segment.n1.0
    [[ -e precious/file ]]
    kill "$launcher"
    ends_with 143
}

@test "the wrapper of a rank that aborts passes on its last words, and cleans up" {
    launch 42 -n 1 bash -c 'trap "touch cleaned" EXIT
        sh -c "echo bad mesh; echo cmd=abort exitcode=42 >&$PMI_FD; exec sleep 999" | { sleep 0.2; cat; }'
    equal "$output" "bad mesh"
    [[ -e cleaned ]]
}

@test "a pause that outlasts the start timeout costs no node that was still starting" {
    mkfifo go
    echo "touch $WORK/logged-in; read -r <$WORK/go" >"$HOME/.bashrc"
    defer rm "$HOME/.bashrc"
    launch_in_background --start-timeout 3 -H n1 echo ran
    eventually test -e logged-in
    kill -TSTP "$launcher"
    eventually grep -q '^State:.T' "/proc/$launcher/status"
    sleep 3.1
    kill -CONT "$launcher"
    echo >go
    ends_with 0
    equal "$output" ran
}
