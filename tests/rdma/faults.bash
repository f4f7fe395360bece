# Verbs that are absent or broken, and the steering of MPI libraries. See the suite for how these
# run. Each guest has an overlay of its own, so a file that changes on one is intact on the others.
# shellcheck shell=bash disable=SC2016,SC2154 # the ranks' shells expand; the suite sets the rest

LIBRARIES=/usr/lib/x86_64-linux-gnu
PROVIDER=$LIBRARIES/libibverbs/librxe-rdmav34.so
STEERED="THE JOB WILL BE SLOWER"
SHOW_STEERING=(sh -c 'echo "${UCX_TLS:-unsteered}"')

# remove NODE FILE
remove() {
    on "$1" mv "$2" "$2.away"
    defer on "$1" mv "$2.away" "$2"
}

# forbid NODE FILE: to all but root.
forbid() {
    on "$1" chmod 600 "$2"
    defer on "$1" chmod 666 "$2"
}

# remove_device NODE
remove_device() {
    on "$1" rdma link delete rxe0
    defer on "$1" sh -c 'rdma link add rxe0 type rxe netdev eth0 && chmod 666 /dev/infiniband/*'
}

# move_device NODE up|down: to an interface that leads nowhere. TCP still has eth0.
move_device() {
    remove_device "$1"
    on "$1" sh -ec "ip link add spare type dummy; ip address add 10.73.0.1/24 dev spare
                    ip link set spare $2; rdma link add rxe0 type rxe netdev spare"
    defer on "$1" sh -c 'rdma link delete rxe0 && ip link delete spare'
}

# fell_back NODE REASON: the JSON and a notice both give a reason that has this text. With
# IS_USUAL set, there is no notice.
fell_back() {
    local found
    found=$(jq -r ".nodes[] | select(.name == \"$1\") | .transport + \" \" +
                   (.fallbacks[] | .transport + \": \" + .reason)" report.json)
    [[ $found == "tcp rdma: "*"$2"* ]] || { echo "the JSON has: $found" && return 1; }
    if [[ -n ${IS_USUAL-} ]]; then equal "$stderr" ""; else says "linked by tcp, not rdma: ${found#*: }"; fi
}

# falls_back steered|unsteered REASON [LOGIN@]: a job on FAR runs all the same.
falls_back() {
    launch 0 -H "${3-}$FAR" -np 1 "${SHOW_STEERING[@]}"
    fell_back "$FAR" "$2"
    if [[ $1 == steered ]]; then
        equal "$output" ^ib
        says "$STEERED"
    else
        equal "$output" unsteered
        never_says "$STEERED"
    fi
}

rxe_mixes_nodes_with_and_without_a_device_in_silence() {
    remove_device node3
    launch 0 -H node1,node2,node3 -np 3 true
    equal "$stderr" ""
    report '[.nodes[] | .transport, .fallbacks[]]' '["local","rdma","tcp"]'
    launch 125 --transport rdma -H node2,node3 -np 2 echo ran
    equal "$output" ""
    blames node3 no-rdma
}

rxe_falls_back_from_a_missing_library_with_one_notice_for_all_nodes() {
    remove node2 "$LIBRARIES/libibverbs.so.1"
    remove node3 "$LIBRARIES/libibverbs.so.1"
    launch 0 -H node2,node3 -np 2 true
    fell_back node3 "library libibverbs.so.1 not found"
    equal "$(grep -c 'not rdma' err) $(grep -c 'node\[2-3\].*not rdma' err)" "1 1"
    equal "$(grep -c "$STEERED" err)" 1
}

rxe_falls_back_from_a_missing_symbol() {
    cover "$FAR" "$LIBRARIES/librdmacm.so.1" empty.so
    falls_back unsteered "rdma_"
    says symbol librdmacm.so.1
}

rxe_falls_back_from_a_provider_that_does_not_load() {
    remove "$FAR" "$PROVIDER"
    falls_back unsteered "cannot load the verbs provider 'librxe-rdmav34.so'"
}

rxe_falls_back_from_a_provider_that_is_not_installed() {
    remove "$FAR" /etc/libibverbs.d
    falls_back unsteered "no verbs provider is installed for rxe0"
}

rxe_falls_back_from_a_provider_that_hangs() {
    cover "$FAR" "$PROVIDER" hangs.so
    export MINIRUN_START_TIMEOUT=60
    falls_back unsteered "no answer in 5 s while loading the verbs providers"
    launch 0 --transport tcp -H "$FAR" -np 1 "${SHOW_STEERING[@]}"
    equal "$output" unsteered
    says "verbs may hang the MPI library too"
}

rxe_falls_back_from_a_port_that_is_down() {
    move_device "$FAR" down
    IS_USUAL=true falls_back unsteered "the port of rxe0 is down"
}

rxe_falls_back_from_device_files_that_are_forbidden() {
    forbid "$FAR" /dev/infiniband/rdma_cm
    falls_back unsteered "no permission to read and write /dev/infiniband/rdma_cm" tester@
    forbid "$FAR" /dev/infiniband/uverbs0
    falls_back unsteered "no permission to read and write /dev/infiniband/uverbs0" tester@
}

rxe_falls_back_from_too_little_locked_memory() {
    lock_at_most 0
    falls_back unsteered "the locked-memory limit (ulimit -l) of 0 KiB is too low" tester@
}

both_falls_back_from_too_little_locked_memory_on_the_launch_host() {
    lock_at_most_here 0
    falls_back unsteered "on the launch host, the locked-memory limit (ulimit -l) of 0 KiB"
}

rxe_falls_back_from_another_fabric() {
    move_device "$FAR" up
    IS_USUAL=true falls_back unsteered "no RDMA device is on the network of 10.72.0.1"
}

rxe_falls_back_from_a_fabric_that_swallows_the_call() {
    move_device node1 up
    export MINIRUN_START_TIMEOUT=60
    falls_back unsteered "no answer in 5 s while calling 10.72.0.1 by RDMA"
}

rxe_does_not_steer_for_a_fault_of_the_launch_host() {
    cover node1 "$PROVIDER" crashes.so
    falls_back unsteered "on the launch host, minirun-rdma was killed by SIGSEGV"
    launch 125 --transport rdma -H "$FAR" -np 1 echo ran
    equal "$output" ""
    says "cannot use RDMA: on the launch host, minirun-rdma was killed by SIGSEGV"
}

rxe_gives_up_within_3_s_by_default() {
    cover node1 "$PROVIDER" hangs.so
    unset MINIRUN_START_TIMEOUT
    launch 125 --transport rdma -H "$FAR" -np 1 true
    says "on the launch host, no answer in 2.5 s while loading the verbs"
}

rxe_makes_a_fault_an_error_when_rdma_is_demanded() {
    cover "$FAR" "$PROVIDER" crashes.so
    launch 125 --transport rdma -H "$FAR" -np 1 echo ran
    equal "$output" ""
    blames "$FAR" verbs-crash
    says "minirun-rdma was killed by SIGSEGV (Segmentation fault) while loading the verbs providers"
}

rxe_saves_an_MPI_job_that_a_provider_would_crash() {
    cover "$FAR" "$PROVIDER" crashes.so
    launch 139 --no-steer -H "$FAR" -np 1 ./probe-mpich
    never_says "$STEERED"
    launch 0 -H "$PAIR" -np 2 ./probe-mpich
    equal "$output" "size=2 sum=1"
    fell_back "$FAR" "killed by SIGSEGV"
    went_by node3 rdma
    says "$STEERED"
}

# Debian's configuration leaves out Open MPI's verbs components; its makers' defaults do not. The
# link has no use for verbs here, so the daemon has to probe.
rxe_steers_Open_MPI_and_libfabric_for_ranks_on_the_launch_host() {
    cover node1 "$PROVIDER" crashes.so
    cover node1 /etc/openmpi/openmpi-mca-params.conf /dev/null
    launch 139 --no-steer -np 1 ./probe-openmpi
    launch 0 -np 1 sh -c './fabric-user && exec ./probe-openmpi'
    equal "$output" $'libfabric has a provider\nsize=1 sum=0'
    says "$STEERED"
}

rxe_leaves_the_users_own_choice_of_transports_alone() {
    cover node1 "$PROVIDER" crashes.so
    FI_PROVIDER=verbs launch 0 -np 1 "${SHOW_STEERING[@]}"
    equal "$output" unsteered
    says "verbs is broken" "FI_PROVIDER is set"
    launch 0 --mca btl self,openib -np 1 "${SHOW_STEERING[@]}"
    equal "$output" unsteered
}

# The cable comes back only once the launcher and the daemon have each given up by themselves. rxe
# makes no new connection after that, so this test must stay the last.
both_ends_the_job_on_both_sides_of_a_pulled_cable() {
    hold --node-timeout "$SILENCE"
    on "$FAR" setsid -f sh -c 'exec >/dev/null 2>&1; sleep 1; ip link set eth0 down
        until [ -e /run/ctl/launcher-gave-up ] && ! pgrep -x minirund; do sleep 1; done
        ip link set eth0 up'
    ends_with 125
    touch /run/ctl/launcher-gave-up
    blames "$FAR" node-silent
    says "the rdma link has been silent"
}
