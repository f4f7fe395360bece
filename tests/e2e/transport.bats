# The transport contract over TCP and ssh, and RDMA's part on hosts that have no device.
# cluster: -n 2
# shellcheck disable=SC2154 # launch sets stderr

load helpers
load contract

export FAR=n2 PAIR=n1,n2 BULK=$BATS_FILE_TMPDIR/bulk

setup_file() {
    head -c 20M /dev/urandom >"$BULK"
}

over_tcp_and_ssh() {
    MINIRUN_TRANSPORT=tcp "$1"
    MINIRUN_TRANSPORT=ssh "$1"
}

without_devices() {
    [[ ! -d /sys/class/infiniband ]] || hide head /sys/class/infiniband
}

@test "a link carries both streams and the status" {
    over_tcp_and_ssh contract_carries_both_streams_and_the_status
}

@test "a link wires up by PMI" {
    needs_mpi mpich
    over_tcp_and_ssh contract_wires_up_by_pmi
}

@test "a link wires up by PMIx" {
    needs_mpi openmpi
    over_tcp_and_ssh contract_wires_up_by_pmix
}

@test "a link carries bulk both ways to a slow reader" {
    over_tcp_and_ssh contract_carries_bulk_both_ways_to_a_slow_reader
}

@test "a link loses nothing while the daemon stalls" {
    over_tcp_and_ssh contract_loses_nothing_while_the_daemon_stalls
}

@test "a link passes a stop order through a full pipe" {
    over_tcp_and_ssh contract_passes_a_stop_order_through_a_full_pipe
}

@test "a daemon that dies is reported" {
    over_tcp_and_ssh contract_reports_a_daemon_that_dies
}

@test "a node that falls silent is reported" {
    over_tcp_and_ssh contract_reports_a_node_that_falls_silent
}

@test "a job ends when its launcher is killed" {
    over_tcp_and_ssh contract_ends_the_job_when_the_launcher_is_killed
}

@test "hosts without an RDMA device neither run minirun-rdma nor mention it" {
    without_devices
    printf '#!/bin/sh\ntouch "%s/bridge-ran"\n' "$WORK" >bridge
    chmod +x bridge
    if [[ -e $PROGRAMS/minirun-rdma ]]; then
        cover head "$PROGRAMS/minirun-rdma" bridge
        cover n1 "$PROGRAMS/minirun-rdma" bridge
    fi
    launch 0 -H head,n1 -np 2 true
    equal "$stderr" ""
    went_by n1 tcp
    [[ ! -e bridge-ran ]]
}

@test "--transport rdma is an error on a launch host without a device" {
    without_devices
    launch 125 --transport rdma -H n1 -np 1 touch ran
    says "cannot use RDMA: on the launch host"
    report '.failures[0].kind' no-rdma
    [[ ! -e ran ]]
}
