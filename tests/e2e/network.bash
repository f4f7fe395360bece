# Faults of the network between nodes, on top of helpers.bash. Each is undone when its test ends.
# shellcheck shell=bash disable=SC2154,SC2034

# closed NODE VERDICT [PORTS]: a firewall that admits only ssh, PORTS, and answers to the node's own calls.
closed() {
    firewall "$1" "iif != lo tcp flags == syn tcp dport != { 22${3:+, $3} } $2"
}

# spare_interface NODE NAME ADDRESS: it is up, and leads nowhere.
spare_interface() {
    on "$1" ip -batch - <<<"link add $2 type veth peer name end-$2
        address add $3 dev $2
        link set end-$2 up
        link set $2 up"
    defer on "$1" ip link delete "$2"
}

with_docker() {
    local node
    for node; do spare_interface "$node" docker0 172.17.0.1/16; done
}

with_dead_second_network() {
    local node
    for node; do spare_interface "$node" eth1 "10.75.0.${node#n}/24"; done
}

# silent_switch NODE...: large packets vanish on the way to these nodes. Without this, the sender's
# own device may refuse them, and TCP then gives up after 8 s.
silent_switch() {
    local node
    for node; do
        nsenter -t 1 --net ip link set "v-$node" mtu 9000
        defer nsenter -t 1 --net ip link set "v-$node" mtu 1500
        firewall "$node" "iif eth0 meta length > 1500 drop"
    done
}

# set_mtu SIZE NODE...: the switch stays at 1500. As a real card does, the node sends each segment by
# itself; the bridge would let a bundle of them pass.
set_mtu() {
    local node
    for node in "${@:2}"; do
        on "$node" ip link set eth0 mtu "$1" gso_max_segs 1
        defer on "$node" ip link set eth0 mtu 1500 gso_max_segs 65535
    done
}

# no_route NODE ADDRESS
no_route() {
    on "$1" ip route add unreachable "$2"
    defer on "$1" ip route flush type unreachable
}

# warns KIND...: the report's warnings are of just these kinds.
warns() {
    report '[.warnings[].kind] | unique | join(" ")' "$*"
}

has_spoken() {
    grep -q '^minirun: ' err || has_ended "$launcher"
}

# speaks_up ARGUMENT...: with no time limit, minirun speaks while the job hangs, or when it fails.
speaks_up() {
    launch_in_background "$@"
    local spoke=0
    eventually has_spoken || spoke=1
    kill -TERM "$launcher" 2>/dev/null || true
    status=0
    wait "$launcher" || status=$?
    stderr=$(<err)
    printf 'status: %s\nstderr:\n%s\n' "$status" "$stderr"
    return "$spoke"
}

# ends_badly ARGUMENT...: the job fails or meets its time limit, as its library pleases.
ends_badly() {
    launch 124 --timeout 6 "$@" || ((status != 0))
}

# is_cured [OPTION]...: the job runs, and minirun has nothing to say.
is_cured() {
    launch 0 "$@" -H n1,n2 "$PROBE" bulk && equal "$output" "size=2 sum=1" && warns
}

with_library() {
    needs_mpi "$1"
    PROBE=$(mpi_program "$1" probe)
}

# The same faults for each library, after with_library.

meets_firewall_that_drops() {
    closed n1 drop
    closed n2 drop
    speaks_up -H n1,n2 "$PROBE"
    equal "$status" 143
    warns network-dropped
    report '.warnings | length' 1
    report '.warnings[0].message | test("^has tried for \\d+ s to connect to n(.) \\(10.74.1.\\1 port \\d+, eth0\\)$")' true
    says "a firewall drops it" "open TCP between the nodes"
    never_says --mpi-iface
    on n1 nft flush ruleset
    on n2 nft flush ruleset
    is_cured
}

meets_firewall_that_rejects() {
    closed n1 "reject with icmpx admin-prohibited"
    closed n2 "reject with tcp reset"
    speaks_up -H n1,n2 "$PROBE"
    warns network-rejected
    says "a firewall rejects it"
}

meets_missing_route() {
    no_route n1 10.74.1.2
    ends_badly -H n1,n2 "$PROBE"
    warns network-no-route
    says "from n1 to n2 (10.74.1.2 port" "add a route"
    never_says firewall
    never_says --port-range
    on n1 ip route flush type unreachable
    is_cured
}

meets_dead_interface() {
    with_dead_second_network n1 n2
    ends_badly -H n1,n2 "$PROBE" hold
    warns network-dead-end
    says eth1 "leads nowhere" "--mpi-iface eth0"
    never_says firewall
    is_cured --mpi-iface eth0
    on n1 ip link set eth1 down
    on n2 ip link set eth1 down
    is_cured
}

meets_wrong_mtu() {
    set_mtu 9000 n1 n2
    speaks_up -H n1,n2 "$PROBE" bulk
    equal "$status" 143
    warns network-mtu
    says "has had no answer" "large ones vanish" "MTU is 9000" "lower the MTU"
    never_says firewall
    set_mtu 1500 n1 n2
    is_cured
}
