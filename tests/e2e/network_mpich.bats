#!/usr/bin/env bats
# cluster: -n 2
# Jobs of MPICH on broken networks: minirun names the fault, and its advice cures the job.
# shellcheck disable=SC2154
load helpers
load network

@test "a firewall that drops is named unasked, once" { with_library mpich; meets_firewall_that_drops; }
@test "a firewall that rejects is named" { with_library mpich; meets_firewall_that_rejects; }
@test "a missing route is named" { with_library mpich; meets_missing_route; }
@test "an interface that leads nowhere is named" { with_library mpich; meets_dead_interface; }
@test "large packets that vanish are named unasked" { with_library mpich; meets_wrong_mtu; }

@test "one address on both nodes is named when the job ends badly" {
    with_library mpich
    with_docker n1 n2
    ends_badly -H n1,n2 "$PROBE" hold
    warns network-shared-address
    says "172.17.0.1 on docker0" "--mpi-iface eth0"
    is_cured --mpi-iface eth0
}

@test "MPICH 5, which exits in MPI_Init, has the one node with a firewall named and keeps its status" {
    with_library mpich5
    closed n2 "reject with icmpx admin-prohibited"
    launch 15 -H n1,n2 "$PROBE"
    # MPICH leaves these behind when it fails there.
    for node in n1 n2; do on "$node" sh -c 'rm -f /dev/shm/mpich_shm_*'; done
    report '[.warnings[] | .nodes, .kind]' '[["n2"],"network-rejected"]'
}
