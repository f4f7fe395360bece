#!/usr/bin/env bats
# Where is a job stuck? The ranks' stacks, at a time limit and on SIGQUIT.
# cluster: -n 2
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers
load stuck

# Logs in to the nodes as a user who is not root. Where the tests do not run as root, all do.
as_ordinary_user() {
    ((EUID == 0)) || return 0
    grep -q ^tester: /etc/passwd || echo 'tester:*:54321:54321::/tmp:/bin/sh' >>"$CLUSTER_DIR/etc/passwd"
    mkdir install
    cp -a "$MINIRUN_BUILD"/{bin,libexec} install
    chmod -R a+rwX .
    export PATH=$WORK/install/bin:$PATH MINIRUN_SSH_ARGS='-l tester'
    # conda's libraries must keep their path, which may lead through a private home directory.
    local closed=$MINIRUN_CONDA node
    while [[ $closed != / && -z $(find "$closed" -maxdepth 0 ! -perm -o+x) ]]; do closed=$(dirname "$closed"); done
    [[ $closed != / && -d $MINIRUN_CONDA ]] || return 0
    mkdir -p "open/${MINIRUN_CONDA#"$closed"}"
    for node in n1 n2; do
        cover "$node" "$WORK/open/${MINIRUN_CONDA#"$closed"}" "$MINIRUN_CONDA"
        on "$node" mount --rbind "$WORK/open" "$closed"
        defer on "$node" umount -l "$closed"
    done
}

# finds_the_deadlock LIBRARY: behind a script, for an ordinary user.
finds_the_deadlock() {
    build_stuck "$1"
    printf '#!/bin/sh\nid -u >"user.$MINIRUN_RANK"\n./stuck deadlock | cat\n' >wrapper
    chmod +x wrapper
    as_ordinary_user
    launch_in_background -H n1:2,n2:1 ./wrapper
    eventually are_ready 3
    await_stacks "n2, rank 2: waits in MPI_Recv (pid " "n1, ranks 0-1: wait in MPI_Allreduce"
    end_job
    (($(<user.2) != 0))
    report '[.stacks[] | [.nodes, .ranks, .call]]' '[[["n2"],[2],"MPI_Recv"],[["n1"],[0,1],"MPI_Allreduce"]]'
    report '.stacks[0].frames[:2] | map("\(.function) \(.file):\(.line) \(.object)") | join(", ")' \
        "await_message $(place stuck.c receive) ./stuck, go_astray $(place stuck.c stray) ./stuck"
    report '.stacks[1].frames | map(.function) | join(" ")' "count_ranks main"
    report .warnings '[]'
}

@test "a deadlock in Debian's Open MPI" { finds_the_deadlock openmpi; }
@test "a deadlock in Debian's MPICH" { finds_the_deadlock mpich; }
@test "a deadlock in Open MPI 5" { finds_the_deadlock openmpi5; }
@test "a deadlock in MPICH 5" { finds_the_deadlock mpich5; }
@test "a deadlock in MVAPICH" { finds_the_deadlock mvapich; }
@test "a deadlock in Intel MPI" { finds_the_deadlock intel; }

@test "the time limit shows the odd rank first, and equal stacks once" {
    build_stuck openmpi
    for limit in 3 10 30; do # the first that is long enough for this machine
        launch 124 --timeout "$limit" --get-stack-traces --report-state-on-timeout -H n1:2,n2:2 ./stuck deadlock
        [[ $stderr != *"wait in MPI_Allreduce"* || $stderr != *"waits in MPI_Recv"* ]] || break
    done
    equal "$(sed -E 's/pid [0-9]+, \w+/pid N/; s/(main +stuck.c):[0-9]+/\1/' <<<"$stderr")" "minirun: the time limit of $limit s is up

n2, rank 3: waits in MPI_Recv (pid N)
  await_message  $(place stuck.c receive)
  go_astray      $(place stuck.c stray)
  main           stuck.c

n[1-2], ranks 0-2: wait in MPI_Allreduce
  count_ranks  $(place stuck.c sum)
  main         stuck.c"
    report '[.stacks[].ranks]' '[[3],[0,1,2]]'
    blames "" time-limit
}

@test "--output-timeout finds a rank that went to MPI_Finalize too early" {
    build_stuck openmpi
    launch 124 --output-timeout 2 -H n1,n2 sh -c \
        'until [ -e ready.0 -a -e ready.1 ]; do echo starting; sleep 0.1; done & exec ./stuck finalize'
    says "no rank has printed for 2 s" "n2, rank 1: waits in MPI_Finalize" "$(place stuck.c leave)" \
        "n1, rank 0: waits in MPI_Allreduce"
    blames "" output-timeout
}

@test "--output-timeout spares a job that prints, that is paused, or whose reader is slow" {
    MINIRUN_OUTPUT_TIMEOUT=3 launch_in_background -H n1,n2 sh -c \
        'until [ -e go ]; do [ $MINIRUN_RANK = 0 ] || echo step >&2; sleep 0.1; done'
    eventually has_lines 35 err
    kill -TSTP "$launcher"
    sleep 3.5
    kill -CONT "$launcher"
    eventually has_lines $(($(wc -l <err) + 3)) err
    touch go
    ends_with 0
    minirun --output-timeout 2 -H n1 head -c 50M /dev/zero | (sleep 4 && wc -c >count)
    equal "${PIPESTATUS[0]} $(<count)" "0 52428800"
}

@test "--output-timeout names the option without which printf may not count" {
    cc -x c -o steps - <<<'int puts(const char *), usleep(int);
        int main(void) { for (int i = 0; i < 30; i++) puts("step"), usleep(100000); }'
    launch 124 --output-timeout 2 -n 1 ./steps
    says --line-buffer
    launch 0 --output-timeout 2 --line-buffer -n 1 ./steps
}

@test "after SIGQUIT the job goes on to its end" {
    build_stuck mpich5
    launch_in_background -H n1,n2 ./stuck late go
    eventually are_ready 2
    await_stacks "n2, rank 1: is outside MPI" "n1, rank 0: waits in MPI_Allreduce" "$(place stuck.c sum)"
    touch go
    ends_with 0
    equal "$output" "2 ranks"
    says "running; its last request was"
    report '[.stacks[] | [.ranks[], .call]]' '[[1,null],[0,"MPI_Allreduce"]]'
}

@test "C++ is demangled, and inlined calls have frames" {
    needs mpicxx.mpich g++
    mpicxx.mpich -g -O2 -o stuck "$SOURCE/tests/programs/stuck.cpp"
    launch_in_background -H n1,n2 ./stuck
    eventually are_ready 2
    await_stacks "rank 1: waits in MPI_Recv" "rank 0: waits in MPI_Barrier"
    end_job
    report '.stacks[1].frames[:2] | map("\(.function) \(.file):\(.line)") | join(", ")' \
        "mesh::Grid<double>::fetch(int) $(place stuck.cpp receive), mesh::advance(mesh::Grid<double>&) $(place stuck.cpp fetch)"
}

@test "Fortran's calls have MPI's own names, and its procedures their modules" {
    needs mpif90.openmpi mpif90.mpich gfortran
    for library in openmpi mpich; do
        rm -f ready.*
        "mpif90.$library" -g -O0 -o stuck "$SOURCE/tests/programs/stuck.f90"
        launch_in_background -H n1,n2 ./stuck
        eventually are_ready 2
        await_stacks "rank 1: waits in MPI_Recv (" "rank 0: waits in MPI_Barrier ("
        end_job
        report '[.stacks[].frames[0] | "\(.function) \(.file):\(.line)"] | join(", ")' \
            "solver $(place stuck.f90 barrier), halo::fetch_border $(place stuck.f90 receive)"
    done
}

@test "a stripped program gives the call, then offsets that addr2line resolves; no server is asked" {
    needs addr2line strip python3
    build_stuck mpich
    cp stuck whole
    strip stuck
    python3 -c 'import socket
server = socket.create_server(("", 8002))
open("listening", "w").close()
server.accept()
open("asked", "w").close()' 3>&- &
    defer kill "$!"
    eventually test -e listening
    DEBUGINFOD_URLS=http://head:8002 launch_in_background -H n1,n2 ./stuck deadlock
    eventually are_ready 2
    await_stacks "rank 1: waits in MPI_Recv" "  ?  stuck+0x"
    end_job
    local offsets
    mapfile -t offsets < <(jq '.stacks[] | select(.ranks == [1]).frames[].offset' report.json | xargs printf '%x\n')
    equal "$(addr2line -fe whole "${offsets[@]}" | grep -v : | xargs)" "await_message go_astray main"
    [[ ! -e asked ]]
}

@test "lines come from a separate debug file, and from a program that was replaced" {
    needs objcopy
    build_stuck mpich -no-pie
    objcopy --only-keep-debug stuck stuck.debug
    objcopy --strip-all --add-gnu-debuglink=stuck.debug stuck
    launch_in_background -H n1,n2 ./stuck deadlock
    eventually are_ready 2
    rm stuck
    cp /bin/true stuck
    await_stacks "await_message  $(place stuck.c receive)"
    end_job
}

@test "a library that was deleted is unwound from memory" {
    cc -shared -fPIC -O2 -x c -o libnap.so - <<<'int pause(void), creat(const char *, int);
        void nap(void) { creat("ready.0", 0600); for (;;) pause(); }'
    cc -g -x c -o app - -L. -lnap -Wl,-rpath,"$WORK" <<<'void nap(void); int main(void) { nap(); }'
    launch_in_background -H n1 -n 1 ./app
    eventually are_ready 1
    rm libnap.so
    await_stacks pause
    end_job
    report '.stacks[0].frames[1:] | map("\(.function) \(.object)") | join(", ")' "nap ./libnap.so, main ./app"
}

@test "the thread that is in MPI is the one shown" {
    build_stuck mpich
    launch_in_background -H n1,n2 ./stuck thread
    eventually are_ready 2
    await_stacks "rank 1: waits in MPI_Recv" "$(place stuck.c receive)"
    end_job
}

@test "a stopped rank is called stopped, and stays so" {
    launch_in_background -H n1,n2 sh -c 'echo $$ >ready.$MINIRUN_RANK; [ $MINIRUN_RANK = 0 ] || kill -STOP $$; exec sleep 999'
    eventually are_ready 2
    await_stacks "n2, rank 1: is stopped (pid " "n1, rank 0: runs sleep"
    await_stacks "n2, rank 1: is stopped (pid $(<ready.1))"
    end_job
    report '[.stacks[] | [.ranks[], .state]]' '[[1,"stopped"],[0,"sleeping"]]'
}

# While the tracer takes stacks it passes no signal on, so the rank is sure to be waiting for it.
@test "a traced rank that has just got a signal is not called stopped" {
    launch_in_background --stacks always -H n1 sh -c ': >ready.0; while :; do kill -CONT $$; done'
    eventually are_ready 1
    for _ in 1 2 3; do
        ask_for_stacks
        [[ $shown == *"n1, rank 0: runs sh"* ]]
    done
    end_job
    never_says "is stopped"
}

# The parent of a vfork sleeps uninterruptibly until its child ends.
# bats test_tags=quick,threads
@test "a rank in uninterruptible sleep is told as such, and the others as usual" {
    cc -g -x c -o held - <<<'int vfork(void), pause(void); int main(void) { if (!vfork()) pause(); }'
    launch_in_background --trace -H n1:2 -n 1 sleep 999 : -n 1 ./held
    eventually grep -q 'rank 1 starts' err
    await_stacks "n1, rank 1: is in uninterruptible sleep (pid " "n1, rank 0: runs sleep"
    end_job
    report '[.stacks[] | [.state, (.frames | length > 0)]]' '[["uninterruptible",true],["sleeping",true]]'
    report .warnings '[]'
}

# A round that is out of time says so, and its stacks lack their lines.
@test "64 ranks of one node are taken within the deadline" {
    cc -g -x c -o nap - <<<'int pause(void), puts(const char *); int main(void) { puts("up"); pause(); }'
    launch_in_background --line-buffer -H n1:64 sh -c './nap; true'
    eventually has_lines 64 out
    await_stacks "n1, ranks 0-63: run nap" "<stdin>:1"
    end_job
}

@test "a node without libdw runs jobs, and says why it has no stacks" {
    local library
    library=$(ldd "$PROGRAMS/minirun-stacks" | awk '$1 ~ /^libdw/ { print $3 }')
    touch empty
    on n2 mount --bind empty "$(realpath "$library")"
    defer sh -c 'on n2 umount -q "$0" || true' "$(realpath "$library")"
    launch_in_background -H n1,n2:2 sh -c 'touch ready.$MINIRUN_RANK; exec sleep 999'
    eventually are_ready 3
    await_stacks "n2, ranks 1-2: run sleep (sleeping" libc.so
    ask_for_stacks
    on n2 umount "$(realpath "$library")"
    await_stacks "n[1-2], ranks 0-2: run sleep" libc.so
    end_job
    says "minirun: n2, ranks 1-2: no stacks: elfutils' libdw cannot be loaded" "install libdw1"
    equal "$(grep -c 'no stacks' err)" 1
    report '[.warnings[] | [.kind, .nodes[]]]' '[["no-stacks","n2"]]'
}

@test "where ptrace is refused that is said once, with what can be seen without it" {
    cc -o refuse "$SOURCE/tests/programs/refuse.c"
    export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 # the search for leaks needs ptrace too
    env --default-signal ./refuse ptrace minirun --report-json report.json -n 2 \
        sh -c 'touch ready.$MINIRUN_RANK; exec sleep 999' >out 2>err 3>&- &
    launcher=$!
    eventually are_ready 2
    await_stacks "ranks 0-1: run sleep (sleeping"
    ask_for_stacks
    end_job
    equal "$(grep -c 'no stacks: ptrace is refused' err)" 1
    says seccomp
    report '[.stacks[] | [.ranks, .state, .program, .frames]]' '[[[0,1],"sleeping","sleep",[]]]'
}

# with_unwinder SCRIPT: n2's minirun-stacks greets the daemon, and then does this.
with_unwinder() {
    printf '#!/bin/sh\nprintf x >&0\n%s\n' "$1" >unwinder
    chmod +x unwinder
    cover n2 "$PROGRAMS/minirun-stacks" unwinder
}

# bats test_tags=threads
@test "an unwinder that hangs or crashes leaves no rank stopped" {
    with_unwinder '[ -e crash ] && kill -SEGV $$; exec sleep 999'
    launch_in_background -H n1,n2 sh -c 'touch ready.$MINIRUN_RANK; until [ -e go ]; do :; done; echo done'
    eventually are_ready 2
    ask_for_stacks
    touch crash
    ask_for_stacks
    touch go
    ends_with 0
    equal "$output" $'done\ndone'
    says "n2, rank 1: stacks are missing or lack their lines: reading them took too long" "minirun-stacks crashed"
}

@test "a daemon that does not answer costs only its own stacks" {
    launch_in_background -H n1,n2 sh -c 'touch ready.$MINIRUN_RANK; exec sleep 999'
    eventually are_ready 2
    kill -STOP "$(pid_on n2 minirund)"
    await_stacks "n2, rank 1: could not be seen" "n1, rank 0: runs sleep"
    kill -CONT "$(pid_on n2 minirund)"
    await_stacks "n[1-2], ranks 0-1: run sleep"
    end_job
    says "no stacks: its daemon does not answer"
}

@test "SIGTERM gives stacks only with --stacks always, and never turns them off" {
    for choice in auto:0 always:1; do
        rm -f ready.*
        MINIRUN_STACKS=${choice%:*} launch_in_background -H n1 -n 1 sh -c 'touch ready.0; exec sleep 999'
        eventually are_ready 1
        end_job
        report '.stacks | length' "${choice#*:}"
    done
    says "interrupted by SIGTERM" "n1, rank 0: "
    with_unwinder 'touch ran'
    launch 124 --stacks never --output-timeout 1 -H n2 -n 1 sleep 999
    report .stacks '[]'
    [[ ! -e ran ]]
}

@test "a node that is sent minirun itself has stacks" {
    hide n2 "$PROGRAMS"
    launch_in_background --ship -H n1,n2 sh -c 'touch "$0/ready.$MINIRUN_RANK"; exec sleep 999' "$WORK"
    eventually are_ready 2
    await_stacks "n[1-2], ranks 0-1: run sleep" libc.so
    end_job
}
