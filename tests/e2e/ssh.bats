#!/usr/bin/env bats
# Logins: shared connections, nodes that do not answer, and sessions that end early.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

MASTERS=/tmp/minirun-ssh-$EUID
# Rank 0 says that it runs, and ends when the file "go" exists.
WAIT=(sh -c 'echo up; until [ -e go ]; do sleep 0.05; done; echo done')

end_masters() {
    local socket
    for socket in "$MASTERS"/*; do
        [[ ! -S $socket ]] || ssh -S "$socket" -O exit any 2>/dev/null || true
    done
    rm -rf "$MASTERS"
}

# Leftovers are looked for before deferred commands run, so a test ends its masters itself too.
with_masters() {
    export MINIRUN_REUSE_SSH=1
    defer end_masters
}

# configure LINE...: the user's ssh configuration.
configure() {
    mkdir -p ~/.ssh
    printf '%s\n' "$@" >~/.ssh/config
    defer rm -f ~/.ssh/config
}

logins() {
    grep -c Accepted "$CLUSTER_DIR/$1.log" || true
}

# reaches NODE ARGUMENT...
reaches() {
    launch 0 "${@:2}" hostname && equal "$output" "$1"
}

@test "--reuse-ssh keeps apart names that differ only in the way there" {
    with_masters
    configure "Host left right" "HostName localhost" "Host left" "ProxyJump n1" "Host right" "ProxyJump n2"
    reaches n1 -H left
    reaches n2 -H right
    reaches n3 -H left --ssh-args "-J n3"
    local before
    before=$(logins n1)
    launch 0 -H right,left hostname
    equal "$(sort <<<"$output" | xargs)" "n1 n2"
    equal "$(logins n1)" "$before"
    end_masters
}

@test "--reuse-ssh notices a change in an included file, for the jump host too" {
    with_masters
    configure "Include $WORK/gate" "Host inner" "HostName localhost" "ProxyJump gate"
    for node in n1 n2; do
        printf '%s\n' "Host gate" "HostName $node" >gate
        reaches "$node" -H inner
    done
    end_masters
}

@test "--reuse-ssh notices what changes outside the configuration" {
    with_masters
    printf '%s\n' 'ProxyCommand ssh -W localhost:22 $GATE' >by-variable
    printf '%s\n' 'Match exec "test -e moved"' "HostName n2" "Match all" "HostName n1" >by-test
    printf '%s\n' '#!/bin/sh' 'exec ssh -J "$(cat gate)" -o HostName=localhost "$@"' >my-ssh
    chmod +x my-ssh
    for node in n1 n2; do
        echo "$node" >gate
        GATE=$node reaches "$node" -H inner --ssh-args "-F by-variable -i $CLUSTER_DIR/key"
        reaches "$node" -H inner --ssh-args "-F by-test -i $CLUSTER_DIR/key"
        reaches "$node" -H inner --rsh ./my-ssh
        touch moved
    done
    end_masters
}

@test "--reuse-ssh does not let a login in with an earlier key or agent" {
    with_masters
    cp "$CLUSTER_DIR/key" key
    reaches n1 -H n1 --ssh-args "-F none -i key"
    local before
    before=$(logins n1)
    SSH_AUTH_SOCK=$WORK/agent reaches n1 -H n1 --ssh-args "-F none -i key"
    equal "$(logins n1)" $((before + 1))
    rm key
    ssh-keygen -q -t ed25519 -N '' -f key
    launch 125 -H n1 --ssh-args "-F none -i key" true
    blames n1 ssh-permission
    end_masters
}

@test "a master whose connection is dead is replaced within the job" {
    with_masters
    launch 0 -H n1 sh -c 'echo $SSH_CONNECTION'
    local port master
    read -r _ port _ <<<"$output"
    master=$(ss -Htnp "sport = :$port" | grep -Po 'pid=\K\d+')
    defer kill "$master"
    firewall n1 "tcp sport $port drop"
    reaches n1 -H n1 --trace
    says "making a new one"
    reaches n1 -H n1 --trace
    never_says "making a new one"
    end_masters
}

@test "giving up the login that made a master does not end a job that shares it" {
    with_masters
    configure "Host inner" "HostName localhost" "ProxyJump n1"
    echo "! mkdir $WORK/first 2>/dev/null || { cat >/dev/null; exit; }" >~/.bashrc
    defer rm ~/.bashrc
    # The jump runs no shell, so the login that hangs is the one behind it.
    env --default-signal minirun -H inner true 2>/dev/null 3>&- &
    local first=$!
    eventually test -d first
    launch_in_background --transport ssh -H inner "${WAIT[@]}"
    eventually has_lines 1 out
    kill -TERM "$first"
    eventually has_ended "$first"
    touch go
    ends_with 0
    equal "$(xargs <out)" "up done"
    end_masters
}

@test "a node that drops packets is named with its address, and no login script is suspected" {
    firewall n2 "tcp dport 22 drop"
    launch 125 --start-timeout 4 -H n2 true
    blames n2 start-timeout
    says "no answer to ssh's attempt to connect" "[10.74.1.2] port 22"
    never_says "login script"
    never_says debug1
}

@test "ssh's log is quoted only after -v, even if an entry has several lines" {
    on n1 "$(command -v sshd)" -p 2222 -o GSSAPIAuthentication=yes -o AuthenticationMethods=any \
        -o "PidFile=$WORK/sshd.pid"
    eventually has_lines 1 sshd.pid
    defer kill "$(<sshd.pid)"
    configure "Port 2222" "GSSAPIAuthentication yes"
    ssh -v n1 true 2>&1 | grep Kerberos || skip "this ssh does not try Kerberos"
    launch 125 --node-install /absent -H n1 true
    blames n1 not-installed
    never_says debug1
    never_says Kerberos
    launch 125 --ssh-args -v --node-install /absent -H n1 true
    blames n1 not-installed
    says "debug1: Exit status 127"
}

@test "a failure behind a jump host is named after one attempt" {
    configure "Host n2" "ProxyJump n1" "Port 23"
    local before
    before=$(logins n1)
    launch 125 -H n2 true
    blames n2 ssh-refused
    says "connection was refused"
    equal "$(logins n1)" $((before + 1))
}

@test "a slow login script is named, behind a master too, which is kept" {
    with_masters
    reaches n1 -H n1
    echo 'cat >/dev/null; exit' >~/.bashrc
    defer rm ~/.bashrc
    launch 125 --start-timeout 12 --trace -H n1,n2 true
    blames n1,n2 start-timeout
    report '.failures | length' 1
    says "ssh has logged in" "login script"
    never_says "making a new one"
    end_masters
}

@test "a name whose first address drops packets is reached at the next" {
    { cat /etc/hosts && printf '%s twice\n' 10.74.1.1 10.74.1.2; } >hosts
    cover head /etc/hosts hosts
    [[ ! -e /etc/host.conf ]] || { echo "multi on" >host.conf && cover head /etc/host.conf host.conf; }
    local dead=n1 alive=n2
    [[ $(ssh twice hostname) == n1 ]] || dead=n2 alive=n1
    firewall "$dead" "tcp dport 22 drop"
    reaches "$alive" -H twice
}

# The process of sshd that serves the job's session there.
session_on() {
    ps -o ppid= -p "$(pid_on "$1" minirun-keeper)" | xargs
}

@test "a job that is linked by TCP outlives an sshd that closes idle sessions" {
    local options=(-p 2200 -o 'ChannelTimeout=session:*=2s' -o UnusedConnectionTimeout=2s)
    sshd -t "${options[@]}" || skip "this sshd is older than 9.2"
    on n1 "$(command -v sshd)" "${options[@]}" -o "PidFile=$WORK/sshd.pid" 3>&-
    eventually test -s sshd.pid
    defer kill "$(<sshd.pid)"
    launch_in_background --trace --ssh-args "-p 2200" -H n1 "${WAIT[@]}"
    eventually grep -q "ssh has ended" err
    touch go
    ends_with 0
    equal "$(xargs <out)" "up done"
}

@test "after ssh is lost, killing the launcher still ends the ranks, even behind a frozen daemon" {
    launch_in_background --trace -H n1,n2 "${WAIT[@]}"
    eventually has_lines 2 out
    kill "$(session_on n1)" "$(session_on n2)"
    eventually grep -q "n1 .*ssh has ended" err
    eventually grep -q "n2 .*ssh has ended" err
    kill -STOP "$(pid_on n2 minirund)"
    kill -KILL "$launcher"
    ends_with 137
    eventually nothing_is_left
}

@test "a lost ssh that carried the link is reported as that" {
    launch_in_background --transport ssh -H n1,n2 "${WAIT[@]}"
    eventually has_lines 2 out
    kill "$(session_on n2)"
    ends_with 125
    report '[.failures[].nodes[]]' '["n2"]'
    says ssh "closed by remote host"
    never_says SIGTERM
}
