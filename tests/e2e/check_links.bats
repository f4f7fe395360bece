#!/usr/bin/env bats
# --check between nodes.
# shellcheck disable=SC2016,SC2154
load helpers
load network

ALL=(--check -H 'n[1-4]')

# row PATTERN: the table has a line that matches, once its padding is gone.
row() {
    tr -s ' ' <<<"$output" | grep -Eq -- "^$1" || { echo "no row like: $1" && return 1; }
}

not_ok() {
    report '[.nodes[] | select(.ok | not).name] | join(",")' "$1"
}

# bats test_tags=quick
@test "a sound cluster has every pair tested, and gets no remark" {
    launch 0 --check -H 'head,n[1-4]'
    equal "$stderr" ""
    row ' node to node 20 of 20 tested, 20 work by TCP$'
    report '[.nodes[] | [.peers_by_tcp, .peers_by_rdma]] | unique' '[[4,0]]'
}

@test "a firewall between two nodes fails those two, and the port is named" {
    firewall n1 "ip saddr 10.74.1.2 drop"
    launch 125 "${ALL[@]}" --port-range 7100-7100
    blames n1,n2 network-dropped
    not_ok n1,n2
    says "cannot reach each other on eth0" "port 7100" --port-range "failed on 2 of 4 nodes"
    row '\* n\[1-2\] FAILED \(check\): network-dropped'
}

@test "only the node that all failed pairs share is blamed, and --port-range finds its open port" {
    closed n3 "reject with icmpx admin-prohibited" 7100
    launch 125 "${ALL[@]}"
    blames n3 network-rejected
    not_ok n3
    says "n3: cannot be reached from n[1-2,4]"
    launch 0 "${ALL[@]}" --port-range 7100-7100
    warns
}

@test "a node that cannot reach the others is shown a probe of its own" {
    firewall n2 "ip saddr 10.74.1.0/24 drop"
    launch 125 "${ALL[@]}"
    says "n2: cannot reach n[1,3-4] on eth0" "a probe from n2 to n1"
}

@test "a missing route is no firewall" {
    no_route n2 10.74.1.0/24
    launch 125 "${ALL[@]}"
    blames n2 network-no-route
    never_says firewall
}

@test "a wrong MTU fails the pair, even if it is only a little too large" {
    for size in 9000 1550; do
        set_mtu "$size" n1 n2
        launch 125 "${ALL[@]}"
        blames n1,n2 network-mtu
        says "MTU is $size"
    done
}

@test "a shared address and a dead second interface are warnings, unless --mpi-iface avoids them" {
    with_docker n1 n2
    with_dead_second_network n3 n4
    launch 0 "${ALL[@]}"
    report '[.warnings[] | [.nodes[], .kind, .subject] | join(" ")] | sort | join(", ")' \
        "n1 n2 network-shared-address docker0, n3 n4 network-dead-end eth1"
    not_ok ""
    says "--mpi-iface eth0"
    launch 0 "${ALL[@]}" --mpi-iface eth0
    equal "$stderr" ""
}

@test "a node that lacks the interface of --mpi-iface fails the check, as it would fail the job" {
    spare_interface n1 eth1 10.75.0.1/24
    launch 125 --check -H n1,n2 --mpi-iface eth1
    blames n2 no-such-interface
    not_ok n2
    launch 0 --check -H n1 --mpi-iface lo
}

@test "an address that leads to something else is named" {
    on n1 nft 'add table ip test; add chain ip test out { type nat hook output priority 0; };
               add rule ip test out ip daddr 10.74.1.2 dnat to 10.74.1.3'
    defer on n1 nft flush ruleset
    launch 125 --check -H 'n[1-3]' --port-range 7100-7100
    blames n1,n2 network-wrong-peer
}

@test "nothing is sent to an address that is on none of the caller's subnets" {
    spare_interface n2 eth1 10.75.0.2/24
    on n1 ip route add default via 10.74.0.1
    defer on n1 ip route delete default
    on n1 nft 'add table ip test; add chain ip test out { type filter hook output priority 0; };
               add rule ip test out ip daddr 10.75.0.2 counter'
    defer on n1 nft flush ruleset
    launch 0 --check -H n1,n2
    equal "$stderr" ""
    [[ $(on n1 nft list ruleset) == *"counter packets 0 "* ]]
}

@test "a blocked pair is only a warning if a fabric might serve it" {
    mkdir -p class/{net,infiniband/mlx5_0/ports/1}
    cover n1 /sys/class "$WORK/class"
    cover n2 /sys/class "$WORK/class"
    closed n2 "reject with tcp reset"
    echo "4: ACTIVE" >class/infiniband/mlx5_0/ports/1/state
    launch 0 --check --transport tcp --no-steer -H n1,n2
    warns network-rejected
    not_ok ""
    echo "1: DOWN" >class/infiniband/mlx5_0/ports/1/state
    launch 125 --check --transport tcp --no-steer -H n1,n2
    blames n2 network-rejected
}

@test "with --transport ssh or no free port nothing listens, and that is no fault" {
    closed n2 "reject with tcp reset"
    launch 0 --check -H n1,n2 --transport ssh
    equal "$stderr" ""
    row ' node to node not tested'
    # The launcher takes the only port of its own host.
    launch 0 --check -H head,n1 --port-range 7100-7100
    equal "$stderr" ""
    row ' node to node 1 of 2 tested, 1 work by TCP$'
}

@test "a node that only receives slowly is a slow node too" {
    needs tc
    nsenter -t 1 --net tc qdisc add dev v-n3 root tbf rate 4mbit burst 16k latency 1s
    defer nsenter -t 1 --net tc qdisc del dev v-n3 root
    launch 0 --check -H 'n[1-4]'
    report '[.warnings[] | .nodes[], .kind]' '["n3","slow-node"]'
    says "MB/s from the launch host"
}

# has_backed_off NODE: TCP there has repeated a segment four times, which takes over 3 s.
has_backed_off() {
    on "$1" ss -Hti | grep -Eq 'backoff:[4-9]'
}

@test "a link that stalls once, in the middle of its measurement, is not slow" {
    firewall head "ip saddr 10.74.1.2 quota over 500 kbytes drop"
    launch_in_background --check -H 'n[1-3]'
    eventually has_backed_off n2
    on head nft flush ruleset
    ends_with 0
    report '[.warnings[] | select(.kind == "slow-node")]' '[]'
}

# The quota is that of four SYNs, which outlast one probe.
@test "a path that fails only once is no fault" {
    firewall n2 "ip saddr 10.74.1.1 tcp flags == syn quota until 250 bytes drop"
    launch 0 "${ALL[@]}"
    equal "$stderr" ""
    row ' node to node 12 of 12 tested, 12 work by TCP$'
}

has_dropped() {
    on "$1" nft list ruleset | grep -q 'packets [1-9]'
}

is_probed_twice() {
    (($(grep -c 'the network is probed' err) == 2))
}

@test "a node that is silent during the probes is not passed as tested" {
    firewall n2 "ip saddr 10.74.1.0/24 counter drop"
    launch_in_background "${ALL[@]}" --trace --start-timeout 10 --good-hosts good
    eventually has_dropped n2
    daemon=$(pid_on n2 minirund)
    kill -STOP "$daemon"
    eventually is_probed_twice
    kill -CONT "$daemon"
    ends_with 0
    report '[.warnings[] | select(.kind == "check-incomplete").nodes]' '[["n2"]]'
    row '\* n2 ok, warnings'
    equal "$(grep -v '^#' good | xargs)" "n1 n3 n4"
}

@test "the table marks a node that is left out of the good hosts for a long silence" {
    firewall head "ip saddr 10.74.1.2 quota over 500 kbytes drop"
    launch_in_background --check -H 'n[1-3]' --good-hosts good
    eventually grep -q 'n2: no word' err
    on head nft flush ruleset
    ends_with 0
    row '\* n2 ok, warnings'
    equal "$(grep -v '^#' good | xargs)" "n1 n3"
}

@test "a slow node, a small /dev/shm and a second name are warnings" {
    needs tc
    on n2 tc qdisc add dev eth0 root tbf rate 4mbit burst 16k latency 1s
    defer on n2 tc qdisc del dev eth0 root
    on n1 mount -t tmpfs -o size=64m tmpfs /dev/shm
    defer on n1 umount /dev/shm
    on n4 mount -t tmpfs -o size=65m tmpfs /dev/shm
    defer on n4 umount /dev/shm
    launch 0 --check -H 'n[1-4],10.74.1.3'
    report '[.warnings[] | [.nodes[], .kind] | join(" ")] | sort | join(", ")' \
        "10.74.1.3 same-machine, n1 small-shared-memory, n2 slow-node"
    says "10.74.1.3: is the same machine as n3"
    not_ok ""
}
