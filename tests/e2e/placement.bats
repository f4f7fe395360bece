#!/usr/bin/env bats
# Binding on made-up and real hardware, --dry-run, several programs in a job, and several jobs.
# cluster: -n 2
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # the ranks expand their own variables; bats sets output and stderr
#
# MPICH 4.0 at times never leaves MPI_Finalize after messages between nodes, under any launcher,
# so the tests that send such messages use MPICH 5.

load helpers

TWO_PACKAGES='pack:2 [numa] l3:1 core:4 pu:2'

# A report of bindings as NODE:CORES for each rank.
cores() {
    sed -nE 's/^  rank [0-9]+ on n([0-9]+): .* cores? (.*)\)$/\1:\2/p' <<<"$1" | xargs
}

@test "the reference maps, on two nodes of two packages" {
    export HWLOC_SYNTHETIC=$TWO_PACKAGES
    local line expected
    while IFS='|' read -r line expected; do
        # shellcheck disable=SC2086 # the line is several words
        launch 0 --dry-run -H n1:8,n2:8 $line true </dev/null
        equal "$(cores "$output")" "$expected"
    done <<'END'
-np 10 --map-by core|1:0 1:1 1:2 1:3 1:4 1:5 1:6 1:7 2:0 2:1
-np 4 --bind-to core|1:0 1:1 1:2 1:3
-np 6 --map-by slot|
-np 6 --map-by node|
-N 2|
-np 4 --map-by package|1:0-3 1:4-7 1:0-3 1:4-7
-np 4 --map-by numa --rank-by fill|1:0-3 1:0-3 1:4-7 1:4-7
-np 4 --bind-to package|1:0-3 1:0-3 1:4-7 1:4-7
-np 4 --map-by socket --bind-to core|1:0 1:4 1:1 1:5
-np 6 --map-by socket --bind-to core --rank-by fill|1:0 1:1 1:2 1:4 1:5 1:6
-np 6 --map-by package:SPAN --bind-to core|1:0 1:4 2:0 2:4 1:1 1:5
-np 6 --map-by node --bind-to core|1:0 2:0 1:1 2:1 1:2 2:2
-np 10 --map-by core --rank-by node|1:0 2:0 1:1 2:1 1:2 1:3 1:4 1:5 1:6 1:7
--map-by ppr:2:package --bind-to core|1:0 1:1 1:4 1:5 2:0 2:1 2:4 2:5
--map-by ppr:2:package --bind-to core --rank-by node|1:0 2:0 1:1 2:1 1:4 2:4 1:5 2:5
--map-by ppr:1:package:PE=4|1:0-3 1:4-7 2:0-3 2:4-7
--map-by ppr:2:node:PE=2|1:0-1 1:2-3 2:0-1 2:2-3
-np 6 --map-by slot:PE=2|1:0-1 1:2-3 1:4-5 1:6-7 2:0-1 2:2-3
-np 4 --map-by node:PE=3|1:0-2 2:0-2 1:4-6 2:4-6
-np 4 --use-hwthread-cpus --bind-to hwthread|1:0 1:0 1:1 1:1
END
}

@test "each node is bound from its own topology" {
    printf '%s\n' '#!/bin/sh' '[ "$(hostname)" = n2 ] && export HWLOC_SYNTHETIC="pack:3 core:2 pu:1"' \
        '[ "$(hostname)" = n1 ] && export HWLOC_SYNTHETIC="pack:1 core:4 pu:2"' \
        "exec $PWD/minirund" >daemon
    chmod +x daemon
    cp "$PROGRAMS/minirund" minirund
    cover n1 "$PROGRAMS/minirund" daemon
    cover n2 "$PROGRAMS/minirund" daemon
    launch 0 -H n1,n2 --map-by ppr:1:package --report-bindings true
    equal "$(cores "$stderr")" '1:0-3 2:0-1 2:2-3 2:4-5'
    launch 125 -H n1,n2 --map-by package:PE=3 touch started
    says 'n2: each rank is to have 3 cores'
    [[ ! -e started ]]
}

SHOW_CPUS='echo "$MINIRUN_RANK" "$(sed -n "s/^Cpus_allowed_list:.//p" /proc/self/status)"'

allowed_cpus() {
    python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)))'
}

@test "ranks really are bound, within the CPUs that the job is allowed" {
    needs python3 taskset
    local cpus
    read -ra cpus < <(allowed_cpus)
    ((${#cpus[@]} > 1)) || skip 'it needs two CPUs'
    launch 0 -H n1,n2 -ppn 2 --cpu-bind "list:${cpus[1]}:${cpus[0]}" sh -c "$SHOW_CPUS"
    equal "$(sort <<<"$output" | xargs)" "0 ${cpus[1]} 1 ${cpus[0]} 2 ${cpus[1]} 3 ${cpus[0]}"
    launch 0 -n "${#cpus[@]}" --bind-to hwthread sh -c "$SHOW_CPUS"
    equal "$(cut -d' ' -f2 <<<"$output" | sort -n | xargs)" "${cpus[*]}"
    launch 0 -n 1 sh -c "$SHOW_CPUS"
    equal "$output" "$(MINIRUN_RANK=0 sh -c "$SHOW_CPUS")"

    taskset -pc "${cpus[1]}" "$BASHPID"
    launch 0 -n 2 --bind-to package sh -c "$SHOW_CPUS"
    equal "$(sort <<<"$output" | xargs)" "0 ${cpus[1]} 1 ${cpus[1]}"
    says 'too few CPUs'
    launch 0 sh -c "$SHOW_CPUS"
    equal "$output" "0 ${cpus[1]}"
    launch 125 -n 1 -bind-to "user:${cpus[0]}" true
    says "the job may use only ${cpus[1]}"
}

@test "MPI libraries run bound, and know which ranks share a node" {
    needs_mpi openmpi mpich5
    local library
    for library in openmpi mpich5; do
        launch 0 -H n1:2,n2:1 --map-by node --bind-to core --oversubscribe \
            "$(mpi_program "$library" probe)" node
        equal "$(sort <<<"$output" | xargs)" '0:2 1:1 2:2'
    done
}

@test "--dry-run prints the plan, shows no value and contacts nobody" {
    local logins
    logins=$(cat "$CLUSTER_DIR"/n?.log)
    HWLOC_SYNTHETIC=$TWO_PACKAGES TOKEN=hush DISPLAY=:0 launch 0 --dry-run -H n1:2,n2,head \
        --bind-to core --daemon-env ONLY=hush -n 3 touch started : -n 1 -env OWN hush echo $'a\eb'
    local text
    for text in 'Assuming that n[1-2] have the same CPUs' "ranks 0-2 in $PWD: touch started" \
        'echo a\x1bb' 'with: OWN' 'n1: ranks 0-1' 'head: rank 3' 'n2: ssh ' 'head: fork ' ' TOKEN' \
        'for daemons alone: ONLY' 'withheld: DISPLAY'; do
        grep -qF -e "$text" <<<"$output"
    done
    [[ $output != *hush* && ! -e started ]]
    equal "$(cat "$CLUSTER_DIR"/n?.log)" "$logins"
    launch 0 --dry-run -H 'n[1-1000]:16' true
    [[ $output == *'n1000: ranks 15984-15999'* && $output != *Assuming* ]]
}

# knows_its_programs LIBRARY OCEAN AIR: the last two are the command and maxprocs in MPI_INFO_ENV.
# Each library sets the same keys as under its own launcher, where maxprocs is the world's size.
knows_its_programs() {
    needs_mpi "$1"
    cp "$(mpi_program "$1" attributes)" ocean
    cp ocean air
    launch 0 -hosts n1:2,n2:5 -n 1 ./ocean : -n 2 ./air
    equal "$(sort <<<"$output" | paste -sd,)" "0 0 7 $2,1 1 7 $3,2 1 7 $3"
}

@test "Open MPI knows each program of a job" {
    knows_its_programs openmpi './ocean 3' './air 3'
    knows_its_programs openmpi5 './ocean 3' './air 3'
}

@test "MPICH knows each program of a job" {
    knows_its_programs mpich '- -' '- -'
    knows_its_programs mpich5 './ocean -' './air -'
}

@test "a launch inside a rank is a job of its own" {
    needs_mpi openmpi mpich5
    local library
    for library in openmpi mpich5; do
        launch 0 -H n1,n2 minirun -n 3 -H n1,n2 "$(mpi_program "$library" probe)"
        equal "$output" $'size=3 sum=3\nsize=3 sum=3'
        report .exit_status 0
    done
    launch 0 -H n1 -n 2 sh -c 'minirun -n 1 false 2>/dev/null; echo "$MINIRUN_RANK:$?"'
    equal "$(sort <<<"$output" | xargs)" '0:1 1:1'
}

@test "many launches at once do not disturb each other" {
    needs_mpi openmpi mpich5
    local probes=("$(mpi_program openmpi probe)" "$(mpi_program mpich5 probe)") jobs=() job
    launch_in_background -H n1,n2 "${probes[0]}" hold
    eventually has_lines 2 out
    for job in 0 1 2 3; do
        minirun -H n1,n2 -n $((2 + job / 2)) "${probes[job % 2]}" >"result.$job" 2>&1 3>&- &
        jobs+=($!)
    done
    launch 1 -H n1,n2 false
    for job in "${jobs[@]}"; do wait "$job"; done
    equal "$(cat result.* | xargs)" 'size=2 sum=1 size=2 sum=1 size=3 sum=3 size=3 sum=3'
    kill -TERM "$launcher"
    ends_with 143
}

@test "--dry-run gives the warnings that the job would" {
    launch 0 --dry-run -H n1:2,n2:2 -n 6 true
    says "6 ranks for 4 slots"
}

@test "PMIx tells a rank where it and its neighbours are bound" {
    local flags
    read -ra flags < <(pkg-config --cflags --libs pmix)
    cc -D_GNU_SOURCE -o locality "$SOURCE/tests/programs/locality.c" "${flags[@]}"
    launch 0 -n 2 --daemon-env HWLOC_SYNTHETIC='package:2 core:2 pu:1' --map-by package --bind-to core ./locality
    equal "$(sed -E 's/ [^ ]*(SK[0-9]+):[^ ]*(CR[0-9]+)[^ ]*$/ \1 \2/' <<<"$output")" \
        $'0 hwloc:0 SK0 CR0\n1 hwloc:2 SK1 CR2'
    launch 0 -n 2 ./locality
    equal "$output" $'0 none none\n1 none none'
}
