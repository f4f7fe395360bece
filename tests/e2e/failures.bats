#!/usr/bin/env bats
# cluster: -n 8
# Failures other than those of loading, and the form of the report.
# shellcheck disable=SC2016,SC2154

load helpers
load damage

# ssh_config LINE...
ssh_config() {
    mkdir -p "$HOME/.ssh"
    printf '%s\n' "$@" >"$HOME/.ssh/config"
    defer rm "$HOME/.ssh/config"
}

# kind_of NODE KIND
kind_of() {
    report "[.failures[] | select(.nodes | index(\"$1\")).kind] | join(\",\")" "$2"
}

@test "every node that ssh cannot enter is listed, with ssh's words" {
    ssh-keygen -q -t ed25519 -N '' -f other
    echo "n3 $(<other.pub)" >changed
    ssh_config "Host n2" "GlobalKnownHostsFile /dev/null" "Host n3" "GlobalKnownHostsFile $WORK/changed"
    cover n4 "$CLUSTER_DIR/key.pub" other.pub
    cover n5 "$CLUSTER_DIR/key.pub" other.pub
    firewall n6 "tcp dport 22 reject with icmpx host-unreachable"
    launch 125 -H n1,n2,n3,n4,n5,n6,lost1,lost2 echo up
    report '[.failures[] | "\(.nodes | join(",")) \(.kind)"] | sort | join("; ")' \
        "lost1,lost2 ssh-unknown-host; n2 ssh-host-key; n3 ssh-host-key; n4,n5 ssh-permission; n6 ssh-unreachable"
    says "Host key verification failed" "has changed" "Permission denied (publickey)" "No route to host"
    says "lost[1-2]: " "n[4-5]: " "7 of 8 nodes"
    equal "$output" ""
}

@test "a node whose sshd never speaks is given up" {
    kill -STOP "$(<"$CLUSTER_DIR/n2.sshd")"
    defer kill -CONT "$(<"$CLUSTER_DIR/n2.sshd")"
    launch 125 -H n1,n2 --start-timeout 3 true
    blames n2 start-timeout
}

@test "minirun is absent from one node, of another version on one, and not executable on one" {
    with_own_install
    local version
    version=$(minirun --version | grep -Eom1 '[0-9]+\.[0-9]+\.[0-9]+')
    sed "s|$version/|${version//[0-9]/9}/|g" "$INSTALL/minirun-keeper" >other
    chmod +x other
    install -m 644 other plain
    hide n2 "$INSTALL"
    cover n3 "$INSTALL/minirun-keeper" other
    cover n4 "$INSTALL/minirun-keeper" plain
    launch 125 -H n1,n2,n3,n4 true
    kind_of n1 ""
    kind_of n2 not-installed
    kind_of n3 version-mismatch
    kind_of n4 not-installed
    says "n2: minirun is not installed there" "n4: minirun cannot be executed there"
    says "$INSTALL/minirun-keeper" --node-install "$version" "${version//[0-9]/9}"
}

@test "an environment that is too large for one node names its largest variables" {
    # A quarter of the stack limit is what an exec may pass.
    echo '[ "$(hostname)" != n2 ] || ulimit -s 512' >"$HOME/.bashrc"
    defer rm "$HOME/.bashrc"
    local value
    value=$(printf 'secret%.0s' {1..20000})
    BULKY=$value LARGE=${value:20000} launch 125 -H n1,n2 true
    blames n2 environment-too-large
    says "BULKY (120 kB), LARGE (100 kB)"
    never_says secret
}

@test "a node has too few descriptors" {
    echo '[ "$(hostname)" != n2 ] || ulimit -n 64' >"$HOME/.bashrc"
    defer rm "$HOME/.bashrc"
    launch 125 -H n1:20,n2:20 true
    blames n2 too-few-descriptors
    says "the hard limit there is 64"
}

@test "an unusable TMPDIR gets a warning, and the job runs" {
    mkdir -p scratch/mine
    hide n2 "$WORK/scratch"
    launch 0 -H n1,n2 -x "TMPDIR=$WORK/scratch/mine" true
    report '[.warnings[] | .nodes, .kind]' '[["n2"],"tmpdir-unusable"]'
    says "cannot use $WORK/scratch/mine as TMPDIR: No such file or directory"
}

@test "a keeper is killed" {
    hold_ranks
    kill -KILL "$(pid_on n3 minirun-keeper)"
    ends_with 125
    blames n3 daemon-killed
}

# The kernel's counters are stood in for: to starve a real cgroup, a test would have to change the
# cgroups of the machine that it runs on.
@test "a SIGKILL is put down to memory only with evidence" {
    for node in n1 n2 n3 n4; do
        mkdir -p "$node/memory"
        echo "oom_kill 0" >"$node/vmstat"
        on "$node" mount -t tmpfs tmpfs /sys/fs
        defer on "$node" umount -l /sys/fs
        on "$node" ln -s "$WORK/$node" /sys/fs/cgroup
        cover "$node" /proc/vmstat "$node/vmstat"
    done
    printf 'oom 0\noom_kill 0\n' | tee n1/memory.events n4/memory.events >/dev/null
    printf 'oom_kill_disable 0\noom_kill 0\n' >n2/memory/memory.oom_control
    script job 'case $(hostname) in' \
        'n1) echo "oom_kill 1" >n1/memory.events ;;' \
        'n2) printf "oom_kill_disable 0\noom_kill 1\n" >n2/memory/memory.oom_control ;;' \
        'n3) echo "oom_kill 1" >n3/vmstat ;;' \
        'esac' 'kill -KILL $$'
    launch 137 -H n1,n2,n3,n4 ./job
    says "n[1-2], ranks 0-1: ./job was killed by SIGKILL: out of memory" "oom_kill count of its cgroup" \
        "n3, rank 2: ./job was killed by SIGKILL: possibly out of memory" "no OOM kill"
    kind_of n4 signal
}

@test "SIGILL shows the node's CPU beside the launch host's" {
    printf 'model name\t: Old Xeon\nflags\t\t: fpu sse4_2 avx\n' >cpuinfo
    cover n2 /proc/cpuinfo cpuinfo
    launch 132 -H n1,n2 sh -c '[ "$MINIRUN_RANK" = 0 ] || kill -ILL $$'
    blames n2 signal
    detail "CPU there" "Old Xeon, with sse4_2 avx"
    says SIGILL "on head"
}

@test "an MPI program that ran as singletons gets a warning" {
    needs_mpi mpich
    launch 0 -np 2 --pmi none "$(mpi_program mpich probe)"
    equal "$output" $'size=1 sum=0\nsize=1 sum=0'
    report '[.warnings[].kind]' '["singletons"]'
}

# bats test_tags=quick,threads
@test "one fault on many nodes is one paragraph, and the loader's line does not bury it" {
    with_libraries
    for node in n2 n3 n4 n5 n7; do hide "$node" "$WORK/lib"; done
    launch 127 -H "${CLUSTER_HOSTS//,/:4,}:4" ./app
    report '.failures | length' 1
    says "./app did not start on 5 of 8 nodes" "n[2-5,7], ranks 4-19,24-27: library libsolver.so not found"
    (($(grep -c 'error while loading' <<<"$stderr") <= 2))
    (($(wc -l <<<"$stderr") <= 15))
}

@test "exits are grouped by their last words, whatever the ids and host names in them" {
    launch 3 "${EIGHT[@]}" sh -c 'case $MINIRUN_RANK in
        5) echo "the mesh is empty" ;;
        *) echo "[$(hostname):$$] rank $MINIRUN_RANK lost its peer" ;;
        esac >&2; exit 3'
    report '[.failures[].ranks] | sort' '[[0,1,2,3,4,6,7],[5]]'
    report '.failures[] | select(.ranks == [5]).evidence' "the mesh is empty"
}

# bats test_tags=quick
@test "the first failure comes first and gives the status" {
    launch_in_background -H n1,n2,n3 --trace sh -c 'case $MINIRUN_RANK in
        2) exit 4 ;;
        0) until grep -q "rank [2] exited" err; do sleep 0.05; done; exit 3 ;;
        esac; exec sleep 100'
    ends_with 4
    report '[.failures[].nodes[]]' '["n3","n1"]'
    says "minirun stopped the other rank."
}

@test "ranks that give up in MPI after a failure are counted, and their nodes are not blamed" {
    # Each rank joins by PMI-1. Rank 2 then crashes, and the others notice.
    cat >job <<'END'
#!/bin/bash
echo "cmd=init pmi_version=1 pmi_subversion=1" >&"$PMI_FD" && read -ru "$PMI_FD"
echo "cmd=barrier_in" >&"$PMI_FD" && read -ru "$PMI_FD"
[ "$MINIRUN_RANK" != 2 ] || kill -SEGV $$
until grep -q "rank 2 was killed" err; do sleep 0.05; done
[ "$MINIRUN_RANK" != 3 ] || kill -FPE $$
[ "$MINIRUN_RANK" != 1 ] || { echo "cmd=abort exitcode=9" >&"$PMI_FD" && read -ru "$PMI_FD"; }
exit 15
END
    chmod +x job
    launch_in_background -H n1,n2,n3,n4 --trace ./job
    ends_with 139
    report '[.failures[] | .nodes[], .subject]' '["n3","SIGSEGV","n4","SIGFPE"]'
    report '[.aftermath[] | [.nodes[], .kind]] | sort' '[["n1","exit"],["n2","abort"]]'
    says "2 more ranks failed in MPI after that"
}

@test "any bytes from a node stay text, in the report and in its JSON" {
    local name=$'app\e[2J\n\xff'
    script "$name" 'printf "\033]0;title\007 \302\233 \377\300\200 \355\240\200 caf\303\251 \"\\\\\000end\n" >&2' 'exit 9'
    launch_in_background -H n1 "./$name" # bats would stop reading at the NUL
    ends_with 9
    local told=${stderr#*-----}
    [[ $told != *[$'\e\a\xff']* && $told != *$'\xc2\x9b'* ]]
    says './app\x1b[2J\x0a\xff exited with status 9' '\x1b]0;title\x07 \xc2\x9b \xff\xc0\x80 \xed\xa0\x80 café "\ end'
    iconv -f UTF-8 -t UTF-8 report.json >/dev/null
    report '.failures[0].evidence | [startswith("\u001b]0;title"), endswith("café \"\\ end")]' '[true,true]'
}

@test "the JSON report is written on success and after a usage error too" {
    launch 0 -H n1,n2 true
    report '[.schema, .exit_status, .failures, [.nodes[] | .name, .transport]]' '[1,0,[],["n1","tcp","n2","tcp"]]'
    launch 125 --no-such-option true
    report '[.exit_status, (.failures | length)]' '[125,1]'
}

@test "PMIx clients that would exhaust the descriptors are refused, not left waiting" {
    needs_mpi openmpi
    ulimit -n 168
    launch 125 -n 40 "$(mpi_program openmpi probe)"
    blames head too-few-descriptors
    launch 125 -n 31 sh -c 'exec "$0"' "$(mpi_program openmpi probe)"
    blames head too-few-descriptors
    launch 125 -n 41 true
    never_says stopped
}

@test "many Open MPI ranks run with a TMPDIR that is nearly full" {
    needs_mpi openmpi
    mkdir small
    on n2 mount -t tmpfs -o size=2m tmpfs "$WORK/small"
    defer on n2 umount "$WORK/small"
    launch 0 -H n2:16 -x "TMPDIR=$WORK/small" "$(mpi_program openmpi probe)"
    equal "$output" "size=16 sum=120"
}

@test "a shell that a login script starts never reads the bootstrap" {
    echo "exec tee $WORK/read-by-shell >/dev/null" >"$HOME/.bashrc"
    defer rm "$HOME/.bashrc"
    launch 125 --start-timeout 3 -H n1 true
    blames n1 start-timeout
    says "a login script must not wait for input"
    equal "$(wc -c <read-by-shell)" 0
}

@test "a login script that prints into the ssh link is suspected" {
    echo "{ read -r <$WORK/go; echo 'you are over quota'; } &" >"$HOME/.bashrc"
    defer rm "$HOME/.bashrc"
    mkfifo go
    launch 125 --transport ssh -H n1 sh -c 'echo >go; exec sleep 999'
    says "a login script there leaves a process that prints"
}

@test "ranks that use up the limit on processes still get their output and the report" {
    needs_root
    cp -a "$MINIRUN_BUILD"/{bin,libexec} .
    chmod -R a+rwX .
    run -125 setpriv --reuid 54321 --regid 54321 --clear-groups env ASAN_OPTIONS=detect_leaks=0 bash -c \
        'ulimit -u 20; exec bin/minirun -n 40 sh -c "echo started; exec sleep 999"'
    [[ $output == *started* && $output == *"ulimit -u"* ]]
    [[ $output == *"cannot start a process: "*"(ulimit -u allows 20 processes)"* ]]
}
