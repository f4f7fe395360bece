#!/usr/bin/env bats
# Every library learns which ranks share a node, however they are placed.
# cluster: -n 3
# shellcheck disable=SC2016,SC2154 # the ranks' shells expand these; bats sets $output
load helpers

knows_its_neighbours() {
    needs_mpi "$1"
    local program placement
    program=$(mpi_program "$1" neighbours)
    for placement in '-H n1:2,n2:2' '-H n1:2,n2:2 --map-by node' '-H n1,n2,n3 -ppn 1 -n 5' '-H n1:1,n2:3' \
        '-H n1:2,n2:1 -n 6 --oversubscribe'; do
        # shellcheck disable=SC2086 # several words
        launch 0 $placement "$program" || return
        equal "$(sort -u <<<"$output")" right || return
    done
}

@test "block, cyclic and uneven placements: Open MPI 4" { knows_its_neighbours openmpi; }
@test "block, cyclic and uneven placements: Open MPI 5" { knows_its_neighbours openmpi5; }
@test "block, cyclic and uneven placements: MPICH 4" { knows_its_neighbours mpich; }
@test "block, cyclic and uneven placements: MPICH 5" { knows_its_neighbours mpich5; }
@test "block, cyclic and uneven placements: MVAPICH" { knows_its_neighbours mvapich; }
@test "block, cyclic and uneven placements: Intel MPI" { knows_its_neighbours intel; }

@test "in Slurm, Intel MPI loses SLURM_NNODES only where the placement is not Slurm's" {
    needs_mpi intel mpich5
    local intel other
    intel=$(mpi_program intel neighbours) other=$(mpi_program mpich5 neighbours)
    export SLURM_NODELIST='n[1-2]' SLURM_NNODES=2 SLURM_TASKS_PER_NODE='2(x2)' MINIRUN_LAUNCHER=ssh
    launch 0 -H n1:1,n2:3 "$intel"
    equal "$(sort -u <<<"$output")" right
    launch 0 --map-by node sh -c '"$0" && echo "[${SLURM_NNODES-}]"' "$intel"
    equal "$(sort -u <<<"$output" | xargs)" "[] right"
    launch 0 sh -c '"$0" && echo "[${SLURM_NNODES-}]"' "$intel"
    equal "$(sort -u <<<"$output" | xargs)" "[2] right"
    launch 0 --map-by node sh -c '"$0" && echo "[${SLURM_NNODES-}]"' "$other"
    equal "$(sort -u <<<"$output" | xargs)" "[2] right"
}

# shares_topology [FLAG]...: runs a program that is linked to MPI and prints the file's types.
shares_topology() {
    printf '%s\n' '#include <stdlib.h>' \
        'int main(void) { return system("grep -o \"type=.[A-Z][a-z]*\" ${HWLOC_XMLFILE:-/dev/null}; true"); }' >types.c
    mpicc.openmpi -o types types.c -Wl,--no-as-needed "$@"
    launch 0 --daemon-env 'HWLOC_SYNTHETIC=pack:1 die:2 core:1 pu:1' -H n1:2 ./types
}

@test "the shared topology has no dies, and a program with hwloc 1 gets none" {
    needs_mpi openmpi
    shares_topology
    [[ $output == *Core* && $output != *Die* ]]
    cc -shared -o libhwloc.so.5 -Wl,-soname,libhwloc.so.5 -x c /dev/null
    shares_topology "$PWD/libhwloc.so.5" -Wl,-rpath,"$PWD"
    equal "$output" ""
}

@test "Intel's words for -ppn, and Open MPI's list of agents with a bare colon, are understood" {
    I_MPI_PERHOST=all launch 0 -H n1 hostname
    equal "$(wc -l <<<"$output")" "$(nproc)"
    OMPI_MCA_plm_rsh_agent=ssh:rsh launch 0 -H n1 hostname
    equal "$output" n1
}

@test "of a list of agents, the first that exists is used, with its own arguments" {
    local agents
    for agents in absent:ssh 'absent -q : ssh' '/no/rsh:absent: ssh -o SetEnv=A=b:c : false'; do
        launch 0 --mca plm_rsh_agent "$agents" -H n1 hostname
        equal "$output" n1
    done
    launch 125 --mca plm_rsh_agent absent:lacking -H n1 hostname
    says absent
}

@test "a login that a newer OpenSSH reports only as closed is tried again" {
    printf '%s\n' '#!/bin/sh' "mkdir once 2>/dev/null || exec $(command -v ssh) \"\$@\"" \
        'printf "Connection closed by 10.74.1.1 port 22\r\n" >&2; exit 255' >ssh
    chmod +x ssh
    PATH=$PWD:$PATH launch 0 -H n1 hostname
    equal "$output" n1
}
