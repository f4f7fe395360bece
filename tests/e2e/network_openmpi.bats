#!/usr/bin/env bats
# cluster: -n 2
# Jobs of Open MPI on broken networks: minirun names the fault, and its advice cures the job.
# shellcheck disable=SC2154
load helpers
load network

@test "a firewall that drops is named unasked, once" { with_library openmpi; meets_firewall_that_drops; }
@test "a firewall that rejects is named" { with_library openmpi; meets_firewall_that_rejects; }
@test "a missing route is named" { with_library openmpi; meets_missing_route; }
@test "an interface that leads nowhere is named" { with_library openmpi; meets_dead_interface; }
@test "large packets that vanish are named unasked" { with_library openmpi; silent_switch n1 n2; meets_wrong_mtu; }

@test "one address on both nodes is named when Open MPI complains" {
    with_library openmpi
    with_docker n1 n2
    speaks_up -H n1,n2 "$PROBE" bulk
    warns network-shared-address
    says "n[1-2] have the same address, 172.17.0.1 on docker0" "--mpi-iface eth0"
    is_cured --mpi-iface eth0
}

@test "Open MPI 5, which gives up, has its firewall named and keeps its status" {
    with_library openmpi5
    closed n1 "reject with tcp reset"
    closed n2 "reject with tcp reset"
    launch 14 -H n1,n2 "$PROBE"
    warns network-rejected
}
