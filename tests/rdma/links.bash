# Links over verbs that work. See the suite for how these run.
# shellcheck shell=bash disable=SC2016,SC2154 # the ranks' shells expand; the suite sets the rest

# packets NODE sent|rcvd: by the device's own count.
packets() {
    on "$1" cat "/sys/class/infiniband/rxe0/ports/1/hw_counters/$2_pkts"
}

# lock_at_most KIB: for the user "tester" on FAR. Root is exempt from the limit on rxe.
lock_at_most() {
    on "$FAR" sh -c "echo ulimit -l $1 >~tester/.bashrc"
    defer on "$FAR" sh -c 'rm ~tester/.bashrc'
}

# lock_at_most_here KIB: for minirun on the launch host.
lock_at_most_here() {
    mkdir -p limited
    printf '#!/bin/bash\nulimit -l %s\nexec setpriv --bounding-set -ipc_lock %q "$@"\n' \
        "$1" "$WORK/bin/minirun" >limited/minirun
    chmod +x limited/minirun
    PATH=$WORK/limited:$PATH
}

locked_kib() {
    on "$1" awk '$1 == "VmPin:" { print $2 }' "/proc/$(pid_on "$1" minirun-rdma)/status"
}

cpu_ticks() {
    on "$1" awk '{ print $14 + $15 }' "/proc/$2/stat"
}

is_idle() {
    local before
    before=$(cpu_ticks "$@") && [[ -n $before ]] || return
    sleep 1
    [[ $(cpu_ticks "$@") == "$before" ]]
}

# 2 MiB each way is at least 512 packets of RoCE's largest size.
rxe_counts_the_traffic_of_a_link_and_none_with_tcp() {
    local sent received
    head -c 2M "$BULK" >input
    sent=$(packets "$FAR" sent) received=$(packets "$FAR" rcvd)
    minirun --transport tcp -H "$FAR" -np 1 cat <input >copy
    equal "$(packets "$FAR" sent)" "$sent"
    minirun -H "$FAR" -np 1 cat <input >copy
    cmp input copy
    (($(packets "$FAR" sent) - sent >= 512 && $(packets "$FAR" rcvd) - received >= 512))
}

both_is_chosen_unasked_uses_the_memory_it_may_and_no_cpu_while_idle() {
    hold
    equal "$(locked_kib "$FAR")" 512
    eventually is_idle node1 "$(pid_on node1 minirun-rdma)"
    eventually is_idle "$FAR" "$(pid_on "$FAR" minirun-rdma)"
    kill -TERM "$launcher"
    ends_with 143
    went_by "$FAR" rdma
}

both_works_within_64_KiB_of_locked_memory() {
    lock_at_most 64
    lock_at_most_here 64
    head -c 256K "$BULK" >input
    minirun --transport rdma -H "tester@$FAR" -np 1 sh -c 'ulimit -l; cat' <input >copy
    cmp copy <(echo 64 && cat input)
}

# More is offered than minirun-rdma has receives posted, which without credits is fatal on iWARP.
both_loses_nothing_while_a_bridge_stalls() {
    MINIRUN_TRANSPORT=rdma survives_stall minirun-rdma
}

both_reports_a_bridge_that_dies_on_a_node() {
    hold
    signal_on "$FAR" KILL minirun-rdma
    ends_with 125
    blames "$FAR" link-lost
}

both_reports_a_bridge_that_dies_on_the_launch_host() {
    hold
    signal_on node1 KILL minirun-rdma
    ends_with 125
    blames "$FAR" link-lost
    says "on the launch host, minirun-rdma was killed by SIGKILL"
}

# A routing rule blocks TCP between two nodes, and leaves them the UDP of Soft RoCE.
rxe_check_tests_pairs_of_nodes_and_needs_no_tcp_between_them() {
    launch 0 --trace --check -H node2,node3
    report '[.nodes[] | .peers_by_tcp, .peers_by_rdma]' '[1,1,1,1]'
    report '.warnings' '[]'

    on node2 ip rule add to 10.72.0.3 ipproto tcp prohibit
    defer on node2 ip rule delete to 10.72.0.3 ipproto tcp prohibit
    launch 0 --trace --check -H node2,node3
    report '[.nodes[] | .ok, .peers_by_tcp, .peers_by_rdma]' '[true,0,1,true,0,1]'
    says "this may be harmless"
}
