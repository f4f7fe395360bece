#!/usr/bin/env bats
# Which of the launch host's addresses and ports the daemons call, and what if those go away.
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $stderr
load helpers

# The address that the daemon has called.
CALLED=(sh -c 'ss -Htnp | awk "/minirund/ { sub(/:[0-9]+\$/, \"\", \$5); print \$5 }"')
WAIT=(sh -c 'echo up; until [ -e go ]; do sleep 0.05; done')

# add_address NODE ADDRESS/BITS [OPTION]...
add_address() {
    on "$1" ip address add "$2" dev eth0 "${@:3}"
    defer on "$1" sh -c "ip address del $2 dev eth0 2>/dev/null || true"
}

# Gives the launch host 300 addresses, 10.80.0.1 and on, that the nodes send to in vain. The IPv6
# addresses of eth0 are listed after them.
with_dead_addresses() {
    local i
    ip link add spare type bridge
    defer ip link del spare
    for i in {0..299}; do echo "address add 10.80.$((i / 200)).$((i % 200 + 1))/32 dev spare"; done | ip -batch -
    ip link set spare up
    on n1 ip route add 10.80.0.0/16 via 10.74.0.1
    defer on n1 ip route del 10.80.0.0/16
    firewall head "ip daddr 10.80.0.0/16 drop"
}

@test "the one address that works is found behind hundreds, with nothing to hint at it" {
    with_dead_addresses
    add_address head fd75::1/64 nodad
    add_address n1 fd76::2/64 nodad
    ip route add fd76::/64 dev eth0
    defer ip route del fd76::/64
    on n1 ip route add fd75::/64 dev eth0
    defer on n1 ip route del fd75::/64
    launch 0 --iface spare,fd75::/64 -H n1 "${CALLED[@]}"
    equal "$output|$stderr" "[fd75::1]|"
    launch 0 --iface spare --start-timeout 10 -H n1 true
    says "linked by ssh" "nor at 294 more"
}

@test "the address that ssh came from is called first, unless --iface excludes it" {
    add_address head 10.74.0.7/16
    launch 0 --ssh-args "-b 10.74.0.7" -H n1 "${CALLED[@]}"
    equal "$output" 10.74.0.7
    launch 0 --ssh-args "-b 10.74.0.7" --iface 10.74.0.1 -H n1 "${CALLED[@]}"
    equal "$output" 10.74.0.1
}

@test "an address that is deprecated or about to expire is only a last resort" {
    add_address head 10.74.0.7/16 valid_lft 200 preferred_lft 200
    add_address head 10.74.0.8/16 preferred_lft 0
    for address in 10.74.0.7 10.74.0.8; do
        launch 0 --ssh-args "-b $address" -H n1 "${CALLED[@]}"
        equal "$output" 10.74.0.1
        launch 0 --iface "$address" -H n1 "${CALLED[@]}"
        equal "$output" "$address"
    done
}

@test "an address that another host has taken is not offered" {
    add_address n2 fd77::1/64 nodad
    add_address head fd77::1/64
    launch 125 --iface fd77::/64 -H n1 true
    says "no such interface with an address"
}

@test "when the launch host loses its address, that is named and no node is blamed" {
    for transport in tcp ssh; do
        add_address head 10.74.0.7/16
        launch_in_background --node-timeout 3 --transport "$transport" --ssh-args "-b 10.74.0.7" \
            -H n1,n2 "${WAIT[@]}"
        eventually has_lines 2 out
        ip address del 10.74.0.7/16 dev eth0
        ends_with 125
        report '[.failures[] | [.kind, .subject, .nodes]]' '[["address-lost","10.74.0.7",[]]]'
        says "lost its address 10.74.0.7"
        # So that the nodes learn at once that the launcher has gone.
        ip address add 10.74.0.7/16 dev eth0
        eventually nothing_is_left
        ip address del 10.74.0.7/16 dev eth0
        rm out
    done
}

@test "a port range that is used up means ssh, unless a transport is named" {
    launch_in_background --port-range 7200-7200 -H n1 "${WAIT[@]}"
    eventually has_lines 1 out
    launch 0 --port-range 7200-7200 -H head,n1,n2 true
    says "n[1-2]: linked by ssh, not tcp" "from 7200 to 7200"
    report '[.nodes[] | [.transport, .fallbacks[0].transport]]' '[["local",null],["ssh","tcp"],["ssh","tcp"]]'
    launch 125 --transport tcp --port-range 7200-7200 -H n1 true
    says "from 7200 to 7200"
    touch go
    ends_with 0
}
