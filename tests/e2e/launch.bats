#!/usr/bin/env bats
# Starting a job: on one machine, over ssh, and when it cannot be done.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

WHERE='echo "$MINIRUN_RANK/$MINIRUN_SIZE $MINIRUN_LOCAL_RANK/$MINIRUN_LOCAL_SIZE $(hostname)"'

# login_shell NODE SHELL
login_shell() {
    needs "$2"
    sed "1s|[^:]*\$|$(command -v "$2")|" /etc/passwd >"passwd.$1"
    cover "$1" /etc/passwd "$WORK/passwd.$1"
}

@test "a good run prints nothing of its own" {
    launch 0 -np 3 echo hello
    equal "$output" $'hello\nhello\nhello'
    equal "$stderr" ""
    report '[.schema, .exit_status, .failures, .nodes[].transport]' '[1,0,[],"local"]'
}

# bats test_tags=quick,threads
@test "ranks run on the launch host and on other nodes, and know who they are" {
    launch 0 -np 5 -H head:1,n1:2,n2:2 sh -c "$WHERE"
    equal "$(sort <<<"$output" | xargs)" "0/5 0/1 head 1/5 0/2 n1 2/5 1/2 n1 3/5 0/2 n2 4/5 1/2 n2"
    equal "$stderr" ""
    report '[.nodes[].transport]' '["local","tcp","tcp"]'
}

@test "bash, dash, zsh and tcsh serve as login shells, whatever the path to minirun" {
    login_shell n2 dash
    login_shell n3 zsh
    login_shell n4 tcsh
    local prefix="$WORK/it's \$odd \"here\"! \\n"
    mkdir -p "$prefix/libexec"
    cp -r "$PROGRAMS" "$prefix/libexec"
    launch 0 -H n1,n2,n3,n4 --node-install "$prefix" sh -c 'readlink /proc/$PPID/exe'
    equal "$(uniq -c <<<"$output" | sed 's/^ *//')" "4 $prefix/libexec/minirun/minirund"
}

@test "what login scripts print is kept out of the job's output, on either link" {
    echo 'echo Welcome; printf "#minirun"; echo "Quota is low" >&2; head -c 100000 /dev/zero' >~/.bashrc
    defer rm ~/.bashrc
    for transport in tcp ssh; do
        launch 0 --transport "$transport" -H n1 echo result
        equal "$output|$stderr" "result|"
    done
}

@test "logins take turns, a window at a time" {
    printf '%s\n' '#!/bin/sh' 'mkdir turn || touch overlap; sleep 0.1; rmdir turn' \
        "exec $(command -v ssh) \"\$@\"" >ssh
    chmod +x ssh
    PATH=$WORK:$PATH launch 0 --ssh-window 1 -H n1,n2,n3,n4 hostname
    equal "$(sort <<<"$output" | xargs)" "n1 n2 n3 n4"
    [[ ! -e overlap ]]
}

@test "a login that a busy sshd drops is tried again" {
    printf '%s\n' '#!/bin/sh' "mkdir tried 2>/dev/null || exec $(command -v ssh) \"\$@\"" \
        'echo "kex_exchange_identification: Connection closed by remote host" >&2; exit 255' >ssh
    chmod +x ssh
    PATH=$WORK:$PATH launch 0 -H n1 hostname
    equal "$output|$stderr" "n1|"
}

@test "--reuse-ssh logs in once for several launches" {
    local directory=/tmp/minirun-ssh-$EUID before socket
    defer rm -rf "$directory"
    before=$(grep -c Accepted "$CLUSTER_DIR/n1.log" || true)
    for _ in 1 2 3; do launch 0 --reuse-ssh -H n1 hostname; done
    equal "$(grep -c Accepted "$CLUSTER_DIR/n1.log")" $((before + 1))
    equal "$(stat -c %a "$directory")" 700
    for socket in "$directory"/*; do ssh -S "$socket" -O exit n1; done
    chmod 777 "$directory"
    launch 125 --reuse-ssh -H n1 hostname
    says "yours alone"
    rm -r "$directory"
}

@test "-wdir is where ranks start, and PWD says so" {
    mkdir there
    printf '#!/bin/sh\npwd -P; printenv PWD\n' >there/app
    chmod +x there/app
    launch 0 -H head,n1 -wdir there app
    equal "$(uniq -c <<<"$output" | xargs)" "4 $WORK/there"
}

@test "ranks start with no stray descriptor, blocked signal or ignored signal" {
    trap '' USR1
    launch 0 -H head,n1 --pmi none sh -c 'ls /proc/$$/fd | xargs' 7</dev/null
    equal "$(cut -d' ' -f1-3 <<<"$output" | uniq)" "0 1 2"
    [[ $output != *7* ]]
    launch 0 -H head,n1 grep -E '^Sig(Blk|Ign)' /proc/self/status
    equal "$(cut -f2 <<<"$output" | uniq)" 0000000000000000
}

@test "it runs with its own stdin, stdout and stderr closed" {
    minirun -H head,n1 sh -c 'cat; echo lost; touch "ran.$MINIRUN_RANK"' <&- >&- 2>&-
    equal "$(echo ran.*)" "ran.0 ran.1"
}

# bats test_tags=quick
@test "bad usage and an unreadable host file give one line and start nothing" {
    launch 125 -np 2x touch ran
    says 2x
    launch 125 -hostfile absent touch ran
    says absent "No such file"
    equal "${#stderr_lines[@]}" 1
    report '[.exit_status, .failures[0].stage]' '[125,"usage"]'
    launch 125 --report-json absent/report.json touch ran
    says "cannot write the report to absent/report.json"
    [[ ! -e ran ]]
}

# bats test_tags=quick
@test "if one login fails, no rank starts anywhere" {
    launch 125 -H head,n1,nowhere,n2 touch ran
    blames nowhere ssh-unknown-host
    [[ ! -e ran ]]
}

@test "a missing ssh is named" {
    PATH=$MINIRUN_BUILD/bin run -125 minirun -H n1,n2 true
    [[ $output == *"n[1-2]: there is no ssh on the launch host's PATH"* ]]
}

@test "an ssh that passes on no stdin is told from a wrong version" {
    launch 125 --ssh-args -n -H n1 true
    says "before minirun's daemon was linked" "no bootstrap on stdin"
    never_says "this version"
}

@test "LD_TRACE_LOADED_OBJECTS lists the ranks' libraries, not the daemon's" {
    launch 0 -x LD_TRACE_LOADED_OBJECTS=1 -H n1 /bin/true
    [[ $output == *libc.so* && $output != *libpmix* ]]
}
