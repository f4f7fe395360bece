#!/usr/bin/env bats
# How daemons call back, and who else is let in.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

# The launcher's end of the daemon's connection, as the daemon sees it.
PEER='ss -Htnp | awk "/minirund/ { print \$5 }"'

# add_address NODE ADDRESS/BITS
add_address() {
    on "$1" ip address add "$2" dev eth0 nodad 2>/dev/null
    defer on "$1" ip address del "$2" dev eth0
}

@test "a firewall that admits only ssh makes the link fall back, and that is said once" {
    firewall head "tcp flags == syn drop"
    launch 0 -H n1,n2,n3 hostname
    equal "$(sort <<<"$output" | xargs)" "n1 n2 n3"
    equal "$(grep -c '^minirun:' <<<"$stderr")" 1
    says "n[1-3]: linked by ssh, not tcp" 10.74.0.1
    report '.nodes[0] | [.transport, .fallbacks[0].transport]' '["ssh","tcp"]'
}

@test "a transport that is named does not fall back" {
    firewall head "ip saddr 10.74.1.2 tcp flags == syn reject with tcp reset"
    launch 125 --transport tcp -H n1,n2 touch ran
    blames n2 cannot-call-back
    says "Connection refused"
    [[ ! -e ran ]]
}

@test "IPv6 is used where IPv4 does not get through" {
    add_address head fd74::1/64
    add_address n1 fd74::11/64
    firewall head "meta nfproto ipv4 tcp flags == syn drop"
    launch 0 --transport tcp -H n1 sh -c "$PEER"
    [[ $output == "[fd74::1]:"* ]]
}

@test "an address that every node has does not get in the way" {
    for node in head n1; do
        on "$node" ip link add docker0 type bridge
        defer on "$node" ip link del docker0
        on "$node" ip address add 172.17.0.1/16 dev docker0
        on "$node" ip link set docker0 up
    done
    launch 0 -H n1 sh -c "$PEER"
    [[ $output == 10.74.0.1:* && -z $stderr ]]
}

@test "--iface and --port-range say where to call" {
    add_address head 10.99.0.1/24
    add_address n1 10.99.0.2/24
    launch 0 -H n1 --iface 10.99.0.0/24 --port-range 7100-7101 sh -c "$PEER"
    equal "$output" 10.99.0.1:7100
    launch 0 -n 1 --transport tcp --port-range 7100-7101 minirun -H n1 --iface 10.99.0.0/24 --port-range 7100-7101 sh -c "$PEER"
    equal "$output" 10.99.0.1:7101
    launch 125 -H n1 --iface eth9 true
    says "eth9"
}

# Starts tests/programs/meddler between n1's daemon and the launcher.
meddle() {
    cc -o meddler "$SOURCE/tests/programs/meddler.c"
    on n1 nft "add table ip test; add chain ip test out { type nat hook output priority 0; };
               add rule ip test out tcp dport 7100 dnat to 10.74.1.2:7100"
    defer on n1 nft flush ruleset
    on n2 ./meddler 10.74.0.1 7100 "$1" >meddler.out 3>&- &
    eventually grep -q listening meddler.out
}

@test "nothing of the job can be read on the wire" {
    needs nft
    meddle watch
    launch 0 --transport tcp --port-range 7100-7100 -H n1 sh -c 'yes plain-words | head -1000'
    equal "$(uniq -c <<<"$output" | xargs)" "1000 plain-words"
    eventually grep -q finished meddler.out
    (($(wc -c <upstream) > 12000))
    run -1 grep -c plain-words upstream
}

@test "a frame that is altered or replayed breaks the link, and is never delivered" {
    needs nft
    for mischief in alter replay; do
        meddle "$mischief"
        launch 125 --transport tcp --port-range 7100-7100 -H n1 sh -c 'head -c 5000 /dev/zero | tr "\0" x; echo; exec sleep 99'
        blames n1 link-lost
        says "altered or replayed"
        ((${#output} <= 5000))
        eventually grep -q finished meddler.out
        rm meddler.out
        on n1 nft flush ruleset
    done
}

# The launcher goes on listening, because n3 starts only when the file "go" exists.
hold_back_n3() {
    echo "[ \$(hostname) != n3 ] || until [ -e $WORK/go ]; do sleep 0.05; done" >~/.bashrc
    defer rm ~/.bashrc
    defer touch go
}

@test "a ticket admits one daemon, and a second that has the same ticket is refused" {
    hold_back_n3
    # This ssh keeps a copy of n1's command and of its stdin, which has the ticket. Stdin and stdout
    # are one socket, which ssh would make non-blocking for tee too, so ssh gets a pipe for each.
    mkdir spy
    cat >spy/ssh <<END
#!/bin/bash
[[ \${*: -2:1} == n1 ]] || exec $(command -v ssh) "\$@"
echo "\${*: -1}" >"$WORK/login"
exec $(command -v ssh) "\$@" < <(exec tee "$WORK/bootstrap" 2>/dev/null) > >(exec cat 2>/dev/null)
END
    chmod +x spy/ssh
    PATH=$WORK/spy:$PATH launch_in_background --trace --transport tcp -H n1,n3 hostname
    eventually grep -q 'n1 *ready' err
    # A keeper leaves when its stdin ends, so that stays open.
    mkfifo stdin
    local stdin second
    # shellcheck disable=SC2029 # it is a command line
    ssh n2 "$(<login)" <stdin >second 2>&1 3>&- &
    second=$!
    exec {stdin}>stdin
    cat bootstrap >&"$stdin"
    eventually has_ended "$second" || kill "$second"
    exec {stdin}>&-
    touch go
    cat -v second # the keeper's report, which is encoded
    grep -a 'does%20not%20accept%20this%20ticket' second
    ends_with 0
    equal "$(sort out | xargs)" "n1 n3"
    equal "$(grep -c 'shown its ticket' err)" 2
}

@test "a recorded handshake, garbage and hundreds of idle connections neither get in nor hold up the job" {
    needs nft
    meddle watch
    hold_back_n3
    launch_in_background --trace --transport tcp --port-range 7100-7100 -H n1,n3 hostname
    eventually grep -q 'n1 *ready' err
    local idle
    # shellcheck disable=SC2034 # each stays open until the test ends
    for _ in $(seq 600); do exec {idle}<>/dev/tcp/10.74.0.1/7100; done
    head -c 100000 /dev/urandom >/dev/tcp/10.74.0.1/7100 || true
    cat upstream >/dev/tcp/10.74.0.1/7100
    # The same conversation, claiming to be n3, whose ticket is still good.
    { head -c 35 upstream && printf '\1' && tail -c +37 upstream; } >/dev/tcp/10.74.0.1/7100
    touch go
    ends_with 0
    equal "$(sort out | xargs)" "n1 n3"
    equal "$(grep -c 'shown its ticket' err)" 2
}
