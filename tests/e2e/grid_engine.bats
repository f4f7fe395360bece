#!/usr/bin/env bats
# Jobs inside a real Grid Engine. Each node has two slots. Only the last test has an sshd.
# cluster: -n 3
# shellcheck disable=SC2016,SC2154 # the job's shells expand these; bats sets stderr

load helpers
load batch

setup_file() {
    needs sge_qmaster sge_execd qsub
    needs_root
    stop_sshd
    SGE_ROOT=$(grid-engine printenv SGE_ROOT 3>&-)
    export SGE_ROOT
}

# queue ENVIRONMENT SCRIPT: submit it for all three nodes. Sets $id.
queue() {
    rm -f out err status
    printf '%s\n' "PATH=$MINIRUN_BUILD/bin:\$PATH" "export MINIRUN_REPORT_JSON=$WORK/report.json" \
        "$2" 'echo $? >status' >queued
    id=$(qsub -terse -cwd -v ASAN_OPTIONS -S /bin/bash -o out -e err -pe "$1" 3-6 queued)
}

job_is_over() {
    [[ -z $(qstat) ]]
}

# grid_job STATUS ENVIRONMENT SCRIPT
grid_job() {
    queue "${@:2}"
    eventually test -s status
    eventually job_is_over
    output=$(<out) stderr=$(<err)
    printf 'stdout:\n%s\nstderr:\n%s\n' "$output" "$stderr"
    equal "$(<status)" "$1"
}

@test "qrsh starts the other nodes inside the job" {
    script show <<'END'
for ((pid = $$; pid > 1; pid = $(ps -o ppid= $pid))); do ps -o comm= $pid; done | grep -q sge_shepherd &&
    [[ $SGE_JOB_SPOOL_DIR == */$(hostname)/* ]] && hostname
END
    grid_job 0 mpi 'minirun ./show'
    prints n1 n1 n2 n2 n3 n3
    equal "$stderr" ""
}

@test "launches may follow each other at once, though a node has room for only one task" {
    grid_job 0 thin 'minirun true && minirun true && minirun true && minirun hostname'
    prints n1 n2 n3
    equal "$stderr" ""
}

@test "a launcher that is killed leaves nothing, and does not harm the job's next" {
    write_hold
    grid_job 0 thin 'minirun ./hold >held &
        until [[ -s held && $(wc -l <held) == 3 ]]; do sleep 0.05; done
        disown; kill -KILL $!; minirun hostname'
    prints n1 n2 n3
    equal "$stderr" ""
}

@test "a launch that fails on one node does not end the batch job" {
    mkdir -p only/here
    hide n3 "$WORK/only"
    grid_job 0 thin 'minirun -wdir only/here true; echo $?; minirun hostname'
    prints 125 n1 n2 n3
    says n3 only/here
}

@test "a large environment passes through qrsh" {
    grid_job 0 mpi 'export V{1..6}="$(printf %100000s)"; minirun -ppn 1 bash -c "echo \${#V6}"'
    prints 100000 100000 100000
}

@test "the documented job script runs Open MPI" {
    needs_mpi openmpi
    documented_script '[$]' >job
    cp "$(mpi_program openmpi probe)" app
    grid_job 0 mpi 'sh job'
    prints "size=6 sum=15"
}

@test "qrsh's streams carry the link if TCP cannot" {
    head -c 3000000 /dev/urandom >data
    for node in n1 n2 n3; do firewall "$node" 'tcp dport 50000 reject with tcp reset'; done
    grid_job 0 mpi 'other=$(awk "NR == 2 { print \$1 }" $PE_HOSTFILE)
        minirun --port-range 50000-50000 -host $other:1 cat <data >copy'
    cmp data copy
    report '[.nodes[].transport | values]' '["sge"]'
}

@test "qdel leaves nothing behind" {
    write_hold
    queue mpi 'minirun ./hold'
    eventually has_lines 6 out
    qdel "$id"
    eventually job_is_over
}

@test "with -bootstrap sge, a parallel environment that refuses tasks is an error" {
    grid_job 125 loose 'minirun -bootstrap sge true'
    report '.failures[0].kind' agent-unusable
    says "accept task"
}

@test "otherwise minirun says why and uses ssh" {
    for node in n1 n2 n3; do on "$node" "$(command -v sshd)" -o "PidFile=$CLUSTER_DIR/$node.sshd" 3>&-; done
    grid_job 0 loose 'minirun -ppn 1 hostname'
    prints n1 n2 n3
    says "accept task" "uses ssh"
}
